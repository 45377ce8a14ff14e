"""Writing a report's files, so that a reader never sees half of one."""

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec

from riccati_verify.errors import InputError
from riccati_verify.evidence.records import ClaimRecord, Report
from riccati_verify.report.pages import render

_LIBRARIES = ("riccati-verify", "numpy", "scipy", "mpmath", "python-flint", "hypothesis")


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def prepare_folder(out: Path) -> None:
    """Fail before the work, not after it."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    if not os.access(out, os.W_OK):
        raise InputError(f"cannot write to the folder {out}")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(path)


def write_json(path: Path, record: msgspec.Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")


def write_case_files(record: ClaimRecord, out: Path) -> None:
    for finding in record.findings:
        write_json(out / finding.file, finding.case)


def write_report(report: Report, out: Path) -> None:
    for record in report.claims:
        write_case_files(record, out)
    write_json(out / "report.json", report)
    for name in ("report.md", "report.html"):
        write_atomically(out / name, render(f"{name}.jinja", report=report, out=out).encode())
