"""Proofs that the sensors see every mode of a small system (A, H), for all the matrices in two balls."""

from contextlib import suppress

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.balls import NormBall, TooWide

_MOST_POWERS = 24
_LARGEST_CLUSTER = 16


def doubtful_modes(A: NormBall, H: NormBall) -> Array:
    """The eigenvalues whose modes could not be proved visible; none if (A, H) is certainly observable."""
    with suppress(TooWide):
        if len(A) == 0 or _full_rank(A, H):
            return np.zeros(0, complex)
    values, V = np.linalg.eig(A.centre)
    with suppress(TooWide):
        blur = (A.in_basis(NormBall(V), NormBall(V).inverse()) - NormBall(np.diag(values))).norm
        G = H @ NormBall(V)
        return np.asarray(values[[not _visible(abs(values - value), blur, G) for value in values]], complex)
    return np.asarray(values, complex)


def _full_rank(A: NormBall, H: NormBall) -> bool:
    """Kalman's test, which suits Jordan blocks and many sensors. Shifting and scaling A keeps the powers apart."""
    r = len(A)
    M = A - NormBall.eye(r, np.trace(A.centre) / r)
    M = M * (1 / M.norm)
    rows = [H]
    while True:
        stacked = NormBall(np.vstack([row.centre for row in rows])).widened(sum(row.radius for row in rows))
        if stacked.least_singular_value() > 0:
            return True
        if len(rows) >= min(r, _MOST_POWERS) or stacked.centre.size > 4e6:
            return False
        rows.append(rows[-1] @ M)


def _visible(distances: Array, blur: float, G: NormBall) -> bool:
    """Hautus's test near one eigenvalue, which suits many modes and few sensors.

    In the eigenbasis, A is within `blur` of diagonal and H is G. A unit eigenvector whose eigenvalue is within
    `blur` of this one lies in the span of the nearest few modes, but for a part of norm at most `spill`.
    """
    nearest = np.argsort(distances)
    gaps = np.append(distances[nearest][1:], np.inf) * (1 - 2.0**-30)
    for count, gap in enumerate(gaps[: min(len(G), _LARGEST_CLUSTER)], 1):
        if gap > 4 * blur:
            spill = blur / (gap - blur)
            if G[:, nearest[:count]].least_singular_value() * (1 - spill) > G.norm * spill:
                return True
    return False
