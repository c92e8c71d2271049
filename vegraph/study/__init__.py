"""Comparisons of orderings, on one model or many."""
