"""Lemma 36 and (82): weighted sums of the innovations over all time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, family, trajectories
from riccati_verify.arithmetic import (
    Array,
    Float64,
    Matrix,
    Scalar,
    entry,
    exp,
    eye,
    log,
    maximum,
    norm,
    sqrt,
    trace,
    using,
)
from riccati_verify.claims.unlocalized.class_cases import SCALAR, member, members
from riccati_verify.evidence import AtMost, Correction, Equal, Rarely, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.mean_errors import InnovationBounds, sample_weighted_sums
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.constants.trajectories import FINER, Trajectory
from riccati_verify.theory.riccati import innovation_covariance, riccati
from riccati_verify.theory.steady import stein
from riccati_verify.theory.system import SplitSystem

TRIALS = 500


@claim(
    "lem36.finite",
    equations=(169,),
    kind="bound",
    constant="ours",
    cases=members(),
    pinned=[member(SCALAR, 1, 2, [[1]])],
    stacked=True,
)
def finite(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix) -> AtMost:
    """For P_0 in C(p, p̄), M_ι and τ_ι are finite, and at most their values for P_0 = p̄ I."""
    top = CovarianceClass.of(system, p, p_bar).top
    later, S = Trajectory(top.steady, riccati(system, P)), innovation_covariance(system, top.P)
    return AtMost(
        list(InnovationBounds.of(later, FINER)),
        list(InnovationBounds.of(top)),
        unlike={"the supremum is taken at t = 0": [norm(S), trace(S)]},
    )


@family
def weighted_runs(draw: Draw) -> dict[str, Any]:
    """`d` more sensors report unit noise alone, so that d_y is large at no cost."""
    return {
        **trajectories(admissible=True, max_d=3).builder(draw),
        "d": draw.choice([0, 0, 19, 10**4]),
        "beta": draw.pick([1 / 2, 1 / 16, 3 / 4]),
        "delta": draw.pick([1 / 128, 1 / 8, 1 / 2]),
        "seed": draw.seed(),
    }


def _scalar_run(d: int, delta: float) -> dict[str, Any]:
    return {"system": SCALAR, "P": [[3]], "d": d, "beta": 1 / 16, "delta": delta, "seed": 0}


def _run(system: SplitSystem, P: Matrix, d: int, beta: Scalar, seed: int) -> tuple[Array, InnovationBounds, Scalar]:
    """Independent weighted sums, the constants (169) with the d blind sensors, and τ_ι without them."""
    flow = Trajectory.of(system, P)
    M, tau = InnovationBounds.of(flow)
    bounds = InnovationBounds(maximum([M, 1]) if d else M, tau + d)
    with using(Float64(TRIALS)):
        rounded = InnovationBounds(*map(float, bounds))
        return sample_weighted_sums(converted(flow), rounded, float(beta), d, RandomState(seed)), bounds, tau


@claim(
    "lem36.weighted-sum",
    equations=(169, 172),
    kind="probability",
    constant="paper",
    cases=weighted_runs(),
    pinned=[_scalar_run(0, 1 / 128), _scalar_run(99, 1 / 128)],
)
def weighted_sum(system: SplitSystem, P: Matrix, d: int, beta: Scalar, delta: Scalar, seed: int) -> Rarely:
    """The sum of β^t |ι_t| exceeds √τ_ι / (1 - β) + √(2 M_ι log(1/δ) / (1 - β²)) with probability at most δ."""
    sums, bounds, _ = _run(system, P, d, beta, seed)
    return Rarely(
        sums > float(bounds.weighted_sum(beta, delta)),
        delta,
        unlike={
            "M_ι for τ_ι": sums > float(bounds._replace(tau=bounds.M).weighted_sum(beta, delta)),
            "the tail term dropped": sums > float(bounds.mean_term(beta)),
        },
    )


@family
def innovation_sizes(draw: Draw) -> dict[str, Any]:
    M, x, beta = (draw.pick(range(1, 64)) / unit for unit in (8, 2, 64))
    return {"M": M, "tau": M * draw.pick([1, 5 / 4, 3, 100]), "beta": beta, "x": x}


@claim("lem36.budget", equations=(82, 172), kind="bound", constant="paper", cases=innovation_sizes(), stacked=True)
def weighted_budget(M: Scalar, tau: Scalar, beta: Scalar, x: Scalar) -> Iterator[Equal]:
    """The sum of β^t |ι_t| has a mean of at most √τ_ι Σ β^t, and the Lipschitz constant σ = √(M_ι Σ β^(2t)). At (172),
    Gaussian concentration spends exactly δ, and C_β is the larger of that mean and √2 σ."""
    bounds, I = InnovationBounds(M, tau), eye(1)
    mean, variance = entry(stein(sqrt(beta) * I, sqrt(tau) * I)), entry(stein(beta * I, M * I))
    radius = bounds.weighted_sum(beta, exp(-x))
    yield Equal((radius - mean) ** 2, 2 * variance * x, terms=radius**2, unlike={"σ² = M_ι": 2 * M * x})
    yield Equal(bounds.C_beta(beta), maximum([mean, sqrt(2 * variance)]), label="C_β")


@claim(
    "prop20.weighted-sum",
    equations=(82,),
    kind="probability",
    constant="ours",
    cases=weighted_runs(),
    correction=Correction(
        reading="C_β does not depend on d_y",
        on=_scalar_run(10**4, 1 / 8),
        note="Section 4 declares its constants free of d_y, but C_β in (82) must grow like √d_y: sensors that report "
        "noise alone leave |A|, |H|, |R| and H' R^-1 H unchanged, and add their number to the mean of |ι_0|². "
        "(82) holds with C_β from (172), which is correct as printed. The proof of Theorem 6 uses (82), and so "
        "does not give a constant free of d_y; see thm6.dimension. Theorem 3 does not use it.",
    ),
)
def weighted_sum_constant(
    system: SplitSystem, P: Matrix, d: int, beta: Scalar, delta: Scalar, seed: int
) -> Iterator[Rarely]:
    """The sum of β^t |ι_t| exceeds C_β (1 + √log(1/δ)) with probability at most δ.

    Here C_β is the larger of √τ_ι / (1 - β) and √(2 M_ι / (1 - β²)). No C_β of smaller order than √d_y works.
    """
    sums, bounds, sighted = _run(system, P, d, beta, seed)
    factor = 1 + sqrt(log(1 / delta))
    wrong = {"C_β does not depend on d_y": sums > float(bounds._replace(tau=sighted).C_beta(beta) * factor)}
    yield Rarely(sums > float(bounds.C_beta(beta) * factor), delta, label="above", unlike=wrong)
    if d:
        yield Rarely(sums < np.sqrt(d - 1) - float(sqrt(2 * log(1 / delta))), delta, label="below")
