"""The mathematics of the paper. Each formula is written once and cites its equation number.

The modules of this folder are the ones to hold beside the text. The subpackages hold what is ours.
"""
