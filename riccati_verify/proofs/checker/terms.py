"""Matrix expressions of unknown size, at an unknown time t ≥ 0.

A size is a tuple of sorts. Each sort stands for a dimension, so a matrix is a block matrix. Every term has a value:
the inverse of a singular matrix is taken to be 0, and so is the root of a matrix that is not semidefinite.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from flint import fmpq

from riccati_verify.proofs.checker.coefficients import Coefficient, is_positive, polynomials, quotient

Sorts: TypeAlias = tuple[str, ...]
ATOMS = ("letter", "datum", "state", "fold", "root")  # the zero test takes these for arbitrary matrices


class Rejected(Exception):
    """A term or a step of a proof is not valid."""


def demand(condition: bool, complaint: str) -> None:
    if not condition:
        raise Rejected(complaint)


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """Terms that are written alike are one object. Make them with the functions and operators of this module."""

    op: str
    rows: Sorts
    columns: Sorts
    data: Any
    parts: tuple["Term", ...]

    @property
    def shape(self) -> tuple[Sorts, Sorts]:
        return self.rows, self.columns

    @property
    def T(self) -> "Term":
        return self.parts[0] if self.op == "transpose" else _term("transpose", self.columns, self.rows, None, self)

    def __add__(self, other: "Term") -> "Term":
        demand(self.shape == other.shape, "the sizes in a sum do not agree for every dimension")
        return _term("sum", *self.shape, None, self, other)

    def __sub__(self, other: "Term") -> "Term":
        return self + multiple(fmpq(-1), other)

    def __matmul__(self, other: "Term") -> "Term":
        demand(self.columns == other.rows, "the sizes in a product do not agree for every dimension")
        return _term("product", self.rows, other.columns, None, self, other)


_TERMS: WeakValueDictionary[object, Term] = WeakValueDictionary()


def _term(op: str, rows: Sorts, columns: Sorts, data: Any, *parts: Term) -> Term:
    key = op, rows, columns, repr(data), parts
    return _TERMS.get(key) or _TERMS.setdefault(key, Term(op, rows, columns, data, parts))


def letter(name: str, rows: Sorts, columns: Sorts) -> Term:
    return _term("letter", rows, columns, name)


def datum(name: str, rows: Sorts, columns: Sorts, k: int = 0) -> Term:
    """Item t + k of an arbitrary sequence. At a known time s it is the letter "name[s]"."""
    return _term("datum", rows, columns, (name, k))


def constant(rows: Sorts, columns: Sorts, ones: Iterable[tuple[int, int]] = ()) -> Term:
    """The blocks (i, j) in `ones` are identities, and the others are zero."""
    places = tuple(sorted(set(ones)))
    demand(all(min(i, j) >= 0 and rows[i] == columns[j] for i, j in places), "an identity block is not square")
    return _term("constant", rows, columns, places)


@lru_cache
def identity(size: Sorts) -> Term:
    return constant(size, size, ((i, i) for i in range(len(size))))


def multiple(c: Coefficient, a: Term) -> Term:
    top, bottom = polynomials(c)
    demand(is_positive(quotient(bottom, top**0)), "a denominator may vanish")
    return _term("multiple", *a.shape, c, a)


def inverse(a: Term) -> Term:
    return _term("inverse", *square(a).shape, None, a)


def root(a: Term) -> Term:
    return _term("root", *square(a).shape, None, a)


def square(a: Term) -> Term:
    demand(a.rows == a.columns, "a matrix is not square for every dimension")
    return a


def state(like: Term) -> Term:
    """Stands for x[t] in the step of a fold."""
    return _term("state", *like.shape, None)


def fold(start: Term, step: Term, k: int = 0) -> Term:
    """x[t + k], where x[0] is `start` at time 0, and x[t + 1] is `step` at time t with x[t] for its state."""
    demand(start.shape == step.shape and k >= 0, "a recursion changes its size")
    return _term("fold", *start.shape, k, start, step)


def at(x: Term, k: int) -> Term:
    """The same recursion as the fold x, at time t + k."""
    return fold(x.parts[0], x.parts[1], k)


OPERATIONS: dict[str, Callable[..., Term]] = {
    "sum": Term.__add__,
    "product": Term.__matmul__,
    "transpose": lambda a: a.T,
    "inverse": inverse,
    "root": root,
}


def substitution(replace: Callable[[Term], Term | None]) -> Callable[[Term], Term]:
    """The map that puts `replace(x)` for each subterm x that has one. It does not look inside a fold."""

    @cache
    def apply(x: Term) -> Term:
        if (other := replace(x)) or x.op == "fold" or not x.parts:
            return other or x
        parts = map(apply, x.parts)
        return multiple(x.data, *parts) if x.op == "multiple" else OPERATIONS[x.op](*parts)

    return apply


@lru_cache
def unfolded(x: Term) -> Term:
    """x[t + k + 1] in terms of x[t + k], for the fold x = x[t + k]."""
    demand(x.op == "fold", "only a fold has a step")
    step = substitution({state(x): at(x, 0)}.get)(x.parts[1])
    return later(step, x.data) if x.data else step


def later(a: Term, k: int = 1) -> Term:
    """a with t + k for t."""

    def replace(x: Term) -> Term | None:
        if x.op == "datum":
            return datum(x.data[0], *x.shape, x.data[1] + k)
        return at(x, x.data + k) if x.op == "fold" else None

    return substitution(replace)(a)


def initially(a: Term) -> Term:
    """a at t = 0."""

    def replace(x: Term) -> Term | None:
        if x.op == "datum":
            return letter(f"{x.data[0]}[{x.data[1]}]", *x.shape)
        if x.op == "fold":
            return at_zero(unfolded(at(x, x.data - 1)) if x.data else x.parts[0])
        return None

    at_zero = substitution(replace)
    return at_zero(a)
