"""The mathematics of the paper. Each formula is written once and cites its equation number."""
