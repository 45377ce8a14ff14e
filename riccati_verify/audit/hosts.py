"""Other machines for a stress campaign, reached through xdist's ssh gateways."""

import re
import shlex
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import execnet

import riccati_strategies
import riccati_verify
from riccati_verify.errors import InputError

# Never ask for a password, and notice within a minute that a machine has gone.
_SSH_OPTIONS = "-o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval=15"
_HOST = re.compile(r"(?:([1-9]\d{0,2})\*)?((?:\w[\w.-]*@)?\w[\w.:-]*)", re.ASCII)
_INTRODUCTION = """
import os
try:
    from riccati_verify.audit.hosts import installation
except ImportError as error:
    channel.send((str(error), 0))
else:
    channel.send((installation(), os.cpu_count()))
"""


def installation() -> str:
    """The versions and a checksum of the source, on which all machines of a campaign must agree."""
    roots = [Path(str(package.__file__)).parent for package in (riccati_verify, riccati_strategies)]
    source = b"".join(path.read_bytes() for root in roots for path in sorted(root.rglob("*.py"), key=Path.as_posix))
    source = source.replace(b"\r\n", b"\n")  # git may have changed the line ends
    versions = ", ".join(f"{name} {version(name)}" for name in ("riccati-verify", "pytest", "pytest-xdist"))
    return f"{versions}, source {sha256(source).hexdigest()[:12]}"


def gateways(host: str, python: str, ssh_config: Path | None) -> list[str]:
    """One xdist gateway for each worker of `[COUNT*][USER@]NAME`, once the machine is found to match."""
    if not (parts := _HOST.fullmatch(host)):
        raise InputError(f"--host takes NAME, USER@NAME or COUNT*NAME, not {host!r}")
    if "//" in python:
        raise InputError("the path in --remote-python cannot contain //")
    spec = f"ssh={_SSH_OPTIONS} {parts[2]}//python={_remote_path(python)}"
    spec += f"//ssh_config={ssh_config.resolve()}" if ssh_config else ""
    try:
        theirs, cores = _introduce(spec)
    except _UNREACHABLE as error:
        raise InputError(f"cannot run {python} on {parts[2]} through ssh without a password") from error
    if theirs != installation():
        found = f"has {theirs}" if cores else f"cannot import riccati_verify with {python} ({theirs})"
        raise InputError(f"version mismatch: {parts[2]} {found}, and this machine has {installation()}")
    return [f"{spec}//env:OPENBLAS_NUM_THREADS=1"] * int(parts[1] or cores)


def _remote_path(path: str) -> str:
    """Quoted for the remote shell, but for a leading `~/` or `~user/`, which only that shell can expand."""
    home, _, rest = path.partition("/")
    return f"{home}/{shlex.quote(rest)}" if re.fullmatch(r"~[\w.-]*", home) else shlex.quote(path)


def fall_back_if_gone(spec: execnet.XSpec) -> None:
    """Make a lost worker restart on this machine if its host no longer answers, or xdist would end the campaign."""
    try:
        _introduce(str(spec))
    except _UNREACHABLE:
        vars(spec).update(ssh=None, python=None, chdir=None, popen=True)


_UNREACHABLE = (execnet.HostNotFound, execnet.RemoteError, EOFError, OSError)


def _introduce(spec: str) -> tuple[str, int]:
    group = execnet.Group()
    try:
        theirs, cores = group.makegateway(spec).remote_exec(_INTRODUCTION).receive()
    finally:
        group.terminate(timeout=1)
    return theirs, cores
