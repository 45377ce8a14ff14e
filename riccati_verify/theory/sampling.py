"""The Gaussian initial ensemble (14): the scales (18)-(20), and draws from the laws of Lemma 32.

Draws are made in float64 from a RandomState, whose streams never change; a drawn float is then exact.
"""

from math import ceil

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
    positive_part,
    sqrt,
    square_root,
    to_float64,
    using,
)
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.riccati import effective_rank

# The paper leaves both universal constants open; docs/constants/sampling.md derives these values.
C_0 = 6
C_INIT = 48


def covariance_scale(P0: Matrix, N: int, delta: Scalar) -> Scalar:
    """Δ_N(δ), (18)."""
    return norm(P0) * relative_covariance_scale(effective_rank(P0), N, delta)


def relative_covariance_scale(r_eff: Scalar, N: Scalar, delta: Scalar, C_0: Scalar = C_0) -> Scalar:
    """Δ_N(δ) / |P0|."""
    x = (r_eff + log(4 / delta)) / (N - 1)
    return C_0 * (sqrt(x) + x)


def sharp_covariance_scale(r_eff: Scalar, N: Scalar, delta: Scalar) -> Scalar:
    """The bound on |P0^N - P0| / |P0| that Gordon's comparison gives, before it is rounded up to the form (18)."""
    k = (sqrt(r_eff) + 1 / sqrt(2) + sqrt(2 * log(8 / delta))) / sqrt(N - 1)
    return 2 * k + k**2


def mean_scale(P0: Matrix, N: int, delta: Scalar) -> Scalar:
    """μ_N(δ), (19)."""
    return sqrt(norm(P0)) * relative_mean_scale(effective_rank(P0), N, delta)


def relative_mean_scale(r_eff: Scalar, N: Scalar, delta: Scalar) -> Scalar:
    """μ_N(δ) / √|P0|."""
    return sqrt(r_eff / N) + sqrt(2 * log(4 / delta) / N)


def size_threshold(r_eff: Scalar, r_u: Scalar, delta: Scalar, C_init: Scalar = C_INIT) -> Scalar:
    """The right side of (20), which N - 1 must reach."""
    return C_init * (r_eff + r_u + log(4 / delta))


def least_ensemble_size(P0: Matrix, r_u: int, delta: Scalar, C_init: float = C_INIT) -> int:
    """The least N that meets (20); found in float64, so that it is the same at every precision."""
    with using(Float64()):
        threshold: float = size_threshold(effective_rank(matrix(to_float64(P0))), r_u, float(delta), C_init)
    return 1 + ceil(threshold)


def retained_variance(r_u: Scalar, N: Scalar, delta: Scalar) -> Scalar:
    """The share of (P0)_uu that the sample keeps in (158)."""
    return positive_part(1 - (sqrt(r_u) + sqrt(2 * log(4 / delta))) / sqrt(N - 1)) ** 2


def sample_members(P0: Matrix, N: int, trials: int, rng: RandomState) -> Array:
    """A stack of ensembles, with members drawn one by one from N(0, P0) as in (14)."""
    return np.asarray(_float_root(P0) @ rng.standard_normal((trials, P0.shape[0], N)))


def sample_moments(P0: Matrix, N: int, trials: int, rng: RandomState) -> tuple[Array, Array]:
    """Stacks of the mean errors and of the sample covariances of such ensembles."""
    with using(Float64()):
        ensembles = Ensemble.of(matrix(sample_members(P0, N, trials, rng)))
        return ensembles.mean.entries[..., 0], ensembles.covariance.entries


def sample_mean_errors(P0: Matrix, N: int, trials: int, rng: RandomState) -> Array:
    """Independent draws from N(0, P0 / N) in rows, (153)."""
    return rng.standard_normal((trials, P0.shape[0])) @ _float_root(P0) / np.sqrt(N)  # type: ignore[no-any-return]


def sample_factors(P0: Matrix, N: int, trials: int, rng: RandomState) -> Array:
    """A stack of Z for which Z Z' has the law of X X' for N members, (154). Bartlett's method makes any N cheap."""
    d, n = P0.shape[0], N - 1
    columns = min(d, n)
    lengths = np.sqrt(rng.chisquare(n - np.arange(columns), (trials, 1, columns)))
    triangle = np.tril(rng.standard_normal((trials, d, columns)), -1) + lengths * np.eye(d, columns)
    return np.asarray(_float_root(P0) @ triangle)


def sample_covariances(P0: Matrix, N: int, trials: int, rng: RandomState) -> Array:
    """A stack of independent sample covariances of N members."""
    Z = sample_factors(P0, N, trials, rng)
    return np.asarray(Z @ Z.mT / (N - 1))


def _float_root(P: Matrix) -> Array:
    with using(Float64()):
        return square_root(matrix(to_float64(P))).entries
