"""`audit`, `claims` and `replay`."""

import sys
from pathlib import Path

import click

from riccati_verify.cli import options
from riccati_verify.cli.conform import replay_on_subject, timeout
from riccati_verify.errors import InputError
from riccati_verify.runner.profiles import PROFILES


@click.command()
@options.patterns
@click.option("--profile", type=click.Choice(list(PROFILES)), default="standard", help="Work spent on each claim.")
@options.workers
@click.option("--seed", type=options.SEED, default=0, metavar="S", help="Seed of the search.")
@options.claims_file
@options.out
@options.junit_xml
def audit(
    patterns: tuple[str, ...],
    profile: str,
    workers: int,
    seed: int,
    claims_file: Path | None,
    out: Path,
    junit_xml: str | None,
) -> None:
    """Check the paper's claims, or those that match a PATTERN: an id, a prefix or a glob."""
    from riccati_verify.audit.launch import Run
    from riccati_verify.report.terminal import print_report

    report = Run(patterns, workers, claims_file, out, junit_xml).audit(profile, seed)
    print_report(report, out)
    sys.exit(report.exit_code)


@click.command()
@options.patterns
@options.claims_file
def claims(patterns: tuple[str, ...], claims_file: Path | None) -> None:
    """List the claims: id, equations and statement."""
    from riccati_verify.audit.catalogue import Catalogue
    from riccati_verify.report.terminal import print_claims

    print_claims(Catalogue(claims_file).select(patterns))


@click.command()
@click.argument("case_file", type=click.Path(path_type=Path))
@options.claims_file
@click.option("--subject", metavar="FILE.py:NAME|MODULE:NAME", help="The function to run a case of `conform` on.")
@timeout
def replay(case_file: Path, claims_file: Path | None, subject: str | None, timeout: int) -> None:
    """Rerun a saved case, exactly or in high precision."""
    from riccati_verify.audit.catalogue import Catalogue
    from riccati_verify.evidence import Claim
    from riccati_verify.report.text import explain, ratio
    from riccati_verify.runner.case_files import read_case_file
    from riccati_verify.runner.replay import replay as rerun

    saved = read_case_file(case_file)
    if subject is not None:
        sys.exit(replay_on_subject(saved, subject, timeout))
    if saved.claim.startswith("conform.") and not claims_file:
        raise InputError("this case is from `conform`: name the function to run it on with --subject")
    claim = Catalogue(claims_file).all.get(saved.claim)
    if not isinstance(claim, Claim):
        raise InputError(f"there is no claim {saved.claim!r}. If it is your own, name its file with --claims.")
    record = rerun(claim, saved)
    click.echo(explain(record, None, None))
    if record.status != "violated" and record.worst_ratio is not None:
        click.echo(f"  On this case the claim has actual / bound = {ratio(record.worst_ratio)}.")
    sys.exit({"violated": 1, "undecided": 3}.get(record.status, 0))
