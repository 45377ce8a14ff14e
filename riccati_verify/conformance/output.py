"""A report in the terminal and in files."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup
from rich.table import Table
from rich.text import Text

from riccati_verify.conformance import text
from riccati_verify.conformance.records import ConformReport
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.report import plots
from riccati_verify.report.files import ReportFolder, write_beside_case, write_json
from riccati_verify.report.pages import render
from riccati_verify.report.terminal import console

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = {"accurate": "green", "lossy": "blue", "wrong": "bold red", "raised": "red", "not-applicable": "dim"}
_MARKS = {"accurate": (plots.GOOD, "|"), "lossy": (plots.ACCENT, "."), "wrong": (plots.ALARM, "x")}
_MOST_SHOWN = 3


def write_report(report: ConformReport, folder: ReportFolder, target: Target) -> None:
    out = folder.path
    for check in report.checks:
        for finding in check.findings:
            write_json(out / finding.file, finding.case)
            write_beside_case(out / text.script_file(finding), finding.script)
    page = render("conform.html.jinja", report=report, out=out, target=target, wording=text, plot=_error_plot(report))
    folder.write(report, {"report.html": page})


def print_report(report: ConformReport, out: Path, target: Target) -> None:
    table = Table("check", "status", box=None, pad_edge=False)
    for heading in ("cases", "failed", "undecided", "worst error"):
        table.add_column(heading, justify="right")
    for check in report.checks:
        failed = check.verdicts.get("wrong", 0) + check.verdicts.get("raised", 0)
        counts = (str(count or "–") for count in (check.cases, failed, check.verdicts.get("undecided")))
        error = "–" if check.worst_error is None else f"{check.worst_error:.1e}"
        table.add_row(check.id, Text(check.status, _STYLES.get(check.status, "yellow")), *counts, error)
    terminal = console()
    terminal.print(f"{report.subject}: {' '.join(text.options(report.promise))}\n", soft_wrap=True)
    terminal.print(table)
    for check in report.checks:
        if check.reason:
            terminal.print(f"{check.id}: {check.reason}", soft_wrap=True)
    groups = [group for group in text.grouped(report) if text.is_shown(group[0][1], report.promise)]
    for (id, finding), *others in groups[:_MOST_SHOWN]:
        also = [f"Also in: {', '.join(other for other, _ in others)}"] if others else []
        terminal.print("\n" + text.explain(id, finding, *also, *text.commands(finding, target, out)), soft_wrap=True)
    if len(groups) > _MOST_SHOWN:
        terminal.print(f"\nThe report has {len(groups) - _MOST_SHOWN} more findings.")
    terminal.print("", *text.extent(report), sep="\n", soft_wrap=True)
    tally = ", ".join(f"{count} {status}" for status, count in text.status_counts(report).items())
    terminal.print(f"\n{text.headline(report)}: {tally}.", style="bold", soft_wrap=True)
    terminal.print(f"Seed {report.seed}, {report.seconds:.1f} s. Report: {out / 'report.html'}", soft_wrap=True)


def _error_plot(report: ConformReport) -> Markup | None:
    """One row for each check, and one mark for each case, in the colour and shape of its status."""
    checks = [check for check in report.checks if check.points]
    cases = [
        (status, error, row)
        for row, check in enumerate(checks)
        for (error, _), status in zip(check.points, check.point_statuses, strict=True)
    ]

    def draw(axes: "Axes") -> None:
        axes.figure.set_size_inches(4.4, height := 1 + 0.18 * len(checks))  # type: ignore[union-attr]
        axes.set_position((0.31, 0.5 / height, 0.66, 1 - 0.85 / height))
        for status, (colour, marker) in _MARKS.items():
            if points := [case[1:] for case in cases if case[0] == status]:
                errors, rows = np.transpose(points)
                axes.semilogx(
                    errors.clip(1e-17, 1e3),
                    rows,
                    marker,
                    color=colour,
                    markersize=4,
                    label=status,
                    gid=f"cases-{status}",
                )
        axes.set(
            ylim=(len(checks) - 0.5, -3), yticks=[], xlim=(3e-18, 3e3), xticks=[1e-15, 1e-10, 1e-5, 1]
        )  # with room for the legend
        for row, check in enumerate(checks):
            axes.text(-0.02, row, check.id, ha="right", va="center", transform=axes.get_yaxis_transform())

    return plots.figure(draw, "relative error", "") if cases else None
