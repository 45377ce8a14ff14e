"""The best constant of a bound: the largest actual / bound that a search finds, and how it grows."""
