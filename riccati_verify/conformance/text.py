"""The wording that the terminal, the HTML report and pytest share."""

from collections import Counter
from functools import partial
from math import inf
from pathlib import Path
from textwrap import indent
from typing import get_args

from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.records import CheckRecord, ConformFinding, ConformReport, Status, failing
from riccati_verify.conformance.rounding import COARSEST
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.report.quoting import seen_from, shell_command
from riccati_verify.report.text import one_line


def status_counts(report: ConformReport) -> dict[str, int]:
    counts = Counter(check.status for check in report.checks)
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def is_gross(finding: ConformFinding) -> bool:
    """Rounding may explain a large error, and the user still needs to see it."""
    return finding.error is None or finding.error > COARSEST


def is_shown(finding: ConformFinding, promise: Promise) -> bool:
    return finding.status in failing(promise) or is_gross(finding)


def headline(report: ConformReport) -> str:
    statuses = status_counts(report)
    if report.exit_code == 1:
        what = "Wrong answers found" if "wrong" in statuses else "Valid input refused" if "raised" in statuses else ""
        return (what or "Digits are lost, which --strict forbids") + "; the run is incomplete" * (not report.complete)
    if report.exit_code == 0:
        lost = ", ".join(check.id for check in report.checks if any(map(is_gross, check.findings)))
        return "No wrong answer found" + (f", but errors above {COARSEST:g} in {lost}" if lost else "")
    return "Not everything was decided" if report.complete else "The run is incomplete"


def extent(report: ConformReport) -> list[str]:
    """Sentences on how large the errors are, over what ranges the subject is right, and what could have been seen."""
    sentences = []
    measured = [check for check in report.checks if check.worst_error is not None]
    if ordinary := [check.worst_error or 0 for check in measured if check.ordinary]:
        worst = max(measured, key=lambda check: check.worst_error or 0)
        beyond = f", and {_short(worst.worst_error or 0)} in {worst.id}" * (not worst.ordinary)
        sentences.append(f"The largest relative error is {_short(max(ordinary))} on ordinary input{beyond}.")
    for shown in report.ranges:
        parts = [f"accurate for {shown.of} {_between(shown.accurate)}"] if shown.accurate else []
        if shown.usable and shown.usable != shown.accurate:
            parts.append(f"within {COARSEST:g} {f'for {shown.of} ' * (not parts)}{_between(shown.usable)}")
        if parts:
            tried = f" (tried {_between(shown.tried)})" * (shown.tried not in (shown.accurate, shown.usable))
            sentences.append(f"It is {', and '.join(parts)}{tried}.")
    if limits := {check.id: check.detection_limit for check in report.checks if check.detection_limit}:
        sharpest = min(limits, key=limits.__getitem__)
        sentences.append(
            f"Detection limit: a bias of {limits[sharpest]:.1%} in a variance would have been seen in {sharpest}"
            + f", and one of {max(limits.values()):.0%} in every check." * (len(limits) > 1)
            + "." * (len(limits) == 1)
        )
    return sentences + [f"Note: the subject {remark}." for remark in report.remarks]


def _between(ends: tuple[float, float]) -> str:
    return f"from {_short(ends[0])} to {_short(ends[1])}"


def _short(value: float) -> str:
    if 1 <= value < 1000:
        return f"{value:.0f}"
    return f"{value:.2g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def options(promise: Promise) -> list[str]:
    """The options of `conform` that make this promise."""
    words = ["--kind", promise.kind]
    for name in promise.declared:
        value = getattr(promise, name)
        words += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
    return words


def invocation(report: ConformReport, target: Target) -> str:
    """The command that made the report."""
    named = [word for word in target.options(str) if word != "--subject"]
    return shell_command("riccati-verify", "conform", *named, *options(report.promise), "--seed", str(report.seed))


def grouped(report: ConformReport) -> list[list[tuple[str, ConformFinding]]]:
    """Findings with their checks, gravest first. Those with one cause go together."""
    groups: dict[object, list[tuple[str, ConformFinding]]] = {}
    pairs = [(check, finding) for check in report.checks for finding in check.findings]
    for check, finding in sorted(pairs, key=lambda pair: _gravity(*pair)):
        groups.setdefault((finding.status, finding.cause or finding.summary), []).append((check.id, finding))
    return list(groups.values())


def _gravity(check: CheckRecord, finding: ConformFinding) -> tuple[object, ...]:
    """Failures first; then large errors before small ones, and those that ordinary input meets most often first."""
    status = get_args(Status).index(finding.status)
    share = check.verdicts.get(finding.status, 0) / (check.cases or 1)
    error = inf if finding.error is None else finding.error
    order = (not check.ordinary, -round(share, 1), finding.dimension) if is_gross(finding) else (-error,)
    return max(status, 1), not is_gross(finding), status, *order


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
