"""(78) and (79): closed-loop products decay, and the Riccati flow forgets its start. Also the tail bounds."""

from collections.abc import Iterator

import numpy as np

from riccati_strategies import trajectories, trajectory_pairs
from riccati_verify.arithmetic import Float64, Matrix, Scalar, norm, stack, using
from riccati_verify.claims.unlocalized.class_cases import HIDDEN, RESONANT, SCALAR, TRANSIENT, member, members
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.riccati import (
    analysis,
    analysis_factor,
    closed_loop,
    gramian,
    innovation_information,
    iterate,
    propagator,
    propagators,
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
    """Once x_P = ν |Φ^T(P) - P∞| < 1, every later product of factors B has norm at most β / (1 - x_P).

    Here ν = |N_∞(P∞)| and β is the largest |B(P∞)^t|. Covariance differences then grow by at most
    β² / ((1 - x_P)(1 - x_Q)). Bounds of this kind close every supremum over time.
    """
    pair = Pair.of(SteadyFilter(system), P, Q)
    pair = pair.after(_settling_time(pair))
    flow, size, clock, steady = pair.first, norm(pair.D), pair.clock, pair.first.steady
    now, other = pair.at(clock.at(0))
    tail, at_rest, tau = now.tail, now.distance == 0, steady.remainder(clock.at(t))
    for k in (t, 4 * t + 1, 16 * t):
        span = clock.at(k)
        state, difference = flow.at(span), norm(pair.difference(span))
        yield AtMost(norm(state.B), tail.growth, label=f"B at {k}", unlike={"β = 1": tail.excess})
        yield AtMost(norm(flow.analysed(span).B), now.later_envelope(1).analysis, label=f"analysis at {k}")
        yield AtMost(state.distance, tail.drift, terms=steady.P * at_rest, trivial=at_rest, label=f"drift at {k}")
        yield AtMost(difference, tail.growth * other.tail.growth * size, trivial=size == 0, label=f"difference at {k}")
        yield AtMost(norm(steady.triangular_power(clock.at(t + k))), tau * steady.rate**k, label=f"powers at {k}")


def _settling_time(pair: Pair) -> int:
    """The first time at which the tail bounds apply, with a little room for rounding."""
    with using(Float64()):
        pair = converted(pair)
        for block, _ in pair.clock.blocks():
            settled = pair.first.steady.nu * np.maximum(*(state.distance for state in pair.at(block))) < 0.99
            if settled.any():
                break
    return int(block.t[settled.argmax()])


@claim(
    "thm19.closed-loop",
    equations=(78, 142),
    kind="bound",
    constant="ours",
    cases=members(),
    pinned=[HIDDEN],
    attained=[member(SCALAR, 1, 1, [[1]], t=2)],
    stacked=True,
)
def closed_loop_products(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, s: int, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), the product of k closed-loop factors from time s has norm at most b_(s,k).

    That bound comes from the trajectories of two diagonal matrices which enclose the class. The product is also
    at most C ρ^k for all s and k, where ρ is halfway from the spectral radius of B(P∞) to 1.
    """
    bounds = CovarianceClass.of(system, p, p_bar)
    times, rho, sandwich = bounds.clock.up_to(t), bounds.steady.rate, bounds.sandwich.after(s)
    P_s = iterate(system, P, s)
    actual = norm(stack(propagators(system, P_s, t)))
    yield AtMost(
        actual,
        sandwich.bound_between(times),
        trivial=times.t == 0,
        label="b_(s,k)",
        unlike={
            "C = 1": lambda: rho**times.t,
            "p̄ I is the worst member": lambda: norm(sandwich.second.at(times).B),
            "b_t without its root term": lambda: norm(sandwich.first.at(times).B + sandwich.second.at(times).B) / 2,
        },
    )
    least_C = Trajectory(bounds.steady, P_s).loop_constant
    C = bounds.loop_constant if s else bounds.initial_loop_constant
    yield AtMost(least_C, C, trivial=least_C == 1, label="C, for all k")


@claim(
    "thm19.rate",
    equations=(78,),
    kind="bound",
    constant="ours",
    cases=trajectories(admissible=True, max_d=4, min_t=1, max_t=12),
    pinned=[{"system": RESONANT, "P": np.eye(2), "t": 12}],
    stacked=True,
)
def exact_rate(system: SplitSystem, P: Matrix, t: int) -> Iterator[AtMost]:
    """|B_t(P)| is within fixed factors of |B(P∞)^t|, so (78) holds for each ρ > ρ* and for no ρ < ρ*.

    The exact rate ρ* is the larger spectral radius of A_u^-1 and A_s. At ρ = ρ* itself, (78) can fail.
    """
    flow = Trajectory.of(system, P)
    steady = flow.steady
    above, below = flow.steady_factor, 1 + steady.nu * norm(P - steady.P)
    C, rho = above * steady.loop_constant, steady.exact_rate
    for k in (t, 4 * t):
        span = flow.clock.at(k)
        actual, limit = norm(flow.at(span).B), norm(steady.loop_power(span))
        wrong = {"0.8 times the exact rate": C * (rho * 0.8) ** k, "the exact rate itself": C * rho**k}
        yield AtMost(actual, above * limit, label=f"above at {k}", unlike=wrong)
        yield AtMost(limit, below * actual, label=f"below at {k}")


@claim(
    "thm19.forgetting",
    equations=(79,),
    kind="bound",
    constant="ours",
    cases=members(max_t=8),
    pinned=[member(SCALAR, 1 / 8, 1 / 4, [[1 / 8]], Q=[[1 / 4]], t=8)],
    stacked=True,
)
def forgetting(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, Q: Matrix, s: int, t: int) -> Iterator[AtMost]:
    """For P and Q in C(p, p̄), |Φ^(s+k)(P) - Φ^(s+k)(Q)| ≤ b_(s,k)² |Φ^s(P) - Φ^s(Q)|.

    The factor is at most C² ρ^(2k) for all s and k, with the b, C and ρ of (78).
    """
    bounds = CovarianceClass.of(system, p, p_bar)
    times = bounds.clock.up_to(t)
    b, C = bounds.sandwich.after(s).bound_between(times), bounds.loop_constant
    for label, pair in (("drawn pair", Pair.of(bounds.steady, P, Q)), ("close pair", _close_pair(bounds, P, s + t))):
        pair = pair.after(s)
        actual, size = norm(pair.difference(times)), norm(pair.D)
        wrong = {"differences never grow": size, "exponent 4t": C**2 * bounds.steady.exact_rate ** (4 * times.t) * size}
        yield AtMost(actual, b**2 * size, trivial=(times.t == 0) | (size == 0), label=label, unlike=wrong)
        yield AtMost(pair.loop_constant(), C**2 * size, trivial=(C == 1) | (size == 0), label=f"{label}, for all k")


def _close_pair(bounds: CovarianceClass, P: Matrix, t: int) -> Pair:
    """Two members near P, which differ along the direction that B_t(P) stretches most."""
    with using(Float64()):
        flow = converted(Trajectory(bounds.steady, P))
        stretched = flow.at(flow.clock.at(t)).B.svd()[2][:, :1]
    v, I = converted(stretched), bounds.system.identity
    inner, D = P + ((bounds.p + bounds.p_bar) / 2 * I - P) / 64, (bounds.p_bar - bounds.p) / 256 * v @ v.T
    return Pair(Trajectory(bounds.steady, inner), Trajectory(bounds.steady, inner + D), D)
