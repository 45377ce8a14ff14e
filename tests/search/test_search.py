"""The default search finds what is false outside small, well-scaled cases, and says where it looked."""

import math
import sys
import time
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pytest

from riccati_strategies import (
    System,
    Tape,
    draw_covariance,
    draw_system,
    family,
    linear_models,
    localized_runs,
    trajectories,
)
from riccati_verify import HIGH_PRECISION, RATIONAL, ROUNDED, AtMost, Equal, Loewner, claim, require, steady_covariance
from riccati_verify.arithmetic import (
    Float64,
    Mpmath,
    Verdict,
    exp,
    eye,
    inv,
    log,
    matrix,
    norm,
    number,
    ones,
    rank,
    to_float64,
    trace,
    using,
    zeros,
)
from riccati_verify.arithmetic.jitter import wary
from riccati_verify.audit.catalogue import paper_claims
from riccati_verify.errors import InputError
from riccati_verify.runner.building import refuse_ignored_sizes
from riccati_verify.runner.case_files import to_case
from riccati_verify.runner.profiles import PROFILES, Effort, Profile
from riccati_verify.runner.screen import Screen
from riccati_verify.runner.search import audit_claim
from riccati_verify.runner.stress import stress_claim
from riccati_verify.runner.trial import Trial
from riccati_verify.theory.riccati import analysis, gain, gramian, riccati
from riccati_verify.theory.system import System as LinearSystem

sys.path.insert(0, str(Path(__file__).parent))
from conjectures import CONJECTURES, declare

# The default search with fewer stacks and climbs, for the claims that are true.
SHORT = Profile(*[PROFILES["standard"].users._replace(surveys=27, climbs=4, patterned=4)] * 2)
WIDE_ONLY = Profile(*[Effort(cases=100, drawn=100, rechecks=100, small=12)] * 2)


def audit(check, profile=SHORT, **options):
    declared = claim("test", **{"kind": "bound", "cases": trajectories(), **options})(check)
    return audit_claim(declared, profile, 0, needs_variant=False)


def once(check, **options):
    return audit(check, PROFILES["quick"], **{"cases": None, "pinned": [{}], **options})


@pytest.mark.slow
@pytest.mark.parametrize("conjecture", CONJECTURES, ids=lambda conjecture: conjecture.name)
def test_each_false_conjecture_falls_and_its_twin_holds(conjecture):
    assert (
        audit_claim(declare(conjecture, true=False), PROFILES["standard"], 0, needs_variant=False).status == "violated"
    )
    assert audit_claim(declare(conjecture, true=True), SHORT, 0, needs_variant=False).status == "holds"


def test_a_counterexample_shrinks_to_the_least_size_and_small_numbers():
    record = audit(lambda P: AtMost(trace(P), 6 * norm(P)), PROFILES["standard"])
    P = to_case(record.findings[0].case)["P"]
    assert P.shape == (7, 7) and all(x.denominator == 1 and abs(x) <= 4 for x in P.flat)


def test_the_scope_is_that_of_the_decided_cases():
    seen = []

    def check(system, P, t):
        require(t >= 2 and system.d <= 12, "outside the hypotheses")
        seen.append(np.linalg.norm(to_float64(system.H), 2, axis=(-2, -1)))
        return AtMost(norm(analysis(system, P)), 2 * norm(P) + 1)

    scope = audit(check).scope
    assert scope["d"] == (1, 12) and scope["t"][0] == 2 and scope["t"][1] >= 40 and scope["gap"][0] <= 2**-20
    assert all(scope[name][0] < 2**-20 and scope[name][1] > 2**20 for name in "HRP")
    assert min(map(np.min, seen)) * 0.999 <= scope["H"][0] and scope["H"][1] <= 1.001 * max(map(np.max, seen))


@pytest.mark.parametrize("arithmetics", [RATIONAL, ROUNDED])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_chosen_cases_take_the_scope_to_its_far_ends(arithmetics, seed):
    declared = claim("test", kind="bound", cases=trajectories(), arithmetics=arithmetics)(
        lambda system, P: AtMost(trace(P), 2 * trace(P) + trace(system.R))
    )
    few = Profile(*[Effort(cases=1, drawn=1, rechecks=0, small=6, stretches=10)] * 2)
    record = audit_claim(declared, few, seed, needs_variant=False)
    assert record.cases <= 11 and record.scope["gap"][0] <= 2**-20
    assert all(record.scope[name][0] <= 2**-20 and record.scope[name][1] >= 2**20 for name in "HRP")


def test_a_shipped_claim_gets_the_same_cases_on_a_slower_machine(monkeypatch):
    def record():
        timed = audit_claim(paper_claims()["thm19.closed-loop"], PROFILES["standard"], 0)
        return msgspec.structs.replace(timed, seconds=0)

    usual, seconds = record(), count()
    monkeypatch.setattr(time, "process_time", lambda: next(seconds))
    assert record() == usual


def test_an_identity_gets_many_cases_of_each_large_size():
    def check(A, H, R):
        """False only with one sensor and more than 8 variables."""
        system = LinearSystem(A, H, R)
        return Equal(*(number(rank(gramian(system, t))) for t in (8, 10)))

    patient = Profile(*[SHORT.users._replace(surveys=0, seconds=300)] * 2)
    assert audit(check, patient, kind="identity", arithmetics=RATIONAL, cases=linear_models()).status == "violated"


def test_the_gap_of_a_jordan_block_is_not_float64s():
    sheared = System.of([[1.001, 1, 0], [0, 1.001, 1], [0, 0, 1.001]], [[1, 0, 0]], r_u=3)
    record = once(lambda system: AtMost(1, norm(system.A)), pinned=[{"system": sheared}])
    assert record.scope["gap"] == pytest.approx((0.001, 0.001))


def test_a_size_that_float64_cannot_decide_is_not_in_the_scope():
    def check(P, t):
        large = number(2) ** (60 * (t > 8))
        return AtMost(norm(P), 2 * norm(P) + 1, terms=large * (1 + norm(P)))

    declared = claim("test", kind="bound", cases=trajectories(min_t=9), stacked=True)(check)
    record = stress_claim(declared, 0, 0, Tape(dimension=20))
    assert record.unresolved and not record.cases and not record.scope


def test_a_stated_range_is_a_hypothesis():
    declared = claim("test", kind="bound", cases=trajectories(max_d=6, max_t=3))(
        lambda P, t: AtMost(trace(P) + t, 6 * norm(P) + 4)
    )
    for record in audit_claim(declared, SHORT, 0, needs_variant=False), stress_claim(declared, 0, 1, Tape()):
        assert record.status == "holds" and record.scope["d"][1] <= 6 and record.scope["t"][1] <= 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cases", "check"),
    [
        (trajectories(), lambda P: AtMost(P.shape[0], 63)),
        (trajectories(), lambda t: AtMost(t, 199)),
        (localized_runs(), lambda model: AtMost(model.J, 63)),
    ],
)
def test_stress_grows_each_size_by_itself(cases, check):
    assert stress_claim(claim("test", kind="bound", cases=cases)(check), 0, 600, Tape()).status == "violated"


@family
def own_sizes(draw):
    return {"P": draw_covariance(draw, draw.size(1, 4)), "t": draw.size(0, 3)}


@pytest.mark.parametrize("sizes", [(40, None), (None, 40)])
def test_a_size_that_a_family_ignores_is_refused(sizes):
    obeying, ignoring = (
        claim("test", cases=cases)(lambda P, t: Equal(P, P)) for cases in (trajectories(), own_sizes())
    )
    refuse_ignored_sizes([obeying], *sizes)
    with pytest.raises(InputError, match="ignores it"):
        refuse_ignored_sizes([obeying, ignoring], *sizes)


@pytest.mark.parametrize("arithmetics", [ROUNDED, RATIONAL])
def test_a_loewner_claim_is_climbed_and_its_failure_has_a_witness(arithmetics):
    def check(P):  # the best constant is 4/27
        return Loewner(P @ P / (1 + trace(P)) ** 2 - P @ P @ P / (1 + trace(P)) ** 3, eye(P.shape[0]) * 148 / 1000)

    (finding,) = audit(check, PROFILES["standard"], arithmetics=arithmetics).findings
    P, v = to_case(finding.case)["P"].astype(float), np.array(finding.witness, float)
    X = P / (1 + np.trace(P))
    assert v @ (X @ X - X @ X @ X) @ v > 0.148 * v @ v > 0


def test_an_equal_in_a_bound_is_held_to_the_rule_for_identities():
    for off in number, lambda _: 2.0:
        record = audit(lambda P, off=off: Equal(norm(P), norm(P) * (1 + (P.shape[0] == 4) * off(2) ** -45)))
        assert record.status == "violated"
    assert audit(lambda P: Equal(norm(P @ P), norm(P) ** 2), WIDE_ONLY).status == "holds"


def test_stress_counts_no_equality_that_only_float64_has_seen():
    check = claim("test", kind="bound", cases=trajectories(), stacked=True)(
        lambda P: Equal(norm(P), norm(P) * (1 + (P.shape[0] == 4) * number(2) ** -45))
    )
    assert stress_claim(check, 0, 600, Tape()).status == "violated"


@pytest.mark.parametrize(
    ("check", "arithmetics"),
    [
        (lambda P: Equal((1 / 3) * P * 3, P), None),
        (lambda P: Equal(P @ (eye(3) - (1 / 3) * ones(3, 3)) @ ones(3), zeros(3, 1)), None),
        (lambda P: Equal(norm(P) * math.sqrt(2) * math.sqrt(2), 2 * norm(P)), HIGH_PRECISION),
    ],
)
def test_a_gap_from_a_python_float_is_named_and_is_no_counterexample(check, arithmetics):
    record = audit(check, WIDE_ONLY, kind="identity", arithmetics=arithmetics, cases=trajectories(d=3))
    assert record.status == "error" and "Python float" in record.reason and record.crash


@pytest.mark.slow
def test_a_float64_solver_inside_an_identity_is_named():
    @family
    def noisy(draw):
        system = draw_system(draw, max_d=2)
        return {"system": system, "Q": draw_covariance(draw, system.d, system.d)}

    def check(system, Q):
        P = matrix(steady_covariance(*map(to_float64, (system.A, system.H, system.R, Q))))
        return Equal(riccati(system, P) + Q, P)

    record = audit(check, WIDE_ONLY, kind="identity", arithmetics=HIGH_PRECISION, cases=noisy())
    assert record.status == "error" and "Python float" in record.reason


def test_rounding_that_is_amplified_until_it_saturates_is_named_too():
    def check(P):
        rounding = number(1 / 3) * 3 - 1
        amplified = (rounding * 2**57) ** 2
        return Equal(rounding if trace(P) < 2**16 else amplified / (1 + amplified), 0)

    record = audit(check, WIDE_ONLY, kind="identity")
    assert record.status == "error" and "Python float" in record.reason


def test_a_python_float_excuses_no_real_gap():
    assert audit(lambda P: AtMost(norm(P), 0.999 * trace(P))).status == "violated"
    assert audit(lambda P: Equal(P * (1 / 3), P / 3 + (P.shape[0] == 2) * P), kind="identity").status == "violated"


def test_evidence_before_a_failed_require_is_judged():
    def check(P, bound):
        yield AtMost(bound, rank(P))
        require(rank(P) == P.shape[0], "P is singular")
        yield Equal(inv(inv(P)), P)

    true, false = (audit(lambda P, c=c: check(P, c), WIDE_ONLY, arithmetics=RATIONAL) for c in (0, 1))
    assert (true.status, false.status) == ("holds", "violated") and true.skipped["P is singular"]


def test_a_stack_goes_on_without_the_cases_that_fail_a_require():
    def check(P):
        require(trace(P) > 4, "P is small")
        return AtMost(3, trace(P))

    declared, rng = claim("test", kind="bound", cases=trajectories(d=2), stacked=True)(check), np.random.default_rng(0)
    screen = Screen(declared, rng)
    for screened in (screen.judge(screen.fresh(Tape(), 64)) for _ in range(8)):
        small = np.trace(screened.stack["P"], axis1=1, axis2=2) <= 4
        assert (screened.verdicts == np.where(small, Verdict.SKIPPED, Verdict.HOLDS)).all()
    assert screen.takes_stacks


def test_an_error_keeps_its_case_shrunk():
    record = audit(lambda P: Equal(inv(inv(P)), P), kind="identity")
    assert record.status == "error" and to_case(record.crash.case)["P"].tolist() == [[0]]
    assert record.case_files == [record.crash.file]


def test_a_family_whose_own_sum_rounds_raises_no_false_alarm():
    @family
    def ordered(draw):
        P = draw_covariance(draw, 3)
        return {"P": P, "Q": P + draw_covariance(draw, 3, 1)}

    record = audit(
        lambda P, Q: Loewner(P, Q), Profile(*[Effort(400, 400, 0, 3)] * 2), arithmetics=RATIONAL, cases=ordered()
    )
    assert record.status == "holds" and record.skipped["its family's own sums rounded"]
    assert audit(lambda P, Q: AtMost(trace(Q), 2**30 * (trace(P) + 2**-9)), cases=ordered()).status == "violated"


def test_float64_measures_the_cancellation_that_no_terms_declare():
    def check(system, P):  # false: Ψ(P) is near R, which float64 loses beside P
        return AtMost(norm(analysis(system, P) + eye(1) * 2**-70), norm(system.R) / 2)

    trial = Trial(
        declared := claim("test", kind="bound", pinned=[{}])(check),
        declared.case({"system": System.of(2, 1, 2**-60), "P": [[1]]}),
    )
    assert [trial.judge(a).verdict for a in (Float64(), wary(Float64()), Mpmath())] == [
        Verdict.HOLDS,
        Verdict.UNRESOLVED,
        Verdict.VIOLATED,
    ]


@pytest.mark.parametrize(("x", "true", "false"), [(256, "holds", "violated"), (2**20, "undecided", "undecided")])
def test_a_term_that_both_precisions_absorb_convicts_nothing(x, true, false):
    statuses = [once(lambda c=c: AtMost(c * exp(-x) / 2, log(1 + exp(-x)))).status for c in (1, 3)]
    assert statuses == [true, false]


def test_a_list_of_matrices_is_a_sequence():
    steps = family(lambda draw: {"As": [draw.integers(2, 2) for _ in range(2)]})
    assert (
        audit(lambda As: Equal((As[0] @ As[1]).T, As[1].T @ As[0].T), kind="identity", cases=steps()).status == "holds"
    )


@pytest.mark.parametrize("arithmetics", [ROUNDED, RATIONAL])
def test_a_violation_beyond_the_range_of_float64_is_kept(arithmetics):
    record = once(lambda: AtMost([number(3) ** 700, number(3) ** 1500], number(2) ** 10), arithmetics=arithmetics)
    assert record.status == "violated" and record.findings[0].left.endswith(("e+333", "e+715"))


def test_equal_singular_values_do_not_stop_mpmath():
    for bits in 128, 256, 512:
        with using(Mpmath(bits)):
            M = matrix([[1, 0.75], [-0.75, 1]])
            U, values, V = M.svd()
            assert rank(M) == 2 and norm(U @ V.T * values[0] - M) < number(2) ** (8 - bits)


def test_a_false_variant_may_have_a_number_for_its_name():
    record = once(lambda: Equal(2, 2, unlike={c: lambda c=c: c for c in (1, 3)}), kind="identity")
    assert [(variant.name, variant.refuted) for variant in record.false_variants] == [("1", True), ("3", True)]


def test_a_rational_bound_is_climbed_in_float64_and_confirmed_exactly():
    def check(system, P):  # it fails only just below KH = √2 / 3
        KH = trace(gain(system, P) @ system.H)
        return AtMost(KH * (1 - KH) * (number(2) / 9 > KH * KH), number(2491) / 10000)

    record = audit(check, PROFILES["standard"], arithmetics=RATIONAL, cases=trajectories(d=1))
    assert record.status == "violated" and record.findings[0].confirmed_in == "exact rationals"
