"""The numbers that evidence compares, and the verdicts that an arithmetic gives on them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

# A number of the current arithmetic (float, mpf, fmpq, nmod) or, for a stack, an array of them.
Scalar: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

NO_RATIO = -1.0


def as_float(x: Scalar) -> float:
    """Infinite if it is beyond the range of float64."""
    try:
        return float(x)
    except OverflowError:
        return np.inf if x > 0 else -np.inf


class Verdict(IntEnum):
    """Ordered so that the verdict on a case is the largest among its points."""

    SKIPPED = 0
    HOLDS = 1
    PLAUSIBLE = 2  # an equality that float64 cannot fault, and may not decide
    UNRESOLVED = 3
    SUSPECT = 4  # an apparent violation in float64 or modulo a prime, which must be confirmed
    VIOLATED = 5


class Sides(NamedTuple):
    """Numbers to compare, point by point. The arrays broadcast to (points..., stack of cases)."""

    label: str
    relation: Literal["=", "≤"]
    left: Array
    right: Array
    terms: Scalar = 0  # the size of what was subtracted on the way
    trivial: Any = False  # where the sides agree by definition
    ranked: bool = False  # whether left / right measures how tight a bound is
    matrices: tuple[Any, Any] | None = None  # those that the numbers come from, to show with a violation
    advisory: bool = False  # it gives a ratio and may fail, but other points decide whether the case holds


class Points:
    """All the comparisons of one evaluation of a claim, as arrays of shape (points, stack of cases).

    `spans` tell where the points of each part lie.
    """

    def __init__(self, parts: list[Sides], batch: tuple[int, ...], dtype: type) -> None:
        self.parts = parts
        self.shapes = [np.broadcast(np.empty(batch), s.left, s.right, s.terms, s.trivial).shape for s in parts]
        counts = [prod(shape[: len(shape) - len(batch)]) for shape in self.shapes]
        self.spans = [slice(stop - count, stop) for count, stop in zip(counts, accumulate(counts), strict=True)]
        size = sum(counts), *batch
        numbers: list[Array] = [np.empty(size, dtype) for _ in range(3)]
        self.left, self.right, self.terms = numbers
        self.trivial, self.advisory, self.equality, self.ranked = (np.zeros(size, bool) for _ in range(4))
        wholes = self.left, self.right, self.terms, self.trivial
        for sides, shape, span in zip(parts, self.shapes, self.spans, strict=True):
            for whole, values in zip(wholes, (sides.left, sides.right, sides.terms, sides.trivial), strict=True):
                whole[span].reshape(shape)[...] = values
            self.advisory[span], self.equality[span] = sides.advisory, sides.relation == "="
            self.ranked[span] = sides.ranked
        self.ranked &= ~self.trivial

    @cached_property
    def gap(self) -> Array:
        return self.left - self.right

    @cached_property
    def size(self) -> Array:
        """The scale that rounding errors are proportional to."""
        return abs(self.left) + abs(self.right) + self.terms

    def locate(self, point: int) -> tuple[Sides, tuple[int, ...], slice]:
        """For a single case: the part that holds this point, its index there, and the part's points."""
        part = next(k for k, span in enumerate(self.spans) if point < span.stop)
        index = np.unravel_index(point - self.spans[part].start, self.shapes[part])
        return self.parts[part], tuple(map(int, index)), self.spans[part]

    def ratios(self) -> Array:
        """actual / bound as floats, where the bound is positive. A ratio above 2^1000 is cut down to that."""
        if not self.ranked.any():
            return np.full(self.left.shape, NO_RATIO)
        defined = self.ranked & (self.right > 0).astype(bool)
        ratios = np.clip(self.left / np.where(defined, self.right, 1), 0, 2**1000).astype(float)
        return np.where(defined & ~np.isnan(ratios), ratios, NO_RATIO)


Read = TypeVar("Read", bound=Points)


@dataclass(frozen=True)
class Marks(Generic[Read]):
    """A verdict and a ratio for each of the points."""

    points: Read
    verdicts: Array
    ratios: Array
    noise: Any = 0  # in float64, how large a gap may be rounding

    @cached_property
    def case_verdicts(self) -> Array:
        ignored = (self.points.trivial | self.points.advisory) & (self.verdicts <= Verdict.UNRESOLVED)
        return np.asarray(np.where(ignored, Verdict.SKIPPED, self.verdicts).max(axis=0, initial=Verdict.SKIPPED))

    @cached_property
    def case_ratios(self) -> Array:
        return np.asarray(self.ratios.max(axis=0, initial=NO_RATIO))

    def ratios_by_label(self) -> list[tuple[str, Array]]:
        """The largest ratio of each bound, for each case."""
        parts = zip(self.points.parts, self.points.spans, strict=True)
        return [(s.label, self.ratios[span].max(axis=0, initial=NO_RATIO)) for s, span in parts if s.ranked]
