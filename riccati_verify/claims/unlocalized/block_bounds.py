"""Lemmas 24 to 28, and (133)-(142): the estimates behind the closed-loop bound."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import accumulate, repeat
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_system, family
from riccati_strategies import System as Given
from riccati_verify.arithmetic import (
    Matrix,
    Rational,
    Scalar,
    block,
    block_diagonal,
    entry,
    eye,
    inv,
    matrix,
    minimum,
    norm,
    rank,
    smallest_eigenvalue,
    sqrt,
    to_float64,
    using,
)
from riccati_verify.claims.unlocalized.class_cases import HIDDEN, RESONANT, TRANSIENT, member, members
from riccati_verify.evidence import RATIONAL, AtMost, Equal, Evidence, Loewner, claim, require
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.settling import SteadyFilter, spectral_radius
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.factorization import Factorization, Information, shear
from riccati_verify.theory.riccati import gramian
from riccati_verify.theory.system import SplitSystem


def _literally(system: SplitSystem, P: Matrix, t: int, read: Callable[[Information], list[Matrix]]) -> list[Matrix]:
    """Matrices of (113)-(120) as printed. Their growing powers cancel, so they are formed exactly and then rounded."""
    with using(Rational()):
        exact = read(Factorization(*converted((system, P))).at(t))
    fractions = np.frompyfunc(lambda x: Fraction(int(x.p), int(x.q)), 1, 1)
    return [matrix(fractions(M.entries)) for M in exact]


@family
def rates(draw: Draw) -> dict[str, Any]:
    """`share` places the rate between the spectral radius and 1."""
    system = draw_system(draw, max_d=5, skewed=False, min_gap=1 / 32)
    return {"system": system, "share": draw.pick([1 / 2, 1 / 4, 3 / 4, 1]), "t": draw.horizon(1, 12)}


@claim(
    "lem24.powers",
    equations=(111,),
    kind="bound",
    constant="ours",
    cases=rates(),
    pinned=[{"system": TRANSIENT, "share": 1 / 2, "t": 8}],
)
def powers(system: SplitSystem, share: Scalar, t: int) -> Iterator[Evidence]:
    """For X = A_s or A_u^-1 and any γ above its spectral radius, |X^t| ≤ C γ^t for all t, and our C is the least."""
    steady = SteadyFilter(system)
    parts = {"A_u^-1": (inv(system.unstable.A), SteadyFilter.backward_power)}
    parts |= {"A_s": (system.stable.A, SteadyFilter.stable_power)} if system.r_s else {}
    for name, (X, power) in parts.items():
        radius = spectral_radius(X)
        gamma = converted(radius + share * (1 - radius))
        C, size = steady.power_constant(power, gamma), norm(X**t)
        first, second = _highest_times(to_float64(X) / float(gamma), int(12 / float(gamma - radius)))
        yield Equal(norm(X**first), C * gamma**first, label=f"{name}, the peak of a long run")
        yield AtMost(norm(X**second), C * gamma**second, terms=1, label=f"{name}, its runner-up")
        wrong = {"C = 1": gamma**t, "γ is the spectral radius": C * radius**t}
        yield AtMost(size, C * gamma**t, terms=gamma**t, trivial=t == first, label=f"{name} at t", unlike=wrong)


def _highest_times(X: Any, steps: int) -> list[int]:
    run = np.array(list(accumulate(repeat(X, steps), np.matmul, initial=np.eye(len(X)))))
    return [int(t) for t in np.argsort(-np.linalg.norm(run, 2, axis=(1, 2)))[:2]]


@claim(
    "lem25.factor-bounds",
    equations=(112,),
    kind="bound",
    constant="ours",
    cases=members(min_stable=1, max_d=5),
    attained=[HIDDEN],
    stacked=True,
)
def factor_bounds(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix) -> Iterator[AtMost]:
    """For P in C(p, p̄), |F| ≤ f = √(p̄/p - 1), |L_F| and |L_F^-1| are at most (f + √(f² + 4))/2, and |S_c| ≤ p̄."""
    bounds, factors = CovarianceClass.of(system, p, p_bar), Factorization(system, P)
    f, upright = bounds.tilt, p == p_bar
    yield AtMost(norm(factors.F), f, terms=1, trivial=upright, label="F", unlike={"0.99 f": 0.99 * f})
    yield AtMost([norm(factors.L_F), norm(factors.L_F_inv)], bounds.shear, trivial=upright, label="L_F")
    yield AtMost(norm(factors.S_c), p_bar, terms=P, label="S_c")


@claim(
    "lem25.schur",
    equations=(107, 112, 130),
    kind="bound",
    constant="paper",
    cases=members(min_stable=1, max_d=5),
    pinned=[HIDDEN],
    arithmetics=RATIONAL,
)
def schur_complement(system: SplitSystem, p_bar: Scalar, P: Matrix) -> Iterator[Loewner]:
    """0 ⪯ S_c ⪯ P_ss ⪯ p̄ I, exactly."""
    S_c, P_ss = Factorization(system, P).S_c, P[system.s, system.s]
    yield Loewner(0 * S_c, S_c, terms=P, unlike={"S_c ⪰ P_ss / 2": Loewner(P_ss / 2, S_c, terms=P)})
    yield Loewner(S_c, P_ss)
    yield Loewner(P_ss, p_bar * eye(system.r_s))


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
    [cross] = _literally(system, P, t, lambda at: [(at.factors.system.unstable.A**-t).T @ at.O_us])
    span = bounds.clock.at(t)
    wrong = {"the term in f dropped": norm(span.O[system.u, system.s])}
    yield AtMost(norm(cross), bounds.cross_information(span), label="at t", unlike=wrong)
    yield AtMost(norm(cross), bounds.cross_constant * bounds.steady.rate**t, label="C_o")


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
    observable = rank(gramian(system.unstable, t))
    definite = {"Q_t is definite once (A_u, H_u) is observed": lambda: AtMost(observable, rank(at.Q))}
    yield Loewner(0 * at.C_s, at.C_s, terms=P, label="C_s")
    yield Loewner(at.C_s, at.factors.S_c, terms=P, label="S_c - C_s")
    yield Loewner(0 * at.Q, at.Q, terms=terms, label="Q", unlike=definite if observable == system.r_u else {})
    yield Loewner(at.Q, at.O_uu, terms=terms, label="O_uu - Q")


@claim(
    "lem28.inverse-bound",
    equations=(126,),
    kind="bound",
    constant="ours",
    cases=members(min_stable=1, max_d=5),
    pinned=[member(Given.of(np.diag([2, 0, 0]), [[1, 1, 8]]), 1, 1, np.diag([1.0, 1, 0]))],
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

        [Q], span = _literally(system, P, k, scaled), bounds.clock.at(k)
        actual, q, W_k = smallest_eigenvalue(Q), bounds.least_information(span), span.O[system.u, system.u]
        # With no stable mode in sight q_t is the left side by definition, and q_t = 0 says nothing.
        alike = bounds.steady.w == 0 or q == 0
        wrong = {"the stable modes hide nothing": AtMost(smallest_eigenvalue(W_k), actual, terms=W)}
        yield AtMost(q, actual, terms=W, trivial=alike, label=f"q at {k}", unlike=wrong)
        if k >= bounds.t_0:
            yield AtMost(bounds.c_Q, actual, terms=W, label=f"c_Q at {k}")
        if k == t:
            yield AtMost(norm(Q - W), bounds.information_gap(span), terms=W, trivial=system.d == 1, label="limit")


@family
def planes(draw: Draw) -> dict[str, Any]:
    """A = diag(a, s) and H = (1, h), all positive; p̄ = (1 + f²) p."""
    a, s, h, f, p = (draw.pick(range(1, 32)) / 32 for _ in range(5))
    return {"a": 1 + 4 * a, "s": s, "h": 2 * h, "f": 2 * f, "p": 4 * p, "t": draw.horizon(1, 4)}


@claim("lem28.sharp", equations=(112, 127, 131), kind="bound", constant="ours", cases=planes(), stacked=True)
def sharp_information(a: Scalar, s: Scalar, h: Scalar, f: Scalar, p: Scalar, t: int) -> Iterator[Equal]:
    """In the plane, with S_c = p̄, the |F| ≤ f that hides most from the sensor attains q_1. F = f attains the bound on
    L_F, and each of the three terms of our bound on |A_u^-t' Q_t A_u^-t - W|."""
    I, p_bar = eye(1), (1 + f**2) * p
    system = SplitSystem(block_diagonal([a * I, s * I]), block([[I, h * I]]), I, eye(2), eye(2), 1)
    bounds = CovarianceClass.of(system, p, p_bar)
    hidden, upright, seen = (
        Factorization(system, shear(F * I) @ block_diagonal([p * I, p_bar * I]) @ shear(F * I).T)
        for F in (-minimum([f, 1 / h]), 0, f)
    )
    yield Equal(bounds.shear, norm(seen.L_F), label="L_F", unlike={"the Frobenius norm": sqrt(2 + f**2)})
    yield Equal(bounds.least_information(bounds.clock.at(1)), entry(hidden.at(1).Q) / a**2, terms=1, label="q_1")
    W, W_t, at = entry(bounds.steady.W), entry(upright.at(t).O_uu) / a ** (2 * t), seen.at(t)
    terms = [W - W_t, entry(at.O_uu) / a ** (2 * t) - W_t, p_bar * (entry(at.O_us) / a**t) ** 2]
    yield Equal(bounds.information_gap(bounds.clock.at(t)), sum(terms), terms=W, label="limit")


@claim(
    "appA.top-row",
    equations=(133, 134, 135, 136, 137, 138, 141, 142),
    kind="bound",
    constant="ours",
    cases=members(min_t=0, max_t=6, min_gap=1 / 16),
    pinned=[HIDDEN],
)
def top_row(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """From t_0 on, each of (133)-(138), (141) and (142) holds with the constants of Lemmas 25, 27 and 28."""
    bounds = CovarianceClass.of(system, p, p_bar)
    k, c_Q = bounds.t_0 + t, bounds.c_Q

    def read(at: Information) -> list[Matrix]:
        A, Theta_inv, O_us = at.factors.system.unstable.A**k, inv(at.Theta), at.O_us
        whole = at.factors.transformed.A**k @ inv(at.M)
        return [
            Theta_inv,
            A @ Theta_inv @ A.T,
            A @ at.X11,
            whole,
            O_us.T @ Theta_inv @ O_us,
            A @ at.X12,
            Theta_inv @ O_us,
        ]

    line_134, line_135, line_136, line_142, *crossed = map(norm, _literally(system, P, k, read))
    span = bounds.clock.at(k)
    v, cross = norm(bounds.steady.backward_power(span)), bounds.cross_constant * bounds.steady.rate**k
    yield AtMost(line_135, 1 / c_Q, label="(133) and (135)", unlike={"c_Q = 2 λ_min(W)": 1 / (4 * c_Q)})
    yield AtMost([line_134, line_136], [v**2 / c_Q, v / (c_Q * p)], label="(134) and (136)")
    limits = [cross**2 / c_Q, cross * bounds.inverse_bound / c_Q, v * cross / c_Q]
    yield AtMost(crossed, limits, terms=limits, trivial=cross == 0, label="(137), (138) and (141)")
    yield AtMost(line_142, bounds.shear**2 * bounds.initial_loop_constant * bounds.steady.rate**k, label="(142)")
