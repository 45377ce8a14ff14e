"""What we compute for all t at once, by closed forms and tail bounds, against long plain runs, to nine digits.

A supremum that is too small would make an error look small, and one that is too large would hide a violation.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, GivenSystem, family, trajectory_pairs
from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    block_diagonal,
    eye,
    matrix,
    maximum,
    norm,
    number,
    smallest_eigenvalue,
    solve,
    stack,
    trace,
)
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.classes import HIDDEN, member, members
from riccati_verify.claims.cases.named import TRANSIENT
from riccati_verify.claims.cases.sampled import sampled_starts
from riccati_verify.evidence import AtMost, Evidence, claim, require
from riccati_verify.theory.constants.accuracy import Accuracy, covariance_error
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.mean_errors import (
    NEGLIGIBLE,
    InnovationBounds,
    mean_error_path,
    sample_innovation_peaks,
    sample_mean_error_peaks,
    sample_weighted_sums,
    unforced_error,
)
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.constants.trajectories import RESOLUTION, Pair, Trajectory
from riccati_verify.theory.riccati import (
    analysis_factor,
    innovation_covariance,
    innovation_information,
    propagate,
    propagation,
    trajectory,
)
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem

# The powers of this hidden Jordan block peak after the first block of times that a supremum examines.
LATE_PEAK = GivenSystem.of([[2, 0, 0], [0, 63 / 64, 1], [0, 0, 63 / 64]], [[1, 0, 0]])
# Both modes forget at the same slow rate, so what the sensor confuses between them peaks late.
SLOW = GivenSystem.of([[1 + 1 / 32, 0], [0, 31 / 32]], [[1, 1]])


_TOO_SHORT = "the run is too short to pass its peak"


def _require_grown(system: SplitSystem, starts: tuple[Matrix, ...], steps: int) -> None:
    """Errors in a mode grow until its variance is near the steady one, perhaps from far below the others."""
    steady = system.unstable_block(steady_state(system))
    for P in starts:
        late = Trajectory.of(system, P).after(3 * steps // 4).P
        require(trace(solve(system.unstable_block(late), steady)) <= 2 * system.r_u, _TOO_SHORT)


def _peaks(run: Callable[..., Mapping[str, Array]], steps: int, *subjects: Any) -> dict[str, Scalar]:
    """The largest value of each sequence of `run(*subjects, t)`. float64 finds how far it is worth going."""
    with in_float64():
        long = run(*converted(subjects), steps).values()
    # One small value is not enough: an error may be passing through zero.
    require(all(4 * values[-4:].max() <= values.max() for values in long), _TOO_SHORT)
    last = max(int(values.argmax()) for values in long)
    return {name: values.max() for name, values in run(*subjects, last + 1).items()}


@family
def long_runs(draw: Draw) -> dict[str, Any]:
    case = trajectory_pairs(admissible=True, max_d=3, min_gap=1 / 4).builder(draw)
    return {**case, "e": draw.nonzero(case["system"].d, 1), "steps": 32}


@claim(
    "fixedpoint.suprema",
    equations=(21, 22, 78, 79),
    kind="bound",
    constant="ours",
    cases=long_runs(),
    pinned=[{"system": LATE_PEAK, "P": np.eye(3), "Q": 2 * np.eye(3), "e": [[1], [1], [1]], "steps": 768}],
)
def suprema(system: SplitSystem, P: Matrix, Q: Matrix, e: Matrix, steps: int) -> Iterator[AtMost]:
    """Our suprema over all time agree with the peaks of long plain runs of the recursions (10) and (70). They are the
    left sides of (21) and (22), the least constants of (78) and (79) for one flow, and the constants of Theorems 3 and
    6 for large N."""
    _require_grown(system, (P, Q), steps)
    pair = Pair.of(SteadyFilter(system), P, Q)
    flow, accuracy = pair.first, Accuracy(pair.first)

    def run(system: SplitSystem, P: Matrix, Q: Matrix, e: Matrix, rate: Scalar, t: int) -> dict[str, Array]:
        (P_t, B), (Q_t, B_Q) = (
            map(stack, zip(*islice(propagation(system, start), t + 1), strict=True)) for start in (P, Q)
        )
        F, F_Q = analysis_factor(system, P_t), analysis_factor(system, Q_t)
        D, decay = B_Q @ (Q - P) @ B.T, rate ** np.arange(t + 1)
        return {
            "(21)": norm(D) + norm(F_Q @ D @ F.T),
            "(22)": norm(B @ e) + norm(F @ B @ e),
            "(78)": norm(B) / decay,
            "(79)": norm(D) / decay**2,
            "Theorem 3": norm(B) ** 2 + norm(F @ B) ** 2,
            "Theorem 6": norm(B) + norm(F @ B),
        }

    ours = [covariance_error(pair), unforced_error(flow, e), flow.loop_constant, pair.loop_constant()]
    ours += [accuracy.limiting_covariance_constant, accuracy.limiting_mean_constant]
    at_first = run(system, P, Q, e, flow.steady.rate, 0)
    for (name, peak), value in zip(_peaks(run, steps, system, P, Q, e, flow.steady.rate).items(), ours, strict=True):
        yield agree(value, peak, label=name, unlike={f"{name} peaks at t = 0": at_first[name][0]})
    yield agree(flow.steady.nu, Trajectory(flow.steady, flow.steady.P).nu, label="ν")


@claim(
    "thm19.suprema",
    equations=(78, 122, 127, 143),
    kind="bound",
    constant="ours",
    cases=members(max_t=3, max_d=3, min_gap=1 / 8),
    pinned=[HIDDEN, member(TRANSIENT, 1, 2, np.eye(3)), member(SLOW, 1, 16, np.eye(2))],
)
def class_suprema(system: SplitSystem, p: Scalar, p_bar: Scalar, t: int) -> Iterator[Evidence]:
    """Our constants for a covariance class agree with long plain runs. C_o of (122), p_* of (143) and C of (78) are the
    peaks of their bounds at each time, and t_0 of (127) is the first time from which the bound on Q_t stays above
    c_Q."""
    bounds = CovarianceClass.of(system, p, p_bar)
    steady, clock, W = bounds.steady, bounds.clock, bounds.steady.W

    def run(c: CovarianceClass, t: int) -> dict[str, Array]:
        times = c.clock.up_to(t)
        decay, excess = c.steady.rate**times.t, norm(c.most_information(times)) - norm(c.steady.W)
        return {
            "C_o": c.cross_information(times) / decay,
            "C": c.envelope(times).forecast / decay,
            "p_*": np.maximum(excess - RESOLUTION * norm(c.steady.W), 0),
        }

    peaks = _peaks(run, 255, bounds)
    yield agree(bounds.cross_constant, maximum([peaks["C_o"], steady.w]), label="C_o")
    yield agree(bounds.initial_loop_constant, peaks["C"], label="C", unlike={"C = 1": 1})
    yield agree(1 / bounds.p_star, (1 + RESOLUTION) * norm(W) + peaks["p_*"], label="p_*")
    yield agree(2 * bounds.c_Q * norm(steady.P), 1, label="c_Q")
    before, after = (bounds.least_information(clock.at(bounds.t_0 - k)) for k in (1, 0))
    yield AtMost([before, bounds.c_Q], [bounds.c_Q, after], terms=W, ranked=False, label="t_0")

    ends = bounds.bottom(bounds.depth), bounds.top.P
    (P_low, B_low), (P_high, B_high) = (propagate(system, end, t) for end in ends)
    N_low, N_high = (innovation_information(system, end, t) for end in ends)
    b_t, middle = bounds.envelope(clock.at(t)).forecast, norm(B_low + B_high)
    terms = (norm(P_low) + norm(P_high)) * (norm(N_low) + norm(N_high)) + middle**2
    yield agree((2 * b_t - middle) ** 2, norm(P_high - P_low) * norm(N_low - N_high), terms=terms, label="b_t")


@claim(
    "thm3.common-class",
    equations=(21, 22, 161),
    kind="bound",
    constant="ours",
    cases=sampled_starts(max_d=2, min_gap=1 / 8),
)
def common_class(system: SplitSystem, P0: Matrix) -> Iterator[AtMost]:
    """The class that we use for Theorems 3 and 6 is the least that contains P_0 / 4 and 2 |P_0| I. In one dimension its
    constants cannot be improved: the sample covariance P_0 / 4 attains them."""
    accuracy = Accuracy.of(system, P0)
    flow, bounds, low = accuracy.flow, accuracy.common_class, P0 / 4
    high = system.T_inv @ (2 * norm(P0) * system.identity) @ system.T_inv.T
    wrong = {"the basis does not matter": [bounds.p, 2 * norm(P0)]}
    yield agree([bounds.p, bounds.p_bar], [smallest_eigenvalue(system.unstable_block(low)), norm(high)], unlike=wrong)
    if system.d == 1:
        pair = Pair.of(flow.steady, P0, low)
        yield agree(accuracy.covariance_constant * norm(pair.D), covariance_error(pair), label="(21)")
        yield agree(accuracy.mean_constant, unforced_error(pair.second, eye(1)), label="(22)")
        yield agree(accuracy.ball_factor(norm(pair.D)), pair.second.nu / flow.nu, label="ball")
        half = Trajectory(flow.steady, flow.steady.P / 2)
        yield agree(half.at(flow.clock.at(0)).tail.excess, half.nu / flow.steady.nu, label="tail")


@claim(
    "thm6.paths",
    equations=(22, 67, 171, 172),
    kind="bound",
    constant="ours",
    cases=sampled_starts(max_d=2, max_d_y=2, min_gap=1 / 4),
)
def simulated_paths(system: SplitSystem, P0: Matrix, e_0: Matrix, seed: int) -> Iterator[Evidence]:
    """Our fast simulations of the mean error and of the weighted sum (172) agree with the recursion (67), run on the
    same random numbers. Where a simulation stops, it adds a bound on all later times."""
    P_N = P0 / 2 + block_diagonal([eye(1) / 4, 2 * eye(system.d - 1)])  # any other start would do
    _require_grown(system, (P0, P_N), longest := 24)
    beta = 1 / number(3)
    steps = max(t for t in range(64) if beta**t >= RESOLUTION)
    pair = Pair.of(SteadyFilter(system), P0, P_N)
    bounds = InnovationBounds.of(pair.first)

    def run(system: SplitSystem, P0: Matrix, P_N: Matrix, e_0: Matrix, t: int) -> dict[str, Array]:
        normals = matrix(RandomState(seed).standard_normal((t + 1, system.d_y, 1)))
        iota = innovation_covariance(system, stack(trajectory(system, P0, t))).cholesky() @ normals
        path = mean_error_path(system, P0, P_N, e_0, map(matrix, iota.entries))
        forecast, analysed, xi = (norm(stack(part)) for part in zip(*path, strict=True))
        return {"errors": forecast + analysed, "ξ": xi, "ι": norm(iota)}

    peak = _peaks(lambda *inputs: {"errors": run(*inputs)["errors"]}, longest, system, P0, P_N, e_0)["errors"]
    plain = run(system, P0, P_N, e_0, steps)
    wrong = {"the first error is the largest": plain["errors"][0]}
    yield agree(sample_mean_error_peaks(pair, e_0, RandomState(seed)), peak, label="(22)", unlike=wrong)
    weighted = sum(beta**t * size for t, size in enumerate(plain["ι"]))
    rest = beta ** (steps + 1) * bounds.weighted_sum(beta, NEGLIGIBLE)
    yield agree(sample_weighted_sums(pair.first, bounds, beta, 0, RandomState(seed)), weighted + rest, label="(172)")
    xi = sample_innovation_peaks(pair.first, RandomState(seed))
    yield AtMost(plain["ξ"].max(), xi, trivial=True, label="ξ")  # the peak is often among these steps
