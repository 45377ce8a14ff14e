"""The textbook forms of the Kalman update, in floats. Only their rounding errors are of interest.

Each takes stacks of m, P, H, R and y, with vectors as columns, and returns the mean, the covariance and the gain.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.linalg import cholesky, eigh, inv, qr, solve, svd

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.promise import Promise

Updated: TypeAlias = tuple[Array, Array, Array]
Update: TypeAlias = Callable[[Array, Array, Array, Array, Array], Updated]


def identity(M: Array) -> Array:
    """As wide as M, and of its type."""
    return np.eye(M.shape[-1], dtype=M.dtype)


def symmetric(C: Array) -> Array:
    return np.asarray((C + C.mT) / 2)


def spectral(C: Array, function: Callable[[Array], Array]) -> Array:
    """A function of a symmetric matrix, through its eigenvalues."""
    values, V = eigh(C)
    return np.asarray(V * function(values)[..., None, :] @ V.mT)


def eigenvector_root(C: Array) -> Array:
    """It loses the small variables where correlated ones have mixed units."""
    return spectral(C, lambda values: np.sqrt(values.clip(0)))


def singular_vector_root(C: Array) -> Array:
    U, values, _ = svd(C)
    return np.asarray(U * np.sqrt(values)[..., None, :])


def root(C: Array) -> Array:
    """Z with Z Z' = C, in any units; C may be singular."""
    s = np.sqrt(abs(C.diagonal(axis1=-2, axis2=-1)))[..., None]
    units = np.where(s > 0, s, 1)
    return np.asarray(s * eigenvector_root((C / units / units.mT).clip(-1, 1)))


def whitening(R: Array) -> Array:
    """L^-1 for R = L L', in any units."""
    s = np.sqrt(R.diagonal(axis1=-2, axis2=-1))[..., None]
    return np.asarray(inv(cholesky(R / s / s.mT)) / s.mT)


def solved_gain(P: Array, H: Array, R: Array) -> Array:
    return solve(H @ P @ H.mT + R, H @ P).mT


def inverted_gain(P: Array, H: Array, R: Array) -> Array:
    return np.asarray(P @ H.mT @ inv(H @ P @ H.mT + R))


def cholesky_gain(P: Array, H: Array, R: Array) -> Array:
    W = whitening(H @ P @ H.mT + R)
    return np.asarray((W @ H @ P).mT @ W)


def joseph(m: Array, P: Array, H: Array, R: Array, y: Array, gain: Callable[..., Array] = solved_gain) -> Updated:
    K = gain(P, H, R)
    B = identity(P) - K @ H
    return m + K @ (y - H @ m), symmetric(B @ P @ B.mT + K @ R @ K.mT), K


def array_form(m: Array, P: Array, H: Array, R: Array, y: Array) -> Updated:
    """The square-root filter: one QR factorization of the factors."""
    Z, k = root(P), R.shape[-1]
    post = np.asarray(qr(np.block([[cholesky(R), H @ Z], [0 * H.mT, Z]]).mT, mode="r")).mT
    K = post[..., k:, :k] @ inv(post[..., :k, :k].mT).mT
    return m + K @ (y - H @ m), post[..., k:, k:] @ post[..., k:, k:].mT, K


def short_form(m: Array, P: Array, H: Array, R: Array, y: Array) -> Updated:
    K = inverted_gain(P, H, R)
    B = identity(P) - K @ H
    return B @ m + K @ y, B @ P, K


def symmetric_form(m: Array, P: Array, H: Array, R: Array, y: Array) -> Updated:
    K = inverted_gain(P, H, R)
    return m + K @ (y - H @ m), symmetric(P - K @ (H @ P @ H.mT + R) @ K.mT), K


def serial(m: Array, P: Array, H: Array, R: Array, y: Array) -> Updated:
    """The observations are whitened, and then taken one after another."""
    W = whitening(R)
    H, y = W @ H, W @ y
    for j in range(R.shape[-1]):
        m, P, _ = symmetric_form(m, P, H[..., j, None, :], identity(R)[:1, :1], y[..., j, None, :])
    return m, P, P @ H.mT @ W


def pushed_through(m: Array, P: Array, H: Array, R: Array, y: Array) -> Updated:
    """(I + P H' R^-1 H)^-1 P, the information form that needs no inverse of P."""
    C = solve(R, H).mT
    P = solve(identity(P) + P @ C @ H, P)
    return m + P @ (C @ (y - H @ m)), symmetric(P), P @ C


def information_form(m: Array, P: Array, H: Array, R: Array, y: Array) -> Updated:
    C, information = H.mT @ inv(R), inv(P)
    P = inv(information + C @ H)
    return P @ (information @ m + C @ y), P, P @ C


def from_roots(m: Array, P: Array, H: Array, R: Array, y: Array, root: Callable[[Array], Array]) -> Updated:
    """P goes through this factorization, and the observations are whitened by it."""
    Z, W = root(P), inv(root(R))
    m, P, K = joseph(m, Z @ Z.mT, W @ H, identity(R), W @ y)
    return m, P, K @ W


def unscented(m: Array, P: Array, H: Array, R: Array, y: Array, root: Callable[[Array], Array] = root) -> Updated:
    z, S, cross = through_sigma_points(m, root(P), H)
    K = solve(S + R, cross.mT).mT
    return m + K @ (y - z), symmetric(P - K @ (S + R) @ K.mT), K


def through_sigma_points(m: Array, Z: Array, M: Array) -> Updated:
    """The mean and covariance of M x and its covariance with x, with the usual α = 0.001 where float64 allows it."""
    d, alpha = Z.shape[-1], 1e-3 if Z.dtype == float else 1
    X = m + np.concatenate([0 * m, Z, -Z], axis=-1) * (alpha * d**0.5)
    weights = np.array([1 - alpha**-2, *[1 / (2 * d * alpha**2)] * (2 * d)], Z.dtype)
    mean = M @ X @ weights[:, None]
    weights[0] += 3 - alpha**2
    Y = M @ X - mean
    return mean, Y * weights @ Y.mT, (X - m) * weights @ Y.mT


CAREFUL: list[Update] = [joseph, array_form]
FROM_ROOTS: list[Update] = [partial(from_roots, root=each) for each in (eigenvector_root, singular_vector_root)]


def usual(promise: Promise) -> list[Update]:
    """The forms that cancel or square. Only a subject that takes no singular P may invert it."""
    forms: list[Update] = [
        short_form,
        symmetric_form,
        serial,
        pushed_through,
        partial(joseph, gain=cholesky_gain),
        *FROM_ROOTS,
    ]
    return forms + [information_form] * promise.definite_p
