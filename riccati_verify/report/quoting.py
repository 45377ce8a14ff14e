"""Keeping users' text from acting as anything but text, in a terminal, a page or a shell."""

import os
import re
import shlex
import sys
from pathlib import Path

# Control codes but tab and newline; marks that reverse the direction of text; and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    r"""The text with each control code spelled out. Tabs and newlines stay.

    >>> print(printable("\x1b[2J"))
    \x1b[2J
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shell_command(*words: str | Path) -> str:
    """A command line to paste into this platform's shell.

    >>> shell_command("python", Path("my script.py"))
    "python 'my script.py'"
    """
    if sys.platform == "win32":  # double quotes are the only ones that both cmd and PowerShell read
        return " ".join(w if re.fullmatch(r"[\w./\\:=+-]+", w) else f'"{w}"' for w in map(_doubled_quotes, words))
    return shlex.join(map(str, words))


def _doubled_quotes(word: str | Path) -> str:
    return str(word).replace('"', '""')


def seen_from(folder: Path, path: str | Path) -> str:
    """The path as a command must name it when it is run in `folder`."""
    path, folder = Path(path).absolute(), folder.resolve()
    return os.path.relpath(path.parent.resolve() / path.name, folder) if path.drive == folder.drive else str(path)
