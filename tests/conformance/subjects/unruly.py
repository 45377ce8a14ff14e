"""Subjects that refuse, hang, die, talk or scribble."""

import os
import signal
import time

from honest import joseph


def refuses(m, P, H, R, y):
    raise NotImplementedError("<b>not</b> [bold]yet[/bold]")


def refuses_some_and_is_wrong_on_others(m, P, H, R, y):
    return refuses(m, P, H, R, y) if len(m) == 1 else joseph(m, P, H, 2 * R, y)


def exits(m, P, H, R, y):
    raise SystemExit(0)


def hangs_on_tiny_r(m, P, H, R, y):
    while R.diagonal().min() < 1e-4:
        time.sleep(1)
    return joseph(m, P, H, R, y)


def dies_on_tiny_r(m, P, H, R, y):
    if R.diagonal().min() < 1e-4:
        os._exit(0)
    return joseph(m, P, H, R, y)


def interrupts_on_tiny_r(m, P, H, R, y):
    """As if the user pressed Ctrl-C: the parent is the command that the test started."""
    if R.diagonal().min() < 1e-4:
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(60)
    return joseph(m, P, H, R, y)


def talks_and_scribbles(m, P, H, R, y):
    print("chatter")
    answer = joseph(m, P, H, R, y)
    for array in (m, P, H, R, y):
        array[...] = 7
    return answer


BUFFERS = {}


def reuses_its_buffer(m, P, H, R, y):
    mean, buffer = joseph(m, P, H, R, y)[0], BUFFERS.setdefault(len(m), 0 * P)
    buffer[...] = joseph(m, P, H, R, y)[1]
    return mean, buffer


not_a_function = 3
