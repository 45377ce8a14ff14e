"""The closed forms and tail bounds from which we compute suprema over all time."""

from collections.abc import Iterator

import numpy as np

from riccati_strategies import trajectories, trajectory_pairs
from riccati_verify.arithmetic import Matrix, norm
from riccati_verify.claims.cases.named import TRANSIENT
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.riccati import (
    analysis,
    analysis_factor,
    closed_loop,
    gramian,
    innovation_information,
    iterate,
    propagator,
)
from riccati_verify.theory.system import SplitSystem


@claim("fixedpoint.closed-form", equations=(71, 72), cases=trajectories(admissible=True, max_d=4, max_t=5))
def closed_form(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """The bounded closed forms, from which our constants are computed, agree with the recursions.

    They give Φ^t(P), B_t(P), N_t(P), their analysis-time counterparts, N_∞(P) and the powers of B(P∞).
    """
    flow = Trajectory.of(system, P)
    steady, span = flow.steady, flow.clock.at(t)
    forecast, analysed = flow.at(span), flow.analysed(span)
    P_t, B_t, N_t = iterate(system, P, t), propagator(system, P, t), innovation_information(system, P, t)
    yield Equal([forecast.P, forecast.B, forecast.N], [P_t, B_t, N_t], label="forecast")
    yield Equal(
        [analysed.P, analysed.B, analysed.N],
        [analysis(system, P_t), analysis_factor(system, P_t) @ B_t, innovation_information(system, P, t + 1)],
        label="analysis",
        unlike={"the last observation left out": [P_t, B_t, N_t]},
    )
    yield Equal(flow.information, N_t + B_t.T @ Trajectory(steady, P_t).information @ B_t, label="N_∞")
    yield Equal(span.O, span.Sigma.T @ gramian(system.adapted, t) @ span.Sigma, label="Σ' O_t Σ")
    yield Equal(steady.loop_power(span), closed_loop(system, steady.P) ** t, label="B(P∞)^t")


@claim(
    "fixedpoint.tail",
    kind="bound",
    constant="ours",
    cases=trajectory_pairs(admissible=True, max_d=4, min_t=1, max_t=8, min_gap=1 / 16),
    pinned=[{"system": TRANSIENT, "P": np.diag([3.0, 1, 1]), "Q": np.diag([3.0, 0, 0]), "t": 1}],
)
def tail_bounds(system: SplitSystem, P: Matrix, Q: Matrix, t: int) -> Iterator[AtMost]:
    """A flow that has come near the steady covariance stays near it, which lets a finite run bound a supremum over all
    time.

    Let ν = |N_∞(P∞)|, and let β be the largest |B(P∞)^t|. Once x_P = ν |Φ^T(P) - P∞| < 1, every later product of
    closed-loop factors has norm at most β / (1 - x_P), and the difference between two such flows grows by at most β² /
    ((1 - x_P)(1 - x_Q)).
    """
    pair = Pair.of(SteadyFilter(system), P, Q)
    pair = pair.after(_settling_time(pair))
    flow, size, clock, steady = pair.first, norm(pair.D), pair.clock, pair.first.steady
    now, other = pair.at(clock.at(0))
    tail, at_rest, tau = now.tail, now.distance == 0, steady.remainder(clock.at(t))
    for k in (t, 4 * t + 1, 16 * t):
        span = clock.at(k)
        state, difference = flow.at(span), norm(pair.difference(span))
        yield AtMost(norm(state.B), tail.growth, label="B", unlike={"β = 1": tail.excess})
        yield AtMost(norm(flow.analysed(span).B), now.later_envelope(1).analysis, label="analysis")
        yield AtMost(state.distance, tail.drift, terms=steady.P * at_rest, trivial=at_rest, label="drift")
        yield AtMost(difference, tail.growth * other.tail.growth * size, trivial=size == 0, label="difference")
        yield AtMost(norm(steady.triangular_power(clock.at(t + k))), tau * steady.rate**k, label="powers")


def _settling_time(pair: Pair) -> int:
    """The first time at which the tail bounds apply, with a little room for rounding."""
    with in_float64():
        pair = converted(pair)
        for block, _ in pair.clock.blocks():
            settled = pair.first.steady.nu * np.maximum(*(state.distance for state in pair.at(block))) < 0.99
            if settled.any():
                break
    return int(block.t[settled.argmax()])
