"""The paper's experiments and claims, and our stored results."""
