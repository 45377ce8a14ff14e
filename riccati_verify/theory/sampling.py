"""The Gaussian initial ensemble (14): the scales (18) and (19), and draws from the laws of Lemma 32.

Draws are made in float64 from a RandomState, whose streams never change; a drawn float is then exact.
"""

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import (
    Array,
    Float64,
    Matrix,
    Scalar,
    log,
    matrix,
    norm,
    sqrt,
    square_root,
    to_float64,
    trace,
    using,
)


def mean_scale(P0: Matrix, N: int, delta: Scalar) -> Scalar:
    """μ_N(δ), (19)."""
    return sqrt(trace(P0) / N) + sqrt(2 * norm(P0) * log(4 / delta) / N)


def sample_mean_errors(P0: Matrix, N: int, trials: int, rng: RandomState) -> Array:
    """Independent draws from N(0, P0 / N) in rows, (153)."""
    return rng.standard_normal((trials, P0.shape[0])) @ _float_root(P0) / np.sqrt(N)  # type: ignore[no-any-return]


def sample_covariances(P0: Matrix, N: int, trials: int, rng: RandomState) -> Array:
    """A stack of independent sample covariances of N members, (154). Bartlett's method makes any N cheap."""
    d, n = P0.shape[0], N - 1
    columns = min(d, n)
    lengths = np.sqrt(rng.chisquare(n - np.arange(columns), (trials, 1, columns)))
    Z = _float_root(P0) @ (np.tril(rng.standard_normal((trials, d, columns)), -1) + lengths * np.eye(d, columns))
    return Z @ Z.mT / n


def _float_root(P: Matrix) -> Array:
    with using(Float64()):
        return square_root(matrix(to_float64(P))).entries
