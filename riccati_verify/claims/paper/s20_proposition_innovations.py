"""Proposition 20: Gaussian initialization and innovations."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_factor, draw_system, family
from riccati_verify.arithmetic import Matrix, Scalar, log, sqrt
from riccati_verify.claims.cases.classes import require_prompt_forgetting
from riccati_verify.claims.cases.innovations import scalar_run, weighted_runs, weighted_sums
from riccati_verify.claims.cases.ranks import scaled_rank
from riccati_verify.evidence import AtMost, Correction, Rarely, claim
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.system import SplitSystem


@claim(
    "prop20.weighted-sum",
    equations=(82,),
    kind="probability",
    constant="ours",
    cases=weighted_runs(),
    correction=Correction(
        reading="C_β does not depend on d_y",
        on=scalar_run(10**4, 1 / 8),
        note="This is the step at which the proof of Theorem 6 depends on d_y. Section 4 declares its constants free "
        "of d_y, but C_β in (82) must grow like √d_y: sensors that report noise alone leave |A|, |H|, |R| and H' "
        "R^-1 H unchanged, and add their number to the mean of |ι_0|². (82) holds with C_β from (172), which is "
        "correct as printed. The repair of Theorem 6 does not use (82).",
        weight="finding",
        topic="The constant of Theorem 6 grows with the effective rank",
        figures=("trials, of 500, in which the sum exceeds the bound", "most such trials that chance explains"),
    ),
)
def weighted_sum_constant(
    system: SplitSystem, P: Matrix, d: int, beta: Scalar, delta: Scalar, seed: int
) -> Iterator[Rarely]:
    """The sum of β^t |ι_t| exceeds C_β (1 + √log(1/δ)) with probability at most δ.

    Here C_β is the larger of √τ_ι / (1 - β) and √(2 M_ι / (1 - β²)). No C_β of smaller order than √d_y works.
    """
    require_prompt_forgetting(system)
    sums, bounds, sighted = weighted_sums(system, P, d, beta, seed)
    factor = 1 + sqrt(log(1 / delta))
    wrong = {"C_β does not depend on d_y": sums > float(bounds._replace(tau=sighted).C_beta(beta) * factor)}
    yield Rarely(sums > float(bounds.C_beta(beta) * factor), delta, label="above", unlike=wrong)
    if d:
        yield Rarely(sums < np.sqrt(d - 1) - float(sqrt(2 * log(1 / delta))), delta, label="below")


@family
def unrepresented_directions(draw: Draw) -> dict[str, Any]:
    """A factor `Z` of a P0 with no variance in one unstable coordinate, and `normals` that stand for the draws."""
    system = draw_system(draw)
    Z = draw_factor(draw, system.d, system.d)
    Z[..., draw.size(0, system.r_u - 1), :] = 0
    return {"system": system, "Z": system.T @ Z, "normals": draw.integers(system.d, draw.size(2, 12))}


@claim(
    "prop20.common-class",
    equations=(14, 76),
    kind="necessity",
    cases=unrepresented_directions(),
    gap="Proposition 20 uses (P0)_uu ≻ 0 one sentence before it assumes it; moving Assumption 1 up closes the gap. "
    "The common class of the two initial covariances needs that hypothesis, as (159) shows. Theorems 3 and 6 "
    "assume it throughout.",
)
def common_class(system: SplitSystem, Z: Matrix, normals: Matrix) -> AtMost:
    """The common class needs (P0)_uu ≻ 0. If that block of P0 = Z Z' is singular, then so is that of the sample
    covariance of any number of members, and neither lies in a class (76)."""
    sampled = scaled_rank(system.unstable_block(Ensemble.of(Z @ normals).covariance))
    ranks = [scaled_rank(system.unstable_block(Z @ Z.T)), sampled]
    wrong = {"more than r_u members suffice": lambda: AtMost(min(system.r_u, normals.shape[1] - 1), sampled)}
    return AtMost(ranks, system.r_u - 1, ranked=False, unlike=wrong)
