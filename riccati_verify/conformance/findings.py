"""An outcome as a finding: in words, in numbers, as a script and as a case file."""

from math import isfinite

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.checks import Check
from riccati_verify.conformance.promise import PARAMETERS, Promise
from riccati_verify.conformance.records import Finding, Status
from riccati_verify.conformance.script import allowance, script
from riccati_verify.conformance.storage import save
from riccati_verify.conformance.trial import Outcome, Verdict, repeats
from riccati_verify.runner.case_files import file_name

STATUS: dict[Verdict, Status] = {
    Verdict.ACCURATE: "accurate",
    Verdict.LOSSY: "lossy",
    Verdict.UNDECIDED: "undecided",
    Verdict.LOST: "undecided",
    Verdict.RAISED: "raised",
    Verdict.WRONG: "wrong",
}
_MOST_ENTRIES = 64


def describe(target: str, check: Check, promise: Promise, outcome: Outcome, cause: str = "") -> Finding:
    problem, saved = outcome.problem, save(check, promise, outcome.problem)
    inputs: dict[str, list[list[str]]] = {}
    for name, value in zip(PARAMETERS[promise.kind], problem.arguments(promise), strict=True):
        blocks = {f"{name[0]}[{j}]": M for j, M in enumerate(value)} if isinstance(value, list) else {name: value}
        inputs |= {label: _table(M) for label, M in blocks.items()}
    if problem.cycles > 1 and problem.dynamics is not None:
        inputs["A"] = _table(problem.dynamics)
    finding = Finding(
        status=STATUS[outcome.verdict],
        summary=_summary(outcome, promise),
        cause=cause,
        dimension=problem.d,
        inputs=inputs,
        script=script(target, promise, outcome),
        case=saved,
        file=file_name(saved),
    )
    if seen := outcome.comparison:
        # Enough digits to show where the two differ.
        size = (abs(seen.expected.value) / seen.expected.scale).max()
        digits = int(np.clip(3 + np.log10(max(size, 1) / np.clip(seen.error, 1e-17, 1)), 6, 17))
        finding.got, finding.right = _table(seen.got, digits), _table(seen.expected.value, digits)
        finding.error, finding.allowed = seen.error if isfinite(seen.error) else None, allowance(outcome.verdict, seen)
    return finding


def _summary(outcome: Outcome, promise: Promise) -> str:
    problem, seen = outcome.problem, outcome.comparison
    when = f"In cycle {problem.cycles}, " if problem.cycles > 1 else "After another call, " if problem.earlier else ""
    if not seen:
        sentence = when + (f"it raised {outcome.message}" if outcome.verdict == Verdict.RAISED else outcome.message)
    else:
        what: str = seen.quantity
        if len(problem.blocks) > 1 and seen.quantity != "cross-covariance":
            what += f" of block {seen.block}"
        if (count := repeats(problem, promise)) > 1:
            what += f", averaged over {count} calls and beyond its sampling error,"
        whose = "rounding explains" if outcome.verdict == Verdict.WRONG else "a stable method is within"
        limit = allowance(outcome.verdict, seen)
        sentence = f"{when}the {what} has a relative error of {seen.error:.2g}; {whose} {limit:.2g}"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _table(M: Array, digits: int = 10) -> list[list[str]]:
    if M.size > _MOST_ENTRIES:
        return [[" × ".join(map(str, M.shape)) + ", in the script"]]
    return [[f"{x + 0:.{digits}g}" for x in row] for row in np.atleast_2d(M).tolist()]
