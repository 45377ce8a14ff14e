"""A second process that times the first, since code that hangs in C cannot time itself.

It is run as a script, and imports nothing of the package, so that it starts in milliseconds. The watched process
describes its present task in shared memory, which costs it no system call.
"""

import mmap
import os
import signal
import struct
import sys
import threading
import time

# A serial number, the seconds allowed, and what is being done. The number 0 means that nothing is being timed.
TASK = struct.Struct("Qd240p")
INTERRUPT = getattr(signal, "SIGUSR1", None)  # Windows has no way to interrupt another process
UNFINISHED = 3  # the exit code; on Unix it is also the number of SIGQUIT
_TICK = 0.1
_GRACE_SECONDS = 3


def complaint(task: str, seconds: float) -> str:
    return f"{task} did not finish within the time limit of {seconds:g} s"


def _watch(board: mmap.mmap, pid: int, note: str) -> None:
    """Interrupt a task that is overdue, and end the process if that does not help."""
    seen, waited, interrupted = 0, 0.0, False
    while True:
        time.sleep(_TICK)
        serial, allowed, task = TASK.unpack_from(board)
        if not serial or serial != seen:
            seen, waited, interrupted = serial, 0.0, False
            continue
        waited += _TICK  # not read from a clock, which would run on while the job is suspended
        if waited > allowed + _GRACE_SECONDS:
            _leave_note(f"{complaint(task.decode(errors='replace'), allowed)}, and its process was ended", note)
            os.kill(pid, UNFINISHED)
            return
        if waited > allowed and INTERRUPT and not interrupted:
            os.kill(pid, INTERRUPT)
            interrupted = True


def _leave_note(message: str, path: str) -> None:
    """For the controller. With none, or with one on another machine, the user is told directly."""
    try:
        with open(path, "w", encoding="utf-8") as note:  # noqa: PTH123, pathlib would double the time to start
            note.write(message)
    except OSError:
        print(f"\nThe run is incomplete: {message}.", file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    shared = mmap.mmap(sys.stdout.fileno(), TASK.size)
    threading.Thread(target=_watch, args=(shared, int(sys.argv[1]), sys.argv[2]), daemon=True).start()
    sys.stdin.read()  # returns when the watched process has ended, however it did
