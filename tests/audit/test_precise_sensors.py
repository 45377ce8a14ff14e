"""A simulation must not turn its own rounding into a violation."""

import numpy as np

from riccati_strategies import System
from riccati_verify.arithmetic import Float64, Verdict
from riccati_verify.audit.catalogue import paper_claims
from riccati_verify.runner.trial import Trial


def test_information_that_is_huge_where_the_start_has_no_variance():
    system = System.of(np.diag([2, 3, 15 / 16]), 2**18 * np.array([[0, -1, -1], [1, 0, 1]]), np.eye(2) / 4096, r_u=2)
    T = np.array([[1, -1, 0], [0, 1, 0], [1, 0, 1]])
    inputs = {
        "system": system.in_basis(T, [[1, 1, 0], [0, 1, 0], [-1, -1, 1]]),
        "P0": [[5, -3, 2], [-3, 2, 0], [2, 0, 8]],
    }
    claim = paper_claims()["thm6.repair"]
    trial = Trial(claim, claim.case(inputs | {"share": 1.0, "delta": 1 / 8, "seed": 0}))
    assert trial.judge(Float64()).verdict != Verdict.HOLDS
    assert trial.confirm().verdict == Verdict.HOLDS
