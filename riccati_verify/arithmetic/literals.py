"""Finding out whether a gap comes from a Python float, such as `1 / N` or `math.sqrt(2)`, inside a claim.

Every arithmetic takes a float at its word. To test a violation, the claim runs again with each rounded-looking float
nudged. If that moves the gap by as much as the gap itself, the floats are to blame.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import isfinite
from typing import Any
from unittest.mock import patch

from mpmath import mp


def looks_rounded(value: float) -> bool:
    """Whether it uses its last bits, or has many scattered ones. 1 / 3 does; 0.375 and 1 + 2^-45 do not."""
    odd = abs(value.as_integer_ratio()[0])
    odd //= odd & -odd or 1
    signed_digits = (odd ^ 3 * odd).bit_count()
    return odd.bit_length() > 51 or (odd.bit_length() > 30 and signed_digits > 4)


@dataclass
class Nudge:
    share: float
    floats: list[float] = field(default_factory=list)  # those that it met

    def __call__(self, value: Any) -> Any:
        if not (isinstance(value, float) and isfinite(value) and looks_rounded(value)):
            return value
        self.floats.append(float(value))
        # By an amount that depends on the float, so that the nudges do not cancel.
        return value * (1 + self.share * (hash(value) % 31 + 16) / 32 * (-1) ** (hash(value) % 37))


NUDGE: ContextVar[Nudge | None] = ContextVar("nudge", default=None)


@contextmanager
def nudging(nudge: Nudge) -> Iterator[None]:
    """mpmath converts every float through `convert`, even in `x * 0.1`. The exact arithmetics consult NUDGE."""
    token, convert = NUDGE.set(nudge), mp.convert
    try:
        with patch.object(mp, "convert", lambda value, strings=True: convert(nudge(value), strings)):
            yield
    finally:
        NUDGE.reset(token)
