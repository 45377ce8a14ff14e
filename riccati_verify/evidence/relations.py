"""What a claim returns: the sides of a relation. Claims only measure; `judge` decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Scalar, current
from riccati_verify.arithmetic.comparisons import Sides
from riccati_verify.arithmetic.interface import common_shape

__all__ = [
    "MADE",
    "SIEVE",
    "AtMost",
    "Equal",
    "Evidence",
    "Loewner",
    "Sides",
    "Sieve",
    "Skipped",
    "Unresolved",
    "points",
    "require",
]


class Skipped(Exception):
    """The case is outside the hypotheses of the claim. It is counted, and decides nothing."""

    evidence: Sequence["Evidence"] = ()  # what the claim had made by then, which must still hold


class Unresolved(Exception):
    """The evidence is too weak to tell the claim from a false one."""


class Sieve:
    """The cases of a stack that fail a `require`, so that the others can go on."""

    def __init__(self, count: int) -> None:
        self.outside = np.zeros(count, bool)

    def sets_aside(self, hypothesis: Any) -> bool:
        """Not after evidence has been made, since that must hold on these cases too."""
        if MADE.get([]) or np.shape(hypothesis) != self.outside.shape or current().batch != self.outside.shape:
            return False
        self.outside |= ~np.asarray(hypothesis, bool)
        return not self.outside.all()


SIEVE: ContextVar[Sieve | None] = ContextVar("sieve", default=None)


def require(hypothesis: Any, reason: str) -> None:
    """Skip the rest of the claim unless the hypothesis holds: `require(rank(P) == d, "P is singular")`."""
    if not (current().meets(hypothesis) or ((sieve := SIEVE.get()) and sieve.sets_aside(hypothesis))):
        raise Skipped(reason)


@dataclass(frozen=True, kw_only=True)
class Evidence(ABC):
    """`unlike` names false variants. Each computes another right side, or other evidence altogether."""

    label: str = ""
    unlike: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "unlike", {str(name): other for name, other in self.unlike.items()})
        MADE.get([]).append(self)

    def __bool__(self) -> bool:
        raise TypeError("evidence is neither true nor false: yield each piece, with no `and`, `or` or `assert`")

    @abstractmethod
    def sides(self) -> Iterator[Sides]: ...

    @abstractmethod
    def against(self, right: Any) -> "Evidence":
        """The same evidence with another right side."""

    def variant(self, name: str) -> "Evidence":
        other: Callable[[], Any] | Any = self.unlike[name]
        other = other() if callable(other) else other
        return other if isinstance(other, Evidence) else self.against(other)


MADE: ContextVar[list[Evidence]] = ContextVar("evidence")  # all that the running claim has made


@dataclass(frozen=True)
class Equal(Evidence):
    """Two matrices, two scalars, or two lists of them are equal: `Equal((A @ B).T, B.T @ A.T)`."""

    left: Any
    right: Any
    terms: Any = field(default=(), kw_only=True)

    def against(self, right: Any) -> Evidence:
        return replace(self, right=right)

    def sides(self) -> Iterator[Sides]:
        return _equalities(self.label, self.left, self.right, self.terms)


def _equalities(label: str, left: Any, right: Any, terms: Any) -> Iterator[Sides]:
    if isinstance(left, list | tuple):
        if not isinstance(right, Iterable):
            raise TypeError("Equal cannot compare a list with one value: repeat it, as in [0] * t")
        for index, pair in enumerate(zip(left, right, strict=True)):
            yield from _equalities(f"{label}[{index}]", *pair, terms)
    elif isinstance(left, Matrix) != isinstance(right, Matrix):
        raise TypeError("Equal cannot compare a matrix with a number: write c * eye(d), or zeros(d, d)")
    elif not isinstance(left, Matrix):
        yield Sides(label, "=", points(left), points(right), magnitude(terms))
    elif left.shape != right.shape:
        raise ValueError(f"cannot compare matrices of shapes {left.shape} and {right.shape}")
    elif 0 not in left.shape:
        yield current().equality(label, left, right, magnitude(terms))


@dataclass(frozen=True)
class AtMost(Evidence):
    """actual ≤ bound, for scalars or for lists of them, such as one for each time: `AtMost(norm(P), trace(P))`.

    `terms` are the matrices or scalars that were subtracted on the way to either side: they set the
    rounding level in float64. Where `trivial`, the sides agree by definition (t = 0, say); such points
    are checked, but do not count as decided or as tight.
    """

    actual: Any
    bound: Any
    terms: Any = field(default=(), kw_only=True)
    trivial: Any = field(default=False, kw_only=True)
    ranked: bool = field(default=True, kw_only=True)

    def against(self, right: Any) -> Evidence:
        return replace(self, bound=right)

    def sides(self) -> Iterator[Sides]:
        if len(lengths := {len(side) for side in (self.actual, self.bound) if isinstance(side, list | tuple)}) > 1:
            raise ValueError(f"AtMost cannot pair lists of lengths {min(lengths)} and {max(lengths)}")
        actual, bound, terms = points(self.actual), points(self.bound), magnitude(self.terms)
        yield Sides(self.label, "≤", actual, bound, terms, self.trivial, self.ranked)


@dataclass(frozen=True)
class Loewner(Evidence):
    """lower ⪯ upper: the difference is symmetric and positive semidefinite: `Loewner(analysis(system, P), P)`."""

    lower: Matrix
    upper: Matrix
    terms: Any = field(default=(), kw_only=True)
    trivial: Any = field(default=False, kw_only=True)

    def against(self, right: Any) -> Evidence:
        return replace(self, upper=right)

    def sides(self) -> Iterator[Sides]:
        if not (isinstance(self.lower, Matrix) and isinstance(self.upper, Matrix)):
            raise TypeError("Loewner compares two matrices: write c * eye(d), or zeros(d, d)")
        gap, terms = self.upper - self.lower, (self.lower, self.upper, self.terms)
        if 0 in gap.shape:
            return
        for symmetry in _equalities(f"{self.label} (symmetry)", gap, gap.T, terms):
            yield symmetry._replace(trivial=True)
        for sides in current().order(self.label, self.lower, self.upper, magnitude(terms)):
            yield sides._replace(trivial=self.trivial)


def points(values: Any) -> Array:
    """A scalar or a list of them as one array, with the stack of cases on its last axis."""
    if isinstance(values, Matrix):
        raise TypeError("expected numbers and got a matrix: take its norm, or use Loewner")
    if isinstance(values, list | tuple):
        arrays = [points(value) for value in values]
        shape = common_shape(current().batch, *{array.shape for array in arrays})
        spread = [array if array.shape == shape else np.broadcast_to(array, shape) for array in arrays]
        return np.stack(spread) if arrays else np.empty(0)
    return current().numbers(values)


def magnitude(terms: Any) -> Scalar:
    """The sum of the sizes of a tuple of matrices and scalars. A list gives one size for each point."""
    if isinstance(terms, tuple):
        return sum(magnitude(term) for term in terms)
    return points([magnitude(term) for term in terms]) if isinstance(terms, list) else current().magnitude(terms)
