"""Proposition 50 and Corollary 52: all J blocks of the initial ensemble at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, draw_covariance, family
from riccati_verify.arithmetic import Matrix, Scalar, log, maximum, norm, number, to_float64
from riccati_verify.claims.localized.ensemble_cases import BLOCK_COUNTS
from riccati_verify.evidence import AtMost, Rarely, Restatement, Slope, claim
from riccati_verify.theory.constants.gaussian_maximum import (
    log_probability_of_none,
    probability_of_any,
    variance_error_tail,
)
from riccati_verify.theory.constants.localized_accuracy import local_covariance_scale, local_size_threshold
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import C_0, relative_covariance_scale, sample_covariances

DELTAS = [1 / 2, 1 / 8, 7 / 8, 2.0**-10]
TRIALS = 250


@family
def scalar_blocks(draw: Draw) -> dict[str, Any]:
    J = draw.choice(BLOCK_COUNTS)
    return {"J": J, "N": draw.choice([*range(2, 40), 51, 101, 401, 2001]), "delta": draw.pick(DELTAS)}


@claim(
    "prop50.event",
    equations=(57, 58, 215),
    kind="probability",
    constant="ours",
    cases=scalar_blocks(),
    pinned=[{"J": J, "N": 3, "delta": 1 / 2} for J in (1, 1024, 2**40)],
)
def simultaneous_event(J: int, N: int, delta: Scalar) -> Iterator[AtMost]:
    """By the exact χ² law, one of J scalar blocks misses its variance by more than Δ_(N,loc)(δ) with probability at
    most δ/4. That holds with our universal C_0 = 6, and for such blocks already with C_0 = 2."""

    def missed(delta: Scalar, constant: int) -> Scalar:
        return probability_of_any(variance_error_tail(N, relative_covariance_scale(1, N, delta, constant)), J)

    yield AtMost(
        missed(delta / J, C_0), delta / 4, unlike={"log(4/δ) without J": lambda: AtMost(missed(delta, C_0), delta / 4)}
    )
    yield AtMost(
        missed(delta / J, 2),
        delta / 4,
        label="C_0 = 2",
        unlike={"C_0 = 1": lambda: AtMost(missed(delta / J, 1), delta / 4)},
    )


@family
def block_covariances(draw: Draw) -> dict[str, Any]:
    """Nonzero `starts` of unequal sizes and ranks."""
    sizes = [draw.size(1, 3) for _ in range(draw.dimension(1, 4))]
    return {
        "starts": tuple(draw_covariance(draw, size, size - draw.size(0, size - 1)) for size in sizes),
        "N": draw.choice([2, 3, 10, 1000, 10**6]),
        "delta": draw.pick(DELTAS),
        "theta": draw.pick([1 / 4, 2.0**-6, 2.0**-20, 16]),
        "surplus": draw.pick([1 + 2.0**-10, 2, 9 / 8]),
        "seed": draw.seed(),
    }


@claim(
    "prop50.blocks",
    equations=(57, 58, 215, 226),
    kind="probability",
    constant="ours",
    cases=block_covariances(),
    pinned=[{"starts": (np.eye(1), 64 * np.eye(3)), "N": 10**6, "delta": 1 / 2, "seed": 0}],
)
def matrix_blocks(starts: tuple[Matrix, ...], N: int, delta: Scalar, seed: int) -> Rarely:
    """The same for blocks of any sizes and ranks: the largest error of a block exceeds Δ_(N,loc)(δ) with
    probability at most δ/4."""
    rng = RandomState(seed)
    differences = (sample_covariances(P, N, TRIALS, rng) - to_float64(P) for P in starts)
    errors = np.max([abs(np.linalg.eigvalsh(M)).max(axis=-1) for M in differences], axis=0)
    return Rarely(
        errors > float(local_covariance_scale(starts, N, delta)),
        delta / 4,
        unlike={"the scale of one block": lambda: errors > float(local_covariance_scale(starts[:1], N, delta))},
    )


independent = Restatement(
    "prop50.independent",
    "The local means are independent of the local covariances, which are functions of the anomalies.",
    of=("lem32.rotation", "lem32.independence"),
    equations=(48, 49),
)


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
        return local_covariance_scale(starts, 1 + surplus * threshold, delta)

    def linear() -> AtMost:
        dimension = maximum(map(effective_rank, starts)) + log(4 * len(starts) / delta)
        return AtMost(scale(C_0 * maximum(map(norm, starts)) / theta * dimension), theta)

    return AtMost(scale(local_size_threshold(starts, delta, theta)), theta, unlike={"C = 1/κ": linear})


@claim(
    "thm11.rate_J",
    equations=(58, 60, 61),
    kind="rate",
    pinned=[{"tolerance": 1 / 2, "fewest": 64}, {"tolerance": 1 / 4, "fewest": 256}],
)
def rate_in_blocks(tolerance: Scalar, fewest: int) -> Slope:
    """The ensemble size needed is proportional to log J, so the error grows like √(log J). By the exact χ² law, N
    members keep all of J(N) scalar blocks within a fixed tolerance half of the time, and log J(N) is linear in N."""
    degrees = [fewest * 4**k for k in range(4)]
    capacity = [log(number(1) / 2) / log_probability_of_none(variance_error_tail(n + 1, tolerance), 1) for n in degrees]
    return Slope(
        degrees,
        [log(J) for J in capacity],
        1,
        along="N - 1",
        unlike={"an error of order √J": 0, "an error of order log J": 1 / 2},
    )
