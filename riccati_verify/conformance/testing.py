"""The checks as tests in someone else's pytest suite."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pytest
from threadpoolctl import threadpool_limits

from riccati_verify.conformance import CASES
from riccati_verify.conformance.kind import Check
from riccati_verify.conformance.kinds import kind_of
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.records import CheckRecord, failing
from riccati_verify.conformance.search import Examiner
from riccati_verify.conformance.subjects.function import FunctionName, FunctionSubject
from riccati_verify.conformance.text import explain, is_gross
from riccati_verify.errors import InputError
from riccati_verify.report.quoting import printable


class ConformWarning(UserWarning):
    """A check passed, but showed a large error or a risky habit."""


def parametrize_with_checks(
    function: Callable[..., Any],
    kind: str,
    *,
    expected_failures: Mapping[str, str] | None = None,
    seed: int = 0,
    cases: int = CASES,
    **declarations: Any,
) -> pytest.MarkDecorator:
    """Parametrize a test's argument `check`; calling it runs one check of `conform` in this process.

        @parametrize_with_checks(analysis, "ensemble", expected_failures={"origin": "not centred first"})
        def test_analysis(check):
            check()

    `expected_failures` maps ids to reasons, and such a check must then fail. The declarations are the
    options of `conform`, such as `diagonal_r=True`, `missing="rows"` or `strict=True`.
    """
    promise, expected = Promise(kind, **declarations), expected_failures or {}
    chosen = kind_of(promise)
    chosen.select(expected)
    if seed < 0 or cases < 1:
        raise InputError("the seed must not be negative, and cases must be positive")
    name = getattr(function, "__qualname__", "")
    importable = all(part.isidentifier() for part in name.split("."))
    target = f"{function.__module__}:{name}" if importable else "your_module:your_function"
    examiner = Examiner(
        FunctionSubject(function, chosen.signature, name or repr(function)), FunctionName(target), chosen, seed, cases
    )

    def parameter(check: Check) -> object:
        marks = []
        if exemption := check.exemption(chosen.promise):
            marks.append(pytest.mark.skip(reason=exemption))
        elif check.id in expected:
            marks.append(pytest.mark.xfail(reason=expected[check.id], raises=AssertionError, strict=True))
        return pytest.param(partial(_run, examiner, check, check.id in expected), id=check.id, marks=marks)

    return pytest.mark.parametrize("check", [parameter(check) for check in chosen.checks])


def _run(examiner: Examiner, check: Check, expected_to_fail: bool) -> CheckRecord:
    __tracebackhide__ = True
    known = set(examiner.remarks)
    with threadpool_limits(1):
        record = examiner.run(check, explain=not expected_to_fail)
    for remark in sorted(examiner.remarks - known):
        warnings.warn(f"the subject {remark}", ConformWarning, stacklevel=2)
    if record.status in ("undecided", *failing(examiner.kind.promise)):
        explanations = [explain(check.id, finding, "", finding.script) for finding in record.findings]
        raise AssertionError(printable("\n".join(explanations)) or f"{check.id}: {record.status}. {record.reason}")
    for finding in filter(is_gross, record.findings):
        warnings.warn(explain(check.id, finding, "With strict=True this fails."), ConformWarning, stacklevel=2)
    if record.detection_limit:
        print(f"Detection limit: a bias of {record.detection_limit:.1%} in a variance would have been seen.")
    return record
