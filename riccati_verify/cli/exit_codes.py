"""How a command ends when something goes wrong: with a message, no traceback, and never the exit code 1."""

import io
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import click

from riccati_verify.errors import InputError, Unfinished
from riccati_verify.report.quoting import printable


class Commands(click.Group):
    """Python and click exit with 1 on most errors. Here 1 means a finding, so every error gets another code."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # not every encoding has ≤
        signal.signal(signal.SIGTERM, _interrupt)
        return super().main(*arguments, **options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_codes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_codes():
            return super().invoke(ctx)


def _interrupt(*_: object) -> NoReturn:
    """A scheduler's request to stop is treated as Ctrl-C is, so that what was found is reported."""
    raise KeyboardInterrupt


@contextmanager
def _exit_codes() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # here, where a failure is caught
    except (click.UsageError, click.exceptions.Exit, SystemExit):
        raise
    except InputError as error:
        _stop(2, f"Error: {error}")
    except (KeyboardInterrupt, Unfinished, OSError) as error:
        _stop(3, f"The run is incomplete. {error}")
    except BaseException as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
        _stop(3, f"The run is incomplete, after an unexpected {cause}.")


def _stop(code: int, message: str) -> NoReturn:
    with suppress(OSError):
        click.echo(printable(message), err=True)
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and then change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(code)
