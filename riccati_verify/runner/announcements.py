"""Passing on a finding as soon as it is confirmed, so that it survives a run that is stopped while it is shrunk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from riccati_verify.evidence.records import Finding

_listeners: list[Callable[[Finding], None]] = []


def announce(finding: Finding) -> Finding:
    """Tell whoever is `listening`, and return the finding."""
    for listener in _listeners:
        listener(finding)
    return finding


@contextmanager
def listening(listener: Callable[[Finding], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
