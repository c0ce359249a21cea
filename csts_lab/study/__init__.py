"""Simulation, comparison, the store, statistics and reports."""
