"""`conform`, and `replay` of its cases."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from riccati_verify.cli import options
from riccati_verify.conformance import CASES
from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.promise import Contract, Promise
from riccati_verify.report.quoting import printable

if TYPE_CHECKING:
    from riccati_verify.evidence.records import CaseFile

timeout = click.option(
    "--timeout", type=click.IntRange(1, 86_400), default=10, metavar="SECONDS", help="For one call of the subject."
)


class _WithSignatures(click.Command):
    """Its help ends with the kinds, which are loaded only then."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Kinds"):
            formatter.write_dl([(name, str(kind_of(Promise(name)).signature)) for name in NAMES])


@click.command(cls=_WithSignatures)
@click.argument("subject", metavar="FILE.py:NAME|MODULE:NAME")
@click.option("--kind", type=click.Choice(NAMES), required=True, help="The signature; see below.")
@click.option("--contract", type=click.Choice(get_args(Contract)), default="exact", help="What an ensemble promises.")
@click.option("--members-in-rows", is_flag=True, help="It takes and returns E as N × d, not d × N.")
@click.option("--diagonal-r", is_flag=True, help="It takes only diagonal R.")
@click.option("--definite-p", is_flag=True, help="It takes only definite P and Q.")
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
    from riccati_verify.conformance.subjects.function import FunctionName

    target = FunctionName(subject)
    report = run_conform(target, promise, ids, seed, cases, timeout, out)
    print_report(report, out, target)
    sys.exit(report.exit_code)


def replay_on_subject(saved: "CaseFile", subject: str, timeout: int) -> int:
    """Returns the exit code."""
    from riccati_verify.conformance.commands import replay
    from riccati_verify.conformance.subjects.function import FunctionName
    from riccati_verify.conformance.text import explain

    id, finding, _ = replay(saved, FunctionName(subject), timeout)
    click.echo(printable(explain(id, finding)))
    return {"wrong": 1, "raised": 1, "undecided": 3}.get(finding.status, 0)
