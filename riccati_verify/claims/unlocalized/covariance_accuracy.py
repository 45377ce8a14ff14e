"""Theorem 3: time-uniform accuracy of the ensemble covariance."""

from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_admissible, draw_system, family
from riccati_verify.arithmetic import Matrix, matrix, maximum, norm
from riccati_verify.evidence import SampledSlope, claim
from riccati_verify.theory.riccati import analysis, trajectory
from riccati_verify.theory.sampling import sample_covariances
from riccati_verify.theory.system import System

SIZES = (10**5, 10**7, 10**9)


@family
def sampled_starts(draw: Draw) -> dict[str, Any]:
    system = draw_system(draw, max_d=3)
    return {"system": system, "P0": draw_admissible(draw, system), "t": draw.horizon(2, 6), "seed": draw.seed()}


@claim("thm3.scaling", equations=(21,), kind="rate", cases=sampled_starts())
def covariance_error_rate(system: System, P0: Matrix, t: int, seed: int) -> SampledSlope:
    """The largest covariance error of (21) up to time t falls like N^(-1/2)."""
    rng = np.random.RandomState(seed)

    def errors(N: int) -> Any:
        sampled = matrix(sample_covariances(P0, N, 64, rng))
        pairs = zip(trajectory(system, sampled, t), trajectory(system, P0, t), strict=True)
        return maximum(norm(Q - P) + norm(analysis(system, Q) - analysis(system, P)) for Q, P in pairs)

    return SampledSlope(SIZES, [errors(N) for N in SIZES], -1 / 2, unlike={"slope -1": -1})
