"""Graphs, and what an ordering makes of them."""
