"""Linear algebra in the current arithmetic: the functions that formulas call."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

from riccati_verify.arithmetic.comparisons import Array, Scalar
from riccati_verify.arithmetic.context import current
from riccati_verify.arithmetic.interface import Matrix, State


def matrix(values: Any) -> Matrix:
    """A matrix from nested lists or an array of exact numbers, or of scalars of this arithmetic."""
    return current().matrix(values)


def eye(size: int) -> Matrix:
    return current().identity(size)


def zeros(rows: int, columns: int) -> Matrix:
    return current().zeros(rows, columns)


def ones(rows: int, columns: int = 1) -> Matrix:
    return current().ones(rows, columns)


def diagonal(values: Array) -> Matrix:
    """The diagonal matrix whose entries are the last axis of `values`."""
    return current().diagonal(values)


def reflection(v: Matrix) -> Matrix:
    """The reflection along a nonzero column: an orthogonal matrix that is rational in v."""
    return eye(v.shape[0]) - 2 * v @ solve(v.T @ v, v.T)


def to_float64(M: Matrix) -> Array:
    """The entries, rounded; for sampling, and for choices that need no precision."""
    return M.entries.astype(float)


def block(rows: Sequence[Sequence[Matrix]]) -> Matrix:
    return current().block(rows)


def block_diagonal(blocks: Iterable[Matrix]) -> Matrix:
    return current().block_diagonal(list(blocks))


def stack(matrices: Iterable[Matrix]) -> Matrix:
    """Matrices along a new first axis, such as time, so that one call handles them all. Not exact."""
    return current().stack(list(matrices))


def total(matrices: Iterable[Matrix], start: Matrix | None = None) -> Matrix:
    """The sum; `start` gives the value of an empty one."""
    return reduce(add, matrices) if start is None else reduce(add, matrices, start)


def ordered_product(factors: Iterable[Matrix], size: int) -> Matrix:
    """M_(n-1) ... M_1 M_0, later factors on the left; the identity when there are none."""
    return reduce(lambda product, M: M @ product, factors, eye(size))


def solve(M: Matrix, right: Matrix) -> Matrix:
    return M.solve(right)


def inv(M: Matrix) -> Matrix:
    return M.solve(eye(M.shape[0]))


def rank(M: Matrix) -> int:
    return M.rank()


def entry(M: Matrix, row: int = 0, column: int = 0) -> Scalar:
    return M.entry(row, column)


def trace(M: Matrix) -> Scalar:
    return M.trace()


def characteristic_polynomial(M: Matrix) -> list[Scalar]:
    """The coefficients of det(zI - M), from z^n down."""
    return M.characteristic_polynomial()


def norm(M: Matrix) -> Scalar:
    """The Euclidean operator norm; 0 for an empty matrix. Exact arithmetic has it for 1×1 only."""
    return M.norm()


def largest_eigenvalue(M: Matrix) -> Scalar:
    """Of a symmetric matrix."""
    return M.as_symmetric().eigenvalues()[..., -1][()]


def smallest_eigenvalue(M: Matrix) -> Scalar:
    """Of a symmetric matrix."""
    return M.as_symmetric().eigenvalues()[..., 0][()]


def spectral_function(function: Callable[[Array], Array], M: Matrix) -> Matrix:
    """f(M) for a symmetric M."""
    return M.spectral_function(function)


def square_root(M: Matrix) -> Matrix:
    """The principal root of a positive semidefinite matrix."""
    return M.square_root()


def inverse_square_root(M: Matrix) -> Matrix:
    return M.inverse_square_root()


def stein(M: Matrix, C: Matrix) -> Matrix:
    """The X with X = M X M' + C, for M of spectral radius below 1."""
    return M.stein(C)


def fold(start: State, step: Callable[[State, int], State], t: int) -> State:
    """The state after the steps l = 0, ..., t - 1 of a recursion: `fold(P, lambda X, l: riccati(system, X), t)`."""
    return current().fold(start, step, t)


def sum_over(t: int, term: Callable[[int], Matrix], zero: Matrix) -> Matrix:
    """The sum of term(l) over l < t."""
    return fold(zero, lambda partial_sum, l: partial_sum + term(l), t)


def because(M: Matrix, form: Callable[[], Matrix]) -> Matrix:
    """M itself. The prover checks that it equals `form()`, which shows its sign or that it is invertible."""
    return current().because(M, form)


def lemma(sides: Callable[[int], tuple[Matrix, Matrix]]) -> None:
    """A hint for the prover: two matrices that are equal at every time, to be proved first by induction."""
    current().lemma(sides)
