"""Anytime search for a cheap ordering."""
