"""Notebook 10: `tables` reads thrift's stored trial, and `panels` runs strategies live."""
