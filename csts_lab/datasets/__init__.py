"""Named data sets, their costs and their features."""
