"""Lemma 31: uniform boundedness of the full covariance trajectory."""

from collections.abc import Iterator

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, maximum, norm, sqrt
from riccati_verify.claims.cases.classes import HIDDEN, member, members, require_prompt_forgetting
from riccati_verify.claims.cases.named import TRANSIENT
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.trajectories import FINER, Trajectory
from riccati_verify.theory.riccati import iterate, riccati
from riccati_verify.theory.system import SplitSystem

OVERSHOOT = member(TRANSIENT, 1, 1, np.eye(3))


@claim(
    "lem31.bounded",
    equations=(150,),
    kind="bound",
    constant="ours",
    cases=members(),
    attained=[OVERSHOOT],
    stacked=True,
)
def bounded(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix) -> AtMost:
    """For P in C(p, p̄) and all t, |Φ^t(P)| ≤ p̄_*, the supremum of |Φ^t(p̄ I)|."""
    require_prompt_forgetting(system)
    bounds = CovarianceClass.of(system, p, p_bar)
    return AtMost(
        Trajectory(bounds.steady, riccati(system, P)).ceiling(FINER),
        bounds.p_bar_star,
        unlike={"max(p̄, |P∞|)": lambda: (1 + 2 * FINER) * maximum([p_bar, norm(bounds.steady.P)])},
    )


@claim(
    "lem31.blocks",
    equations=(152,),
    kind="bound",
    constant="paper",
    cases=members(max_t=3, min_stable=1),
    attained=[OVERSHOOT],
    pinned=[HIDDEN],
    stacked=True,
)
def block_bounds(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """|[Φ^t(P)]_ss| ≤ p̄ |A_s^t|², and |Φ^t(P)| is at most the sum of the norms of its diagonal blocks.

    So it is at most (√p̄_u,* + C_s √p̄)².
    """
    require_prompt_forgetting(system)
    bounds, P_t = CovarianceClass.of(system, p, p_bar), iterate(system, P, t)
    uu, ss = norm(P_t[system.u, system.u]), norm(P_t[system.s, system.s])
    power, C_s = norm(system.stable.A**t), bounds.steady.power_constant(SteadyFilter.stable_power, 1)
    yield AtMost(ss, p_bar * power**2, terms=P, trivial=power == 0, label="(152)")
    yield AtMost(
        norm(P_t), uu + ss, trivial=ss == 0, label="blocks", unlike={"their maximum for their sum": maximum([uu, ss])}
    )
    yield AtMost(norm(P_t), (sqrt(bounds.p_bar_unstable) + C_s * sqrt(p_bar)) ** 2, label="whole")
