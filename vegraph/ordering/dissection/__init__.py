"""Nested dissection: small separators by coarsening and refining, and by flows."""
