"""`audit` and `claims`."""

import sys
from pathlib import Path
from typing import Any

import click

from riccati_verify.cli import options
from riccati_verify.runner.profiles import PROFILES


@click.command()
@options.patterns
@click.option("--profile", type=click.Choice(list(PROFILES)), default="standard", help="Work spent on each claim.")
@options.workers
@click.option("--seed", type=options.SEED, default=0, metavar="S", help="Seed of the search.")
@options.claims_file
@options.out
@options.junit_xml
@options.case_timeout
@options.verbose
def audit(profile: str, seed: int, **shared: Any) -> None:
    """Check the paper's claims, or those that match a PATTERN: an id, a prefix, a glob, "Theorem 11" or "(72)"."""
    from riccati_verify.audit.launch import Run

    sys.exit(Run(**shared).audit(profile, seed))


@click.command()
@options.patterns
@options.claims_file
@options.case_timeout
def claims(patterns: tuple[str, ...], claims_file: Path | None, timeout: float) -> None:
    """List the claims: id, equations, statement, role and place in the source."""
    from riccati_verify.audit.catalogue import Catalogue
    from riccati_verify.report.terminal import print_claims
    from riccati_verify.runner.time_limit import watching

    with watching(timeout):
        print_claims(Catalogue(claims_file).select(patterns))
