"""Cost-sensitive tree sampling (Tsou and Lin, 2019)."""
