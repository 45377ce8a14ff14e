"""Tables and progress in the terminal."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from riccati_verify.evidence import Declaration
from riccati_verify.report import text
from riccati_verify.report.quoting import printable

_LOG_SECONDS = 5


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError("The output was closed.")  # rich would exit with 1, which stands for a finding


def console(file: IO[str] | None = None) -> Console:
    """Prints each string as text, in tables too: users' words are never read as markup or as control codes."""
    return _PlainConsole(file=file, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the share done and a caption. A log gets a line now and then instead."""
    screen, logged = console(sys.stderr), time.monotonic()
    bar = Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=screen)
    task = bar.add_task("", total=1)
    with Live(bar, console=screen, transient=True, redirect_stdout=False, redirect_stderr=False) as live:

        def show(share: float, caption: str) -> None:
            nonlocal logged
            bar.update(task, completed=min(share, 1))
            live.update(Group(bar, caption.replace("; ", "\n")))
            if not screen.is_terminal and time.monotonic() > logged + _LOG_SECONDS:
                logged = time.monotonic()
                screen.print(f"{min(share, 1):4.0%} {caption}", soft_wrap=True)

        yield show


def print_claims(claims: Iterable[Declaration]) -> None:
    """A table on a terminal, and one line for each claim in a pipe."""
    terminal = console()
    rows = [
        (claim.id, text.equations(claim.equations), claim.statement, claim.place.role, str(claim.place))
        for claim in claims
    ]
    if not terminal.is_terminal:
        print(*(printable("\t".join(row)) for row in rows), sep="\n")
        return
    table = Table(box=None, pad_edge=False)
    table.add_column("claim", no_wrap=True, style="bold")
    table.add_column("role")
    table.add_column("statement, equations and place", overflow="fold")
    for id, equations, statement, role, place in rows:
        table.add_row(id, role, Text(printable(statement)) + Text(printable(f"\n{place} {equations}"), "dim"))
    terminal.print(table)
