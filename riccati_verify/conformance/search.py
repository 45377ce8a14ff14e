"""Running checks on a subject: draw cases, judge them all, then shrink and explain the failures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, tee
from math import isfinite
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from riccati_strategies import Tape, TapeDraw
from riccati_verify.conformance.causes import KEPT_STATE, RANDOM, TRANSPOSED, UNREPEATED, differ, likely_cause
from riccati_verify.conformance.findings import STATUS, describe
from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.ranges import RatedCase
from riccati_verify.conformance.records import CheckRecord, ConformFinding, failing
from riccati_verify.conformance.rounding import COARSEST, Grade
from riccati_verify.conformance.script import CONFIRMATION
from riccati_verify.conformance.subjects.process import Target
from riccati_verify.conformance.subjects.protocol import Subject
from riccati_verify.conformance.trial import Outcome, SubjectTrial
from riccati_verify.runner.reduction import Reduction
from riccati_verify.runner.search import derive_seed

Item = TypeVar("Item")
_STOCHASTIC_COST, _FEWEST_CASES = 8, 4
# Shrinking one finding ends after so much work, not time, so that a seed gives the same report anywhere.
_MOST_EDITS, _MOST_TRIALS, _MOST_CALLS = 250, 50, 2500
_ENTRIES_OF_A_SMALL_CASE = 150
# After so many findings have recurred in a new process, the others are believed without the cost of one,
# and get less work for their shrinking.
_FRESH_STARTS, _LESS_WORK = 3, 6
_MOST_UNEXPLAINED = 4
_ENOUGH_FAILURES, _ENOUGH_LATER = 15, 4  # in one check; the second once several checks have failed


class _Tried(NamedTuple):
    tape: Tape
    outcome: Outcome


class Examiner:
    """Runs checks on one subject, and keeps what they showed."""

    def __init__(self, subject: Subject, target: Target, kind: Kind, seed: int, cases: int) -> None:
        self.subject, self.target, self.kind, self.seed, self.cases = subject, target, kind, seed, cases
        self.records: list[CheckRecord] = []
        self.remarks: set[str] = set()
        self.hardness: dict[str, list[RatedCase]] = defaultdict(list)
        self.recurrences, self.unexplained, self.causes = 0, 0, set[str]()

    def run(self, check: Check, *, explain: bool = True) -> CheckRecord:
        reason = check.exemption(self.kind.promise)
        record = CheckRecord(id=check.id, summary=check.summary, reason=reason, ordinary=check.ordinary)
        if reason:
            record.status = "not-applicable"
            self.records.append(record)
            return record
        trial, tried = self._trial(check), list[_Tried]()
        try:
            tried.extend(self._try_cases(check, trial))
            tried.sort(key=lambda attempt: attempt.outcome.problem.bulk)
            self._note(check, record, [outcome for _, outcome in tried])
            self.remarks |= trial.remarks
            for grade in (Grade.WRONG, Grade.RAISED, Grade.LOST, Grade.LOSSY) if explain else ():
                alike = [attempt for attempt in tried if attempt.outcome.grade == grade]
                if alike and (grade != Grade.LOSSY or record.status == "lossy"):
                    record.findings.append(self._finding(check, alike))
        except KeyboardInterrupt:  # a failure that was seen is kept, though there is no time to shrink it
            failures = [outcome for _, outcome in tried if outcome.grade >= Grade.RAISED]
            if failures and not record.findings:
                if not record.verdicts:
                    self._note(check, record, [outcome for _, outcome in tried])
                record.findings.append(describe(self.target, check, self.kind, failures[0]))
            raise
        finally:
            record.case_files = [finding.file for finding in record.findings]
        return record

    def replay(self, check: Check, problem: Problem) -> ConformFinding:
        """One saved case. A cause is named only if it also explains the subject's answers on other cases."""
        thorough = replace(check, effort=CONFIRMATION * check.effort)
        outcome, trial, cause = self._trial(thorough)(problem), self._trial(check), ""
        if outcome.grade == Grade.WRONG and outcome.comparison:
            others = (trial(other) for other, _ in _middling(self._draw(check)))
            cause = self._cause(outcome, (other for other in others if other.grade == Grade.WRONG))
        return describe(self.target, thorough, self.kind, outcome, cause)

    @property
    def _failed(self) -> list[CheckRecord]:
        return [record for record in self.records if record.status in ("wrong", "raised")]

    @property
    def is_broken(self) -> bool:
        """Whether the subject fails badly on cases that are not extreme, so that no range is worth mapping."""
        extreme = {check.id for check in self.kind.checks if check.hardness}
        bad = [each for each in self._failed if each.status == "raised" or (each.worst_error or 1) > COARSEST]
        return any(each.ordinary for each in bad) or sum(each.id not in extreme for each in bad) >= _FRESH_STARTS

    def _try_cases(self, check: Check, trial: SubjectTrial) -> Iterator[_Tried]:
        """Grading a failure is slow, so the check stops once it has enough of them, unless it is mapping a range."""
        enough = _ENOUGH_FAILURES if len(self._failed) < _FRESH_STARTS else _ENOUGH_LATER
        is_broken = self.is_broken
        drawn, failures = self._draw(check), 0
        # From small to large, several times over: an early stop has then seen all sizes.
        for n in sorted(range(len(drawn)), key=lambda n: n % (1 + len(drawn) // _ENOUGH_FAILURES)):
            problem, tape = drawn[n]
            yield _Tried(tape, outcome := trial(problem))
            failures += outcome.grade >= Grade.RAISED
            if trial.is_lost or (failures >= enough and (is_broken or not check.hardness)):
                break

    def _trial(self, check: Check) -> SubjectTrial:
        return SubjectTrial(self.subject, self.kind, check)

    def _build(self, check: Check, tape: Tape, rng: np.random.Generator | None) -> tuple[Problem, Tape]:
        draw = TapeDraw(tape, rng)
        return self.kind.case(check, draw), draw.played

    def _draw(self, check: Check) -> list[tuple[Problem, Tape]]:
        """Distinct problems, the smallest first: if one hangs the subject, it cannot be shrunk."""
        promise, rng = self.kind.promise, np.random.default_rng(derive_seed(self.seed, check.id))
        fixed_size = max(promise.dimension or 0, promise.observations or 0, (promise.members or 0) // 8)
        cost = max(check.cost, _STOCHASTIC_COST if promise.contract == "stochastic" else 1) * max(1, fixed_size // 5)
        count = max(_FEWEST_CASES, check.strata, self.cases // cost)
        tapes = (Tape(shape=(n % check.strata,)) if check.strata else Tape() for n in range(count))
        distinct = {problem.key: (problem, played) for problem, played in (self._build(check, t, rng) for t in tapes)}
        return sorted(distinct.values(), key=lambda pair: pair[0].bulk)

    def _note(self, check: Check, record: CheckRecord, outcomes: list[Outcome]) -> None:
        _conclude(record, outcomes)
        self.records.append(record)
        limits = [
            self.kind.detection_limit(each.step, check.effort) for each in outcomes if each.grade == Grade.ACCURATE
        ]
        if check.quantities != ("mean",):
            record.detection_limit = min(filter(None, limits), default=None)
        for outcome in outcomes if check.hardness else ():
            assert check.hardness
            usable = outcome.comparison is not None and outcome.error <= COARSEST
            if isfinite(value := float(check.hardness.measure(outcome.problem))):
                self.hardness[check.hardness.label].append(RatedCase(value, outcome.grade == Grade.ACCURATE, usable))

    def _finding(self, check: Check, alike: list[_Tried]) -> ConformFinding:
        # Left alone, shrinking would end just past the tolerance, on a case that convinces nobody.
        worst = max(outcome.error for _, outcome in alike)
        least = min(worst, 2 * COARSEST) if worst > COARSEST else worst / 30
        start = next(attempt for attempt in alike if attempt.outcome.error >= least)
        outcome, cause = start.outcome, ""
        if STATUS[outcome.grade] in failing(self.kind.promise):
            outcome, cause = self._recur(check, self._shrink(check, start, least))
        if outcome.grade >= Grade.RAISED and self._is_right_transposed(check, alike[-1].outcome):
            cause = TRANSPOSED
        if outcome.grade == Grade.WRONG and not cause:
            could_be_random = "contract" in self.kind.declarations and self.kind.repeats(outcome.step) == 1
            is_random = could_be_random and differ(outcome, self._trial(check)(outcome.problem))
            cause = RANDOM if is_random else self._cause(outcome, _middling([other for _, other in alike]))
        return describe(self.target, check, self.kind, outcome, cause)

    def _cause(self, outcome: Outcome, others: Iterable[Outcome]) -> str:
        """Trying every mistake is slow. Those named already come first, and often there is no need for the rest."""
        largest = 2 * max(outcome.step.entries, _ENTRIES_OF_A_SMALL_CASE)
        cases, again = tee(chain([outcome], (other for other in others if other.step.entries <= largest)))
        cause = likely_cause(self.kind, cases, among=self.causes)
        if not cause and self.unexplained < _MOST_UNEXPLAINED and largest <= 8 * _ENTRIES_OF_A_SMALL_CASE:
            cause = likely_cause(self.kind, again)
            self.unexplained += not cause
        self.causes.add(cause)
        return cause

    def _is_right_transposed(self, check: Check, failed: Outcome) -> bool:
        promise = self.kind.promise
        if "members_in_rows" not in self.kind.declarations or (failed.comparison and failed.step.entries > 1000):
            return False
        other_way = type(self.kind)(replace(promise, members_in_rows=not promise.members_in_rows))
        return SubjectTrial(self.subject, other_way, check)(failed.problem).grade == Grade.ACCURATE

    def _shrink(self, check: Check, start: _Tried, least: float) -> Outcome:
        best, trial, seen = start.outcome, self._trial(check), set[object]()
        is_small = best.problem.bulk[0] <= 3
        share = 1 if self.recurrences < _FRESH_STARTS else 1 / _LESS_WORK if is_small else 1 / 2
        share /= max(1, best.problem.entries / _ENTRIES_OF_A_SMALL_CASE)

        def still_fails(problem: Problem) -> bool:
            nonlocal best
            outcome = trial(problem)
            alike = outcome.grade == best.grade and bool(outcome.comparison) == bool(best.comparison)
            if alike and outcome.error >= least:
                best = outcome
            return best is outcome

        def is_new_and_fails(problem: Problem) -> bool:
            if len(seen) >= _MOST_TRIALS * share or trial.calls >= _MOST_CALLS * share or trial.is_lost:
                reduction.edits_left = 0
            elif problem.key not in seen:
                seen.add(problem.key)
                return still_fails(problem)
            return False

        build, edits = partial(self._build, check), int(_MOST_EDITS * share)
        reduction = Reduction(build, start.tape, is_new_and_fails, 6, size=attrgetter("bulk"), most_edits=edits)
        reduction.run()
        any(still_fails(problem) for problem in self.kind.shorter(best.problem, best.comparison) if not trial.is_lost)
        return best

    def _recur(self, check: Check, found: Outcome) -> tuple[Outcome, str]:
        """The failure as a new process shows it, which is how its script and its case file will be run."""
        if self.recurrences >= _FRESH_STARTS and not found.problem.earlier:
            return found, ""
        alone, is_random = replace(found.problem, earlier=None), self.kind.repeats(found.step) > 1
        if is_random and not found.problem.earlier:  # a second try might miss it by chance, and blame kept state
            self.recurrences += 1
            return found, ""
        for problem in (alone, found.problem if found.problem.earlier else alone.after_a_twin()):
            self.subject.forget()
            outcome = self._trial(replace(check, effort=check.effort * CONFIRMATION))(problem)
            if outcome.grade == found.grade:
                self.recurrences += problem is alone
                return outcome, "" if problem is alone else KEPT_STATE
        return found, UNREPEATED


def _middling(items: list[Item]) -> list[Item]:
    """Those of middling size first: they tell mistakes apart, and are quick to try them on."""
    return items[len(items) // 3 :] + items[: len(items) // 3][::-1]


def _conclude(record: CheckRecord, outcomes: list[Outcome]) -> None:
    """Nothing passes by default: half the cases must be decided."""
    record.verdicts = dict(Counter(STATUS[outcome.grade] for outcome in outcomes))
    decided = [outcome for outcome in outcomes if STATUS[outcome.grade] != "undecided"]
    record.cases = len(decided)
    compared = [seen for outcome in decided if (seen := outcome.comparison) and isfinite(seen.error)]
    record.points = [(float(f"{seen.error:.3g}"), float(f"{min(seen.limits[0], 1e300):.3g}")) for seen in compared]
    record.point_statuses = [STATUS[seen.grade] for seen in compared]
    record.worst_error = max((error for error, _ in record.points), default=None)
    worst = max((outcome.grade for outcome in decided), default=Grade.UNDECIDED)
    if lost := [outcome for outcome in outcomes if outcome.grade == Grade.LOST]:
        record.reason = f"stopped at case {len(outcomes)}: {lost[0].message}"
    elif 2 * len(decided) < len(outcomes):
        record.reason = f"only {len(decided)} of {len(outcomes)} cases were decided"
    record.status = "undecided" if record.reason and worst < Grade.RAISED else STATUS[worst]
