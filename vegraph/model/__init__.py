"""Factors, networks, evidence, and the networks that vegraph can build by itself."""
