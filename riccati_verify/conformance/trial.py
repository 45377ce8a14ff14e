"""Running the subject on one problem, and the one place that judges its answer."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Expected, Kind
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.subjects.protocol import Failure, Lost, Malformed, NotFinite, Outputs, Raised, Subject

COARSEST = 1e-3  # no larger error is called accurate, however ill-conditioned the case
_CALLS_IN_A_REQUEST = 64


class Grade(IntEnum):
    """A problem has the highest grade of its parts."""

    ACCURATE = 0
    LOSSY = 1
    UNDECIDED = 2
    LOST = 3
    RAISED = 4
    WRONG = 5


@dataclass(frozen=True)
class Comparison:
    got: Array
    expected: Expected
    chance: Array | float = 0  # the allowance for sampling

    def distance(self, value: Array) -> float:
        excess = ((abs(self.got - value) - self.chance) / self.expected.scale).max(initial=0)
        return np.inf if np.isnan(excess) else float(excess)

    @cached_property
    def error(self) -> float:
        return self.distance(self.expected.value)

    @property
    def grade(self) -> Grade:
        error, stable, textbook = self.error, self.expected.stable, self.expected.textbook
        if error <= min(stable, COARSEST):
            return Grade.ACCURATE
        if textbook < min(error, 1):
            return Grade.WRONG
        return Grade.LOSSY if stable <= COARSEST else Grade.UNDECIDED

    @property
    def allowed(self) -> float:
        """The limit that an answer with this grade exceeded."""
        return self.expected.textbook if self.grade == Grade.WRONG else self.expected.stable


@dataclass(frozen=True)
class Outcome:
    grade: Grade
    problem: Problem  # cut off at the cycle that was judged
    step: Problem  # the call that was judged
    comparison: Comparison | None = None
    message: str = ""
    outputs: Outputs = field(default_factory=dict)

    @property
    def error(self) -> float:
        return self.comparison.error if self.comparison else 0


class SubjectTrial:
    """Calling it on a problem gives the outcome."""

    def __init__(self, subject: Subject, kind: Kind, quantities: tuple[str, ...] = ()) -> None:
        self.subject, self.kind, self.quantities = subject, kind, quantities
        self.calls, self.remarks = 0, set[str]()

    def __call__(self, problem: Problem) -> Outcome:
        try:
            with np.errstate(all="ignore"):
                return self._run(problem)
        except ArithmeticError as error:
            return Outcome(Grade.UNDECIDED, problem, problem, message=f"no right answer was found: {error}")

    def _run(self, problem: Problem) -> Outcome:
        """Over several cycles, those numbered 1, 2, 4, ... and the last are judged, each on its own inputs."""
        step, outcomes, cycle, repeats = problem, [], 1, self.kind.repeats(problem)
        try:
            if problem.earlier:
                with suppress(Raised, Malformed, NotFinite):
                    self._call(replace(problem, inputs=problem.earlier))
            for cycle in range(1, problem.cycles + 1):
                judged = cycle == problem.cycles or (cycle.bit_count() == 1 and repeats == 1)
                outputs = self._call(step, repeats if judged else 1)
                if judged:
                    worst = max(self._compare(step, outputs), key=lambda part: (part.grade, part.error))
                    outcomes.append(Outcome(worst.grade, replace(problem, cycles=cycle), step, worst, "", outputs))
                    if worst.grade == Grade.WRONG:
                        break
                if cycle < problem.cycles:
                    step = self.kind.forecast(step, outputs).rounded(self.kind.promise)
                    if step.diverged:
                        outcomes.append(Outcome(Grade.UNDECIDED, problem, step, message="the cycles diverged"))
                        break
        except Failure as failure:
            grade = self._blame(failure, step)
            outcomes.append(Outcome(grade, replace(problem, cycles=cycle), step, None, str(failure)))
        return max(outcomes, key=lambda outcome: (outcome.grade, outcome.error))

    def _call(self, problem: Problem, count: int = 1) -> Outputs:
        self.calls += count
        sizes = [min(_CALLS_IN_A_REQUEST, count - done) for done in range(0, count, _CALLS_IN_A_REQUEST)]
        replies = [self.subject.call(self.kind.request(problem, size)) for size in sizes]
        self.remarks |= replies[-1].remarks
        outputs = {name: np.concatenate([reply.outputs[name] for reply in replies]) for name in replies[0].outputs}
        return {name: M.mT for name, M in outputs.items()} if self.kind.promise.members_in_rows else outputs

    def _blame(self, failure: Failure, step: Problem) -> Grade:
        if isinstance(failure, Lost):
            return Grade.LOST
        # Where the usual formulas keep no digit, their matrices can be singular or indefinite.
        hopeless = any(part.textbook >= 1 for part in self.kind.expected(step))
        if hopeless and not isinstance(failure, Malformed):
            return Grade.UNDECIDED
        return Grade.RAISED if isinstance(failure, Raised) else Grade.WRONG

    def _compare(self, step: Problem, outputs: Outputs) -> list[Comparison]:
        parts, got = self.kind.expected(step, self.quantities), self.kind.quantities(outputs)
        averages = {name: values[0] + (values - values[0]).mean(axis=0) for name, values in got.items()}
        chances = self.kind.chance(step, parts, got)
        return [
            Comparison(averages[part.quantity][part.where], part, chance)
            for part, chance in zip(parts, chances, strict=True)
        ]
