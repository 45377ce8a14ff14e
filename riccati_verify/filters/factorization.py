"""The singular value decomposition inside an analysis, by the cheapest route that is accurate."""

import numpy as np
from scipy.linalg.lapack import dsyevd

from riccati_verify.arithmetic import Array, Matrix, matrix
from riccati_verify.filters.arguments import finite

# The Gram matrix costs the analysis a factor (1 + σ_max²) / (1 + σ_min²) in rounding; this much is allowed.
_MOST_GROWTH = 256
# A projection leaves 1e-28 σ_max² in the mean, and a second one 1e-41 σ_max². Beyond these, that would show.
_ONE_PROJECTION, _TWO_PROJECTIONS = 1e12, 1e24
_EPSILON, _TINY = np.finfo(float).eps, np.finfo(float).tiny


def anomaly_svd(anomalies: Matrix) -> tuple[Matrix, Array, Matrix]:
    """U, σ and V as `whitened_analysis` needs them, for a Y whose rows sum to zero, or for a stack of such.

    They come from the smaller Gram matrix where I + Y'Y is well conditioned, and by a more careful route elsewhere.
    """
    Y = anomalies.entries
    d_y, N = anomalies.shape
    if is_wide := d_y < N:
        tall, gram = Y.mT, Y @ (Y.T if Y.ndim == 2 else Y.mT.copy())
    else:
        # Y 1 = 0 would make every such matrix look singular. Observing the direction 1 as well changes
        # nothing, since the ensemble has no spread along it.
        tall, gram = Y, Y.mT @ Y
        extra = gram.trace(0, -2, -1)[..., None, None] / N**2
        gram += extra
    squares, right = _gram_spectrum(gram)
    delicate = squares[..., -1] > _MOST_GROWTH * (1 + squares[..., 0])
    if Y.ndim > 2 or not delicate:
        sigma = np.sqrt(squares)
        left = tall @ (right / sigma[..., None, :])
    elif squares[-1] > _TWO_PROJECTIONS or (is_wide and squares[-1] > _MOST_GROWTH * d_y * (1 + gram.diagonal().min())):
        return graded_svd(anomalies)  # layers would mix the rounding of a precise observation into a rough one
    else:
        left, sigma, right = _in_layers(tall if is_wide else np.vstack([Y, np.sqrt(extra).repeat(N)]), squares, right)
        left = left[: len(tall)]
    U, V = (right, left) if is_wide else (left, right)
    if Y.ndim > 2 and delicate.any():
        U[delicate], sigma[delicate], V[delicate] = _graded_svd(Y[delicate])
    return matrix(U), sigma, matrix(V)


def _gram_spectrum(gram: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues, none of them zero, and the eigenvectors."""
    finite("H P H' / R", gram)
    # On a small matrix, NumPy's wrapper costs more than LAPACK does.
    squares, vectors, failure = dsyevd(gram) if gram.ndim == 2 else (*np.linalg.eigh(gram), 0)
    if failure:
        raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return np.maximum(squares, _EPSILON * squares[..., -1:] + _TINY), vectors


def _in_layers(Y: Array, squares: Array, V: Array) -> tuple[Array, Array, Array]:
    """The SVD of a tall Y from the spectrum of Y'Y, which is accurate only near its top.

    The top layer is kept. Y on the other eigenvectors is much smaller, so a Gram matrix of its own resolves the next.
    """
    N, projections = len(V), 1 if squares[-1] < _ONE_PROJECTION else 2
    rows, sigma = V.T @ Y.T, np.empty(N)  # each row becomes a column of U, the last ones first
    top = N
    while True:
        low = int(np.searchsorted(1 + squares, squares[-1] / _MOST_GROWTH))
        sigma[low:top] = np.sqrt(squares[low:])
        rows[low:top] /= sigma[low:top, None]
        rest, done, top = rows[:low], rows[low:], low
        if low == 0:
            return rows.T, sigma, V
        for _ in range(projections):
            rest -= rest @ done.T @ done
        if np.vdot(rest, rest) < _EPSILON:  # the analysis is linear in so small a rest, so any basis will do
            squares = np.full(low, _EPSILON)
        else:
            squares, turn = _gram_spectrum(rest @ rest.T)
            rest[:], V[:, :low] = turn.T @ rest, V[:, :low] @ turn


def few_states_svd(X: Array, Y: Matrix) -> tuple[Matrix, Array, Matrix]:
    """The rows of Y = H X lie in the span of those of X, so with few states the SVD has only that many columns."""
    Q = matrix(np.linalg.qr(X.mT).Q)
    U, sigma, V = graded_svd(Y @ Q)
    return U, sigma, Q @ V


def graded_svd(Y: Matrix) -> tuple[Matrix, Array, Matrix]:
    """The SVD, accurate for each observation even if some are far more precise than others."""
    U, sigma, V = _graded_svd(Y.entries)
    return matrix(U), sigma, matrix(V)


def _graded_svd(Y: Array) -> tuple[Array, Array, Array]:
    """With the largest rows first, a precise observation does not drown the others in its rounding."""
    order = (-finite("H P H' / R", np.vecdot(Y, Y))).argsort()
    rows = order if Y.ndim == 2 else (np.arange(len(Y))[:, None], order)
    sorted_U, sigma, Vt = np.linalg.svd(Y[rows], full_matrices=False)
    U = np.empty_like(sorted_U)
    U[rows] = sorted_U
    finite("H P H' / R", sigma**2)
    return U, sigma, Vt.mT
