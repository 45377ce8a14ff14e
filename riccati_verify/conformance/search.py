"""Running checks on a subject: draw cases, judge them all, then shrink and explain the failures."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from riccati_strategies import Case, Tape, TapeDraw
from riccati_verify.conformance.causes import KEPT_STATE, RANDOM, TRANSPOSED, differ, likely_cause
from riccati_verify.conformance.checks import Check
from riccati_verify.conformance.findings import STATUS, describe
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.records import CheckRecord, Finding
from riccati_verify.conformance.subject import Subject
from riccati_verify.conformance.tolerance import COARSEST
from riccati_verify.conformance.trial import Outcome, Trial, Verdict
from riccati_verify.runner.inputs import bulk
from riccati_verify.runner.reduction import Reduction
from riccati_verify.runner.search import derive_seed

_STOCHASTIC_COST = 8
# Shrinking one finding ends after so much work, not time, so that a seed gives the same report anywhere.
_MOST_EDITS, _MOST_TRIALS, _MOST_CALLS = 250, 50, 2500
# After so many findings have recurred in a new process, the others are believed without the cost of one,
# and get fewer calls for their shrinking.
_FRESH_STARTS = 3


@dataclass(frozen=True)
class _Drawn(Case):
    problem: Problem = field(kw_only=True)


class _Tried(NamedTuple):
    tape: Tape
    outcome: Outcome


class _Enough(Exception):
    """Ends the shrinking."""


class Examiner:
    def __init__(self, subject: Subject, target: str, promise: Promise, seed: int, cases: int) -> None:
        self.subject, self.target, self.promise, self.seed, self.cases = subject, target, promise, seed, cases
        self.recurrences = 0

    def run(self, check: Check, *, explain: bool = True) -> CheckRecord:
        record = CheckRecord(id=check.id, summary=check.summary, reason=check.exemption(self.promise))
        if record.reason:
            record.status = "not-applicable"
            return record
        rng, trial = np.random.default_rng(derive_seed(self.seed, check.id)), self._trial(check)
        tried = []
        for case, tape in self._draw(check, rng):
            tried.append(_Tried(tape, trial(case.problem)))
            if tried[-1].outcome.verdict == Verdict.LOST:
                break
        _conclude(record, [outcome for _, outcome in tried])
        for verdict in (Verdict.WRONG, Verdict.RAISED, Verdict.LOST, Verdict.LOSSY) if explain else ():
            alike = [attempt for attempt in tried if attempt.outcome.verdict == verdict]
            if alike and (verdict != Verdict.LOSSY or record.status == "lossy"):
                record.findings.append(self._finding(check, alike))
        record.case_files = [finding.file for finding in record.findings]
        return record

    def _trial(self, check: Check) -> Trial:
        return Trial(self.subject, self.promise, check.quantities)

    def _build(self, check: Check, tape: Tape, rng: np.random.Generator | None) -> tuple[_Drawn, Tape]:
        draw = TapeDraw(tape, rng)
        problem = check.draw(draw, self.promise)
        dynamics = {} if problem.dynamics is None else {"dynamics": problem.dynamics}
        return _Drawn(problem.inputs | dynamics, problem=problem), draw.played

    def _draw(self, check: Check, rng: np.random.Generator) -> list[tuple[_Drawn, Tape]]:
        """Distinct problems, the smallest first: if one hangs the subject, it cannot be shrunk."""
        cost = max(check.cost, _STOCHASTIC_COST if self.promise.contract == "stochastic" else 1)
        drawn = [self._build(check, Tape(), rng) for _ in range(max(4, self.cases // cost))]
        distinct = {case.problem.key: (case, tape) for case, tape in drawn}
        return sorted(distinct.values(), key=lambda pair: bulk(pair[0]))

    def _finding(self, check: Check, alike: list[_Tried]) -> Finding:
        outcome, cause = max((outcome for _, outcome in alike), key=lambda outcome: outcome.error), ""
        if outcome.verdict >= Verdict.RAISED:
            # Left alone, shrinking would end just past the tolerance, on a case that convinces nobody.
            least = min(outcome.error / 30, COARSEST)
            start = next(attempt for attempt in alike if attempt.outcome.error >= least)
            outcome, cause = self._recur(check, self._shrink(check, start, least))
        if outcome.verdict in (Verdict.RAISED, Verdict.WRONG) and self._is_right_transposed(check, alike[-1].outcome):
            cause = TRANSPOSED
        deterministic = self.promise.has_members and self.promise.contract != "stochastic"
        if outcome.verdict == Verdict.WRONG and deterministic and differ(outcome, self._trial(check)(outcome.problem)):
            cause = cause or RANDOM
        if outcome.verdict == Verdict.WRONG and not cause:
            # Cases of middling size tell mistakes apart, and are quick to try them on.
            others = [other for _, other in alike[len(alike) // 3 :] if other.comparison and other.step.d <= 6]
            cause = likely_cause([outcome, *others[:3]], self.promise)
        return describe(self.target, check, self.promise, outcome, cause)

    def _is_right_transposed(self, check: Check, failed: Outcome) -> bool:
        if not self.promise.has_members:
            return False
        other_way = replace(self.promise, members_in_rows=not self.promise.members_in_rows)
        return Trial(self.subject, other_way, check.quantities)(failed.problem).verdict == Verdict.ACCURATE

    def _shrink(self, check: Check, start: _Tried, least: float) -> Outcome:
        best, trial, seen, edits = start.outcome, self._trial(check), set[object](), count()
        most_calls = _MOST_CALLS if self.recurrences < _FRESH_STARTS else _MOST_CALLS // 10

        def build(tape: Tape, rng: np.random.Generator | None) -> tuple[Case, Tape]:
            if next(edits) > _MOST_EDITS or len(seen) >= _MOST_TRIALS or trial.calls >= most_calls:
                raise _Enough
            return self._build(check, tape, rng)

        def fails(case: Case) -> bool:
            nonlocal best
            assert isinstance(case, _Drawn)
            if case.problem.key in seen:
                return False
            seen.add(case.problem.key)
            outcome = trial(case.problem)
            if outcome.verdict == Verdict.LOST:
                raise _Enough
            if outcome.verdict == best.verdict and outcome.error >= least:
                best = outcome
            return best is outcome

        with suppress(_Enough):
            Reduction(build, start.tape, fails, fresh_attempts=6).run(inf)
        return best

    def _recur(self, check: Check, found: Outcome) -> tuple[Outcome, str]:
        """The failure as a new process shows it, which is how its script and its case file will be run."""
        if self.recurrences >= _FRESH_STARTS and not found.problem.earlier:
            return found, ""
        alone = replace(found.problem, earlier=None)
        for problem in (alone, found.problem if found.problem.earlier else alone.after_a_twin()):
            self.subject.forget()
            outcome = self._trial(check)(problem)
            if outcome.verdict == found.verdict:
                self.recurrences += problem is alone
                return outcome, "" if problem is alone else KEPT_STATE
        return found, "it did not happen again, so it depends on earlier calls or on chance"


def _conclude(record: CheckRecord, outcomes: list[Outcome]) -> None:
    """Nothing passes by default: two thirds of the cases must be decided."""
    record.verdicts = dict(Counter(STATUS[outcome.verdict] for outcome in outcomes))
    decided = [outcome for outcome in outcomes if STATUS[outcome.verdict] != "undecided"]
    record.cases = len(decided)
    compared = [seen for outcome in decided if (seen := outcome.comparison) and isfinite(seen.error)]
    record.points = [(float(f"{seen.error:.3g}"), float(f"{seen.expected.textbook:.3g}")) for seen in compared]
    record.worst_error = max((error for error, _ in record.points), default=None)
    worst = max((outcome.verdict for outcome in decided), default=Verdict.UNDECIDED)
    if outcomes[-1].verdict == Verdict.LOST:
        record.reason = f"stopped at case {len(outcomes)}: {outcomes[-1].message}"
    elif 3 * len(decided) < 2 * len(outcomes):
        record.reason = f"only {len(decided)} of {len(outcomes)} cases were decided"
    record.status = "undecided" if record.reason and worst < Verdict.RAISED else STATUS[worst]
