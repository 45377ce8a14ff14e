"""An outcome as a finding: in words, in numbers, as a script and as a case file."""

from collections.abc import Iterator
from dataclasses import replace
from math import isfinite

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.records import ConformFinding, Status
from riccati_verify.conformance.rounding import Grade
from riccati_verify.conformance.script import script
from riccati_verify.conformance.storage import save
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.conformance.trial import Outcome
from riccati_verify.runner.case_files import file_name

STATUS: dict[Grade, Status] = {
    Grade.ACCURATE: "accurate",
    Grade.LOSSY: "lossy",
    Grade.UNDECIDED: "undecided",
    Grade.LOST: "undecided",
    Grade.RAISED: "raised",
    Grade.WRONG: "wrong",
}
_MOST_ENTRIES, _LONGEST_SIDE, _MOST_STEPS = 64, 12, 6  # of what is shown; the script has the rest
_PLAINLY_INDEFINITE = 1e-9
_MEASURES = (
    "has a relative error of {:.2g}",
    "has an error of {:.2g} relative to the prior",
    "is not positive semidefinite, by {:.2g} of its variances",
)


def describe(target: Target, check: Check, kind: Kind, outcome: Outcome, cause: str = "") -> ConformFinding:
    outcome = replace(outcome, comparison=outcome.comparison and kind.narrowed(outcome.comparison))
    problem, saved = outcome.problem, save(check, kind, outcome.problem)
    finding = ConformFinding(
        status=STATUS[outcome.grade],
        summary=_summary(outcome, kind.repeats(problem, check.effort)),
        cause=cause,
        dimension=problem.d,
        steps=kind.sizes(problem).get("T"),
        inputs={name: _table(M) for name, M in _inputs(kind, problem)},
        script=script(target, kind, check, outcome),
        case=saved,
        file=file_name(saved),
    )
    if seen := outcome.comparison:
        # Enough digits to show where the two differ.
        size = (abs(seen.expected.value) / seen.expected.scale).max()
        digits = int(np.clip(3 + np.log10(max(size, 1) / np.clip(seen.error, 1e-17, 1)), 6, 17))
        finding.got, finding.right = _table(seen.got, digits), _table(seen.expected.value, digits)
        finding.error, finding.allowed = (_finite(each[seen.exceeded]) for each in (seen.errors, seen.limits))
    return finding


def _finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def _inputs(kind: Kind, problem: Problem) -> Iterator[tuple[str, Array]]:
    """As the subject gets them. Blocks and the matrices of a run come one by one, unless those are all the same."""
    request = kind.request(problem)
    for name, value in request.arguments.items():
        if isinstance(value, list) or (value.ndim == 3 and len(value) <= _MOST_STEPS and (value != value[:1]).any()):
            yield from ((f"{name[0]}[{j}]", M) for j, M in enumerate(value))
        elif len(value):
            yield (f"{name}[t]", value[0]) if value.ndim == 3 and (value == value[0]).all() else (name, value)
    yield from ((name, np.array(value)) for name, value in request.keywords.items())
    if problem.cycles > 1 and problem.dynamics is not None:
        yield "A", problem.dynamics


def _summary(outcome: Outcome, repeats: int) -> str:
    problem, seen = outcome.problem, outcome.comparison
    when = f"In cycle {problem.cycles}, " if problem.cycles > 1 else "After another call, " if problem.earlier else ""
    if not seen:
        sentence = when + (f"it raised {outcome.message}" if outcome.grade == Grade.RAISED else outcome.message)
    else:
        what = seen.expected.label or seen.expected.quantity
        if repeats > 1:
            what += f", averaged over {repeats} calls and beyond its sampling error,"
        how = _MEASURES[seen.exceeded].format(seen.errors[seen.exceeded])
        if seen.exceeded < 2 and seen.errors[2] > _PLAINLY_INDEFINITE:
            how += ", and is not positive semidefinite"
        whose = "textbook methods stay" if outcome.grade == Grade.WRONG else "careful methods stay"
        limit = seen.limits[seen.exceeded]
        bound = f"{whose} within {limit:.2g}" if isfinite(limit) else "even careful methods keep no digit"
        sentence = f"{when}the {what} {how}; {bound}"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _table(M: Array, digits: int = 10) -> list[list[str]]:
    if M.size > _MOST_ENTRIES or M.ndim > 2 or max(M.shape, default=1) > _LONGEST_SIDE:
        return [[" × ".join(map(str, M.shape)) + ", in the script"]]
    return [[f"{x + 0:.{digits}g}" for x in row] for row in np.atleast_2d(M).tolist()]
