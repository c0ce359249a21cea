"""Data sets, costs, simulation, comparison and statistics."""
