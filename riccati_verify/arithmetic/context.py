"""Which arithmetic `eye`, `sqrt`, `number` and the like work in. This is how one formula runs in all of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from riccati_verify.arithmetic.float64 import FLOAT64
from riccati_verify.arithmetic.interface import Arithmetic

_CURRENT: ContextVar[Arithmetic] = ContextVar("arithmetic", default=FLOAT64)


def current() -> Arithmetic:
    """The arithmetic of the innermost `using` block; float64 outside any."""
    return _CURRENT.get()


@contextmanager
def using(arithmetic: Arithmetic) -> Iterator[None]:
    """Evaluate formulas in this arithmetic."""
    token = _CURRENT.set(arithmetic)
    try:
        with arithmetic.precision():
            yield
    finally:
        _CURRENT.reset(token)
