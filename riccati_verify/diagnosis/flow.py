"""How the Kalman filter carries an error in its initial covariance, from time 0 until it has forgotten it.

With P0 = Z Z' and the sample covariance Z (I + D) Z', the error of Algorithm 1 at any time is exactly
B (D^-1 + G)^-1 B', where B and G are those of the `Leap` from P0, in the coordinates of Z. So one pass of the filter
serves every ensemble.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.filters.covariances import factor
from riccati_verify.theory.solvers.doubling import Leap
from riccati_verify.theory.system import System

_STRAY = 0.01  # how far B'B may be from its chord at a time that is skipped, as a share of its size
SKIPPED = 2 * _STRAY  # what is added to the errors for that
_HARMLESS = 1 / 200  # of the peak of B'B; a small ensemble's error peaks late, where B'B is well below that peak
_FORGOTTEN = 1e-4  # of that peak, and of 1
_NEGLIGIBLE = 1e-7  # of that peak
_MOST_DOUBLINGS = 45
# Limits on the pass, in operations of a matrix product and in stored numbers, so that none depends on the clock.
_WORK, _OVERHEAD, _MEMORY = 2e11, 1e7, 4e7


def symmetric_norm(M: Array) -> Array:
    return np.asarray(abs(np.linalg.eigvalsh(M)).max(axis=-1, initial=0))


def short_factor(C: Array, negligible: float) -> Array:
    """An F with F'F = C and as few rows as its rank, but for variances that are negligible."""
    U, order, rank, _ = dpstrf(C, tol=negligible)
    return np.asarray(np.triu(U[:rank])[:, np.argsort(order)])


class Response(NamedTuple):
    """B and G of one covariance, a forecast or an analysis."""

    B: Array
    G: Array

    def error(self, D_inv: Array) -> Array:
        return np.asarray(self.B @ np.linalg.solve(D_inv + self.G, self.B.T))


class Flow:
    """The `responses` of the forecast and the analysis at each of the `times`, and the `scale` of the covariances.

    The operator norm of an error depends on B only through B'B, so steps are skipped where that is all but straight.
    Any other `measure` of a stack of symmetric matrices gets every step. Raises ArithmeticError if they are too many.
    """

    def __init__(
        self, system: System, P0: Array, effort: float = 1, measure: Callable[[Array], Array] = symmetric_norm
    ) -> None:
        Z = factor("P0", P0)
        self.system, self.P0, self.Z, self.measure = system, P0, Z[:, Z.any(axis=0)], measure
        self.times: list[int] = []
        self.responses: list[tuple[Response, Response]] = []
        self.scale = 0.0
        self._effort, self._work, self._memory = effort, _WORK * effort, _MEMORY * effort**0.5
        none = 0 * system.identity
        start = Leap(system.identity, none, none)
        self._strides = [Leap.one_step(system, none, matrix(P0))]  # of 1, 2, 4, ... steps
        self._peaks = _sizes(self._grams(start.B.entries))
        while not self._has_forgotten(self._strides[-1]):
            if len(self._strides) > _MOST_DOUBLINGS:
                raise ArithmeticError(f"the filter has not forgotten its start after {2**_MOST_DOUBLINGS:.0e} steps")
            self._strides.append(self._strides[-1].then(self._strides[-1]))
        self._peaks[1] = 0  # in the user's coordinates only the peak so far counts: a later one may have no variance
        self._follow(start)

    @property
    def negligible(self) -> float:
        """An eigenvalue of B'B that no error depends on."""
        return float(_NEGLIGIBLE * self._peaks[0])

    def _grams(self, B: Array) -> list[Array]:
        """B'B in the coordinates of Z, and in the user's: a direction with little variance shows only there."""
        BZ = B @ self.Z
        return [BZ.T @ BZ, B.T @ B]

    def _has_forgotten(self, leap: Leap, grams: list[Array] | None = None) -> bool:
        sizes = _sizes(grams or self._grams(leap.B.entries))
        if not np.isfinite(sizes).all():
            raise ArithmeticError("the closed forms lose their accuracy in float64")
        self._peaks = np.maximum(self._peaks, sizes)
        return bool(sizes[0] <= _FORGOTTEN * self._peaks[0] and sizes[1] <= _FORGOTTEN)

    def _follow(self, leap: Leap) -> None:
        """A stride is halved if B'B ends far from where its first step pointed, and doubled if it ends very near."""
        t, level, grams = 0, 0, self._grams(leap.B.entries)
        while True:
            next_B = self._record(t, leap)
            if self._has_forgotten(leap, grams):
                return
            slopes = [after - before for before, after in zip(grams, self._grams(next_B), strict=True)]
            while True:
                self._spend(t)
                later = leap.then(self._strides[level])
                ends = self._grams(later.B.entries)
                bends = _sizes([b - a - 2**level * slope for a, b, slope in zip(grams, ends, slopes, strict=True)])
                # A parabola strays from its chord by a quarter of its bend.
                sizes = np.maximum(_sizes(grams), _sizes(ends))
                room = np.maximum(4 * _STRAY * sizes, _HARMLESS * self._peaks - sizes)
                if level == 0 or (bends <= room).all():
                    break
                level -= 1
            t, leap, grams = t + 2**level, later, ends
            may_skip = self.measure is symmetric_norm and 2 ** (level + 2) <= t and level + 1 < len(self._strides)
            if may_skip and (4 * bends <= room).all() and (level or (_sizes(slopes) <= 4 * room).all()):
                level += 1

    def _spend(self, t: int) -> None:
        self._work -= _OVERHEAD + 30 * self.system.d**3
        if self._work < 0 or self._memory < 0:
            raise ArithmeticError(
                f"the error is still changing quickly after {t:,} steps, and a peak could lie beyond the steps "
                "that there was time to follow" + "; --full follows more" * (self._effort == 1)
            )

    def _record(self, t: int, leap: Leap) -> Array:
        """Keep the responses at this time, and return the B of the next step."""
        P, B, G = self.P0 + leap.Delta.entries, leap.B.entries, self.Z.T @ leap.G.entries @ self.Z
        H, R = self.system.H.entries, self.system.R.entries
        HP, HB = H @ P, H @ B
        weighted_P, weighted_B = np.hsplit(np.linalg.solve(HP @ H.T + R, np.hstack([HP, HB])), 2)
        analysed_B, analysed_G = B - HP.T @ weighted_B, G + (HB @ self.Z).T @ (weighted_B @ self.Z)
        if not analysed_G.diagonal().max() < 1.001:  # in exact arithmetic G ⪯ I
            raise ArithmeticError("the closed forms lose their accuracy in float64")
        if 2 * np.linalg.norm(P) > self.scale:
            self.scale = max(self.scale, float(self.measure(np.stack([P, P - HP.T @ weighted_P])).sum()))
        pair = self._response(B, G), self._response(analysed_B, analysed_G)
        self.times.append(t)
        self.responses.append(pair)
        self._memory -= sum(2 * part.B.size + part.G.size for part in pair)
        return np.asarray(self.system.A.entries @ analysed_B)

    def _response(self, B: Array, G: Array) -> Response:
        B = B @ self.Z
        return Response(short_factor(B.T @ B, self.negligible) if self.measure is symmetric_norm else B, G)


def _sizes(matrices: list[Array]) -> Array:
    """Frobenius norms. The typical error that a B carries is about proportional to that of B'B."""
    return np.array([np.linalg.norm(M) for M in matrices])
