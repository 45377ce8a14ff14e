"""Lemmas 30 and 31, and (77): Riccati trajectories stay in one class."""

from collections.abc import Iterator

import numpy as np

from riccati_verify.arithmetic import (
    Float64,
    Matrix,
    Scalar,
    block_diagonal,
    eye,
    maximum,
    norm,
    number,
    smallest_eigenvalue,
    sqrt,
    using,
    zeros,
)
from riccati_verify.claims.unlocalized.class_cases import HIDDEN, RESONANT, SCALAR, TRANSIENT, member, members
from riccati_verify.evidence import RATIONAL, AtMost, Loewner, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.constants.trajectories import FINER, Trajectory
from riccati_verify.theory.riccati import iterate, riccati
from riccati_verify.theory.system import SplitSystem

OVERSHOOT = member(TRANSIENT, 1, 1, np.eye(3))


def _untilted(system: SplitSystem, p: Scalar) -> Matrix:
    """diag(p I, 0), which looks like the least member and is not."""
    return block_diagonal([p * eye(system.r_u), zeros(system.r_s, system.r_s)])


@claim(
    "thm19.invariant-class",
    equations=(76, 77, 151),
    kind="bound",
    constant="ours",
    cases=members(),
    pinned=[member(SCALAR, 1, 2, [[1]])],
    stacked=True,
)
def invariant_class(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix) -> Iterator[AtMost]:
    """If P is in C(p, p̄), then Φ^t(P) is in C(p_*, p̄_*) for all t."""
    bounds = CovarianceClass.of(system, p, p_bar)
    later = Trajectory(bounds.steady, riccati(system, P))
    floor, ceiling = later.unstable_floor(FINER), later.ceiling(FINER)
    itself = "the class maps into itself"
    yield AtMost([bounds.p_star, p_bar], [p, bounds.p_bar_star], trivial=True, label="t = 0")
    yield AtMost(bounds.p_star, floor, label="lower end", unlike={itself: AtMost(p, floor)})
    yield AtMost(ceiling, bounds.p_bar_star, label="upper end", unlike={itself: p_bar})


@claim(
    "lem30.two-sided",
    equations=(143, 145, 146, 147, 148, 149),
    kind="bound",
    constant="ours",
    cases=members(max_t=6),
    attained=[member(RESONANT, 1, 2, [[1, 1], [1, 1]])],
    stacked=True,
)
def unstable_block_bounds(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), the eigenvalues of [Φ^t(P)]_uu lie between 1/|J_t| and those of [Φ^t(p̄ I)]_uu.

    J_t bounds A_u^-t' Θ_t A_u^-t over the class. So they lie between p_* and p̄_u,* for all t.
    """
    bounds = CovarianceClass.of(system, p, p_bar)
    span, later = bounds.clock.at(t), Trajectory(bounds.steady, riccati(system, P))
    P_uu = system.unstable_block(iterate(system, P, t))

    lowest, least = smallest_eigenvalue(P_uu), 1 / norm(bounds.most_information(span))
    # The bounds are the trajectories of two members. With no stable mode in sight, only P_uu tells members apart.
    alone, P0_uu, I_u = bounds.steady.w == 0, system.unstable_block(P), eye(system.r_u)
    bottom = alone & (norm(P0_uu - p * I_u) == 0)
    top = (norm(P - bounds.top.P) == 0) | (alone & (norm(P0_uu - p_bar * I_u) == 0))

    def untilted() -> AtMost:
        return AtMost(smallest_eigenvalue(system.unstable_block(iterate(system, _untilted(system, p), t))), lowest)

    wrong = {"diag(p I, 0) is the worst member": untilted}
    yield AtMost(least, lowest, terms=P_uu, trivial=bottom, label="below", unlike=wrong)
    yield AtMost(norm(P_uu), norm(system.unstable_block(bounds.top.at(span).P)), trivial=top, label="above")
    yield AtMost(bounds.p_star, later.unstable_floor(FINER), label="below, for all t")
    yield AtMost(later.unstable_ceiling(FINER), bounds.p_bar_unstable, label="above, for all t")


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
    bounds, P_t = CovarianceClass.of(system, p, p_bar), iterate(system, P, t)
    uu, ss = norm(P_t[system.u, system.u]), norm(P_t[system.s, system.s])
    power, C_s = norm(system.stable.A**t), bounds.steady.power_constant(SteadyFilter.stable_power, 1)
    yield AtMost(ss, p_bar * power**2, terms=P, trivial=power == 0, label="(152)")
    yield AtMost(
        norm(P_t), uu + ss, trivial=ss == 0, label="blocks", unlike={"their maximum for their sum": maximum([uu, ss])}
    )
    yield AtMost(norm(P_t), (sqrt(bounds.p_bar_unstable) + C_s * sqrt(p_bar)) ** 2, label="whole")


@claim("riccati.monotone", kind="bound", constant="ours", cases=members(max_t=4), pinned=[HIDDEN], arithmetics=RATIONAL)
def sandwich(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[Loewner]:
    """For P in C(p, p̄), Φ^t(P₋) ⪯ Φ^t(P) ⪯ Φ^t(p̄ I), where P₋ = diag(a I, -e I) is indefinite."""
    bounds = CovarianceClass.of(system, p, p_bar)
    with using(Float64()):
        e = converted(bounds).depth  # irrational; any number near it would do
    for s in (0, t):
        low, middle, high = (iterate(system, start, s) for start in (bounds.bottom(number(e)), P, bounds.top.P))
        wrong = Loewner(iterate(system, _untilted(system, p), s), middle)
        yield Loewner(low, middle, label=f"below at {s}", unlike={"P₋ = diag(p I, 0)": wrong})
        yield Loewner(middle, high, label=f"above at {s}")
