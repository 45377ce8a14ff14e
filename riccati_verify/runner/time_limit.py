"""A time limit on users' code, so that a claim that never returns does not stop the run."""

import ctypes
import mmap
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import count
from pathlib import Path

from riccati_verify.errors import Unfinished
from riccati_verify.runner import watchdog


class Overdue(Unfinished):
    """A task passed its time limit."""


class _Interruption(BaseException):
    """Raised inside the task. It is no Exception, so that the task's own handlers let it pass."""


class _Timer:
    def __init__(self, board: mmap.mmap, seconds: float) -> None:
        self.board, self.seconds = board, seconds
        self.serials = count(1)
        self.running = self.overdue = False

    @contextmanager
    def time(self, task: str, seconds: float) -> Iterator[None]:
        self.running, self.overdue, trace = True, False, None
        watchdog.TASK.pack_into(self.board, 0, next(self.serials), seconds, task.encode(errors="replace"))
        try:
            yield
        except _Interruption as interruption:
            trace = interruption.__traceback__
        finally:
            self.running = False
            watchdog.TASK.pack_into(self.board, 0, 0, 0, b"")
        if self.overdue:  # even if the task swallowed the interruption, and returned something
            raise Overdue(watchdog.complaint(task, seconds)).with_traceback(trace)

    def interrupt(self, *_: object) -> None:
        if self.running:
            self.overdue = True
            raise _Interruption


_timers: list[_Timer] = []
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_timers.clear)  # the watchdog knows only the parent


def time_limit(task: str, at_least: float = 0) -> AbstractContextManager[None]:
    """Raise Overdue if the block takes longer than `watching` allows. Outside `watching` there is no limit.

    A block that cannot be interrupted, such as a loop in C, ends the process with the exit code 3.

        with watching(60), time_limit(f"a case of {claim.id}"):
            claim.check(**inputs)
    """
    if not _timers or _timers[-1].running:
        return nullcontext()
    return _timers[-1].time(task, max(_timers[-1].seconds, at_least))


@contextmanager
def watching(seconds: float, note: Path | None = None) -> Iterator[None]:
    """Give each `time_limit` in this process so many seconds. If the process is ended, `note` says why."""
    with ExitStack() as stack:
        shared = stack.enter_context(tempfile.TemporaryFile())
        shared.truncate(watchdog.TASK.size)
        timer = _Timer(stack.enter_context(mmap.mmap(shared.fileno(), watchdog.TASK.size)), seconds)
        if watchdog.INTERRUPT:
            stack.callback(signal.signal, watchdog.INTERRUPT, signal.signal(watchdog.INTERRUPT, timer.interrupt))
            stack.callback(signal.signal, signal.SIGQUIT, signal.getsignal(signal.SIGQUIT))
            _exit_on(signal.SIGQUIT)
        command = [sys.executable, "-I", "-S", watchdog.__file__, str(os.getpid()), str(note or "")]
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=shared))
        stack.callback(process.kill)
        _timers.append(timer)
        stack.callback(_timers.pop)
        yield


def _exit_on(number: int) -> None:
    """Make C's `_exit` the signal's handler. It needs no turn of the interpreter, and the number becomes the code."""
    libc = ctypes.CDLL(None)
    libc.signal(number, libc._exit)
