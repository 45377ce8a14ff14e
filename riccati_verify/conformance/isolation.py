"""A subject in a process of its own, which may hang or die without taking the report with it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from riccati_verify.conformance.promise import Kind
from riccati_verify.conformance.subject import Failure, Lost, Outputs, Shapes, Subject, load
from riccati_verify.errors import InputError

_IMPORT_TIMEOUTS = 6  # the import may take as long as this many calls


class Isolated(Subject):
    """Use it in a `with` block. What the subject prints is dropped unless `audible`."""

    def __init__(self, target: str, kind: Kind, timeout: float, *, audible: bool = False) -> None:
        self.target, self.kind, self.timeout, self.audible = target, kind, timeout, audible
        self.process: BaseProcess | None = None
        self.hangs = 0

    def __enter__(self) -> "Isolated":
        try:
            self._start()
        except Lost as error:
            raise InputError(f"cannot import {self.target}: {error}") from error
        return self

    def __exit__(self, *_: object) -> None:
        self.forget()

    def call(self, arguments: Sequence[Any], shapes: Shapes, repeats: int) -> Outputs:
        if self.process is None:
            try:
                self._start()
            except InputError as error:
                raise Lost(f"it could not be loaded again: {error}") from error
        with suppress(OSError):  # a dead process shows in the reply
            self.pipe.send((arguments, shapes, repeats))
        outputs: Outputs = self._reply(self.timeout)
        return outputs

    def forget(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join()
            self.pipe.close()
            self.process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, self.target, self.kind, self.audible))
        self.process.start()
        far_end.close()
        try:
            self._reply(_IMPORT_TIMEOUTS * max(self.timeout, 10))
        except BaseException:
            self.forget()
            raise

    def _reply(self, timeout: float) -> Any:
        assert self.process
        if not wait([self.pipe, self.process.sentinel], timeout):
            self.hangs += 1
            self.forget()
            raise Lost(f"it did not return within {timeout:g} s")
        try:
            reply = self.pipe.recv()
        except (EOFError, OSError) as error:
            self.process.join(timeout)
            code = self.process.exitcode or 0
            self.forget()
            how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise Lost(f"it ended its process ({how})") from error
        if isinstance(reply, Exception):
            raise reply
        return reply


def _serve(pipe: Connection, target: str, kind: Kind, audible: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then writes the report
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.argv = [target]
    if not audible:
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    try:
        subject = load(target, kind)
    except InputError as error:
        pipe.send(error)
        return
    reply: Outputs | Failure | None = None
    with suppress(EOFError):
        while True:
            sys.stdout.flush()
            pipe.send(reply)
            try:
                reply = subject.call(*pipe.recv())
            except Failure as failure:
                reply = failure


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
