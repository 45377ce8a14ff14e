"""Bounds on eigenvalues and invariant subspaces from a computed basis of eigenvectors.

In that basis S, every matrix of the ball is Λ + E, where Λ is normal. Let a circle or a line pass at the distance
g_i from each eigenvalue of Λ, and let D = diag(g)^-1/2 and θ = |D E D|. If θ < 1, then z - Λ - E is invertible for
each z on the curve, so no eigenvalue crosses it. Cauchy-Schwarz in the contour integral of the resolvent shows that
the spectral projector of either side moves by at most θ / (1 - θ).
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.balls import NormBall, TooWide, absolute_norm, rounding
from riccati_verify.theory.solvers.schur import schur_eigenvalues

_PANEL = 64  # rows whose substitution shares one matrix product


class Subspace(NamedTuple):
    """An invariant subspace: A U = U A_u, where A is the matrix of the dynamics."""

    U: NormBall
    A_u: NormBall

    @classmethod
    def empty(cls, d: int) -> "Subspace":
        return cls(NormBall(np.zeros((d, 0))), NormBall.eye(0))


class Eigenbasis:
    """The basis S, its inverse W, and Λ."""

    def __init__(self, A: NormBall, T: Array, Z: Array) -> None:
        """From the real Schur form Z T Z' of A. Raises TooWide if the eigenvectors are all but dependent."""
        self.values, V = schur_eigenvalues(T), _real_eigenvectors(T)
        S = Z @ V
        above = np.maximum(self.values.imag[:-1], 0)
        self.Lambda = np.diag(self.values.real) + np.diag(above, 1) - np.diag(above, -1)
        self.S = NormBall(S)
        self.W = self.S.inverse()
        residual = NormBall(A.centre) @ self.S - self.S @ NormBall(self.Lambda)
        self._residual, self._radius = absolute_norm(residual.centre) + residual.radius, A.radius
        self._columns, self._rows = np.linalg.norm(S, axis=0), np.linalg.norm(self.W.centre, axis=1)

    @property
    def condition(self) -> float:
        return self.S.norm * self.W.norm

    def leak(self, distances: Array) -> float:
        """θ, for a curve at these distances from the eigenvalues. Raises TooWide unless it is below 1."""
        if not distances.min() > 0:
            raise TooWide("an eigenvalue is on the curve")
        D, safely = distances**-0.5, 1 + rounding(len(distances)) * 4
        SD = min(self.S.norm * D.max(), np.linalg.norm(self._columns * D))
        DW = min(self.W.norm * D.max(), np.linalg.norm(self._rows * D) + self.W.radius * D.max())
        theta = float(DW * (self._radius * SD + self._residual * D.max()) * safely)
        if not theta < 1:
            raise TooWide("an eigenvalue may cross the curve")
        return theta

    def subspace(self, chosen: Array, distances: Array) -> Subspace:
        """Of the chosen eigenvalues, which are those on one side of the curve. It is the graph of a K over them."""
        theta = self.leak(distances)
        if not theta < 1 / 3:
            raise TooWide("the two subspaces cannot be told apart")
        tilt = theta / (1 - 2 * theta)  # at least |K|
        E = NormBall(self.W.centre[chosen], self.W.radius).norm * (self._radius * self.S.norm + self._residual)
        A_u = NormBall(self.Lambda[np.ix_(chosen, chosen)]).widened(E * (1 + tilt))
        return Subspace(self.S[:, chosen].widened(self.S.norm * tilt), A_u)


def _real_eigenvectors(T: Array) -> Array:
    """Of a real Schur form, by back substitution in all columns at once; LAPACK's driver would reduce T again.

    A conjugate pair gives the real and the imaginary part of a unit vector, on which T is a multiple of a rotation.
    """
    d, values = len(T), schur_eigenvalues(T)
    starts = np.flatnonzero(values.imag >= 0)  # of the diagonal blocks, each of which gives one complex column
    values, X = values[starts], np.zeros((d, len(starts)), complex)
    least = np.finfo(float).eps * abs(values) + 1e-290  # for the divisor of a repeated eigenvalue
    edges = [*starts[::_PANEL], d]
    for top, bottom in reversed(list(pairwise(edges))):
        first = np.searchsorted(starts, top)
        X[top:bottom, first:] = (T[top:bottom, bottom:] @ X[bottom:, first:].view(float)).view(complex)
        for k in reversed(range(first, np.searchsorted(starts, bottom))):
            i, pair = starts[k], values[k].imag > 0
            j, later = i + 1 + pair, slice(k + 1, None)
            sums = X[i:j, later] + (T[i:j, j:bottom] @ X[j:bottom, later].view(float)).view(complex)
            gaps = values[later] - T[i, i]
            if pair:
                above, below = T[i, i + 1], T[i + 1, i]
                sums = np.array([gaps * sums[0] + above * sums[1], below * sums[0] + gaps * sums[1]])
                gaps, X[i + 1, k] = gaps**2 - above * below, 1j * values[k].imag / above
            floor = least[later] * (abs(values[k]) if pair else 1)
            X[i:j, later], X[i, k] = sums / np.where(abs(gaps) < floor, floor, gaps), 1
    X /= np.linalg.norm(X, axis=0)
    V = np.empty((d, d))
    V[:, starts], V[:, starts[values.imag > 0] + 1] = X.real, X.imag[:, values.imag > 0]
    return V
