"""Priors and noise covariances of small dyadic numbers."""

from typing import Literal, TypeAlias

import numpy as np

from riccati_strategies import Draw, draw_ensemble, draw_factor, draw_noise
from riccati_strategies.dyadic import draw_shears
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.promise import Promise

Prior: TypeAlias = Literal["definite", "singular", "two members", "few members", "zero spread"]
Noise: TypeAlias = Literal["diagonal", "correlated"]


def draw_r(draw: Draw, promise: Promise, d_y: int, noise: Noise | None = None) -> Array:
    if noise is None and not promise.diagonal_r:
        return draw_noise(draw, d_y)
    R = np.diag(draw.pick([1, 4, 2, 3, 1 / 4, 9], d_y))
    L = draw_shears(draw, d_y)[0] if noise == "correlated" else np.eye(d_y)
    return np.asarray(L @ R @ L.T)


def draw_deviations(draw: Draw, prior: Prior, d: int, N: int) -> Array:
    """d × N, and of the same rank whether it is centred or not, unless N ≤ d."""
    if prior in ("two members", "few members"):
        return draw_ensemble(draw, d, N)
    X = spanning(draw, draw_factor(draw, d, draw.size(1, d - 1) if prior == "singular" else d), N)
    if prior == "zero spread":
        X[: draw.size(1, d)] = 0
    return X


def spanning(draw: Draw, Z: Array, N: int) -> Array:
    """N columns whose anomalies span the range of Z, which has fewer than N columns."""
    rank = Z.shape[1]
    return np.hstack([Z, np.zeros((len(Z), 1)), Z @ draw.integers(rank, N - rank - 1, bound=1)])
