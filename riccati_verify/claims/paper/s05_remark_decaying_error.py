"""Remark 5: sharper estimates."""

from collections.abc import Iterator

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, norm, stack
from riccati_verify.claims.cases.classes import require_prompt_forgetting
from riccati_verify.claims.cases.named import RESONANT
from riccati_verify.claims.cases.sampled import ensemble_size, in_common_class, sample, sampled_starts, start
from riccati_verify.evidence import AtMost, claim, require
from riccati_verify.theory.constants.accuracy import Accuracy
from riccati_verify.theory.constants.lipschitz import analysis_lipschitz, gain_lipschitz, innovation_weight
from riccati_verify.theory.constants.trajectories import Pair
from riccati_verify.theory.riccati import analysis, gain, trajectory
from riccati_verify.theory.system import SplitSystem


@claim(
    "rem5.decay",
    equations=(83,),
    kind="bound",
    constant="ours",
    cases=sampled_starts(shares=(1, 2**6), max_t=5),
    pinned=[start(RESONANT, np.eye(2), t=8)],
)
def decay(system: SplitSystem, P0: Matrix, share: Scalar, delta: Scalar, seed: int, t: int) -> Iterator[AtMost]:
    """For a sample in the class (161), both covariance errors and the gain error are at most C ρ^(2t) |P_0^N - P_0|.

    They lie under products of the bounds on the two propagators, and so decay at the square of the exact rate.
    """
    require_prompt_forgetting(system)
    accuracy, P_N = Accuracy.of(system, P0), sample(P0, ensemble_size(system, P0, share, delta), seed)
    require(in_common_class(accuracy, P_N), "the sample is outside the common class")
    flow, bounds, size = accuracy.flow, accuracy.common_class, norm(P_N - P0)
    times, (sampled, exact) = flow.clock.up_to(t), (stack(trajectory(system, P, t)) for P in (P_N, P0))
    b, r, scale = bounds.envelope(times), flow.envelope(times), accuracy.distortion * size
    for label, f, envelope in (
        ("forecast", lambda system, P: P, b.forecast * r.forecast),
        ("analysis", analysis, b.analysis * r.analysis),
        ("gain", gain, b.analysis * r.forecast * innovation_weight(system)),
    ):
        ours, theirs = f(system, sampled), f(system, exact)
        yield AtMost(norm(ours - theirs), scale * envelope, terms=theirs, trivial=times.t == 0, label=label)

    pair, p_bar = Pair.of(flow.steady, P0, P_N), norm(system.T) ** 2 * bounds.p_bar_star
    lipschitz = 1 + analysis_lipschitz(system, p_bar) + gain_lipschitz(system, p_bar)
    C, late = scale * bounds.initial_loop_constant * flow.loop_constant, flow.clock.at(4 * t)
    all_three = sum(norm(f(system, sampled) - f(system, exact)) for f in (analysis, gain)) + norm(sampled - exact)
    yield AtMost(all_three, lipschitz * C * flow.steady.rate ** (2 * times.t), terms=exact, label="(83)")
    yield AtMost(pair.loop_constant(), C, label="forecast, for all t")
    C = size * pair.first.steady_factor * pair.second.steady_factor
    yield AtMost(
        norm(pair.difference(late)),
        C * norm(flow.steady.loop_power(late)) ** 2,
        label="the exact rate",
        unlike={"exponent 4t": C * norm(flow.steady.loop_power(late)) ** 4},
    )
