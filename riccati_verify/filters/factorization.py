"""The factorization inside the ensemble analysis, by the cheapest route that is accurate."""

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, matrix

# The Gram matrix costs the analysis a factor (1 + σ_max²) / (1 + σ_min²) in rounding; this much is allowed.
_MOST_GROWTH = 256
_FLOAT = np.finfo(float)


def anomaly_svd(anomalies: Matrix) -> tuple[Matrix, Array, Matrix]:
    """U, σ and V as `whitened_analysis` needs them, for a stack of Y whose rows sum to zero.

    They come from the smaller Gram matrix where I + Y'Y is well conditioned, and from an SVD elsewhere.
    """
    Y = anomalies.entries
    d_y, N = anomalies.shape
    if d_y < N:
        squares, U = np.linalg.eigh(Y @ Y.mT.copy())
    else:
        # Y 1 = 0 would make every such matrix look singular. Observing the direction 1 as well changes
        # nothing, since the ensemble has no spread along it.
        gram = Y.mT @ Y
        squares, V = np.linalg.eigh(gram + np.trace(gram, axis1=-2, axis2=-1)[..., None, None] / N**2)
    largest = squares[..., -1:]
    sigma = np.sqrt(np.maximum(squares, _FLOAT.eps * largest + _FLOAT.tiny))
    if d_y < N:
        V = ((U / sigma[..., None, :]).mT @ Y).mT
    else:
        U = Y @ (V / sigma[..., None, :])
    delicate = largest[..., 0] > _MOST_GROWTH * (1 + squares[..., 0])
    if delicate.any():
        U[delicate], sigma[delicate], V[delicate] = _graded_svd(Y[delicate])
    return matrix(U), sigma, matrix(V)


def few_states_svd(X: Array, Y: Matrix) -> tuple[Matrix, Array, Matrix]:
    """The rows of Y = H X lie in the span of those of X, so with few states the SVD has only that many columns."""
    Q = matrix(np.linalg.qr(X.mT).Q)
    U, sigma, V = graded_svd(Y @ Q)
    return U, sigma, Q @ V


def graded_svd(Y: Matrix) -> tuple[Matrix, Array, Matrix]:
    U, sigma, V = _graded_svd(Y.entries)
    return matrix(U), sigma, matrix(V)


def _graded_svd(Y: Array) -> tuple[Array, Array, Array]:
    """With the largest rows first, a precise observation does not drown the others in its rounding."""
    order = np.argsort(-abs(Y).max(axis=-1), axis=-1)[..., None]
    U, sigma, Vt = np.linalg.svd(np.take_along_axis(Y, order, -2), full_matrices=False)
    return np.take_along_axis(U, np.argsort(order, axis=-2), -2), sigma, Vt.mT
