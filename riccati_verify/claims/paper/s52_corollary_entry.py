"""Corollary 52: entry into the empirical stability regime."""

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, log, maximum, norm
from riccati_verify.claims.cases.gaussian import block_covariances
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.localized_accuracy import local_covariance_scale, local_size_threshold
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import C_0


@claim(
    "cor52.entry",
    equations=(60, 226, 227, 228),
    kind="bound",
    constant="ours",
    cases=block_covariances(),
    attained=[{"starts": (np.diag([2, 1]),) * 3, "surplus": 1.0, "delta": 1 / 8, "theta": 1 / 4}],
    stacked=True,
)
def entry_threshold(starts: tuple[Matrix, ...], surplus: Scalar, delta: Scalar, theta: Scalar) -> AtMost:
    """Δ_(N,loc)(δ) ≤ ϑ once N - 1 ≥ C [r_(eff,loc) + log(4J/δ)], where C^(-1/2) + C^-1 = κ = ϑ / (C_0 p̄_0)."""

    def scale(threshold: Scalar) -> Scalar:
        return local_covariance_scale(starts, len(starts), 1 + surplus * threshold, delta)

    def linear() -> AtMost:
        dimension = maximum(map(effective_rank, starts)) + log(4 * len(starts) / delta)
        return AtMost(scale(C_0 * maximum(map(norm, starts)) / theta * dimension), theta)

    return AtMost(scale(local_size_threshold(starts, len(starts), delta, theta)), theta, unlike={"C = 1/κ": linear})
