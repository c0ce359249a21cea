"""The compiled loops behind `TreeSampler`. Read `reference.py` first."""
