"""Numerical methods that the paper does not need: spectral splittings, and steady states with process noise."""
