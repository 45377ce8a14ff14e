"""Families of cases, pinned cases and set-ups that the claims of several files share."""
