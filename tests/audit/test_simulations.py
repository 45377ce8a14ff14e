"""A simulation must not turn its own rounding into a violation."""

import numpy as np
import pytest

from riccati_strategies import BlockModel, System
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


def test_a_rate_is_not_read_off_the_rounding_of_the_samples():
    first = System.of(2, [[0], [1]])
    second = System.of(np.diag([-2, -2, 0]), [[1, -1, 0], [1, 0, 0], [0, 0, 1]], r_u=2)
    second = second.in_basis(
        [[2**-7, -(2**-7), 0], [0, 128, 0], [0, 0, 1 / 8]], [[128, 2**-7, 0], [0, 2**-7, 0], [0, 0, 8]]
    )
    coupling = np.zeros((4, 4))
    coupling[0, 1], coupling[1, 0] = 447 / 4096, -335 / 4096
    P = [[1025 / 2**23, 2047 / 512, 1 / 256], [2047 / 512, 131104, 128], [1 / 256, 128, (2**24 + 1) / 2**27]]
    inputs = {"model": BlockModel((first, second), coupling, 2.0, 1.0), "starts": ([[1]], P), "t": 3, "seed": 0}
    claim = paper_claims()["thm11.rate_N"]
    judgement = Trial(claim, claim.case(inputs)).confirm()
    assert judgement.verdict == Verdict.SKIPPED and "rounding of float64's samples" in judgement.reason


def test_a_run_that_ends_while_its_error_passes_through_zero_has_not_peaked():
    system = System.of([[-5 / 4, 1], [0, -5 / 4]], [[-(2**-16), -(2**-16)]], 1 / 16, r_u=2)
    claim = paper_claims()["thm6.paths"]
    case = claim.case({"system": system, "P0": 8192 * np.eye(2), "e_0": [[-3 / 16], [0]], "seed": 0})
    assert Trial(claim, case).confirm().verdict == Verdict.SKIPPED
