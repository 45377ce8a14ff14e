"""Runs a claim's own function on unknown matrices, to find out what it states. This is trusted."""
