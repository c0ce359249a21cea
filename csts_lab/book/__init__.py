"""The figures of one notebook each, and the offline site."""
