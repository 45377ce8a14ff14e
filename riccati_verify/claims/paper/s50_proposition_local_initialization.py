"""Proposition 50: simultaneous local Gaussian initialization."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, eye, to_float64
from riccati_verify.claims.cases.ensembles import BLOCK_COUNTS
from riccati_verify.claims.cases.gaussian import DELTAS, block_covariances
from riccati_verify.evidence import AtMost, Rarely, Restatement, claim
from riccati_verify.theory.constants.gaussian_maximum import probability_of_any, variance_error_tail
from riccati_verify.theory.constants.localized_accuracy import local_covariance_scale
from riccati_verify.theory.sampling import C_0, sample_covariances

TRIALS = 250


@family
def scalar_samples(draw: Draw) -> dict[str, Any]:
    J = draw.choice(BLOCK_COUNTS)
    return {"J": J, "N": draw.choice([*range(2, 40), 51, 101, 401, 2001]), "delta": draw.pick(DELTAS)}


@claim(
    "prop50.event",
    equations=(57, 58, 215),
    kind="probability",
    constant="ours",
    cases=scalar_samples(),
    pinned=[{"J": J, "N": 3, "delta": 1 / 2} for J in (1, 1024, 2**40)],
)
def simultaneous_event(J: int, N: int, delta: Scalar) -> Iterator[AtMost]:
    """By the exact χ² law, one of J scalar blocks misses its variance by more than Δ_(N,loc)(δ) with probability at
    most δ/4. That holds with our universal C_0 = 6, and for such blocks already with C_0 = 2."""

    def missed(counted: int, constant: int) -> Scalar:
        radius = local_covariance_scale([eye(1)], counted, N, delta) * constant / C_0
        return probability_of_any(variance_error_tail(N, radius), J)

    yield AtMost(missed(J, C_0), delta / 4, unlike={"log(4/δ) without J": lambda: AtMost(missed(1, C_0), delta / 4)})
    yield AtMost(
        missed(J, 2),
        delta / 4,
        label="C_0 = 2",
        unlike={"C_0 = 1": lambda: AtMost(missed(J, 1), delta / 4)},
    )


@claim(
    "prop50.blocks",
    equations=(57, 58, 215, 226),
    kind="probability",
    constant="ours",
    cases=block_covariances(),
    pinned=[{"starts": (np.eye(1), 64 * np.eye(3)), "N": 10**6, "delta": 1 / 2, "seed": 0}],
)
def matrix_blocks(starts: tuple[Matrix, ...], N: int, delta: Scalar, seed: int) -> Rarely:
    """For blocks of any sizes and ranks, the largest error of a block of the sample covariance exceeds Δ_(N,loc)(δ)
    with probability at most δ/4."""
    rng = RandomState(seed)
    differences = (sample_covariances(P, N, TRIALS, rng) - to_float64(P) for P in starts)
    errors = np.max([abs(np.linalg.eigvalsh(M)).max(axis=-1) for M in differences], axis=0)
    return Rarely(
        errors > float(local_covariance_scale(starts, len(starts), N, delta)),
        delta / 4,
        unlike={"the scale of one block": lambda: errors > float(local_covariance_scale(starts[:1], 1, N, delta))},
    )


independent = Restatement(
    "prop50.independent",
    "The local means are independent of the local covariances, which are functions of the anomalies.",
    of=("lem32.rotation", "lem32.independence"),
    equations=(48, 49),
)
