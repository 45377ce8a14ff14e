"""Lemma 25: uniform covariance factorization."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, Scalar, eye, norm
from riccati_verify.claims.cases.classes import HIDDEN, members
from riccati_verify.evidence import RATIONAL, AtMost, Loewner, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.factorization import Factorization
from riccati_verify.theory.system import SplitSystem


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
