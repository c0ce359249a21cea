"""Labelling for real: the answer log and the session around a sampler."""
