"""Proposition 33: Gaussian initialization event."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, draw_covariance, family
from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    chi_square_distribution,
    chi_square_tail,
    exp,
    matrix,
    norm,
    positive_part,
    sqrt,
    to_float64,
)
from riccati_verify.claims.cases.gaussian import (
    INITIAL_TRIALS,
    LEAST_L,
    draw_experiment,
    initial_systems,
    isotropic,
    spectral_norms,
    unstable_blocks,
)
from riccati_verify.evidence import AtMost, Evidence, Rarely, SampledSlope, claim
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import (
    C_0,
    covariance_scale,
    mean_scale,
    relative_covariance_scale,
    relative_mean_scale,
    retained_variance,
    sample_covariances,
    sample_mean_errors,
    sharp_covariance_scale,
)
from riccati_verify.theory.system import SplitSystem


@family
def initial_laws(draw: Draw) -> dict[str, Any]:
    """A nonzero `P0`, `N`, `delta` and a `seed`."""
    d = draw.dimension(1, 6)
    return {"P0": draw_covariance(draw, d, draw.size(1, d)), **draw_experiment(draw)}


def _mean_errors(P0: Matrix, N: int, rng: RandomState) -> Array:
    return np.asarray(np.linalg.norm(sample_mean_errors(P0, N, INITIAL_TRIALS, rng), axis=-1))


def _retained(system: SplitSystem, P0: Matrix, covariances: Array) -> Array:
    """The largest c with (P0^N)_uu ⪰ c (P0)_uu. It is never negative, though rounding makes it seem so at N ≤ r_u."""
    whiten = np.linalg.inv(np.linalg.cholesky(unstable_blocks(system, P0, to_float64(P0))))
    return np.asarray(np.linalg.eigvalsh(whiten @ unstable_blocks(system, P0, covariances) @ whiten.T)[:, 0].clip(0))


@claim(
    "prop33.mean",
    equations=(19, 81, 156),
    kind="probability",
    constant="paper",
    cases=initial_laws(),
    pinned=[{"P0": np.eye(12), "N": 10, "delta": 1 / 2, "seed": 0}, {"P0": [[1]], "N": 2, "delta": 1 / 8, "seed": 0}],
)
def initial_mean(P0: Matrix, N: int, delta: Scalar, seed: int) -> Iterator[Evidence]:
    """The sample mean is farther than μ_N(δ) from the true mean with probability at most δ/4.

    For P0 = I that probability is a χ² tail.
    """
    errors, d = _mean_errors(P0, N, RandomState(seed)), P0.shape[0]
    mu, root = mean_scale(P0, N, delta), sqrt(norm(P0))
    yield Rarely(
        errors > float(mu),
        delta / 4,
        unlike={
            "norm for trace": lambda: errors > float(root * relative_mean_scale(1, N, delta)),
            "log term dropped": lambda: errors > float(root * sqrt(effective_rank(P0) / N)),
        },
    )
    yield AtMost(chi_square_tail(d, N * relative_mean_scale(d, N, delta) ** 2), delta / 4, label="P0 = I")


@claim(
    "prop33.covariance",
    equations=(18, 81, 157),
    kind="probability",
    constant="ours",
    cases=initial_laws(),
    pinned=[{"P0": np.eye(12), "N": 10**6, "delta": 1 / 2, "seed": 0}],
)
def initial_covariance(P0: Matrix, N: int, delta: Scalar, seed: int) -> Iterator[Rarely]:
    """|P0^N - P0| exceeds Δ_N(δ), with C_0 = 6, with probability at most δ/4.

    The same is true of the smaller bound |P0| (2k + k²), where k = (√r_eff + √(1/2) + √(2 log(8/δ))) / √(N-1).
    """
    errors = spectral_norms(sample_covariances(P0, N, INITIAL_TRIALS, RandomState(seed)) - to_float64(P0))
    size, r_eff = norm(P0), effective_rank(P0)
    yield Rarely(
        errors > float(covariance_scale(P0, N, delta)),
        delta / 4,
        label="Δ_N",
        unlike={"C_0 = 1.5": lambda: errors > float(size * relative_covariance_scale(r_eff, N, delta, C_0=1.5))},
    )
    yield Rarely(
        errors > float(size * sharp_covariance_scale(r_eff, N, delta)),
        delta / 4,
        label="2k + k²",
        unlike={"r_eff term dropped": lambda: errors > float(size * sharp_covariance_scale(0, N, delta))},
    )


@claim(
    "prop33.effective-rank",
    equations=(17, 157),
    kind="rate",
    pinned=[{"N": 17, "seed": 0}],
)
def dimension_free_error(N: int, seed: int) -> Iterator[SampledSlope]:
    """With eigenvalues 1/k², |P0^N - P0| does not grow with the dimension, even past N; it falls like N^(-1/2)."""
    rng = RandomState(seed)

    def errors(d: int, N: int) -> Array:
        P0 = np.diag(np.arange(1, d + 1) ** -2.0)
        return spectral_norms(sample_covariances(matrix(P0), N, 160, rng) - P0)

    dimensions, sizes = (4, 16, 64), (10**3, 10**5, 10**7)
    yield SampledSlope(
        dimensions, [errors(d, N) for d in dimensions], 0, along="d", label="in d", unlike={"growth like √d": 1 / 2}
    )
    yield SampledSlope(sizes, [errors(16, size) for size in sizes], -1 / 2, label="in N", unlike={"slope -1": -1})


@claim(
    "prop33.smallest-singular",
    equations=(155, 158),
    kind="probability",
    constant="paper",
    cases=initial_systems(),
    pinned=[isotropic(10, 10, N=200, delta=7 / 8), isotropic(1, 1, N=200, delta=1 / 32)],
)
def unstable_variance(system: SplitSystem, P0: Matrix, N: int, delta: Scalar, seed: int) -> Rarely:
    """(P0^N)_uu ⪰ (1 - √(r_u/(N-1)) - √(2 log(4/δ)/(N-1)))₊² (P0)_uu, except with probability δ/4."""
    retained = _retained(system, P0, sample_covariances(P0, N, INITIAL_TRIALS, RandomState(seed)))
    return Rarely(
        retained < float(retained_variance(system.r_u, N, delta)),
        delta / 4,
        unlike={
            "r_u term dropped": lambda: retained < float(retained_variance(0, N, delta)),
            "log term dropped": lambda: retained < float(retained_variance(system.r_u, N, 4)),
        },
    )


@claim(
    "prop33.joint",
    equations=(81, 156, 157, 158),
    kind="probability",
    constant="ours",
    cases=initial_systems(),
    pinned=[isotropic(12, 12, N=10**6, delta=1 / 4)],
)
def initialization_event(system: SplitSystem, P0: Matrix, N: int, delta: Scalar, seed: int) -> Rarely:
    """(156)-(158), on the mean, the covariance and its unstable block, all hold except with probability 3δ/4."""
    rng = RandomState(seed)
    # The two are independent, by Lemma 32.
    means, covariances = _mean_errors(P0, N, rng), sample_covariances(P0, N, INITIAL_TRIALS, rng)
    errors, retained = spectral_norms(covariances - to_float64(P0)), _retained(system, P0, covariances)
    mu, Delta, share = mean_scale(P0, N, delta), covariance_scale(P0, N, delta), retained_variance(system.r_u, N, delta)

    def fails(mu: Scalar = mu, Delta: Scalar = Delta, share: Scalar = share) -> Array:
        return (means > float(mu)) | (errors > float(Delta)) | (retained < float(share))

    return Rarely(
        fails(),
        3 * delta / 4,
        unlike={
            "norm for trace in μ_N": lambda: fails(mu=sqrt(norm(P0)) * relative_mean_scale(1, N, delta)),
            "C_0 = 1.5": lambda: fails(Delta=Delta * 1.5 / C_0),
            "r_u term dropped": lambda: fails(share=retained_variance(0, N, delta)),
        },
    )


@family
def chi_square_cases(draw: Draw) -> dict[str, Any]:
    """A number of `degrees` of freedom, and `L`."""
    return {"degrees": 1 + draw.pick(range(100)), "L": draw.pick([LEAST_L, 3 / 2, 2, 3, 5, 8, 12, 20, 30, 50])}


@claim(
    "prop33.exact-laws",
    equations=(18, 19, 156, 157, 158),
    kind="probability",
    constant="ours",
    cases=chi_square_cases(),
    pinned=[{"degrees": degrees, "L": L} for degrees, L in [(100.0, 220.0), (100.0, 3.0), (1.0, 50.0)]],
    stacked=True,
)
def exact_laws(degrees: Scalar, L: Scalar) -> Iterator[AtMost]:
    """Where they are χ² probabilities, (156), (157) and (158) each fail with probability at most δ/4.

    That is so for one dimension and any N, for the mean when P0 = I, and for the covariance when P0 = I and N = 2.
    """
    delta, n, d = 4 * exp(-L), degrees, degrees

    def scalar(scale: Callable[..., Scalar]) -> Scalar:
        radius = scale(1, n + 1, delta)
        return chi_square_tail(n, n * (1 + radius)) + chi_square_distribution(n, n * positive_part(1 - radius))

    def two_members(scale: Callable[..., Scalar]) -> Scalar:
        """P0^N - I = g g' - I has the eigenvalues |g|² - 1 and -1, and every radius here is above 1."""
        return chi_square_tail(d, 1 + scale(d, 2, delta))

    scales = (relative_covariance_scale, sharp_covariance_scale)
    yield AtMost([scalar(scale) for scale in scales], delta / 4, label="(157) in one dimension")
    yield AtMost(
        [two_members(scale) for scale in scales],
        delta / 4,
        label="(157) at N = 2",
        unlike={"C_0 = 2": lambda: AtMost(two_members(partial(relative_covariance_scale, C_0=2)), delta / 4)},
    )
    yield AtMost(chi_square_tail(d, n * relative_mean_scale(d, n, delta) ** 2), delta / 4, label="(156) for P0 = I")
    share = retained_variance(1, n + 1, delta)
    yield AtMost(
        chi_square_distribution(n, n * share),
        delta / 4,
        trivial=share == 0,
        label="(158) at r_u = 1",
        unlike={"log term dropped": lambda: AtMost(chi_square_distribution(n, (sqrt(n) - 1) ** 2), delta / 4)},
    )
