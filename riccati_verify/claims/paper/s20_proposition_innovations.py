"""Proposition 20: Gaussian initialization and innovations."""

from collections.abc import Iterator

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, log, sqrt
from riccati_verify.claims.cases.innovations import scalar_run, weighted_runs, weighted_sums
from riccati_verify.evidence import Correction, Rarely, claim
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
    ),
)
def weighted_sum_constant(
    system: SplitSystem, P: Matrix, d: int, beta: Scalar, delta: Scalar, seed: int
) -> Iterator[Rarely]:
    """The sum of β^t |ι_t| exceeds C_β (1 + √log(1/δ)) with probability at most δ.

    Here C_β is the larger of √τ_ι / (1 - β) and √(2 M_ι / (1 - β²)). No C_β of smaller order than √d_y works.
    """
    sums, bounds, sighted = weighted_sums(system, P, d, beta, seed)
    factor = 1 + sqrt(log(1 / delta))
    wrong = {"C_β does not depend on d_y": sums > float(bounds._replace(tau=sighted).C_beta(beta) * factor)}
    yield Rarely(sums > float(bounds.C_beta(beta) * factor), delta, label="above", unlike=wrong)
    if d:
        yield Rarely(sums < np.sqrt(d - 1) - float(sqrt(2 * log(1 / delta))), delta, label="below")
