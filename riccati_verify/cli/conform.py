"""`conform`, and `replay` of its cases."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from riccati_verify.cli import options
from riccati_verify.conformance import CASES
from riccati_verify.conformance.promise import CONTRACTS, PARAMETERS, Promise

if TYPE_CHECKING:
    from riccati_verify.evidence.records import CaseFile

_SIGNATURES = """\b
ensemble   f(E, H, R, y) -> E, with the members in the columns of E
localized  f(E, H_blocks, R_blocks, y) -> E
kalman     f(m, P, H, R, y) -> (m, P)
riccati    f(A, H, R, Q) -> P, the steady forecast covariance"""

timeout = click.option(
    "--timeout", type=click.IntRange(1, 86_400), default=10, metavar="SECONDS", help="For one call of the subject."
)


@click.command(epilog=_SIGNATURES)
@click.argument("subject", metavar="FILE.py:NAME|MODULE:NAME")
@click.option("--kind", type=click.Choice(list(PARAMETERS)), required=True, help="The signature; see below.")
@click.option("--contract", type=click.Choice(CONTRACTS), default="exact", help="What an ensemble filter promises.")
@click.option("--members-in-rows", is_flag=True, help="It takes and returns E as N × d.")
@click.option("--diagonal-r", is_flag=True, help="It takes only diagonal R.")
@click.option("--definite-p", is_flag=True, help="It takes only definite P; for a solver, definite Q.")
@click.option("--float32", is_flag=True, help="It takes float32 arrays and rounds as they do.")
@click.option("--tolerance", type=float, default=0, help="A relative error to accept as lossy, up to 0.001.")
@click.option("--only", "ids", multiple=True, metavar="CHECK", help="Run this check alone; may be repeated.")
@click.option("--cases", type=click.IntRange(1, 100_000), default=CASES, metavar="N", help="Cases for each check.")
@click.option("--seed", type=options.SEED, default=0, metavar="S", help="Seed of the cases.")
@timeout
@options.out
def conform(
    subject: str, ids: tuple[str, ...], cases: int, seed: int, timeout: int, out: Path, **declared: Any
) -> None:
    """Check your own filter or Riccati solver against exact answers."""
    promise = Promise(**declared)
    from riccati_verify.conformance.commands import run_conform
    from riccati_verify.conformance.output import print_report

    report = run_conform(subject, promise, ids, seed, cases, timeout, out)
    print_report(report, out)
    sys.exit(report.exit_code)


def replay_on_subject(saved: "CaseFile", subject: str, timeout: int) -> int:
    """Returns the exit code."""
    from riccati_verify.conformance.commands import replay
    from riccati_verify.conformance.text import explain

    id, finding = replay(saved, subject, timeout)
    click.echo(explain(id, finding))
    return {"wrong": 1, "raised": 1, "undecided": 3}.get(finding.status, 0)
