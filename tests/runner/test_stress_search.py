"""One shard's search. Each test ends when the violation is found, so none depends on the machine's speed."""

import numpy as np
import pytest

from riccati_strategies import Tape, family, trajectories
from riccati_verify.arithmetic import Modular, current, entry, inv, matrix, norm, number, trace, where
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.runner.case_files import to_case
from riccati_verify.runner.inputs import dimension
from riccati_verify.runner.replay import replay
from riccati_verify.runner.stress import stress_claim
from riccati_verify.runner.trial import Trial
from riccati_verify.theory.riccati import gramian, propagator

UNTIL_FOUND = 600


@family
def digits(draw):
    return {"v": draw.pick(range(10), 4, 1)}


def test_a_violation_in_one_case_of_ten_thousand_is_found():
    @claim("rare", kind="bound", cases=digits(), stacked=True)
    def rare(v):
        return AtMost(where(norm(v - matrix([[3], [1], [4], [7]])) == 0, 2, 1 / 2), 1)

    record = stress_claim(rare, 0, UNTIL_FOUND, Tape())
    assert record.status == "violated" and to_case(record.findings[0].case)["v"].ravel().tolist() == [3, 1, 4, 7]


@pytest.mark.slow
def test_a_mismatch_at_a_large_size_is_reduced_and_confirmed_over_the_rationals():
    @claim("swapped", cases=trajectories())
    def swapped(system, P, t):
        return Equal(propagator(system, P, t), system.A**t @ inv(system.identity + gramian(system, t) @ P))

    finding = stress_claim(swapped, 0, UNTIL_FOUND, Tape(dimension=64, horizon=200)).findings[0]
    assert finding.confirmed_in == "exact rationals" and dimension(to_case(finding.case)) <= 3
    assert replay(swapped, finding.case).status == "violated"


def test_a_zero_pivot_modulo_the_prime_skips_the_case():
    declared = claim("inverse", pinned=[{}])(lambda M: Equal(inv(M) @ M, M**0))
    assert "zero pivot" in Trial(declared, declared.case({"M": [[7]]})).judge(Modular(7)).reason


def test_an_accident_of_the_prime_or_of_rounding_is_counted_and_convicts_nothing():
    accident = claim("prime", cases=digits())(lambda v: Equal(entry(v), entry(v) + (current().name == "modular")))
    noisy = claim("noisy", kind="bound", cases=digits())(lambda v: AtMost(2, (number(2) ** 60 + 3) - number(2) ** 60))
    for declared in accident, noisy:
        record = stress_claim(declared, 0, 0, Tape())
        assert record.status == "holds" and record.rounding_artefacts == 1


def test_a_builder_that_cannot_stack_is_run_one_case_at_a_time():
    @family
    def careless(draw):
        Z = draw.integers(2, 2)
        return {"P": Z @ Z.T}  # on a stack of two, .T silently mixes the cases

    declared = claim("trace", kind="bound", cases=careless(), stacked=True)(lambda P: AtMost(-1, trace(P)))
    record = stress_claim(declared, 0, 0.2, Tape())
    assert record.status == "holds" and record.rounding_artefacts == 0


def test_a_claim_that_mixes_the_cases_of_a_stack_cannot_hide_a_violation():
    @claim("mixed", kind="bound", cases=digits(), stacked=True)
    def mixed(v):
        size = norm(v - matrix([[3], [1], [4], [7]])) ** 2
        return AtMost(3 / 2, np.max([size]))

    assert stress_claim(mixed, 0, UNTIL_FOUND, Tape()).status == "violated"


def test_a_claim_that_cannot_run_stacked_runs_case_by_case():
    branching = claim("branching", kind="bound", cases=digits(), stacked=True)(lambda v: AtMost(max(norm(v), 1), 17))
    assert stress_claim(branching, 0, UNTIL_FOUND, Tape()).status == "violated"
