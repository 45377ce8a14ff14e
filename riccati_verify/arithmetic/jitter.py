"""float64 that measures its own rounding errors, for cases whose scales are far apart.

The claim runs a second time with every intermediate matrix moved by a few roundings. How far the gap between the
sides moves is a yardstick for the error of the first run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.comparisons import Array, Marks, Read, Verdict
from riccati_verify.arithmetic.float64 import Float64, FloatMatrix, sort_points
from riccati_verify.arithmetic.interface import Arithmetic, Matrix

_JITTER = 2.0**-49  # 16 roundings
_MARGIN = 16  # for a jitter that happens to cancel
_PATTERNS = 13


@lru_cache(maxsize=1024)
def _patterns(shape: tuple[int, ...]) -> Array:
    rng, size = np.random.default_rng(shape), (_PATTERNS, *shape)
    return np.asarray(1 + _JITTER * rng.choice([-1, 1], size) * rng.uniform(1 / 2, 1, size))


class JitteredMatrix(FloatMatrix):
    __slots__ = ()
    made: ClassVar[int] = 0

    def __init__(self, data: Array) -> None:
        JitteredMatrix.made += 1
        self.data = data * _patterns(data.shape[-2:])[self.made % _PATTERNS]

    @property
    def arithmetic(self) -> Arithmetic:
        return Jittered()

    def _operand(self, other: Matrix) -> Any:
        return other if isinstance(other, FloatMatrix) else super()._operand(other)


@dataclass(frozen=True)
class Jittered(Float64):
    @contextmanager
    def precision(self) -> Iterator[None]:
        JitteredMatrix.made = 0  # so that a case gives the same numbers each time
        yield

    def matrix(self, values: ArrayLike) -> Matrix:
        return JitteredMatrix(np.asarray(values, float))


@dataclass(frozen=True)
class WaryFloat64(Float64):
    """A point is decided, or suspect, only if its gap stands clear of what the jitter does to it."""

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        points = read(Float64(self.cases))
        moved = np.full(points.gap.shape, np.inf)
        with suppress(ArithmeticError, np.linalg.LinAlgError):
            if (again := read(Jittered(self.cases))).shapes == points.shapes:
                moved = abs(again.gap - points.gap)
        return sort_points(points, _MARGIN * moved, overflow=Verdict.UNRESOLVED)

    def on_failure(self, error: Exception) -> tuple[Verdict, str]:
        """A breakdown is common at these scales. Any other error is for a precise arithmetic to confirm."""
        broke_down = isinstance(error, ArithmeticError | np.linalg.LinAlgError)
        return Verdict.UNRESOLVED if broke_down else Verdict.SUSPECT, "float64 broke down"


def wary(arithmetic: Arithmetic) -> Arithmetic:
    """The arithmetic itself, with a measure of its rounding errors if it needs one."""
    return WaryFloat64(arithmetic.cases) if isinstance(arithmetic, Float64) else arithmetic
