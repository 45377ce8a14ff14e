"""Checks of other people's filters and Riccati solvers. docs/conform.md describes them.

Nothing is imported here, because the subject's own process loads this package too.
"""

CASES = 60  # for each check, by default
