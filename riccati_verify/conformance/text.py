"""The wording that the terminal, the HTML report and pytest share."""

from collections import Counter
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import get_args

from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.records import ConformFinding, ConformReport, Status
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.conformance.trial import COARSEST
from riccati_verify.report.quoting import seen_from, shell_command
from riccati_verify.report.text import one_line


def status_counts(report: ConformReport) -> dict[str, int]:
    counts = Counter(check.status for check in report.checks)
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def is_grave(finding: ConformFinding) -> bool:
    """Rounding may explain a large error, and the user still needs to see it."""
    return finding.status != "lossy" or finding.error is None or finding.error > COARSEST


def headline(report: ConformReport) -> str:
    if report.exit_code == 1:
        wrong = "wrong" in status_counts(report)
        return ("Wrong answers found" if wrong else "Valid input refused") + "; the run is incomplete" * (
            not report.complete
        )
    if report.exit_code == 0:
        lost = ", ".join(check.id for check in report.checks if any(map(is_grave, check.findings)))
        return "No wrong answer found" + (f", but errors above {COARSEST:g} in {lost}" if lost else "")
    return "Not everything was decided" if report.complete else "The run is incomplete"


def options(promise: Promise) -> list[str]:
    """The options of `conform` that make this promise."""
    words = ["--kind", promise.kind]
    for name in promise.declared:
        value = getattr(promise, name)
        words += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
    return words


def grouped(report: ConformReport) -> list[list[tuple[str, ConformFinding]]]:
    """Findings with their checks, gravest first. Those with one cause go together.

    A group is led by its smallest case, and among those by the check that fails most often.
    """
    groups: dict[object, list[tuple[str, ConformFinding]]] = {}
    for check in sorted(report.checks, key=lambda check: check.verdicts.get("accurate", 0) / (check.cases or 1)):
        for finding in check.findings:
            groups.setdefault((finding.status, finding.cause or finding.summary), []).append((check.id, finding))
    ordered = [sorted(group, key=lambda pair: pair[1].dimension) for group in groups.values()]
    return sorted(ordered, key=lambda group: get_args(Status).index(group[0][1].status))


def script_file(finding: ConformFinding) -> str:
    return finding.file.removesuffix(".json") + ".py"


def commands(finding: ConformFinding, target: Target, out: Path, folder: Path = Path()) -> list[str]:
    """The commands that show a finding again, when they are run in `folder`."""
    place = partial(seen_from, folder)
    return [
        shell_command("python", place(out / script_file(finding))),
        shell_command("riccati-verify", "replay", place(out / finding.file), *target.options(place)),
    ]


def explain(id: str, finding: ConformFinding, *closing: str) -> str:
    lines = [finding.summary, *(f"  {name} = {one_line(rows)}" for name, rows in finding.inputs.items())]
    if finding.got and finding.right:
        lines += [f"got    {one_line(finding.got)}", f"right  {one_line(finding.right)}"]
    if finding.cause:
        lines.append(f"Likely cause: {finding.cause}.")
    return f"{id}: {finding.status}\n" + indent("\n".join([*lines, *closing]), "  ")
