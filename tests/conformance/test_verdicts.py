"""Planted faults are caught, shrunk and explained; right implementations are not called wrong."""

from dataclasses import replace
from itertools import count

import faulty
import honest
import numpy as np
import pytest
import unruly
from faulty_runs import FAULTS
from honest_runs import HONEST

import riccati_verify
from riccati_verify.conformance import CASES
from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.rounding import Grade
from riccati_verify.conformance.script import CONFIRMATION
from riccati_verify.conformance.search import Examiner
from riccati_verify.conformance.storage import restore
from riccati_verify.conformance.subjects.function import FunctionName, FunctionSubject
from riccati_verify.conformance.trial import SubjectTrial

# These need a process of their own to be told from other faults; test_command.py gives them one.
STATEFUL = ("r_cached_by_shape", "stale_when_only_r_changes")


def examine(function, kind, *ids, cases=CASES, explain=True, **declarations):
    kind = kind_of(Promise(kind, **declarations))
    examiner = Examiner(FunctionSubject(function, kind.signature, "f"), FunctionName("here:f"), kind, 0, cases)
    return (examiner.run(check, explain=explain) for check in kind.select(ids))


def grade(function, kind, problem, check):
    return SubjectTrial(FunctionSubject(function, kind.signature, "f"), kind, check)(problem).grade


def run_script(script, subject):
    lines = [line for line in script.splitlines() if not line.startswith(("subject = ", "sys.path"))]
    with np.errstate(all="ignore"):
        exec("\n".join(lines), {"subject": subject})


def mended(kind, contract="exact", inflation=None, **_):
    if contract == "stochastic":
        return honest.perturbed_observations
    names = {
        "ensemble": f"inflated_{inflation}" if inflation else "etkf",
        "localized": "inflated_blocks" if inflation else "letkf",
        "tapered": "tapered_serial",
        "kalman": "joseph",
        "riccati": "steady_covariance",
        "kalman-run": "kalman_smoother",
        "ensemble-run": f"inflated_{inflation}_run" if inflation else "our_etkf_run",
    }
    return HONEST[names[kind]][0]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FAULTS if name not in STATEFUL])
def test_a_planted_fault_is_caught_shrunk_explained_and_reproduced(name):
    fault = FAULTS[name]
    [record] = examine(fault.function, fault.kind, fault.check, **fault.declarations)
    assert record.status == "wrong"
    finding, twin = record.findings[0], mended(fault.kind, **fault.declarations)
    assert fault.large or max(finding.dimension, finding.steps or 1) <= 3
    assert fault.cause in finding.cause and bool(fault.cause) == bool(finding.cause)
    assert fault.place in finding.summary

    check, kind, problem = restore(finding.case)
    assert grade(twin, kind, problem, check) <= Grade.UNDECIDED
    assert grade(fault.function, kind, problem, replace(check, effort=CONFIRMATION * check.effort)) == Grade.WRONG
    with pytest.raises(AssertionError):
        run_script(finding.script, fault.function)
    run_script(finding.script, twin)


@pytest.mark.slow
@pytest.mark.parametrize("name", HONEST)
def test_a_right_implementation_passes(name):
    """On a few cases; calibration.py runs them all, on many seeds."""
    function, kind, declarations = HONEST[name]
    checks = [check.id for check in kind_of(Promise(kind, **declarations)).checks if not check.strata]
    statuses = {
        record.id: record.status for record in examine(function, kind, *checks, cases=12, explain=False, **declarations)
    }
    assert set(statuses.values()) <= {"accurate", "not-applicable", *["lossy"] * ("strict" not in declarations)}, (
        statuses
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", NAMES)
def test_every_check_can_fail_and_passes_a_right_subject(kind):
    def off(*arguments):
        answer = mended(kind)(*arguments)
        if isinstance(answer, dict):
            return {name: 1.01 * part for name, part in answer.items()}
        return tuple(1.01 * part for part in answer) if isinstance(answer, tuple) else 1.01 * answer

    statuses = {record.id: record.status for record in examine(off, kind, cases=12, explain=False)}
    assert statuses.pop("perturbations", "not-applicable") == "not-applicable" and set(statuses.values()) == {"wrong"}
    stratified = [check.id for check in kind_of(Promise(kind)).checks if check.strata]
    assert {record.status for record in examine(mended(kind), kind, *stratified, cases=1)} <= {"accurate", "lossy"}


@pytest.mark.parametrize(
    "name", ["etkf_by_rows", "single_precision_etkf", "local_denkf", "inflated_prior", "inflated_blocks"]
)
def test_scripts_of_later_cycles_follow_the_declarations(name):
    function, kind, declarations = honest.HONEST[name]

    def wrong_once_cycled(E, H, R, y, **inflation):
        return function(E, H, R, y + (E.round() != E).any(), **inflation)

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
    statuses = [next(examine(faulty.jitter, "kalman", "covariance", cases=10, tolerance=t)).status for t in (0, 1e-6)]
    assert statuses == ["wrong", "lossy"]


def graded(function, kind, check, **inputs):
    kind, inputs = kind_of(Promise(kind)), {name: np.array(value, float) for name, value in inputs.items()}
    return grade(function, kind, Problem(inputs, np.ones(inputs["H"].shape[-1])), kind.select([check])[0])


def test_the_gram_matrix_is_lossy_at_tiny_noise_and_the_svd_is_not():
    inputs = {"E": [[-1, 0, 2], [1, -2, 0.5]], "H": [[1.0, 0]], "R": [[1e-12]], "y": [1.0]}
    assert graded(honest.symmetric_etkf, "ensemble", "mean", **inputs) == Grade.LOSSY
    assert graded(HONEST["etkf"][0], "ensemble", "mean", **inputs) == Grade.ACCURATE


def test_an_error_counts_relative_to_the_posterior():
    def off(E, H, R, y):
        return honest.inflate(honest.eakf(E, H, R, y), 1.5)  # by 1e-12 of the prior variance

    assert graded(off, "ensemble", "covariance", E=[[-1, 1]], H=[[1]], R=[[1e-12]], y=[0]) == Grade.WRONG


def test_a_covariance_that_is_not_semidefinite_is_not_accurate():
    """Each entry is within what the careful methods lose here, but they stay semidefinite."""
    P, H = [[1, 1, 0], [1, 1, 0], [0, 0, 1]], [[1, 0, 1], [1, 0, 1 + 2**-20]]
    inputs = {"m": [0, 0, 0], "P": P, "H": H, "R": 2.0**-40 * np.eye(2), "y": [0, 0]}

    def off_by(share):
        def update(*arguments):
            m, P = riccati_verify.kalman_update(*arguments)
            return m, P + share * P[0, 0] * np.outer([1, -1, 0], [1, -1, 0])

        return graded(update, "kalman", "covariance", **inputs)

    assert (off_by(1e-9), off_by(-1e-9)) == (Grade.ACCURATE, Grade.LOSSY)


def test_the_subtractive_form_fails_only_when_strict():
    for function, status in ((honest.subtractive, "lossy"), (honest.joseph, "accurate")):
        [record] = examine(function, "kalman", "tiny-r", strict=True)
        assert record.status == status
    [finding] = next(examine(honest.subtractive, "kalman", "tiny-r", strict=True)).findings
    with pytest.raises(AssertionError):
        run_script(finding.script, honest.subtractive)
    run_script(finding.script, honest.joseph)


def test_a_stochastic_filter_is_told_the_detection_limit():
    [record] = examine(honest.perturbed_observations, "ensemble", "perturbations", cases=1, contract="stochastic")
    assert record.status == "accurate" and 0.02 < record.detection_limit < 0.04


def test_an_interrupted_check_keeps_the_failure_that_it_has_seen():
    calls = count()

    def interrupted(m, P, H, R, y):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return honest.joseph(m, P, H, 2 * R, y)

    kind = kind_of(Promise("kalman"))
    examiner = Examiner(FunctionSubject(interrupted, kind.signature, "f"), FunctionName("here:f"), kind, 0, CASES)
    with pytest.raises(KeyboardInterrupt):
        examiner.run(kind.checks[1])
    [record] = examiner.records
    assert record.status == "wrong" and record.case_files == [record.findings[0].file]
