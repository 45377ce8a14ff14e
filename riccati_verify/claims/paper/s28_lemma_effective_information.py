"""Lemma 28: effective unstable information."""

from collections.abc import Iterator

import numpy as np

from riccati_strategies import GivenSystem
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block_diagonal,
    eye,
    inv,
    norm,
    number,
    rank,
    smallest_eigenvalue,
    solve,
    total,
    zeros,
)
from riccati_verify.claims.cases.adapted import GENERIC, adapted_with_step, as_printed, responses_at
from riccati_verify.claims.cases.classes import HIDDEN, member, members
from riccati_verify.claims.cases.named import RESONANT
from riccati_verify.evidence import RATIONAL, AtMost, Equal, Loewner, claim, require
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.factorization import Factorization, Information
from riccati_verify.theory.riccati import gramian
from riccati_verify.theory.system import SplitSystem


@claim(
    "lem28.variational",
    equations=(116, 129),
    cases=adapted_with_step(min_stable=1, max_d=6, max_t=5),
    pinned=[{**GENERIC, "step": [[1, 0], [2, -1]]}],
)
def variational_formula(system: SplitSystem, P: Matrix, t: int, step: Matrix) -> Iterator[Equal]:
    """With S_c + ξ I for S_c, u' Q_t u is the minimum over w of the cost (129).

    That cost is w' (S_c + ξ I)^-1 w plus the sum over l < t of |R^(-1/2) (H_u A_u^l u + H_s A_s^l (F u + w))|².
    """
    r_u, r_s, xi = system.r_u, system.r_s, number(1) / (1 + t)
    f = Factorization(system, P)
    prior = inv(f.S_c + xi * eye(r_s))
    regularized = Factorization(system, P + block_diagonal([zeros(r_u, r_u), xi * eye(r_s)])).at(t)
    responses, R_inv = [responses_at(f, l) for l in range(t)], inv(system.R)

    def cost(W: Matrix) -> Matrix:
        """The quadratic form in u, for w = W u."""
        return total(((a + b @ W).T @ R_inv @ (a + b @ W) for a, b in responses), W.T @ prior @ W)

    hessian = total((b.T @ R_inv @ b for _, b in responses), prior)
    best = -solve(hessian, total((b.T @ R_inv @ a for a, b in responses), zeros(r_s, r_u)))
    yield Equal(
        cost(best),
        regularized.Q,
        label="at the minimizer",
        unlike={"F dropped": lambda: Factorization(system, regularized.factors.D_P).at(t).Q},
    )
    yield Equal(cost(best + step), regularized.Q + step.T @ solve(regularized.C_s, step), label="away from it")


@claim(
    "lem28.psd",
    equations=(116, 128),
    kind="bound",
    constant="paper",
    cases=members(min_t=0, max_t=5),
    pinned=[{**HIDDEN, "t": 1}],
    arithmetics=RATIONAL,
)
def effective_information_is_positive(system: SplitSystem, P: Matrix, t: int) -> Iterator[Loewner]:
    """C_s,t and Q_t are symmetric, with 0 ⪯ C_s,t ⪯ S_c and 0 ⪯ Q_t ⪯ O_uu,t."""
    at, terms = Factorization(system, P).at(t), gramian(system, t)

    def definite() -> AtMost:
        require(rank(gramian(system.unstable, t)) == system.r_u, "(A_u, H_u) is not yet observed")
        return AtMost(system.r_u, rank(at.Q))

    yield Loewner(0 * at.C_s, at.C_s, terms=P, label="C_s")
    yield Loewner(at.C_s, at.factors.S_c, terms=P, label="S_c - C_s")
    yield Loewner(
        0 * at.Q, at.Q, terms=terms, label="Q", unlike={"Q_t is definite once (A_u, H_u) is observed": definite}
    )
    yield Loewner(at.Q, at.O_uu, terms=terms, label="O_uu - Q")


@claim(
    "lem28.inverse-bound",
    equations=(126,),
    kind="bound",
    constant="ours",
    cases=members(min_stable=1, max_d=5),
    pinned=[member(GivenSystem.of(np.diag([2, 0, 0]), [[1, 1, 8]]), 1, 1, np.diag([1.0, 1, 0]))],
    stacked=True,
)
def inverse_bound(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), |C_s,t| ≤ p̄ and |Λ_s,t^-1| ≤ 1 + g(p̄ |Ω|), where g(a) is a/(1 + a) up to 1 and then √a/2."""
    bounds, at = CovarianceClass.of(system, p, p_bar), Factorization(system, P).at(t)
    unseen = bounds.steady.w == 0  # then Λ = I and C_s = S_c
    yield AtMost(norm(at.Lambda_inv), bounds.inverse_bound, trivial=unseen, label="Λ^-1", unlike={"|Λ^-1| ≤ 1": 1})
    yield AtMost(norm(at.C_s), p_bar, terms=P, trivial=unseen, label="C_s")


@claim(
    "lem28.information",
    equations=(127, 131),
    kind="bound",
    constant="ours",
    cases=members(max_t=6, min_gap=1 / 16),
    pinned=[HIDDEN, member(RESONANT, 1 / 64, 5 / 256, np.array([[4, -2], [-2, 1]]) / 256)],
    attained=[member(RESONANT, 1, 1, np.eye(2), t=2)],
)
def effective_information(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), Q_t ⪰ q_t A_u^t' A_u^t, and q_t ≥ c_Q = λ_min(W)/2 from t_0 on.

    Here W is the inverse of [P∞]_uu. No c_Q above λ_min(W) works, since A_u^-t' Q_t A_u^-t tends to W.
    """
    bounds = CovarianceClass.of(system, p, p_bar)
    W = bounds.steady.W
    for k in (t, bounds.t_0, bounds.t_0 + 2 * t):

        def scaled(at: Information, k: int = k) -> list[Matrix]:
            V = at.factors.system.unstable.A**-k
            return [V.T @ at.Q @ V]

        [Q], span = as_printed(system, P, k, scaled), bounds.clock.at(k)
        actual, q, W_k = smallest_eigenvalue(Q), bounds.least_information(span), span.O[system.u, system.u]
        # With no stable mode in sight q_t is the left side by definition, and q_t = 0 says nothing.
        alike = bounds.steady.w == 0 or q == 0
        wrong = {"the stable modes hide nothing": AtMost(smallest_eigenvalue(W_k), actual, terms=W)}
        yield AtMost(q, actual, terms=W, trivial=alike, label="q", unlike=wrong)
        if k >= bounds.t_0:
            yield AtMost(bounds.c_Q, actual, terms=W, label="c_Q")
        if k == t:
            yield AtMost(norm(Q - W), bounds.information_gap(span), terms=W, trivial=system.d == 1, label="limit")
