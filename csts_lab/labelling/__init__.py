"""Labelling for real: the answer log, the session on it, and the desk that a person works at."""
