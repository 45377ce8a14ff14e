"""A diagnosis in the terminal."""

from pathlib import Path

from rich.table import Table
from rich.text import Text

from riccati_verify.diagnosis import wording
from riccati_verify.diagnosis.records import Diagnosis
from riccati_verify.report.terminal import console

_STYLES = {"holds": "green", "fails": "bold red", "undecided": "yellow"}


def print_diagnosis(record: Diagnosis, out: Path) -> None:
    terminal = console()
    terminal.print(wording.description(record), soft_wrap=True)
    for section in wording.sections(record):
        table = Table.grid(padding=(0, 2))
        table.add_column(min_width=22, no_wrap=True)
        table.add_column(overflow="fold")
        for name, finding in section.findings.items():
            lines = [finding.reason, *map(wording.mode, finding.modes), finding.consequence]
            verdict = (finding.verdict, _STYLES[finding.verdict])
            table.add_row(f"  {wording.TITLES[name]}", Text.assemble(verdict, ". ", "\n".join(filter(None, lines))))
        for name, value in section.rows:
            table.add_row(f"  {name}", value)
        terminal.print(f"\n{section.title}", style="bold")
        terminal.print(table)
    terminal.print()
    for note in wording.notes(record):
        terminal.print(note, soft_wrap=True)
    terminal.print(f"{wording.headline(record)}.", style="bold", soft_wrap=True)
    saved = f"; steady covariance and gain: {out / 'steady.npz'}" if record.steady_covariance else ""
    terminal.print(f"Report: {out / 'report.html'}{saved}", soft_wrap=True)
