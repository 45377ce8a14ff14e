"""The limit laws of the errors in Theorems 3 and 6, held from both sides against runs of Algorithm 1."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import Array, Float64, Matrix, matrix, using
from riccati_verify.claims.cases.named import DOUBLING, NON_NORMAL, TRANSIENT
from riccati_verify.claims.cases.simulations import TwinRuns, once_in_float64
from riccati_verify.evidence import Rarely, claim
from riccati_verify.theory.closed_forms.laws import limiting_covariance_error, limiting_mean_square
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.system import SplitSystem

MODELS = [
    {"system": DOUBLING, "P0": [[1]]},
    {"system": NON_NORMAL, "P0": [[2, 1], [1, 1]]},
    {"system": TRANSIENT, "P0": [[1, 1, 0], [1, 2, 1], [0, 1, 1]]},  # singular
]


@once_in_float64
def _runs_and_limits(system: SplitSystem, P0: Matrix, N: int, t: int, stream: int) -> tuple[Array, Array]:
    """√(N-1) times the left side of (21) in 600 runs, and three independent draws from its limit law for each."""
    rng, trials = RandomState(stream), 600
    errors = TwinRuns.of(system, P0, N, t, trials, rng).errors("covariance").sum(axis=0).max(axis=0)
    with using(Float64(3 * trials)):
        G = matrix(rng.standard_normal((3 * trials, system.d, system.d)))
        return np.sqrt(N - 1) * errors, limiting_covariance_error(Trajectory.of(system, P0), G).reshape(3, trials)


@claim(
    "thm3.law",
    equations=(21,),
    kind="probability",
    constant="ours",
    pinned=[{**model, "N": 300, "t": 8, "stream": 0} for model in MODELS],
)
def covariance_law(system: SplitSystem, P0: Matrix, N: int, t: int, stream: int) -> Iterator[Rarely]:
    """The rate N^(-1/2) of Theorem 3 is exact. √(N-1) times the left side of (21) tends in law to the largest
    |B_t Z B_t'| + |B^a_t Z B^a_t'|, where Z = P_0^½ (G + G') P_0^½ / √2 for a standard Gaussian matrix G.

    B^a_t is the propagator to the analysis. At N = 300, runs of Algorithm 1 rank among draws from that law as they
    should, within a factor of 1.1 either way.
    """
    runs, limits = _runs_and_limits(system, P0, N, t, stream)
    for k in (1, 3):
        above, below, chance = runs / limits[:k].max(axis=0), runs / limits[:k].min(axis=0), 1 / (k + 1)
        yield Rarely(above > 1.1, chance, label=f"the largest of {k + 1}", unlike={"half the law": 2 * above > 1.1})
        yield Rarely(below < 1 / 1.1, chance, label=f"the least of {k + 1}", unlike={"twice the law": below < 2 / 1.1})


@once_in_float64
def _mean_squares_over_limits(system: SplitSystem, P0: Matrix, N: int, t: int, stream: int) -> Array:
    """For each time up to t, 96 independent averages of N |m^N_t - m_t|² over 96 runs, divided by the limit."""
    errors = TwinRuns.of(system, P0, N, t, 96 * 96, RandomState(stream)).errors("mean")[0]
    limits = [[limiting_mean_square(system, P0, s)] for s in range(t + 1)]
    return np.asarray(N * (errors**2).reshape(t + 1, 96, 96).mean(axis=-1) / limits)


@claim(
    "thm6.law",
    equations=(22,),
    kind="probability",
    constant="ours",
    pinned=[{**model, "N": 200, "t": 3, "stream": 0} for model in MODELS],
)
def mean_law(system: SplitSystem, P0: Matrix, N: int, t: int, stream: int) -> Iterator[Rarely]:
    """The rate N^(-1/2) of Theorem 6 is exact. N times the mean square error of the forecast mean tends to
    Tr B_t [(1 + Tr P_0 N_t) P_0 + P_0 N_t P_0] B_t', where N_t = O_t (I + P_0 O_t)^-1.

    At N = 200, the average over 96 runs of Algorithm 1 has a median from 0.85 to 1.1 times that limit.
    """
    for s, ratios in enumerate(_mean_squares_over_limits(system, P0, N, t, stream)):
        yield Rarely(ratios > 1.1, 1 / 2, label=f"too large at t = {s}", unlike={"half the law": 2 * ratios > 1.1})
        yield Rarely(ratios < 0.85, 1 / 2, label=f"too small at t = {s}", unlike={"twice the law": ratios / 2 < 0.85})
