"""Plotly figures (data in, figure out) and the widgets around them."""
