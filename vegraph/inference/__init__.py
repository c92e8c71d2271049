"""Algorithms that answer questions about a network."""
