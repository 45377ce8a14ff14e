"""Remark 4: role of perfect-model dynamics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import Draw, GivenSystem, draw_covariance, draw_factor, draw_system, draw_time, family
from riccati_verify.arithmetic import Matrix, Scalar, block, solve, trace
from riccati_verify.claims.cases.ranks import squared_size
from riccati_verify.evidence import AtMost, Evidence, Loewner, claim
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.riccati import analysis, riccati
from riccati_verify.theory.system import System


@family
def noisy_models(draw: Draw) -> dict[str, Any]:
    """A `system`, `P`, process noise q I + `excess` with least eigenvalue `q`, `offsets` of members, and `t` ≥ 1."""
    system = draw_system(draw, d=draw.dimension(2, 5))
    d = system.d
    return {
        "system": system,
        "P": draw_covariance(draw, d),
        "q": draw.pick([1, 1 / 4, 4, 1 / 64]),
        "excess": draw_covariance(draw, d, draw.size(0, d - 1)),
        "offsets": draw_factor(draw, d, draw.size(1, d - 1)),
        "t": draw_time(draw, 1, 4),
    }


_ONLY_NOISE = {"P": np.zeros((2, 2)), "q": 1.0, "excess": np.zeros((2, 2)), "offsets": [[1], [1]], "t": 1}


@claim(
    "rem4.process-noise",
    equations=(2, 15),
    kind="necessity",
    constant="paper",
    cases=noisy_models(),
    attained=[{"system": GivenSystem.of([[2, 0], [0, 1 / 2]], np.eye(2), np.eye(2) / 64), **_ONLY_NOISE}],
)
def process_noise(system: System, P: Matrix, q: Scalar, excess: Matrix, offsets: Matrix, t: int) -> Iterator[Evidence]:
    """With process noise Q, the forecast covariance dominates Q for t ≥ 1.

    So the covariance of any N ≤ d_u members differs from it by at least λ_min(Q) in norm.
    """
    Q = q * system.identity + excess
    for _ in range(t):
        P = riccati(system, P) + Q
    P_N = Ensemble.of(block([[0 * offsets[:, :1], offsets]])).covariance
    unseen = system.identity - offsets @ solve(offsets.T @ offsets, offsets.T)
    yield Loewner(Q, P, label="Q ⪯ P_t")
    yield AtMost(
        q,
        trace(unseen @ (P - P_N)) / trace(unseen),  # a mean of Rayleigh quotients, so at most the norm
        terms=(P, P_N),
        label="error in the directions that the members miss",
        unlike={
            "the analysis error is as large": lambda: AtMost(
                q**2, squared_size(analysis(system, P) - analysis(system, P_N))
            )
        },
    )
