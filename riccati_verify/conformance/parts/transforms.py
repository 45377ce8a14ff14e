"""The textbook ensemble analyses, in floats. Only their rounding errors are of interest.

Each takes stacks of E, H, R and y, with y as a column, and returns the analysis members.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.linalg import inv, solve, svd

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.parts.updates import (
    eigenvector_root,
    identity,
    inverted_gain,
    solved_gain,
    spectral,
    whitening,
)
from riccati_verify.conformance.promise import Inflation, Promise

Transform: TypeAlias = Callable[[Array, Array, Array, Array], Array]


def centred(E: Array) -> tuple[Array, Array, int]:
    """The mean, the anomalies, and N - 1."""
    m = E.mean(axis=-1, keepdims=True)
    return m, E - m, E.shape[-1] - 1


def analyse(transform: Transform, promise: Promise, inflation: Array | None, E: Array, *sensors: Array) -> Array:
    """With the inflation, if the promise has one."""

    def inflated(members: Array, when: Inflation) -> Array:
        m, X, _ = centred(members)
        return np.asarray(m + inflation * X) if inflation is not None and promise.inflation == when else members

    return inflated(transform(inflated(E, "prior"), *sensors), "posterior")


def thin_svd(E: Array, H: Array, R: Array, y: Array, whitening: Callable[[Array], Array] = whitening) -> Array:
    (m, X, n), W = centred(E), whitening(R)
    U, sigma, Vt = svd(W @ H @ X / n**0.5, full_matrices=False)
    sigma = sigma[..., None]
    weights = Vt.mT @ (sigma / (1 + sigma**2) * (U.mT @ W @ (y - H @ m))) / n**0.5
    return np.asarray(m + X @ weights + X + X @ Vt.mT @ (((1 + sigma**2) ** -0.5 - 1) * Vt))


def gram_matrix(E: Array, H: Array, R: Array, y: Array) -> Array:
    """The ETKF as most codes have it."""
    m, X, n = centred(E)
    z, Y, _ = centred(H @ E)
    C = solve(R, Y).mT
    information = n * identity(E) + C @ Y
    weights = spectral(information, np.reciprocal) @ C @ (y - z) + spectral(information, lambda s: np.sqrt(n / s))
    return np.asarray(m + X @ weights)


def direct(E: Array, H: Array, R: Array, y: Array) -> Array:
    """The gain for the mean, and the root of I - Y' S^-1 Y for the anomalies."""
    m, X, n = centred(E)
    Y = H @ X
    C = Y.mT @ inv(Y @ Y.mT + n * R)
    return np.asarray(m + X @ C @ (y - H @ m) + X @ spectral(identity(E) - C @ Y, np.sqrt))


def reduced_gain(E: Array, H: Array, R: Array, y: Array) -> Array:
    """Andrews' form, with symmetric roots of S and R."""
    m, X, n = centred(E)
    Y = H @ X
    S_root = eigenvector_root(Y @ Y.mT / n + R)
    half = X @ Y.mT / n @ inv(S_root)
    return np.asarray(m + half @ solve(S_root, y - H @ m) + X - half @ solve(S_root + eigenvector_root(R), Y))


def serial(E: Array, H: Array, R: Array, y: Array) -> Array:
    """One observation after another, each moving the members themselves."""
    W = whitening(R)
    H, y = W @ H, W @ y
    for j in range(R.shape[-1]):
        (m, X, n), h = centred(E), H[..., j, None, :]
        Y = h @ X
        s = Y @ Y.mT / n + 1
        E = E + X @ Y.mT / n / s * (y[..., j, None, :] - h @ m - Y / (1 + s**-0.5))
    return E


def half_gain(E: Array, H: Array, R: Array, y: Array, gain: Callable[..., Array] = solved_gain) -> Array:
    """The DEnKF."""
    m, X, n = centred(E)
    K = gain(X @ X.mT / n, H, R)
    return np.asarray(m + K @ (y - H @ m) + X - K @ H @ X / 2)


def _gain_in_ensemble_space(E: Array, H: Array, R: Array, y: Array) -> Array:
    m, X, n = centred(E)
    C = solve(R, H @ X).mT
    return np.asarray(E + X @ inv(n * identity(E) + C @ H @ X) @ C @ (y - H @ m - H @ X / 2))


def _spectral_gain(P: Array, H: Array, R: Array) -> Array:
    return np.asarray(P @ H.mT @ spectral(H @ P @ H.mT + R, np.reciprocal))


def under(promise: Promise) -> tuple[list[Transform], list[Transform]]:
    """The careful analyses that keep this promise, and the other usual ones."""
    if promise.contract == "denkf":
        with_gains: list[Transform] = [partial(half_gain, gain=gain) for gain in (inverted_gain, _spectral_gain)]
        return [half_gain], [*with_gains, _gain_in_ensemble_space]
    by_eigenvectors = partial(thin_svd, whitening=lambda R: spectral(R, lambda values: values**-0.5))
    return [thin_svd], [gram_matrix, serial, direct, reduced_gain, by_eigenvectors]
