"""Running checks on a subject: draw cases, judge them all, then shrink and explain the failures."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from riccati_strategies import Case, Tape, TapeDraw
from riccati_verify.conformance.causes import KEPT_STATE, RANDOM, TRANSPOSED, differ, likely_cause
from riccati_verify.conformance.findings import STATUS, describe
from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.records import CheckRecord, ConformFinding
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.conformance.subjects.protocol import Subject
from riccati_verify.conformance.trial import COARSEST, Grade, Outcome, SubjectTrial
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
    def __init__(self, subject: Subject, target: Target, kind: Kind, seed: int, cases: int) -> None:
        self.subject, self.target, self.kind, self.seed, self.cases = subject, target, kind, seed, cases
        self.promise, self.recurrences = kind.promise, 0
        self.records: list[CheckRecord] = []
        self.remarks: set[str] = set()

    def run(self, check: Check, *, explain: bool = True) -> CheckRecord:
        record = CheckRecord(id=check.id, summary=check.summary, reason=check.exemption(self.promise))
        if record.reason:
            record.status = "not-applicable"
            self.records.append(record)
            return record
        rng, trial = np.random.default_rng(derive_seed(self.seed, check.id)), self._trial(check)
        tried = []
        for case, tape in self._draw(check, rng):
            tried.append(_Tried(tape, trial(case.problem)))
            if tried[-1].outcome.grade == Grade.LOST:
                break
        _conclude(record, [outcome for _, outcome in tried])
        self.records.append(record)
        self.remarks |= trial.remarks
        for verdict in (Grade.WRONG, Grade.RAISED, Grade.LOST, Grade.LOSSY) if explain else ():
            alike = [attempt for attempt in tried if attempt.outcome.grade == verdict]
            if alike and (verdict != Grade.LOSSY or record.status == "lossy"):
                record.findings.append(self._finding(check, alike))
        record.case_files = [finding.file for finding in record.findings]
        return record

    def replay(self, check: Check, problem: Problem) -> ConformFinding:
        """One saved case. A cause is named only if it also explains the subject's answers on other cases."""
        trial, cause = self._trial(check), ""
        outcome = trial(problem)
        if outcome.grade == Grade.WRONG and outcome.comparison:
            drawn = self._draw(check, np.random.default_rng(derive_seed(self.seed, check.id)))
            others = (trial(case.problem) for case, _ in drawn[len(drawn) // 3 :])
            wrong = (other for other in others if other.grade == Grade.WRONG)
            cause = likely_cause(self.kind, chain([outcome], wrong))
        return describe(self.target, check, self.kind, outcome, cause)

    def _trial(self, check: Check) -> SubjectTrial:
        return SubjectTrial(self.subject, self.kind, check.quantities)

    def _build(self, check: Check, tape: Tape, rng: np.random.Generator | None) -> tuple[_Drawn, Tape]:
        draw = TapeDraw(tape, rng)
        problem = self.kind.case(check, draw)
        dynamics = {} if problem.dynamics is None else {"dynamics": problem.dynamics}
        return _Drawn(problem.inputs | dynamics, problem=problem), draw.played

    def _draw(self, check: Check, rng: np.random.Generator) -> list[tuple[_Drawn, Tape]]:
        """Distinct problems, the smallest first: if one hangs the subject, it cannot be shrunk."""
        cost = max(check.cost, _STOCHASTIC_COST if self.promise.contract == "stochastic" else 1)
        drawn = [self._build(check, Tape(), rng) for _ in range(max(4, self.cases // cost))]
        distinct = {case.problem.key: (case, tape) for case, tape in drawn}
        return sorted(distinct.values(), key=lambda pair: bulk(pair[0]))

    def _finding(self, check: Check, alike: list[_Tried]) -> ConformFinding:
        outcome, cause = max((outcome for _, outcome in alike), key=lambda outcome: outcome.error), ""
        if outcome.grade >= Grade.RAISED:
            # Left alone, shrinking would end just past the tolerance, on a case that convinces nobody.
            least = min(outcome.error / 30, COARSEST)
            start = next(attempt for attempt in alike if attempt.outcome.error >= least)
            outcome, cause = self._recur(check, self._shrink(check, start, least))
        if outcome.grade in (Grade.RAISED, Grade.WRONG) and self._is_right_transposed(check, alike[-1].outcome):
            cause = TRANSPOSED
        deterministic = "contract" in self.kind.declarations and self.promise.contract != "stochastic"
        if outcome.grade == Grade.WRONG and deterministic and differ(outcome, self._trial(check)(outcome.problem)):
            cause = cause or RANDOM
        if outcome.grade == Grade.WRONG and not cause:
            # Cases of middling size tell mistakes apart, and are quick to try them on.
            others = [other for _, other in alike[len(alike) // 3 :] if other.comparison and other.step.d <= 6]
            cause = likely_cause(self.kind, [outcome, *others])
        return describe(self.target, check, self.kind, outcome, cause)

    def _is_right_transposed(self, check: Check, failed: Outcome) -> bool:
        if "members_in_rows" not in self.kind.declarations:
            return False
        other_way = type(self.kind)(replace(self.promise, members_in_rows=not self.promise.members_in_rows))
        return SubjectTrial(self.subject, other_way, check.quantities)(failed.problem).grade == Grade.ACCURATE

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
            if outcome.grade == Grade.LOST:
                raise _Enough
            if outcome.grade == best.grade and outcome.error >= least:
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
            if outcome.grade == found.grade:
                self.recurrences += problem is alone
                return outcome, "" if problem is alone else KEPT_STATE
        return found, "it did not happen again, so it depends on earlier calls or on chance"


def _conclude(record: CheckRecord, outcomes: list[Outcome]) -> None:
    """Nothing passes by default: two thirds of the cases must be decided."""
    record.verdicts = dict(Counter(STATUS[outcome.grade] for outcome in outcomes))
    decided = [outcome for outcome in outcomes if STATUS[outcome.grade] != "undecided"]
    record.cases = len(decided)
    compared = [seen for outcome in decided if (seen := outcome.comparison) and isfinite(seen.error)]
    record.points = [(float(f"{seen.error:.3g}"), float(f"{seen.expected.textbook:.3g}")) for seen in compared]
    record.worst_error = max((error for error, _ in record.points), default=None)
    worst = max((outcome.grade for outcome in decided), default=Grade.UNDECIDED)
    if outcomes[-1].grade == Grade.LOST:
        record.reason = f"stopped at case {len(outcomes)}: {outcomes[-1].message}"
    elif 3 * len(decided) < 2 * len(outcomes):
        record.reason = f"only {len(decided)} of {len(outcomes)} cases were decided"
    record.status = "undecided" if record.reason and worst < Grade.RAISED else STATUS[worst]
