"""The errors that the command line shows without a traceback."""

CASE_SECONDS = 60  # by default, a claim that spends longer on one case is an error


class InputError(ValueError):
    """Bad input from the user. The message names the cause; commands exit with 2."""


class Unfinished(Exception):
    """A run stopped before there was anything to report. Commands exit with 3."""
