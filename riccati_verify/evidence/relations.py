"""What a claim returns: the sides of a relation. Claims only measure; `judge` decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Scalar, characteristic_polynomial, current, number


class Skipped(Exception):
    """The case is outside the hypotheses of the claim. It is counted, and decides nothing."""


class Unresolved(Exception):
    """The evidence is too weak to tell the claim from a false one."""


def require(hypothesis: Any, reason: str) -> None:
    """Skip the case unless the hypothesis holds."""
    if not np.all(hypothesis):
        raise Skipped(reason)


class Sides(NamedTuple):
    """Numbers to compare, point by point. The arrays broadcast to (points..., stack of cases)."""

    label: str
    relation: Literal["=", "≤"]
    left: Array
    right: Array
    terms: Scalar = 0  # the size of what was subtracted on the way
    trivial: Any = False
    ranked: bool = False  # whether left / right measures how tight a bound is
    matrices: tuple[Matrix, Matrix] | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence(ABC):
    """`unlike` names false variants. Each computes another right side, or other evidence altogether."""

    label: str = ""
    unlike: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _MADE.get([]).append(self)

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


_MADE: ContextVar[list[Evidence]] = ContextVar("evidence")


def gather(check: Callable[..., Any], inputs: Mapping[str, Any]) -> list[Evidence]:
    """Run a claim's function. Evidence that it makes and then drops would pass unseen, so that is an error."""
    token = _MADE.set(made := list[Evidence]())
    try:
        result = check(**inputs)
        evidence = list(result) if isinstance(result, Iterator | list | tuple) else [result]
    finally:
        _MADE.reset(token)
    if strays := [piece for piece in evidence if not isinstance(piece, Evidence)]:
        raise TypeError(f"a claim returns or yields evidence, such as Equal or AtMost, not {strays[0]!r}")
    variants = [other for piece in evidence for other in piece.unlike.values() if isinstance(other, Evidence)]
    kept = set(map(_operands, evidence + variants))
    if dropped := [piece for piece in made if _operands(piece) not in kept]:
        raise TypeError(f"the claim makes {type(dropped[0]).__name__}(...) and drops it: yield every piece of evidence")
    return evidence


def _operands(piece: Evidence) -> tuple[object, ...]:
    """The same for a copy with another label or other false variants."""
    return type(piece), *(id(getattr(piece, part.name)) for part in fields(piece) if not part.kw_only)


@dataclass(frozen=True)
class Equal(Evidence):
    """Two matrices, two scalars, or two lists of them are equal."""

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
    elif 0 in left.shape:
        return
    elif current().exact and left.data == right.data:
        yield Sides(label, "=", _ZERO, _ZERO)
    else:
        size = magnitude((left, right, terms))
        yield Sides(label, "=", *_entries_first(left, right), size, matrices=(left, right))


_ZERO = np.zeros(1, object)


def _entries_first(*matrices: Matrix) -> tuple[Array, Array]:
    shape = np.broadcast_shapes((*current().batch, 1, 1), *(M.entries.shape for M in matrices))
    left, right = (np.moveaxis(np.broadcast_to(M.entries, shape), (-2, -1), (0, 1)) for M in matrices)
    return left, right


@dataclass(frozen=True)
class AtMost(Evidence):
    """actual ≤ bound, for scalars or for lists or arrays of them, such as one for each time.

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
    """lower ⪯ upper: the difference is symmetric and positive semidefinite. Exact over the rationals."""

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
        if current().exact:
            # Real roots are all nonnegative exactly when these coefficients are.
            minors = points(characteristic_polynomial(-gap)[1:])
            yield Sides(f"{self.label} (sums of principal minors)", "≤", _ZERO, minors, 0, self.trivial)
        else:
            v = gap.symmetrized().eigh()[1][:, :1]
            lower, upper = ((v.T @ M @ v).entries[..., 0, 0] for M in (self.lower, self.upper))
            yield Sides(self.label, "≤", lower, upper, magnitude(terms), self.trivial, ranked=True)


def points(values: Any) -> Array:
    """A scalar or a list of them as one array, with the stack of cases on its last axis."""
    if isinstance(values, Matrix):
        raise TypeError("expected numbers and got a matrix: take its norm, or use Loewner")
    if isinstance(values, list | tuple):
        arrays = [points(value) for value in values]
        shape = np.broadcast_shapes(current().batch, *{array.shape for array in arrays})
        return np.stack([np.broadcast_to(array, shape) for array in arrays]) if arrays else np.empty(0)
    if current().exact:
        return np.asarray(np.frompyfunc(_exact, 1, 1)(np.asarray(values, object)), object)
    return np.asarray(number(values))


def _exact(value: Any) -> Scalar:
    return number(bool(value) if isinstance(value, np.bool_) else value)


def magnitude(terms: Any) -> Scalar:
    """The sum of the sizes of matrices and scalars; exact arithmetic has no use for it."""
    if current().exact:
        return 0
    if isinstance(terms, Matrix):
        return abs(terms.entries).max(axis=(-2, -1), initial=0)
    if isinstance(terms, tuple):
        return sum(magnitude(term) for term in terms)
    return points([magnitude(term) for term in terms]) if isinstance(terms, list) else abs(terms)
