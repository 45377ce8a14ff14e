"""The claims on the paper's statements, one file for each, in the paper's order.

The paper numbers all its statements with one counter, so Lemma 46 is in `s46_...`. A letter after the number marks
an algorithm or a passage between two statements.
"""
