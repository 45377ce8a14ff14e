"""Matrices known only up to a bound on the operator norm of their error, with float64's rounding included.

A predicate is true only if it is true of every matrix in the ball. Products are bounded as in Higham,
Accuracy and Stability of Numerical Algorithms, Section 3.5; LAPACK's symmetric eigenvalues and singular
values are trusted to the same multiple of the norm.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, log2

import numpy as np
from scipy.sparse import csr_array

from riccati_verify.arithmetic import Array

_UNDERFLOW = 1e-150  # covers whatever is lost below the range of float64, even in a sum of squares
_SPARSE = 100  # a factor with fewer nonzeros than one in so many is multiplied as a sparse matrix


class TooWide(ArithmeticError):
    """The error bounds are too wide to go on."""


def rounding(terms: int) -> float:
    """Bounds the relative error of a real or complex sum of this many products."""
    return (terms + 4) * 2.0**-52


def absolute_norm(M: Array) -> float:
    """Bounds the operator norm of the matrix of the |M_ij|, and so that of M."""
    M = abs(M)
    by_sums = np.sqrt(M.sum(axis=0).max(initial=0) * M.sum(axis=1).max(initial=0))
    return float(min(by_sums, np.linalg.norm(M))) + _UNDERFLOW


def symmetric_eigenvalues(M: Array) -> Array:
    """Ascending. A diagonal matrix, as most covariances of large models are, costs nothing."""
    is_diagonal = np.count_nonzero(M) == np.count_nonzero(M.diagonal())
    return np.sort(M.diagonal()) if is_diagonal else np.linalg.eigvalsh(M)


@dataclass(frozen=True)
class NormBall:
    """Every matrix within `radius` of `centre`."""

    centre: Array
    radius: float = 0

    def __post_init__(self) -> None:
        if not (np.isfinite(self.radius) and np.isfinite(self.centre).all()):
            raise TooWide("overflow")

    @classmethod
    def eye(cls, size: int, multiple: float = 1) -> "NormBall":
        return cls(multiple * np.eye(size))

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, index: tuple[slice, slice | Array]) -> "NormBall":
        return NormBall(self.centre[index], self.radius)

    @property
    def T(self) -> "NormBall":
        return NormBall(self.centre.T, self.radius)

    @cached_property
    def _size(self) -> float:
        return absolute_norm(self.centre)

    @cached_property
    def _centre_norm(self) -> float:
        M = self.centre if len(self) < self.centre.shape[1] else self.centre.T
        if M.size == 0 or not 1e-100 < self._size < 1e100:
            return self._size
        error = rounding(M.shape[1]) * self._size**2
        return float(np.sqrt(np.linalg.eigvalsh(M @ M.conj().T)[-1] + 2 * error))

    @property
    def norm(self) -> float:
        """At least the norm of every member."""
        return self._centre_norm + self.radius

    def widened(self, radius: float) -> "NormBall":
        # The factor covers the rounding of the bounds themselves.
        wider = NormBall(self.centre, (self.radius + radius) * (1 + 2.0**-30) + _UNDERFLOW)
        vars(wider).update({name: known for name, known in vars(self).items() if name.startswith("_")})  # of the centre
        return wider

    def __add__(self, other: "NormBall") -> "NormBall":
        total = NormBall(self.centre + other.centre, self.radius)
        return total.widened(other.radius + rounding(0) * total._size)

    def __sub__(self, other: "NormBall") -> "NormBall":
        return self + NormBall(-other.centre, other.radius)

    def __mul__(self, scalar: float) -> "NormBall":
        return NormBall(self.centre * scalar).widened(abs(scalar) * (self.radius + rounding(0) * self._size))

    def __matmul__(self, other: "NormBall") -> "NormBall":
        # Zeros round nothing, which matters for the stiff banded matrices of discretized PDEs.
        in_rows, in_columns = _most_nonzeros(self.centre), _most_nonzeros(other.centre.T)
        error = rounding(min(in_rows, in_columns)) * self._size * other._size
        if self.radius:
            error += self.radius * other.norm
        if other.radius:
            error += self._centre_norm * other.radius
        if _SPARSE * min(in_rows, in_columns) > len(other):
            return NormBall(self.centre @ other.centre).widened(error)
        if in_rows < in_columns:
            return NormBall(csr_array(self.centre) @ other.centre).widened(error)
        return NormBall(self.centre @ csr_array(other.centre)).widened(error)

    def inverse(self) -> "NormBall":
        """With Z M = I - F and |F| < 1, the inverse is within |Z| |F| / (1 - |F|) of Z."""
        try:
            Z = NormBall(np.linalg.inv(self.centre))
        except np.linalg.LinAlgError as error:
            raise TooWide("singular") from error
        F = NormBall.eye(len(self)) - Z @ self
        defect = F._size + F.radius
        if not defect < 0.5:
            raise TooWide("all but singular")
        return Z.widened(Z.norm * defect / (1 - defect))

    def in_basis(self, S: "NormBall", S_inv: "NormBall") -> "NormBall":
        """S^-1 M S. Only a residual meets S^-1, so its own error hardly counts."""
        MS = self @ S
        guess = NormBall(S_inv.centre @ MS.centre)
        return guess + S_inv @ (MS - S @ guess)

    def exp(self) -> "NormBall":
        """By Taylor's series at a norm below 1/2, where 18 terms leave less than 2^-60, and squaring."""
        halvings = ceil(log2(max(2 * self.norm, 1)))
        M, I = self * 2.0**-halvings, NormBall.eye(len(self))
        power = I
        for k in range(18, 0, -1):
            power = I + M @ power * (1 / k)
        power = power.widened(2.0**-52)  # and the rounding of the 1 / k
        for _ in range(halvings):
            power = power @ power
        return power

    def least_eigenvalue(self) -> float:
        """At most the least eigenvalue of every member's symmetric part."""
        least = symmetric_eigenvalues((self.centre + self.centre.T) / 2)[0]
        return float(least - rounding(len(self)) * self._size - self.radius)

    def least_singular_value(self) -> float:
        """At most |M x| for every member M and unit vector x."""
        if len(self) < self.centre.shape[1]:
            return 0
        least = np.linalg.svd(self.centre, compute_uv=False)[-1]
        return float(least - rounding(len(self)) * self._size - self.radius)


def _most_nonzeros(M: Array) -> int:
    """In any one row."""
    return int(np.count_nonzero(M, axis=1).max(initial=0))
