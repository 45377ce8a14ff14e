"""The rules of evidence: what must never pass, and what must never be convicted."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom

from riccati_strategies import family, trajectories, trajectory_pairs
from riccati_verify.arithmetic import (
    Float64,
    Mpmath,
    exp,
    largest_eigenvalue,
    log,
    matrix,
    norm,
    number,
    rank,
    sqrt,
    square_root,
    trace,
)
from riccati_verify.audit.catalogue import paper_claims
from riccati_verify.errors import InputError
from riccati_verify.evidence import (
    HIGH_PRECISION,
    RATIONAL,
    AtMost,
    Correction,
    Equal,
    Loewner,
    Rarely,
    Restatement,
    SampledSlope,
    Slope,
    claim,
    require,
)
from riccati_verify.evidence.estimates import LEVEL
from riccati_verify.evidence.judge import Verdict
from riccati_verify.evidence.statistics import critical_count
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim
from riccati_verify.runner.summary import inherit
from riccati_verify.runner.trial import Trial


@family
def numbers(draw):
    return {"x": draw.pick(np.arange(1, 200) / 8)}


def audit(check, *, needs_variant=False, **options):
    declared = claim("test", **{"kind": "bound", "cases": numbers(), **options})(check)
    return audit_claim(declared, PROFILES["quick"], seed=0, needs_variant=needs_variant)


def once(check, **options):
    return audit(check, cases=None, pinned=[{}], **options)


def test_an_exact_identity_has_no_tolerance():
    assert audit(lambda x: Equal((x + 1) * (x - 1), x * x - 1), kind="identity").status == "holds"
    assert audit(lambda x: Equal(x, x + number(Fraction(1, 10**300))), kind="identity").status == "violated"


def test_mpmath_sees_a_gap_far_below_float64():
    options = {"kind": "identity", "arithmetics": HIGH_PRECISION}
    assert audit(lambda x: Equal(sqrt(x) ** 2, x), **options).status == "holds"
    assert audit(lambda x: Equal(sqrt(x) ** 2, x + number(2) ** -150), **options).status == "violated"


def test_a_tie_holds_with_ratio_one_and_a_hair_more_does_not():
    tie = once(lambda: AtMost(exp(log(number(7) / 3)), number(7) / 3))
    assert (tie.status, tie.worst_ratio) == ("holds", 1)
    assert once(lambda: AtMost(exp(log(7)) + number(2) ** -100, 7)).status == "violated"


def test_rounding_does_not_convict():
    record = audit(lambda x: AtMost(abs((x / 3 + 2**40) - 2**40 - x / 3) + 1, 1 + 2.0**-30))
    assert record.status == "holds" and record.rounding_artefacts > 0


@pytest.mark.parametrize(("power", "status"), [(60, "violated"), (200, "violated"), (5000, "undecided")])
def test_total_cancellation_does_not_pass(power, status):
    def check():
        large = number(2) ** power
        return AtMost((large + 1) - large, 1 / 2, terms=large)

    assert once(check).status == status


def test_cancellation_to_zero_is_not_trusted_when_no_terms_are_given():
    assert audit(lambda x: AtMost((number(2) ** 70 + x) - number(2) ** 70, 1 / 16)).status != "holds"


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (lambda x: AtMost(sqrt(-x), 1), "error"),
        (lambda x: AtMost(x, float("inf")), "undecided"),
        (lambda x: AtMost(x, 1 / 0), "error"),
        (lambda x: AtMost([], []), "undecided"),
        (lambda x: [], "undecided"),
        (lambda x: True, "error"),
        (lambda x: None, "error"),
        (lambda x: AtMost(x, x, trivial=True), "undecided"),
        (lambda x: require(False, "empty class"), "undecided"),
        (lambda x: exit(0), "error"),
        (lambda y: AtMost(y, 1), "error"),
        (lambda x: Equal([x], [x, x]), "error"),
        (lambda x: [AtMost([x], []), AtMost(0, x + 1)], "error"),
        (lambda x: AtMost(norm(square_root(matrix([[-1, 0], [0, 0]]) * x)), 1), "error"),
        (lambda x: AtMost(largest_eigenvalue(matrix([[1, 4], [1 / 2, 1]])), 2 + x / 100), "error"),
        (lambda x: Rarely((False for _ in range(9)), 1e-13), "error"),
        (lambda x: SampledSlope([1, 1e3, 1e6], [np.arange(1, 99), np.arange(1, 99)], 0), "error"),
        (lambda x: Equal(matrix([[1, 1]]), matrix([[1], [1]])), "error"),
        (lambda x: AtMost(x, 2 * x, unlike={"also true": lambda: 3 * x}), "undecided"),
        (lambda x: AtMost(x, 2 * x, unlike={"broken": lambda: matrix([[1, 2]]) @ matrix([[1, 2]])}), "undecided"),
        (lambda x: AtMost(x, 2 * x, unlike={"rounding only": lambda: (x + 2.0**60) - 2.0**60}), "undecided"),
    ],
)
def test_nothing_passes_by_default(check, status):
    assert audit(check).status == status


def forgets_a_yield(x):
    AtMost(x, 0)
    yield AtMost(0, x)


def returns_after_yielding(x):
    yield AtMost(0, x)
    return AtMost(x, 0)


@pytest.mark.parametrize("check", [forgets_a_yield, returns_after_yielding, lambda x: AtMost(x, 0) and AtMost(1, 2)])
def test_dropped_evidence_does_not_pass(check):
    record = audit(check)
    assert record.status == "error" and "yield" in record.reason


@pytest.mark.parametrize("kind", ["identity", "bound"])
@pytest.mark.parametrize(
    ("check", "advice"),
    [
        (lambda P: Loewner(0, P), "eye(d)"),
        (lambda P: Equal(P - P, 0), "zeros(d, d)"),
        (lambda P: Equal(P + 1, P), "eye(d)"),
        (lambda P: Equal(P * P, P), "`@`"),
        (lambda P: Equal(P[0, 0], 1), "entry(M"),
        (lambda P: Equal(np.linalg.inv(P), P), "riccati_verify.arithmetic"),
        (lambda P: Equal(P**0.5, P), "square_root"),
        (lambda P: Equal(P == P.T, False), "Equal, Loewner"),
        (lambda P: Equal(P, P) if P else None, "truth value"),
        (lambda P: Equal([P, P], P), "repeat it"),
        (lambda P: Equal(P @ np.eye(2), P), "matrix(...)"),
    ],
)
def test_a_beginners_mistake_names_the_fix_and_no_line_of_ours(check, advice, kind):
    record = audit(check, kind=kind, cases=trajectories(d=2))
    assert record.status == "error" and advice in record.reason
    assert "(in " not in record.reason or f"line {check.__code__.co_firstlineno})" in record.reason


def test_a_matrix_of_rounding_errors_has_rank_zero_and_a_root():
    def check(x):
        M = matrix([[1, 2], [2, 5]]) * x
        noise = square_root(M) @ square_root(M) - M
        return [Equal(rank(noise), 0), AtMost(norm(square_root(noise)) + 1, 2)]

    assert audit(check).status == "holds"


def test_a_float_in_an_exact_identity_names_the_fix():
    assert "number(0.5)" in audit(lambda P: Equal(0.5 * trace(P), 1), kind="identity", cases=trajectories()).reason


def test_a_default_argument_carries_a_loop_variable():
    assert [audit(lambda x, c=c: AtMost(x, c)).status for c in (1, 99)] == ["violated", "holds"]


def test_the_papers_claims_need_a_false_variant():
    assert audit(lambda x: AtMost(x, 2 * x), needs_variant=True).status == "undecided"
    assert audit(lambda x: AtMost(x, 2 * x, unlike={"half": lambda: x / 2}), needs_variant=True).status == "holds"


def test_a_repeated_case_counts_once():
    two_values = family(lambda draw: {"x": draw.pick([1, 2])})
    record = audit(lambda x: AtMost(x, 3), cases=two_values())
    assert (record.status, record.cases) == ("undecided", 2)


def test_an_attained_bound_must_be_an_equality():
    assert audit(lambda x: AtMost(x, 25), attained=[{"x": 25.0}]).worst_ratio == 1
    assert audit(lambda x: AtMost(x, 25), attained=[{"x": 24.0}]).status == "undecided"


def test_a_correction_keeps_its_counterexample_and_checks_the_repair():
    def check(x):
        return AtMost(x, 30, unlike={"as worded": lambda: 3})

    corrected = audit(check, correction=Correction("as worded", {"x": 4.0}, "note"))
    assert corrected.status == "corrected" and corrected.findings[0].case.variant == "as worded"
    assert audit(check, correction=Correction("as worded", {"x": 2.0}, "note")).status == "undecided"
    assert audit(check, correction=Correction("as worded", {"x": 31.0}, "note")).status == "violated"


@pytest.mark.parametrize("arithmetics", [None, RATIONAL])
def test_loewner_order(arithmetics):
    def status(lower, upper):
        return once(lambda: Loewner(matrix(lower), matrix(upper)), arithmetics=arithmetics).status

    assert status([[1, 1], [1, 1]], [[2, 0], [0, 2]]) == "holds"
    assert status([[1, 1], [1, 1]], [[2, 0], [0, 2 - 2.0**-50]]) == "violated"
    assert status([[0, 1], [0, 0]], [[9, 0], [0, 9]]) == "violated"


@pytest.mark.parametrize(("trials", "probability"), [(100, 0.1), (4000, 0.01), (10**6, 0.5)])
def test_the_binomial_limit_is_exact(trials, probability):
    k = critical_count(trials, probability)
    assert binom.sf(k, trials, probability) <= LEVEL < binom.sf(k - 1, trials, probability)


def test_probabilities():
    uniform = np.random.RandomState(0).rand(4000)
    assert once(lambda: Rarely(uniform < 0.1, 0.1), kind="probability").status == "holds"
    assert once(lambda: Rarely(uniform < 0.15, 0.1), kind="probability").status == "violated"
    assert once(lambda: Rarely(uniform[:5] < 2, 0.1), kind="probability").status == "undecided"


@pytest.mark.parametrize(
    ("y", "expected", "status"),
    [
        (lambda x: x**2 + x**3, 2, "holds"),
        (lambda x: x**2, 2, "holds"),
        (lambda x: x**2 + x**3, 2.1, "violated"),
        (lambda x: x + 10**5 * x**3, 2, "undecided"),
        (lambda x: 0 * x, 2, "undecided"),
        (lambda x: x + x**1.25, 1, "undecided"),
        (lambda x: x + x**1.25, 1.25, "violated"),
    ],
)
def test_exact_slopes(y, expected, status):
    def check():
        x = [number(4) ** -k for k in range(2, 6)]
        return Slope(x, [y(value) for value in x], expected)

    assert once(check, kind="rate").status == status


@pytest.mark.parametrize(("sizes", "slope", "status"), [
    ((10, 1e6), -0.5, "holds"), ((10, 1e6), -1, "violated"), ((10, 11), -0.5, "undecided")
])  # fmt: skip
def test_sampled_slopes(sizes, slope, status):
    samples = [abs(np.random.RandomState(i).randn(400)) / np.sqrt(n) for i, n in enumerate(sizes)]
    assert once(lambda: SampledSlope(sizes, samples, slope), kind="rate").status == status


def test_a_restatement_has_the_worst_status_of_its_sources():
    good, bad = audit(lambda x: AtMost(x, 99, unlike={"1": lambda: 1})), audit(lambda x: AtMost(x, 1))
    restatement = Restatement("again", "", of=("test",))
    assert inherit(restatement, [good]).status == "holds"
    assert inherit(restatement, [good]).false_variants[0].refuted
    assert inherit(restatement, [good, bad]).status == "violated"


def test_a_norm_in_an_exact_identity_names_the_fix():
    record = audit(lambda P: Equal(norm(P), norm(P.T)), kind="identity", cases=trajectories(d=2))
    assert record.status == "error" and "HIGH_PRECISION" in record.reason


@pytest.mark.parametrize(
    "options",
    [{"id": "../up"}, {"kind": "lemma"}, {"cases": numbers}, {"cases": None}, {"arithmetics": ("float64",)}],
)
def test_a_bad_declaration_is_refused(options):
    with pytest.raises(InputError):
        claim(**{"id": "test", "cases": numbers(), **options})


def test_prop18_norm_runs_unchanged_alone_on_a_stack_and_in_mpmath():
    declared = paper_claims()["prop18.norm"]
    stack = declared.case(trajectory_pairs(d=3, min_t=3, max_t=3).sample(np.random.default_rng(0), 6, wide=False))
    marks = Float64(6).judge(Trial(declared, stack).read)
    assert (marks.case_verdicts == Verdict.HOLDS).all()
    for arithmetic in Float64(), Mpmath():
        ratios = [Trial(declared, stack.member(i)).judge(arithmetic).ratio for i in range(6)]
        np.testing.assert_allclose(ratios, marks.case_ratios, rtol=1e-8)
    assert audit_claim(declared, PROFILES["quick"], seed=0).status == "holds"
