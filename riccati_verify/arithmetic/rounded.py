"""What float64 and mpmath share: norms, roots and series, on one matrix or on a stack of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic.comparisons import Array, Scalar, Sides, as_float
from riccati_verify.arithmetic.interface import Arithmetic, Elementary, Matrix, OutOfDomain

# mpmath's own root of a negative number is silently complex.
SQRT = Elementary("sqrt", np.sqrt, lambda x: mp.sqrt(x) if x >= 0 else mp.nan)
_MOST_DOUBLINGS = 100


class RoundedMatrix(Matrix):
    __slots__ = ()

    def rank(self) -> int:
        """Counts the singular values in the leading half of the working precision.

        The scale is at least 1, so that a matrix of rounding errors has rank zero.
        """
        values = self.svd()[1] if min(self.shape) else np.zeros(1)
        return int(np.sum(values > values.max(initial=1) / 2 ** (self.arithmetic.bits // 2), axis=-1))

    def largest_singular_value(self) -> Scalar:
        gram = self @ self.T if self.shape[0] < self.shape[1] else self.T @ self
        return self.arithmetic.apply(SQRT, gram.top_eigenvalue())

    def top_eigenvalue(self) -> Scalar:
        """Of a positive semidefinite matrix."""
        return self.eigenvalues()[..., -1][()]

    def block_norms(self, rows: Sequence[slice], columns: Sequence[slice]) -> Array:
        # Padding with zeros changes no norm, and makes all the blocks one stack.
        padded = np.zeros((*self.entries.shape[:-2], self.shape[0] + 1, self.shape[1] + 1), self.entries.dtype)
        padded[..., :-1, :-1] = self.entries
        blocks = padded[..., _indices(rows)[:, None, :, None], _indices(columns)[None, :, None, :]]
        return np.asarray(self.arithmetic.assemble(blocks).norm())

    def as_symmetric(self) -> Self:
        if np.any(abs((self - self.T).entries).max(axis=(-2, -1), initial=0) > self._rounding()):
            raise OutOfDomain("eigenvalues and roots take a symmetric matrix, and this is not; see M.moduli()")
        return self

    def spectral_function(self, function: Callable[[Array], Array]) -> Matrix:
        if 0 in self.shape:
            return self
        values, V = self.as_symmetric().eigh()
        return V @ self.arithmetic.diagonal(function(values)) @ V.T

    def square_root(self) -> Matrix:
        def root(values: Array) -> Array:
            if np.any(values[..., 0] < -self._rounding()):
                raise OutOfDomain(
                    "square_root takes a positive semidefinite matrix, and this has a negative eigenvalue"
                )
            return np.asarray(self.arithmetic.apply(SQRT, np.where(values < 0, 0 * values, values)))

        return self.spectral_function(root)

    def inverse_square_root(self) -> Matrix:
        return self.spectral_function(lambda values: 1 / self.arithmetic.apply(SQRT, values))

    def stein(self, C: Matrix) -> Matrix:
        """Sums M^k C M'^k, twice as many terms each round, until the next power is below the rounding."""
        M, negligible = self, self.arithmetic.number(2) ** -self.arithmetic.bits
        for _ in range(_MOST_DOUBLINGS):
            if (abs(M.entries) <= negligible).all():
                return C
            C, M = C + M @ C @ M.T, M @ M
        raise ArithmeticError("the Stein series does not converge: the matrix is not stable")

    def _rounding(self) -> Scalar:
        """Two thirds of the digits, on a scale of at least 1, since the matrix may be nothing but rounding."""
        arithmetic = self.arithmetic
        return abs(self.entries).max(axis=(-2, -1), initial=1) * arithmetic.number(2) ** -(arithmetic.bits // 3)


def _indices(parts: Sequence[slice]) -> Array:
    """The indices of each part in a row, filled up with -1."""
    starts, stops = np.array([(part.start, part.stop) for part in parts]).T[..., None]
    indices = starts + np.arange((stops - starts).max())
    return np.where(indices < stops, indices, -1)


class Rounded(Arithmetic):
    """An arithmetic of floats, whose verdicts must allow for rounding."""

    def magnitude(self, term: Any) -> Scalar:
        return abs(term.entries).max(axis=(-2, -1), initial=0) if isinstance(term, Matrix) else abs(term)

    def order(self, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Iterator[Sides]:
        """Compares the two quadratic forms along the lowest eigenvector of their difference."""
        v = (upper - lower).symmetrized().eigh()[1][:, :1]
        left, right = ((v.T @ M @ v).entries[..., 0, 0] for M in (lower, upper))
        yield Sides(label, "≤", left, right, terms, ranked=True, matrices=(lower, upper))
        yield tightest_direction(self, label, lower, upper, terms)


def tightest_direction(arithmetic: Arithmetic, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Sides:
    """The two forms along the v that maximizes v' lower v / v' upper v: the least c with lower ⪯ c upper.

    float64 only proposes v. Any v gives a condition that the order implies.
    """
    L, U = np.broadcast_arrays(*(_as_floats(M.entries) for M in (lower, upper)))
    scales, V = np.linalg.eigh(U)
    whitening = V * (np.where(scales > scales[..., -1:] / 2**30, scales, np.inf) ** -0.5)[..., None, :]
    v = np.nan_to_num(whitening @ np.linalg.eigh(np.nan_to_num(whitening.mT @ L @ whitening))[1][..., -1:])
    direction = arithmetic.matrix(np.round(v / np.maximum(abs(v).max(axis=-2, keepdims=True), 1e-300) * 2**24) / 2**24)
    left, right = ((direction.T @ M @ direction).entries[..., 0, 0] for M in (lower, upper))
    return Sides(label, "≤", left, right, terms * lower.shape[0], ranked=True, matrices=(lower, upper), advisory=True)


def _as_floats(entries: Array) -> Array:
    """Entries beyond the range of float64 become zero."""
    floats = entries if entries.dtype == float else np.array(np.frompyfunc(as_float, 1, 1)(entries), float)
    return np.asarray(np.where(np.isfinite(floats), floats, 0))
