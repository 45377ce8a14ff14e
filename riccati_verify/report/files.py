"""The folder of a report. No file of the user's is touched, and a reader never sees half of one of ours."""

import os
import platform
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec

from riccati_verify.errors import InputError, Unfinished
from riccati_verify.report.seals import is_ours, sealed

_LIBRARIES = ("riccati-verify", "numpy", "scipy", "mpmath", "python-flint", "hypothesis")
# Of every command. Cases, certificates and campaigns have names of their own, and outlive the report.
_REPORT_FILES = ("report.json", "report.html", "report.md", "findings.tex", "steady.npz")


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class ReportFolder:
    """Where one run writes its report. Make it once the input is known to be good, and before the work.

    `names` are the files that the run may write beside report.json, and `inputs` the files that it reads. If the
    user has a file of one of those names, InputError is raised and nothing is changed. Otherwise the older report is
    removed, whichever command wrote it, so that a killed run leaves none. The record `first`, if any, replaces it.

        folder = ReportFolder(out, ["report.html"], inputs=[model_file])
        folder.write(record, {"report.html": page})
    """

    def __init__(
        self, path: Path, names: Collection[str], inputs: Iterable[Path] = (), first: msgspec.Struct | None = None
    ) -> None:
        self.path, self._inputs = path, [file for file in inputs if os.path.exists(file)]  # noqa: PTH110, never raises
        prepare_folder(path)
        for name in ("report.json", *names):
            self._require_free(name)
        if first is None:
            self._remove(_REPORT_FILES)
        else:
            self.write(first, {})

    def write(self, record: msgspec.Struct, files: Mapping[str, str | bytes]) -> None:
        """Write the record as report.json, and the other files. It may be called again as the run goes on."""
        self._remove([name for name in _REPORT_FILES if name not in ("report.json", *files)])
        for name, content in {"report.json": _as_json(record), **files}.items():
            self._require_free(name)
            _write_sealed(self.path / name, content)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(map(path.samefile, self._inputs))

    def _require_free(self, name: str) -> None:
        path = self.path / name
        if self._is_input(path):
            raise InputError(f"{path} is an input of this run, and the report would replace it: choose another --out")
        if os.path.lexists(path) and not is_ours(path):
            raise InputError(
                f"{path} was not written by riccati-verify, or has been edited: move it, or choose another --out"
            )

    def _remove(self, names: Iterable[str]) -> None:
        for path in [path for name in names if is_ours(path := self.path / name) and not self._is_input(path)]:
            path.unlink(missing_ok=True)


def write_beside_case(path: Path, content: str | bytes) -> None:
    """Write a script, or another file that goes with a saved case. One that the user has edited stays as it is."""
    if is_ours(path) or not os.path.lexists(path):
        _write_sealed(path, content)


def _write_sealed(path: Path, content: str | bytes) -> None:
    write_atomically(path, sealed(content.encode() if isinstance(content, str) else content, path.suffix))


def prepare_folder(out: Path) -> None:
    """Make the folder, or raise InputError if it cannot be written to."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    if not os.access(out, os.W_OK):
        raise InputError(f"cannot write to the folder {out}")


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise Unfinished(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(path: Path, record: msgspec.Struct) -> None:
    write_atomically(path, _as_json(record))


def _as_json(record: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def file_stem(id: str) -> str:
    """A claim's id as part of a file name. Capitals are marked: to macOS and Windows `a` and `A` are one name."""
    return re.sub("[A-Z]", r"+\g<0>", id)
