"""Exact treewidth and exact minimum table size."""
