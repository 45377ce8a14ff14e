"""Theorem 19: uniform Riccati and closed-loop estimates."""

from collections.abc import Iterator

import numpy as np

from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, Scalar, norm, stack
from riccati_verify.claims.cases.classes import HIDDEN, member, members, require_prompt_forgetting
from riccati_verify.claims.cases.lipschitz import FAINT, STEEP, scaled_pairs, size_and_distance
from riccati_verify.claims.cases.named import DOUBLING, RESONANT
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.lipschitz import (
    analysis_lipschitz,
    gain_lipschitz,
    printed_analysis_lipschitz,
    printed_gain_lipschitz,
)
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.constants.trajectories import FINER, Pair, Trajectory
from riccati_verify.theory.riccati import analysis, gain, gramian, iterate, propagator, propagators, riccati
from riccati_verify.theory.system import SplitSystem, System


@claim(
    "thm19.invariant-class",
    equations=(76, 77, 151),
    kind="bound",
    constant="ours",
    cases=members(),
    pinned=[member(DOUBLING, 1, 2, [[1]])],
    stacked=True,
)
def invariant_class(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix) -> Iterator[AtMost]:
    """If P is in C(p, p̄), then Φ^t(P) is in C(p_*, p̄_*) for all t."""
    require_prompt_forgetting(system)
    bounds = CovarianceClass.of(system, p, p_bar)
    later = Trajectory(bounds.steady, riccati(system, P))
    floor, ceiling = later.unstable_floor(FINER), later.ceiling(FINER)
    itself = "the class maps into itself"
    yield AtMost([bounds.p_star, p_bar], [p, bounds.p_bar_star], trivial=True, label="t = 0")
    yield AtMost(bounds.p_star, floor, label="lower end", unlike={itself: AtMost(p, floor)})
    yield AtMost(ceiling, bounds.p_bar_star, label="upper end", unlike={itself: p_bar})


@claim(
    "thm19.closed-loop",
    equations=(78, 142),
    kind="bound",
    constant="ours",
    cases=members(),
    pinned=[HIDDEN],
    attained=[member(DOUBLING, 1, 1, [[1]], t=2)],
    stacked=True,
)
def closed_loop_products(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, s: int, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), a product of k consecutive closed-loop factors has norm at most C ρ^k, from any starting time.

    Our ρ is halfway from the spectral radius of B(P∞) to 1. The product is also below a sharper bound b_(s,k) for k
    factors from time s, which comes from the flows of two diagonal matrices that enclose the class.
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
    require_prompt_forgetting(system)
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
    require_prompt_forgetting(system)
    flow = Trajectory.of(system, P)
    steady = flow.steady
    above, below = flow.steady_factor, 1 + steady.nu * norm(P - steady.P)
    C, rho = above * steady.loop_constant, steady.exact_rate
    for k in (t, 4 * t):
        span = flow.clock.at(k)
        actual, limit = norm(flow.at(span).B), norm(steady.loop_power(span))
        wrong = {"0.8 times the exact rate": C * (rho * 0.8) ** k, "the exact rate itself": C * rho**k}
        yield AtMost(actual, above * limit, label="above", unlike=wrong)
        yield AtMost(limit, below * actual, label="below")


@claim(
    "thm19.forgetting",
    equations=(79,),
    kind="bound",
    constant="ours",
    cases=members(max_t=8),
    pinned=[member(DOUBLING, 1 / 8, 1 / 4, [[1 / 8]], Q=[[1 / 4]], t=8)],
    stacked=True,
)
def forgetting(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, Q: Matrix, s: int, t: int) -> Iterator[AtMost]:
    """For P and Q in C(p, p̄), k steps of the Riccati map shrink the distance between their flows by the factor C²
    ρ^(2k), from any time s.

    C and ρ are those of (78). The square of the sharper bound b_(s,k) on k closed-loop factors serves too.
    """
    require_prompt_forgetting(system)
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
    with in_float64():
        flow = converted(Trajectory(bounds.steady, P))
        stretched = flow.at(flow.clock.at(t)).B.svd()[2][:, :1]
    v, I = converted(stretched), bounds.system.identity
    inner, D = P + ((bounds.p + bounds.p_bar) / 2 * I - P) / 64, (bounds.p_bar - bounds.p) / 256 * v @ v.T
    return Pair(Trajectory(bounds.steady, inner), Trajectory(bounds.steady, inner + D), D)


@claim(
    "thm19.regularity",
    equations=(80, 166, 167),
    kind="bound",
    constant="ours",
    cases=scaled_pairs(),
    pinned=[STEEP, FAINT],
    stacked=True,
)
def regularity(system: System, P: Matrix, Q: Matrix) -> Iterator[AtMost]:
    """If |P|, |Q| ≤ M, then Ψ and K have the Lipschitz constants l² and l √(|G| / λ_min(R)), which improve on (168).

    Here G = H' R^-1 H and l = 1 + g(M |G|), with the g of Lemma 28. Neither P nor Q need be definite.
    """
    M, distance = size_and_distance(P, Q)
    for name, f, ours, printed in (
        ("Ψ", analysis, analysis_lipschitz, printed_analysis_lipschitz),
        ("K", gain, gain_lipschitz, printed_gain_lipschitz),
    ):
        f_P, f_Q, C = f(system, P), f(system, Q), ours(system, M)
        wrong = {"C does not depend on M": ours(system, 0 * M) * distance}
        yield AtMost(
            norm(f_P - f_Q), C * distance, terms=(P, Q, f_P, f_Q), trivial=distance == 0, label=name, unlike=wrong
        )
        yield AtMost(C, printed(system, M), trivial=M == 0, ranked=False, label=f"{name} against (168)")


@claim(
    "thm19.early-times",
    equations=(72, 78, 142),
    kind="bound",
    constant="ours",
    cases=trajectories(min_t=1),
    pinned=[{"system": STEEP["system"], "P": STEEP["P"], "t": 1}],
    stacked=True,
    gap="The proof of (78) gives no constant for early times that is uniform in the dimension or the block; one line "
    "closes the gap. At the end of Section A.2.2, the times t < t_0 are covered by compactness, for one fixed "
    "model. Instead, (I + P O_t)^-1 = I - C_t(P) O_t with 0 ⪯ C_t(P) ⪯ P gives |B_t(P)| ≤ |A|^t (1 + p̄ |O_t|), "
    "as Theorems 3 and 40 need.",
)
def early_times(system: SplitSystem, P: Matrix, t: int) -> AtMost:
    """For every covariance P and every t, |B_t(P)| ≤ |A|^t (1 + |P| |O_t|), which does not involve the dimension."""
    growth = norm(system.A) ** t
    return AtMost(
        norm(propagator(system, P, t)),
        growth * (1 + norm(P) * norm(gramian(system, t))),
        trivial=norm(P) == 0,
        unlike={"the analysis never stretches an error": growth},
    )
