"""Linear algebra in the current arithmetic, written once on top of `Matrix`."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from riccati_verify.arithmetic.interface import Array, Matrix, OutOfDomain, Scalar, current
from riccati_verify.arithmetic.scalars import number, positive_part, sqrt


def matrix(values: Any) -> Matrix:
    """A matrix from nested lists or an array of exact numbers, or of scalars of this arithmetic."""
    return current().matrix(values)


def eye(size: int) -> Matrix:
    return current().identity(size)


def zeros(rows: int, columns: int) -> Matrix:
    return matrix(np.zeros((rows, columns)))


def ones(rows: int, columns: int = 1) -> Matrix:
    return matrix(np.ones((rows, columns)))


def diagonal(values: Array) -> Matrix:
    """The diagonal matrix whose entries are the last axis of `values`."""
    return current().assemble(values[..., None] * eye(values.shape[-1]).entries)


def reflection(v: Matrix) -> Matrix:
    """The reflection along a nonzero column: an orthogonal matrix that is rational in v."""
    return eye(v.shape[0]) - 2 * v @ solve(v.T @ v, v.T)


def to_float64(M: Matrix) -> Array:
    """The entries, rounded; for sampling, and for choices that need no precision."""
    return M.entries.astype(float)


def block(rows: Sequence[Sequence[Matrix]]) -> Matrix:
    leading = np.broadcast_shapes(*(M.entries.shape[:-2] for row in rows for M in row))
    strips = [np.concatenate([_spread(M, leading) for M in row], axis=-1) for row in rows]
    return current().assemble(np.concatenate(strips, axis=-2))


def block_diagonal(blocks: Iterable[Matrix]) -> Matrix:
    parts = [M.entries for M in blocks]
    leading = np.broadcast_shapes(*(part.shape[:-2] for part in parts))
    corners = np.cumsum([(0, 0)] + [part.shape[-2:] for part in parts], axis=0)
    entries = np.zeros((*leading, *corners[-1]), parts[0].dtype)
    for part, (top, left), (bottom, right) in zip(parts, corners, corners[1:], strict=False):
        entries[..., top:bottom, left:right] = part
    return current().assemble(entries)


def stack(matrices: Iterable[Matrix]) -> Matrix:
    """Matrices along a new first axis, such as time, so that one call handles them all. Not exact."""
    matrices = list(matrices)
    leading = np.broadcast_shapes(current().batch, *{M.entries.shape[:-2] for M in matrices})
    return type(matrices[0])(np.stack([_spread(M, leading) for M in matrices]))


def _spread(M: Matrix, leading: tuple[int, ...]) -> Array:
    entries = M.entries
    return entries if entries.shape[:-2] == leading else np.broadcast_to(entries, leading + M.shape)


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
    return M.entries[..., row, column][()]


def trace(M: Matrix) -> Scalar:
    return number(0) + np.trace(M.entries, axis1=-2, axis2=-1)


def characteristic_polynomial(M: Matrix) -> list[Scalar]:
    """The coefficients of det(zI - M), from z^n down, by Faddeev and LeVerrier's recursion."""
    I = eye(M.shape[0])
    coefficients, power = [number(1)], M
    for k in range(1, M.shape[0] + 1):
        coefficients.append(-trace(power) / k)
        power = M @ (power + coefficients[-1] * I)
    return coefficients


def norm(M: Matrix) -> Scalar:
    """The Euclidean operator norm; 0 for an empty matrix. Exact arithmetic has it for 1×1 only."""
    if 0 in M.shape:
        return number(0) + M.entries.sum(axis=(-2, -1))
    if M.shape == (1, 1):
        return abs(entry(M))
    return sqrt((M @ M.T if M.shape[0] < M.shape[1] else M.T @ M).eigenvalues()[..., -1][()])


def largest_eigenvalue(M: Matrix) -> Scalar:
    """Of a symmetric matrix."""
    return _symmetric(M).eigenvalues()[..., -1][()]


def smallest_eigenvalue(M: Matrix) -> Scalar:
    """Of a symmetric matrix."""
    return _symmetric(M).eigenvalues()[..., 0][()]


def spectral_function(function: Callable[[Array], Array], M: Matrix) -> Matrix:
    """f(M) for a symmetric M."""
    if 0 in M.shape:
        return M
    values, V = _symmetric(M).eigh()
    return V @ diagonal(function(values)) @ V.T


def square_root(M: Matrix) -> Matrix:
    """The principal root of a positive semidefinite matrix."""

    def root(values: Array) -> Array:
        if np.any(values[..., 0] < -_rounding(M)):
            raise OutOfDomain("square_root takes a positive semidefinite matrix, and this has a negative eigenvalue")
        return np.asarray(sqrt(positive_part(values)))

    return spectral_function(root, M)


def inverse_square_root(M: Matrix) -> Matrix:
    return spectral_function(lambda values: 1 / sqrt(values), M)


def _symmetric(M: Matrix) -> Matrix:
    if not current().exact and np.any(abs((M - M.T).entries).max(axis=(-2, -1), initial=0) > _rounding(M)):
        raise OutOfDomain("eigenvalues and roots take a symmetric matrix, and this is not; see M.moduli()")
    return M


def _rounding(M: Matrix) -> Scalar:
    """Two thirds of the digits, on a scale of at least 1, since M may be nothing but rounding."""
    return abs(M.entries).max(axis=(-2, -1), initial=1) * number(2) ** -(current().bits // 3)
