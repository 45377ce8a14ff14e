"""Simulated weighted sums of innovations, for Proposition 20 and Lemma 36."""

from typing import Any

from numpy.random import RandomState

from riccati_strategies import Draw, family, trajectories
from riccati_verify.arithmetic import Array, Matrix, Scalar, maximum
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.theory.constants.mean_errors import InnovationBounds, sample_weighted_sums
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.system import SplitSystem

PATHS = 500


@family
def weighted_runs(draw: Draw) -> dict[str, Any]:
    """`d` more sensors report unit noise alone, so that d_y is large at no cost."""
    return {
        **trajectories(admissible=True, max_d=3).builder(draw),
        "d": draw.choice([0, 0, 19, 10**4]),
        "beta": draw.pick([1 / 2, 1 / 16, 3 / 4]),
        "delta": draw.pick([1 / 128, 1 / 8, 1 / 2]),
        "seed": draw.seed(),
    }


def scalar_run(d: int, delta: float) -> dict[str, Any]:
    return {"system": DOUBLING, "P": [[3]], "d": d, "beta": 1 / 16, "delta": delta, "seed": 0}


def weighted_sums(
    system: SplitSystem, P: Matrix, d: int, beta: Scalar, seed: int
) -> tuple[Array, InnovationBounds, Scalar]:
    """Independent weighted sums, the constants (169) with the d blind sensors, and τ_ι without them."""
    flow = Trajectory.of(system, P)
    M, tau = InnovationBounds.of(flow)
    bounds = InnovationBounds(maximum([M, 1]) if d else M, tau + d)
    with in_float64(PATHS):
        rounded = InnovationBounds(*map(float, bounds))
        return sample_weighted_sums(converted(flow), rounded, float(beta), d, RandomState(seed)), bounds, tau
