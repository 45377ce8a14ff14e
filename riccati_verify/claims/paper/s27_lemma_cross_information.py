"""Lemma 27: stable information and normalized cross-information."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, Scalar, norm, solve, sum_over, zeros
from riccati_verify.claims.cases.adapted import ADAPTED, as_printed
from riccati_verify.claims.cases.classes import HIDDEN, member, members, require_prompt_forgetting
from riccati_verify.claims.cases.named import RESONANT
from riccati_verify.evidence import AtMost, Equal, Evidence, claim, require
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.factorization import Factorization
from riccati_verify.theory.riccati import gramian
from riccati_verify.theory.system import SplitSystem


@claim("lem27.blocks", equations=(124, 125), **ADAPTED)
def information_blocks(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """O_ss,t is the Gramian of (A_s, H_s), and O_us,t is the sum of A_u^l' H_u' R^-1 H_s A_s^l plus F' O_ss,t."""
    x, U, S = Factorization(system, P).at(t), system.unstable, system.stable
    zero, O_ss = zeros(system.r_u, system.r_s), gramian(S, t)
    cross = sum_over(t, lambda l: (U.H @ U.A**l).T @ solve(system.R, S.H @ S.A**l), zero)
    yield Equal(x.O_ss, O_ss, label="(124)")
    yield Equal(x.O_us, cross + x.factors.F.T @ O_ss, label="(125)", unlike={"F' O_ss dropped": cross})


@claim(
    "lem27.stable-information",
    equations=(121,),
    kind="bound",
    constant="ours",
    cases=members(min_stable=1, max_t=5),
    pinned=[HIDDEN],
    stacked=True,
)
def stable_information(system: SplitSystem, P: Matrix, t: int) -> Iterator[Evidence]:
    """O_ss,t increases to the solution Ω of Ω = A_s' Ω A_s + G_ss, so |O_ss,t| ≤ |Ω| for all t."""
    steady, O_ss, power = SteadyFilter(system), Factorization(system, P).at(t).O_ss, system.stable.A**t
    yield Equal(O_ss + power.T @ steady.Omega @ power, steady.Omega, label="the remainder")
    yield AtMost(norm(O_ss), steady.w, trivial=steady.w == 0, unlike={"|G_ss|": lambda: norm(system.stable.G)})


@claim(
    "lem27.cross-information",
    equations=(122,),
    kind="bound",
    constant="ours",
    cases=members(min_stable=1, max_t=24),
    attained=[member(RESONANT, 1, 2, [[1, 1], [1, 1]], t=3)],
)
def cross_information(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), |A_u^-t' O_us,t| ≤ |W_us,t| + f |O_ss,t| |A_u^-t| ≤ C_o ρ^t.

    Here W_us,t is the matrix on the left at F = 0, and f = √(p̄/p - 1).
    """
    bounds = CovarianceClass.of(system, p, p_bar)
    require(bounds.steady.w > 0, "no stable mode is observed")
    [cross] = as_printed(system, P, t, lambda at: [(at.factors.system.unstable.A**-t).T @ at.O_us])
    span = bounds.clock.at(t)
    wrong = {"the term in f dropped": norm(span.O[system.u, system.s])}
    yield AtMost(norm(cross), bounds.cross_information(span), label="at t", unlike=wrong)
    require_prompt_forgetting(system)
    yield AtMost(norm(cross), bounds.cross_constant * bounds.steady.rate**t, label="C_o")
