"""A simulation must not turn its own rounding into a violation."""

import numpy as np
import pytest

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


@pytest.mark.parametrize("id", ["lem32.mean-law", "lem32.wishart", "lem32.independence"])
def test_a_law_is_not_tested_in_a_direction_that_the_samples_lose(id):
    claim = paper_claims()[id]
    lost, kept = ({"Z": [[1 / 64, 0, 0], [0, 1 / 256, 0], [x, 1, 1 / 64]], "N": 2, "seed": 0} for x in (-128, 0))
    assert [Trial(claim, claim.case(case)).confirm().verdict for case in (lost, kept)] == [
        Verdict.SKIPPED,
        Verdict.HOLDS,
    ]


@pytest.mark.parametrize("id", ["prop33.smallest-singular", "prop33.joint", "cor34.class"])
def test_an_unstable_variance_that_the_samples_lose_is_not_tested(id):
    system = System.of(np.diag([2, 1 / 2]), [[1, 1]]).in_basis([[1, 1], [0, 1]], [[1, -1], [0, 1]])
    claim, P0 = paper_claims()[id], [[2**50 + 1, 2**50], [2**50, 2**50]]
    case = claim.case({"system": system, "P0": P0, "N": 200, "delta": 1 / 8, "seed": 0})
    assert Trial(claim, case).confirm().verdict == Verdict.SKIPPED
