"""An outcome as a finding: in words, in numbers, as a script and as a case file."""

from math import isfinite

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.records import ConformFinding, Status
from riccati_verify.conformance.script import script
from riccati_verify.conformance.storage import save
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.conformance.trial import Grade, Outcome
from riccati_verify.runner.case_files import file_name

STATUS: dict[Grade, Status] = {
    Grade.ACCURATE: "accurate",
    Grade.LOSSY: "lossy",
    Grade.UNDECIDED: "undecided",
    Grade.LOST: "undecided",
    Grade.RAISED: "raised",
    Grade.WRONG: "wrong",
}
_MOST_ENTRIES = 64


def describe(target: Target, check: Check, kind: Kind, outcome: Outcome, cause: str = "") -> ConformFinding:
    problem, saved = outcome.problem, save(check, kind, outcome.problem)
    inputs: dict[str, list[list[str]]] = {}
    for name, value in kind.request(problem).arguments.items():
        blocks = {f"{name[0]}[{j}]": M for j, M in enumerate(value)} if isinstance(value, list) else {name: value}
        inputs |= {label: _table(M) for label, M in blocks.items()}
    if problem.cycles > 1 and problem.dynamics is not None:
        inputs["A"] = _table(problem.dynamics)
    finding = ConformFinding(
        status=STATUS[outcome.grade],
        summary=_summary(outcome, kind),
        cause=cause,
        dimension=problem.d,
        inputs=inputs,
        script=script(target, kind, outcome),
        case=saved,
        file=file_name(saved),
    )
    if seen := outcome.comparison:
        # Enough digits to show where the two differ.
        size = (abs(seen.expected.value) / seen.expected.scale).max()
        digits = int(np.clip(3 + np.log10(max(size, 1) / np.clip(seen.error, 1e-17, 1)), 6, 17))
        finding.got, finding.right = _table(seen.got, digits), _table(seen.expected.value, digits)
        finding.error, finding.allowed = seen.error if isfinite(seen.error) else None, seen.allowed
    return finding


def _summary(outcome: Outcome, kind: Kind) -> str:
    problem, seen = outcome.problem, outcome.comparison
    when = f"In cycle {problem.cycles}, " if problem.cycles > 1 else "After another call, " if problem.earlier else ""
    if not seen:
        sentence = when + (f"it raised {outcome.message}" if outcome.grade == Grade.RAISED else outcome.message)
    else:
        what = seen.expected.quantity + seen.expected.place
        if (count := kind.repeats(problem)) > 1:
            what += f", averaged over {count} calls and beyond its sampling error,"
        whose = "rounding explains" if outcome.grade == Grade.WRONG else "a stable method is within"
        limit = seen.allowed
        sentence = f"{when}the {what} has a relative error of {seen.error:.2g}; {whose} {limit:.2g}"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _table(M: Array, digits: int = 10) -> list[list[str]]:
    if M.size > _MOST_ENTRIES:
        return [[" × ".join(map(str, M.shape)) + ", in the script"]]
    return [[f"{x + 0:.{digits}g}" for x in row] for row in np.atleast_2d(M).tolist()]
