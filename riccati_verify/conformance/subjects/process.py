"""A subject in a process of its own, which may hang or die without taking the report with it."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Protocol

from riccati_verify.conformance.subjects.protocol import Failure, Lost, Reply, Request, Signature, Subject, ending
from riccati_verify.errors import InputError

_IMPORT_TIMEOUTS, _FIRST_CALL_TIMEOUTS = 6, 3  # each may take as long as this many calls
_SECONDS_TO_TIDY_UP = 0.5


class Target(Protocol):
    """How the user named a subject. `str` gives it back as it was written."""

    advice_on_silence: str

    def load(self, signature: Signature) -> Subject:
        """Raises InputError if there is no such subject."""

    def options(self, place: Callable[[Path], str]) -> list[str]:
        """The options that name it to `replay`; `place` gives the path to use for a file."""

    def script(self, place: Callable[[Path], str], request: Request, signature: Signature) -> list[str]:
        """Lines of Python that define it as the function `subject`; `place` gives an expression for a path."""


class IsolatedSubject:
    """Use it in a `with` block. What the subject prints is dropped unless `audible`."""

    def __init__(self, target: Target, signature: Signature, timeout: float, *, audible: bool = False) -> None:
        self.target, self.signature, self.timeout, self.audible = target, signature, timeout, audible
        self.process: BaseProcess | None = None
        self.hangs, self.is_new = 0, True

    def __enter__(self) -> "IsolatedSubject":
        try:
            self._start()
        except Lost as error:
            raise InputError(f"cannot import {self.target}: {error}") from error
        return self

    def __exit__(self, *_: object) -> None:
        self._stop(_SECONDS_TO_TIDY_UP)

    def call(self, request: Request) -> Reply:
        if self.process is None:
            try:
                self._start()
            except InputError as error:
                raise Lost(f"it could not be loaded again: {error}") from error
        with suppress(OSError):  # a dead process shows in the reply
            self.pipe.send(request)
        # A first call may have to start an interpreter, or to compile.
        patience, self.is_new = _FIRST_CALL_TIMEOUTS if self.is_new and not self.hangs else 1, False
        reply: Reply = self._reply(patience * self.timeout)
        return reply

    def forget(self) -> None:
        self._stop(0)

    def _stop(self, patience: float) -> None:
        """End the process, and every process that it started."""
        if self.process and self.process.pid:
            process, pid, self.process = self.process, self.process.pid, None
            try:
                self.pipe.close()
                wait([process.sentinel], patience)
            finally:
                _kill_family(pid)
                process.kill()
                process.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, self.target, self.signature, self.audible))
        self.process.start()
        far_end.close()
        self.is_new = True
        try:
            self._reply(_IMPORT_TIMEOUTS * max(self.timeout, 10))
        except BaseException:
            self.forget()
            raise

    def _reply(self, timeout: float) -> Any:
        assert self.process
        # Children of a dead process keep its pipes open, so silence alone does not show a hang.
        if ready := wait([self.pipe, self.process.sentinel], timeout):
            with suppress(EOFError, OSError):
                if isinstance(reply := self.pipe.recv(), Exception):
                    raise reply
                return reply
            self.process.join(timeout)
        code = self.process.exitcode
        self.forget()
        if ready or code is not None:
            raise Lost(ending(code or 0))
        self.hangs += 1
        raise Lost(f"it did not return within {timeout:g} s{self.target.advice_on_silence}")


def _kill_family(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _serve(pipe: Connection, target: Target, signature: Signature, audible: bool) -> None:
    if sys.platform != "win32":
        os.setsid()  # a process group of its own, which its children join
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then writes the report
    threading.Thread(target=_end_with_parent, daemon=True).start()
    multiprocessing.set_start_method(None, force=True)  # the subject's pools start as in the user's own program
    sys.argv = [str(target)]
    if not audible:
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    reply: Reply | Failure | None = None
    try:
        subject = target.load(signature)
        while True:
            sys.stdout.flush()
            pipe.send(reply)
            try:
                reply = subject.call(pipe.recv())
            except Failure as failure:
                reply = failure
    except InputError as error:
        pipe.send(error)
    except (EOFError, BrokenPipeError):
        pass


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_family(os.getpid())
