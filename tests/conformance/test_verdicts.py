"""Planted faults are caught, shrunk and explained; right implementations are not called wrong."""

import faulty
import honest
import numpy as np
import pytest
import unruly

from riccati_verify.conformance import CASES
from riccati_verify.conformance.kinds import kind_of
from riccati_verify.conformance.parts.oracle import certified_steady, exact_analysis
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.search import Examiner
from riccati_verify.conformance.storage import restore
from riccati_verify.conformance.subjects.function import FunctionName, FunctionSubject
from riccati_verify.conformance.trial import Grade, SubjectTrial

# These need a process of their own to be told from other faults; test_command.py gives them one.
STATEFUL = ("r_cached_by_shape", "stale_when_only_r_changes")


def examine(function, kind, *ids, cases=CASES, explain=True, **declarations):
    kind = kind_of(Promise(kind, **declarations))
    examiner = Examiner(FunctionSubject(function, kind.signature, "f"), FunctionName("here:f"), kind, 0, cases)
    return (examiner.run(check, explain=explain) for check in kind.select(ids))


def grade(function, kind, problem, quantities=()):
    return SubjectTrial(FunctionSubject(function, kind.signature, "f"), kind, quantities)(problem).grade


def run_script(script, subject):
    lines = [line for line in script.splitlines() if not line.startswith(("subject = ", "sys.path"))]
    with np.errstate(all="ignore"):
        exec("\n".join(lines), {"subject": subject})


def mended(kind, declarations):
    if declarations.get("contract") == "stochastic":
        return honest.perturbed_observations
    return honest.HONEST[{"ensemble": "etkf", "localized": "letkf", "kalman": "joseph"}.get(kind, "steady_covariance")][
        0
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in faulty.FAULTS if name not in STATEFUL])
def test_a_planted_fault_is_caught_shrunk_explained_and_reproduced(name):
    function, (kind, cause, declarations) = getattr(faulty, name), faulty.FAULTS[name]
    finding = next(record for record in examine(function, kind, **declarations) if record.status == "wrong").findings[0]
    assert finding.dimension <= 3
    assert cause in finding.cause

    check, restored, problem = restore(finding.case)
    for subject, verdict in ((function, Grade.WRONG), (mended(kind, declarations), Grade.ACCURATE)):
        assert grade(subject, restored, problem, check.quantities) == verdict
    with pytest.raises(AssertionError):
        run_script(finding.script, function)
    run_script(finding.script, mended(kind, declarations))


@pytest.mark.slow
@pytest.mark.parametrize("name", honest.HONEST)
def test_a_right_implementation_passes(name):
    function, kind, declarations = honest.HONEST[name]
    statuses = {record.id: record.status for record in examine(function, kind, **declarations)}
    assert set(statuses.values()) <= {"accurate", "lossy", "not-applicable"}, statuses


@pytest.mark.parametrize("kind", ["ensemble", "localized", "kalman", "riccati"])
def test_every_check_can_fail(kind):
    def off(*arguments):
        answer = mended(kind, {})(*arguments)
        return tuple(1.01 * part for part in answer) if kind == "kalman" else 1.01 * answer

    assert {record.status for record in examine(off, kind, cases=12, explain=False)} == {"wrong"}


@pytest.mark.parametrize("name", ["etkf_by_rows", "single_precision_etkf", "local_denkf"])
def test_scripts_of_later_cycles_follow_the_declarations(name):
    function, kind, declarations = honest.HONEST[name]

    def wrong_once_cycled(E, H, R, y):
        return function(E, H, R, y + (E.round() != E).any())

    [record] = examine(wrong_once_cycled, kind, "cycles", cases=1, **declarations)
    script = record.findings[0].script
    assert "for _ in range" in script
    with pytest.raises(AssertionError):
        run_script(script, wrong_once_cycled)
    run_script(script, function)


def test_refusing_is_not_passing_and_does_not_hide_wrong_answers():
    for function in (unruly.refuses, unruly.exits):
        assert {record.status for record in examine(function, "kalman", "mean", "tiny-r", cases=10)} == {"raised"}
    [record] = examine(unruly.refuses_some_and_is_wrong_on_others, "kalman", "mean", cases=20)
    assert record.status == "wrong" and [finding.status for finding in record.findings] == ["wrong", "raised"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda m, P: None,
        lambda m, P: (m[:, None], P),
        lambda m, P: (m, P, P),
        lambda m, P: (m * np.nan, P),
        lambda m, P: (m, P + 1e308),
        lambda m, P: (m.astype(str), P),
        lambda m, P: ([m, 1], P),
        lambda m, P: (np.ma.masked_all(m.shape), P),
    ],
)
def test_a_malformed_answer_is_wrong(answer):
    def subject(*arguments):
        return answer(*honest.joseph(*arguments))

    assert next(examine(subject, "kalman", "covariance", cases=4)).status == "wrong"


def test_inputs_are_copied():
    assert next(examine(unruly.talks_and_scribbles, "kalman", "cycles", cases=1)).status == "accurate"


def test_a_declared_tolerance_turns_a_small_error_from_wrong_to_lossy():
    statuses = [next(examine(faulty.jitter, "kalman", "mean", cases=10, tolerance=t)).status for t in (0, 1e-6)]
    assert statuses == ["wrong", "lossy"]


def test_the_gram_matrix_is_lossy_at_tiny_noise_and_the_svd_is_not():
    inputs = {"E": [[-1, 0, 2], [1, -2, 0.5]], "H": [[1.0, 0]], "R": [[1e-12]], "y": [1.0]}
    problem = Problem({name: np.array(value) for name, value in inputs.items()}, np.ones(2))
    for name, verdict in (("symmetric_etkf", Grade.LOSSY), ("etkf", Grade.ACCURATE)):
        assert grade(honest.HONEST[name][0], kind_of(Promise("ensemble")), problem, ("mean",)) == verdict


def test_the_oracles_on_closed_forms():
    one = np.ones((1, 1))
    right = exact_analysis({"m": np.zeros(1), "P": one, "H": one, "R": 2.0**-80 * one, "y": np.ones(1)}, "exact")
    assert right.covariance == 2.0**-80 and right.misfit == 2.0**-80
    assert certified_steady({"A": 2 * one, "H": one, "R": 1e14 * one, "Q": 0 * one}, one[0]).covariance == 3e14
    assert certified_steady({"A": one, "H": one, "R": one, "Q": one}, one[0]).covariance == (1 + 5**0.5) / 2
    for A, H, Q in ((2 * one, 0 * one, one), (one, one, 0 * one)):
        with pytest.raises(ArithmeticError):
            certified_steady({"A": A, "H": H, "R": one, "Q": Q}, one[0])
