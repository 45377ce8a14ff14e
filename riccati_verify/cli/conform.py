"""`conform`, and `replay` of its cases."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from riccati_verify.cli import options
from riccati_verify.conformance import CASES
from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.promise import Contract, Inflation, Missing, Promise
from riccati_verify.errors import InputError
from riccati_verify.report.quoting import printable

if TYPE_CHECKING:
    from riccati_verify.conformance.subjects.process import Target
    from riccati_verify.evidence.records import CaseFile

command = click.option("--command", metavar='"PROGRAM ARGS"', help="A program in any language, in place of a function.")


class _WithSignatures(click.Command):
    """Its help ends with the kinds, which are loaded only then."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Kinds"):
            formatter.write_dl([(name, str(kind_of(Promise(name)).signature)) for name in NAMES])


@click.command(cls=_WithSignatures)
@click.argument("subject", metavar="[FILE.py:NAME|MODULE:NAME]", required=False)
@command
@click.option("--kind", type=click.Choice(NAMES), required=True, help="The signature; see below.")
@click.option("--contract", type=click.Choice(get_args(Contract)), default="exact", help="What an ensemble promises.")
@click.option("--members-in-rows", is_flag=True, help="It takes and returns E as N × d, not d × N.")
@click.option("--diagonal-r", is_flag=True, help="It takes only diagonal R.")
@click.option("--definite-p", is_flag=True, help="It takes only definite P and Q.")
@click.option("--float32", is_flag=True, help="It takes float32 arrays and rounds as they do.")
@click.option("--missing", type=click.Choice(get_args(Missing)), default="entries", help="The gaps that a run takes.")
@click.option("--time-invariant", is_flag=True, help="A run takes the same matrices at every step.")
@click.option("--inflation", type=click.Choice(get_args(Inflation)), help="What its keyword `inflation` multiplies.")
@click.option("--dimension", type=int, metavar="D", help="It takes only this many variables.")
@click.option("--observations", type=int, metavar="K", help="It takes only this many observations.")
@click.option("--members", type=int, metavar="N", help="It takes only this many members.")
@click.option("--strict", is_flag=True, help="A lossy check fails.")
@click.option("--tolerance", type=float, default=0, help="A relative error to accept as lossy, up to 0.001.")
@click.option("--only", "ids", multiple=True, metavar="CHECK", help="Run this check alone; may be repeated.")
@click.option("--cases", type=click.IntRange(1, 100_000), default=CASES, metavar="N", help="Cases for each check.")
@click.option("--seed", type=options.SEED, default=0, metavar="S", help="Seed of the cases.")
@click.option("--timeout", type=click.IntRange(1, 86_400), default=10, metavar="SECONDS", help="For one call.")
@options.out
def conform(
    subject: str | None,
    command: str | None,
    ids: tuple[str, ...],
    cases: int,
    seed: int,
    timeout: int,
    out: Path,
    **declared: Any,
) -> None:
    """Check your own filter, smoother or Riccati solver against exact answers."""
    promise = Promise(**declared)
    from riccati_verify.conformance.commands import run_conform
    from riccati_verify.conformance.output import print_report

    target = _target(subject, command)
    report = run_conform(target, promise, ids, seed, cases, timeout, out)
    print_report(report, out, target)
    sys.exit(report.exit_code)


def replay_on_subject(saved: "CaseFile", subject: str | None, command: str | None, timeout: int) -> int:
    """Returns the exit code."""
    from riccati_verify.conformance.commands import replay
    from riccati_verify.conformance.records import failing
    from riccati_verify.conformance.text import explain

    id, finding, promise = replay(saved, _target(subject, command), timeout)
    click.echo(printable(explain(id, finding)))
    return 1 if finding.status in failing(promise) else 3 if finding.status == "undecided" else 0


def _target(subject: str | None, command: str | None) -> "Target":
    from riccati_verify.conformance.subjects.function import FunctionName
    from riccati_verify.conformance.subjects.program import CommandLine

    if (subject is None) == (command is None):
        raise InputError("name either a function, as FILE.py:NAME or MODULE:NAME, or a program, with --command")
    return CommandLine(command) if subject is None else FunctionName(subject)
