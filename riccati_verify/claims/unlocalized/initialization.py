"""Proposition 33 and Corollary 34: the Gaussian initial ensemble is accurate, and lies in a fixed class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, draw_admissible, draw_covariance, draw_system, family
from riccati_strategies import System as Given
from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    chi_square_tail,
    matrix,
    norm,
    smallest_eigenvalue,
    sqrt,
    to_float64,
)
from riccati_verify.evidence import AtMost, Evidence, Rarely, SampledSlope, claim
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import (
    C_0,
    C_INIT,
    covariance_scale,
    least_ensemble_size,
    mean_scale,
    relative_covariance_scale,
    relative_mean_scale,
    retained_variance,
    sample_covariances,
    sample_mean_errors,
    sharp_covariance_scale,
    size_threshold,
)
from riccati_verify.theory.system import SplitSystem

TRIALS = 2000


def _draw_experiment(draw: Draw) -> dict[str, Any]:
    return {
        "N": draw.choice([2, 3, 10, 30, 200, 10**4, 10**6]),
        "delta": draw.pick([1 / 2, 1 / 8, 1 / 32, 7 / 8]),
        "seed": draw.seed(),
    }


@family
def initial_laws(draw: Draw) -> dict[str, Any]:
    """A nonzero `P0`, `N`, `delta` and a `seed`."""
    d = draw.dimension(1, 6)
    return {"P0": draw_covariance(draw, d, draw.size(1, d)), **_draw_experiment(draw)}


@family
def initial_systems(draw: Draw) -> dict[str, Any]:
    """A `system` with an admissible `P0`, in adapted or skewed coordinates; `N`, `delta` and a `seed`."""
    system = draw_system(draw, max_d=4, max_d_y=1)
    return {"system": system, "P0": draw_admissible(draw, system), **_draw_experiment(draw)}


def _isotropic(d: int, r_u: int, **experiment: Any) -> dict[str, Any]:
    """P0 = I, the hardest spectrum. The dynamics only say which coordinates are unstable."""
    system = Given.of(np.diag([2] * r_u + [1 / 2] * (d - r_u)), np.eye(d), r_u=r_u)
    return {"system": system, "P0": np.eye(d), "seed": 0, **experiment}


def _mean_errors(P0: Matrix, N: int, rng: RandomState) -> Array:
    return np.asarray(np.linalg.norm(sample_mean_errors(P0, N, TRIALS, rng), axis=-1))


def _norms(symmetric: Array) -> Array:
    return np.asarray(abs(np.linalg.eigvalsh(symmetric)).max(axis=-1))


def _unstable_blocks(system: SplitSystem, covariances: Array) -> Array:
    W = to_float64(system.T_inv[system.u, :])
    return np.asarray(W @ covariances @ W.T)


def _retained(system: SplitSystem, P0: Matrix, covariances: Array) -> Array:
    """The largest c with (P0^N)_uu ⪰ c (P0)_uu. It is never negative, though rounding makes it seem so at N ≤ r_u."""
    whiten = np.linalg.inv(np.linalg.cholesky(_unstable_blocks(system, to_float64(P0))))
    return np.asarray(np.linalg.eigvalsh(whiten @ _unstable_blocks(system, covariances) @ whiten.T)[:, 0].clip(0))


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
    errors = _norms(sample_covariances(P0, N, TRIALS, RandomState(seed)) - to_float64(P0))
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
        return _norms(sample_covariances(matrix(P0), N, 160, rng) - P0)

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
    pinned=[_isotropic(10, 10, N=200, delta=7 / 8), _isotropic(1, 1, N=200, delta=1 / 32)],
)
def unstable_variance(system: SplitSystem, P0: Matrix, N: int, delta: Scalar, seed: int) -> Rarely:
    """(P0^N)_uu ⪰ (1 - √(r_u/(N-1)) - √(2 log(4/δ)/(N-1)))₊² (P0)_uu, except with probability δ/4."""
    retained = _retained(system, P0, sample_covariances(P0, N, TRIALS, RandomState(seed)))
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
    pinned=[_isotropic(12, 12, N=10**6, delta=1 / 4)],
)
def initialization_event(system: SplitSystem, P0: Matrix, N: int, delta: Scalar, seed: int) -> Rarely:
    """(156)-(158), on the mean, the covariance and its unstable block, all hold except with probability 3δ/4."""
    rng = RandomState(seed)
    means, covariances = _mean_errors(P0, N, rng), sample_covariances(P0, N, TRIALS, rng)  # independent, by Lemma 32
    errors, retained = _norms(covariances - to_float64(P0)), _retained(system, P0, covariances)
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


@claim(
    "cor34.class",
    equations=(20, 159, 161, 163, 164),
    kind="probability",
    constant="ours",
    cases=initial_systems(),
    pinned=[_isotropic(14, 1, delta=1 / 4)],
)
def common_class(system: SplitSystem, P0: Matrix, delta: Scalar, seed: int) -> Iterator[Evidence]:
    """Under (20) with C_init = 48, P0^N is in the class C(λ_u/4, 2|P0|) with probability at least 1 - 3δ/4.

    Here λ_u is the least eigenvalue of (P0)_uu, and N is the least allowed. The norm and r_eff may be taken in any
    one basis, adapted or not.
    """
    p, p_bar = smallest_eigenvalue(system.unstable_block(P0)) / 4, 2 * norm(P0)

    def sample(C_init: float) -> Array:
        return sample_covariances(P0, least_ensemble_size(P0, system.r_u, delta, C_init), TRIALS, RandomState(seed))

    def outside(covariances: Array) -> Array:
        least = np.linalg.eigvalsh(_unstable_blocks(system, covariances))[:, 0]
        return np.asarray((least < float(p)) | (_norms(covariances) > float(p_bar)))

    yield Rarely(outside(sample(C_INIT)), 3 * delta / 4, unlike={"C_init = 3": lambda: outside(sample(3))})
    N, threshold = least_ensemble_size(P0, system.r_u, delta), size_threshold(effective_rank(P0), system.r_u, delta)
    yield AtMost([N - 2, threshold], [threshold, N - 1], ranked=False, label="N is the least")
