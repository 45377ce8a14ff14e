"""Searching, shrinking and confirming cases; case files and their replay."""
