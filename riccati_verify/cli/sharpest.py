"""`sharpest`."""

import sys
from pathlib import Path

import click

from riccati_verify.cli import options


@click.command()
@options.patterns
@click.option(
    "--duration",
    type=click.FloatRange(0, 1e7, min_open=True),
    default=20,
    metavar="SECONDS",
    help="How long to search, in all.",
)
@click.option("--seed", type=options.SEED, default=0, metavar="S", help="Seed of the search.")
@options.claims_file
@options.out
@options.case_timeout
def sharpest(
    patterns: tuple[str, ...], duration: float, seed: int, claims_file: Path | None, out: Path, timeout: float
) -> None:
    """Find the best constant of a bound: the largest actual / bound, and how it grows with each size and scale."""
    if not (patterns or claims_file):
        raise click.UsageError("name a bound, such as prop18.norm, or give --claims")
    from riccati_verify.runner.time_limit import watching
    from riccati_verify.sharpest.command import run

    with watching(timeout):
        sys.exit(run(patterns, claims_file, duration, seed, out))
