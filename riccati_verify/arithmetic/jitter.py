"""float64 that measures its own rounding errors, for cases whose scales are far apart.

The claim runs a second time with every intermediate matrix moved by a few roundings. How far the gap between the
sides moves is a yardstick for the error of the first run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.comparisons import Array, Marks, Read, Verdict
from riccati_verify.arithmetic.float64 import Float64, FloatMatrix, sort_points
from riccati_verify.arithmetic.interface import Arithmetic, Matrix

_JITTER = 2.0**-49  # 16 roundings
_MARGIN = 16  # for a jitter that happens to cancel
_PATTERNS = 13


@dataclass
class _Meter:
    """Counts the jittered matrices. That measures a claim's work and, unlike time, is the same on every machine."""

    made: int = 0
    before_this_run: int = 0


METER = _Meter()


@lru_cache(maxsize=1024)
def _patterns(shape: tuple[int, ...]) -> list[Array]:
    rng, size = np.random.default_rng(shape), (_PATTERNS, *shape)
    return list(1 + _JITTER * rng.choice([-1, 1], size) * rng.uniform(1 / 2, 1, size))


class ForgivingMatrix(FloatMatrix):
    """In a stack, a matrix on which LAPACK fails gives NaN, so that it does not stop the others."""

    __slots__ = ()

    @property
    def arithmetic(self) -> Arithmetic:
        return Forgiving()

    def solve(self, right: Matrix) -> Self:
        try:
            return super().solve(right)
        except ZeroDivisionError:
            if self.data.ndim == 2:
                raise
        singular = (np.linalg.slogdet(self.data)[0] == 0)[..., None, None]
        return type(self)(np.linalg.solve(np.where(singular, np.nan, self.data), self._operand(right).data))

    def eigenvalues(self) -> Array:
        finite, spoilt = self._finite_part()
        return np.asarray(finite.eigenvalues() + spoilt)

    def moduli(self) -> Array:
        finite, spoilt = self._finite_part()
        return np.asarray(finite.moduli() + spoilt)

    def eigh(self) -> tuple[Array, Self]:
        finite, spoilt = self._finite_part()
        values, vectors = finite.eigh()
        return values + spoilt, type(self)(vectors.data + spoilt[..., None])

    def _finite_part(self) -> tuple[FloatMatrix, Array]:
        """The stack with zero for each matrix that is not finite, and a column that is NaN for those."""
        if (finite_entries := np.isfinite(self.data)).all():
            return FloatMatrix(self.data), np.zeros(1)
        is_finite = np.asarray(finite_entries.all(axis=(-2, -1)))[..., None]
        return FloatMatrix(np.where(is_finite[..., None], self.data, 0)), np.where(is_finite, 0, np.nan)


class JitteredMatrix(ForgivingMatrix):
    __slots__ = ()

    def __init__(self, data: Array) -> None:
        METER.made += 1
        self.data = data * _patterns(data.shape[-2:])[(METER.made - METER.before_this_run) % _PATTERNS]

    @property
    def T(self) -> Self:
        transposed = object.__new__(type(self))  # which rounds nothing
        transposed.data = self.data.mT
        return transposed

    @property
    def arithmetic(self) -> Arithmetic:
        return Jittered()

    # LAPACK can lose a small eigenvalue or pivot in the same way for every nearby matrix. With the variables in
    # reverse order it seldom loses the same digits.

    def solve(self, right: Matrix) -> Self:
        rows = FloatMatrix(self._operand(right).data[..., ::-1, :])
        return type(self)(self._reversed().solve(rows).data[..., ::-1, :])

    def eigenvalues(self) -> Array:
        return self._reversed().eigenvalues()

    def moduli(self) -> Array:
        return self._reversed().moduli()

    def eigh(self) -> tuple[Array, Self]:
        values, vectors = self._reversed().eigh()
        return values, type(self)(vectors.data[..., ::-1, :])

    def svd(self) -> tuple[Self, Array, Self]:
        U, values, V = self._reversed().svd()
        return type(self)(U.data[..., ::-1, :]), values, type(self)(V.data[..., ::-1, :])

    def _reversed(self) -> ForgivingMatrix:
        return ForgivingMatrix(self.data[..., ::-1, ::-1])


@dataclass(frozen=True)
class Forgiving(Float64):
    def matrix(self, values: ArrayLike) -> Matrix:
        return ForgivingMatrix(np.asarray(values, float))


@dataclass(frozen=True)
class Jittered(Float64):
    @contextmanager
    def precision(self) -> Iterator[None]:
        METER.before_this_run = METER.made  # so that a case gives the same numbers each time
        yield

    def matrix(self, values: ArrayLike) -> Matrix:
        return JitteredMatrix(np.asarray(values, float))


@dataclass(frozen=True)
class WaryFloat64(Float64):
    """A point is decided, or suspect, only if its gap stands clear of what the jitter does to it."""

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        points = read(Forgiving(self.cases))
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
