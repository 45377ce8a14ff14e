"""The order properties of Φ^t on which the invariance of the class (76) rests.

Each is proved for every d and t, from a hint that writes its gap as a sum of congruences. The constants of Theorem 19
are suprema over time that rest on spectral decay, so the claims on them stay sampled.
"""

from typing import Any

from riccati_strategies import AnyNumber, Draw, class_members, family, stating, trajectory_pairs
from riccati_verify.arithmetic import Matrix, Scalar, because, inv
from riccati_verify.claims.cases.adapted import ADAPTED
from riccati_verify.claims.cases.classes import HIDDEN
from riccati_verify.evidence import RATIONAL, Loewner, claim
from riccati_verify.theory.factorization import Factorization
from riccati_verify.theory.riccati import (
    batch_posterior,
    congruent,
    gramian,
    innovation_information,
    iterate,
    propagator,
)
from riccati_verify.theory.system import SplitSystem, System

ORDER: dict[str, Any] = {"kind": "bound", "constant": "ours", "arithmetics": RATIONAL}


def _above(system: System, P: Matrix, upper: Matrix, t: int) -> Matrix:
    """Φ^t(upper), with the hint that it exceeds Φ^t(P) by B_t(upper) (D + D N_t(P) D) B_t(upper)' for D = upper - P."""

    def gap() -> Matrix:
        D = upper - P
        return congruent(propagator(system, upper, t), D + congruent(D, innovation_information(system, P, t)))

    return because(iterate(system, upper, t), lambda: iterate(system, P, t) + gap())


@claim("thm19.order-monotone", equations=(71, 73), cases=trajectory_pairs(max_t=5), **ORDER)
def monotone(system: System, P: Matrix, Q: Matrix, t: int) -> Loewner:
    """Φ^t is monotone: Φ^t(P) ⪯ Φ^t(P + Q) for covariances P and Q."""
    lower, upper = iterate(system, P, t), _above(system, P, P + Q, t)
    return Loewner(lower, upper, unlike={"Φ^t is superadditive": lambda: Loewner(lower + iterate(system, Q, t), upper)})


@claim("thm19.order-ceiling", equations=(71, 73, 76), cases=class_members(max_d=4, max_t=5), **ORDER)
def ceiling(system: System, p_bar: Scalar, P: Matrix, t: int) -> Loewner:
    """If P ⪯ p̄ I, then Φ^t(P) ⪯ Φ^t(p̄ I), so one trajectory bounds the whole class from above.

    This is proved. The constants of Theorem 19, which bound that trajectory at all times, are only sampled.
    """
    top = p_bar * system.identity
    return Loewner(iterate(system, P, t), _above(system, P, top, t), unlike={"the flow stays below p̄ I": top})


@family
@stating(lambda: {**trajectory_pairs().hypotheses, "weight": AnyNumber("weight")})
def mixtures(draw: Draw) -> dict[str, Any]:
    return {**trajectory_pairs(max_d=4, max_t=4).builder(draw), "weight": draw.pick(range(1, 16)) / 16}


@claim("thm19.order-concave", equations=(71,), cases=mixtures(), **ORDER)
def concave(system: System, P: Matrix, Q: Matrix, weight: Scalar, t: int) -> Loewner:
    """Φ^t is concave: λ Φ^t(P) + (1 - λ) Φ^t(Q) ⪯ Φ^t(λ P + (1 - λ) Q) for 0 < λ < 1."""
    mixed = weight * P + (1 - weight) * Q
    lower = weight * iterate(system, P, t) + (1 - weight) * iterate(system, Q, t)

    def excess(end: Matrix) -> Matrix:
        O, change = gramian(system, t), batch_posterior(system, mixed, t) - batch_posterior(system, end, t)
        return congruent(system.A**t @ change, O + congruent(O, end))

    upper = because(iterate(system, mixed, t), lambda: lower + (weight * excess(P) + (1 - weight) * excess(Q)))
    return Loewner(lower, upper, trivial=t == 0, unlike={"Φ^t is convex": lambda: Loewner(upper, lower)})


@claim(
    "lem31.order-stable",
    equations=(71, 76),
    cases=class_members(min_stable=1, max_d=4, max_t=5),
    pinned=[HIDDEN],
    **ORDER,
)
def stable_block(system: SplitSystem, p_bar: Scalar, P: Matrix, t: int) -> Loewner:
    """If P ⪯ p̄ I, the stable block of Φ^t(P) is at most p̄ A_s^t A_s^t', what it would be with no observations."""
    s, power = system.s, system.stable.A**t
    block = iterate(system, P, t)[s, s]

    def gap() -> Matrix:
        lost = congruent(P, innovation_information(system, P, t))
        return congruent(system.A**t, (p_bar * system.identity - P) + lost)[s, s]

    bound = because(p_bar * power @ power.T, lambda: block + gap())
    return Loewner(block, bound, unlike={"A_s^t' A_s^t": lambda: p_bar * power.T @ power})


@claim("lem30.order-unstable", equations=(116, 144), **ADAPTED, **ORDER)
def unstable_block(system: SplitSystem, P: Matrix, t: int) -> Loewner:
    """The unstable block of Φ^t(P) is at least A_u^t (P_uu^-1 + O_uu,t)^-1 A_u^t', which it is if S_c = 0."""
    u, x, power = system.u, Factorization(system, P).at(t), system.unstable.A**t
    Y = inv(x.factors.P_uu_inv + x.O_uu)
    lower = congruent(power, Y)

    def gap() -> Matrix:
        Z = congruent(x.O_us, x.C_s)
        return congruent(power @ Y, Z + congruent(Z, inv(x.Theta)))

    block = because(iterate(system, P, t)[u, u], lambda: lower + gap())
    unobserved = {"P_uu^-1 alone": lambda: Loewner(congruent(power, x.factors.P_uu), block)}
    return Loewner(lower, block, trivial=t == 0, unlike=unobserved)
