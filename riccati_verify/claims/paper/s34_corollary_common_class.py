"""Corollary 34: a fixed Riccati-stability class."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import Array, Matrix, Scalar, exp, norm, smallest_eigenvalue, sqrt
from riccati_verify.claims.cases.gaussian import (
    INITIAL_TRIALS,
    initial_systems,
    isotropic,
    spectral_norms,
    unstable_blocks,
    wide_sizes,
)
from riccati_verify.evidence import AtMost, Evidence, Rarely, claim
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import (
    C_INIT,
    least_ensemble_size,
    relative_covariance_scale,
    retained_variance,
    sample_covariances,
    size_threshold,
)
from riccati_verify.theory.system import SplitSystem


@claim(
    "cor34.class",
    equations=(20, 159, 161, 163, 164),
    kind="probability",
    constant="ours",
    cases=initial_systems(),
    pinned=[isotropic(14, 1, delta=1 / 4)],
)
def common_class(system: SplitSystem, P0: Matrix, delta: Scalar, seed: int) -> Iterator[Evidence]:
    """Under (20) with C_init = 48, P0^N is in the class C(λ_u/4, 2|P0|) with probability at least 1 - 3δ/4.

    Here λ_u is the least eigenvalue of (P0)_uu, and N is the least allowed. The norm and r_eff may be taken in any
    one basis, adapted or not.
    """
    p, p_bar = smallest_eigenvalue(system.unstable_block(P0)) / 4, 2 * norm(P0)

    def sample(C_init: float) -> Array:
        return sample_covariances(
            P0, least_ensemble_size(P0, system.r_u, delta, C_init), INITIAL_TRIALS, RandomState(seed)
        )

    def outside(covariances: Array) -> Array:
        least = np.linalg.eigvalsh(unstable_blocks(system, P0, covariances))[:, 0]
        return np.asarray((least < float(p)) | (spectral_norms(covariances) > float(p_bar)))

    yield Rarely(outside(sample(C_INIT)), 3 * delta / 4, unlike={"C_init = 3": lambda: outside(sample(3))})
    N, threshold = least_ensemble_size(P0, system.r_u, delta), size_threshold(effective_rank(P0), system.r_u, delta)
    yield AtMost([N - 2, threshold], [threshold, N - 1], ranked=False, label="N is the least")


@claim(
    "cor34.thresholds",
    equations=(20, 160, 162),
    kind="bound",
    constant="ours",
    cases=wide_sizes(),
    pinned=[{"r_eff": 1.0, "r_u": 100.0, "L": 200.0}, {"r_eff": 2.0**20, "r_u": 1.0, "L": 2.0}],
    attained=[{"r_eff": 1.0, "r_u": 4.0, "L": 2.0}],
    stacked=True,
)
def thresholds(r_eff: Scalar, r_u: Scalar, L: Scalar) -> Iterator[AtMost]:
    """Under (20) with C_init = 48 and C_0 = 6, the factor in (158) is at least 1/4 and Δ_N(δ) ≤ |P0|.

    On the way, √r_u + √(2L) ≤ √(2 (r_u + 2L)), where L = log(4/δ).
    """
    delta = 4 * exp(-L)

    def N(C_init: int = C_INIT) -> Scalar:
        """Both inequalities improve with N, so the threshold itself is the hardest case."""
        return 1 + size_threshold(r_eff, r_u, delta, C_init)

    yield AtMost(
        1 / 4,
        retained_variance(r_u, N(), delta),
        label="unstable variance",
        unlike={"C_init = 11 for the unstable variance": lambda: retained_variance(r_u, N(11), delta)},
    )
    yield AtMost(
        relative_covariance_scale(r_eff, N(), delta),
        1,
        label="Δ_N / |P0|",
        unlike={"C_init = 47": lambda: AtMost(relative_covariance_scale(r_eff, N(C_INIT - 1), delta), 1)},
    )
    yield AtMost(sqrt(r_u) + sqrt(2 * L), sqrt(2 * (r_u + 2 * L)), label="(162)")
