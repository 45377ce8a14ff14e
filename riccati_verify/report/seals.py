"""Telling the files that we wrote from the user's.

Each file of a report ends in a seal: a comment with a checksum of the rest. So a file that the user has edited counts
as theirs. JSON has no comments, and release 0.2.0 sealed nothing; those files are known by their form.
"""

import re
import zipfile
from hashlib import sha256
from pathlib import Path

import msgspec

_COMMENTS = {".html": b"<!-- %s -->\n", ".md": b"\n<!-- %s -->\n", ".tex": b"%% %s\n", ".py": b"# %s\n", ".npz": b"%s"}
_SEAL = b"Written by riccati-verify, which replaces this file unless it has been edited: %s"
_UNSEALED_PAGES = {
    "report.html": rb"(?s)<!doctype html>.* riccati-verify (audit|stress|check|conform)</title>.*</html>\s*",
    "report.md": rb"(?s)# Audit of .*\nVersions: riccati-verify 0\.[12]\..* \d+ of \d+ \|\s*",
}


class _AnyReport(msgspec.Struct):
    schema_version: int
    versions: dict[str, str]


def sealed(content: bytes, suffix: str) -> bytes:
    """The content, and its seal if this type of file has comments."""
    if suffix == ".npz":  # an archive ends in the length of its comment, and then the comment
        content = content[:-2] + len(_seal(b"", suffix)).to_bytes(2, "little")
    return content + _seal(content, suffix) if suffix in _COMMENTS else content


def _seal(content: bytes, suffix: str) -> bytes:
    return _COMMENTS[suffix] % (_SEAL % sha256(content).hexdigest()[:16].encode())


def is_ours(path: Path) -> bool:
    """Whether riccati-verify wrote this file, and nobody has changed it since."""
    if path.is_symlink() or not path.is_file():
        return False
    content = path.read_bytes()
    if path.suffix == ".json":
        return _is_report(content)
    if path.suffix != ".npz":
        content = content.replace(b"\r\n", b"\n")  # git may have changed the line ends
    if _SEAL % b"" not in content:
        return _predates_seals(path)
    body = content[: -len(_seal(b"", path.suffix))]
    return content == body + _seal(body, path.suffix)


def _is_report(content: bytes) -> bool:
    try:
        return "riccati-verify" in msgspec.json.decode(content, type=_AnyReport).versions
    except (UnicodeError, RecursionError, msgspec.DecodeError):
        return False


def _predates_seals(path: Path) -> bool:
    if path.name in _UNSEALED_PAGES:
        return path.is_file() and bool(re.fullmatch(_UNSEALED_PAGES[path.name], path.read_bytes()))
    if path.name == "steady.npz" and _predates_seals(path.with_name("report.html")) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return archive.namelist() == ["forecast_covariance.npy", "gain.npy"]
    return False
