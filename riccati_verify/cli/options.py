"""Options that several commands share."""

import os
from pathlib import Path

import click

from riccati_verify.errors import CASE_SECONDS


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


patterns = click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
workers = click.option(
    "-n", "--workers", type=click.IntRange(1, 512), default=_cores, show_default="all cores", help="Processes."
)
claims_file = click.option(
    "--claims", "claims_file", type=click.Path(path_type=Path), help="A Python file of your own claims."
)
out = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="reports/latest", help="Folder for the report."
)
junit_xml = click.option(
    "--junit-xml", type=click.Path(dir_okay=False, path_type=Path), help="Also write the results for a CI system."
)
case_timeout = click.option(
    "--timeout",
    type=click.FloatRange(0, 1e7, min_open=True),
    default=CASE_SECONDS,
    metavar="SECONDS",
    help="Time limit for one case of a claim.",
)
verbose = click.option("-v", "--verbose", is_flag=True, help="Print a row for every claim.")
SEED = click.IntRange(0, 2**63 - 1)
