"""Looks for proofs. Nothing here is trusted: it works in floating point, and the checker has the last word."""
