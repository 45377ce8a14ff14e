"""Running the subject on one problem, and the one place that judges its answer."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from riccati_verify.conformance.kind import Check, Kind
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.rounding import Comparison, Grade, Yardstick
from riccati_verify.conformance.subjects.protocol import Failure, Lost, Malformed, NotFinite, Outputs, Raised, Subject

_CALLS_IN_A_REQUEST = 64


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

    def __init__(self, subject: Subject, kind: Kind, check: Check) -> None:
        self.subject, self.kind, self.check = subject, kind, check
        self.calls, self.remarks, self.is_lost = 0, set[str](), False

    def __call__(self, problem: Problem) -> Outcome:
        try:
            with np.errstate(all="ignore"):
                return self._run(problem)
        except ArithmeticError as error:
            return Outcome(Grade.UNDECIDED, problem, problem, message=f"no right answer was found: {error}")

    def _run(self, problem: Problem) -> Outcome:
        """Over several cycles, those numbered 1, 2, 4, ... and the last are judged, each on its own inputs."""
        step, outcomes, cycle, repeats = problem, [], 1, self.kind.repeats(problem, self.check.effort)
        try:
            if problem.earlier:
                with suppress(Raised, Malformed, NotFinite):
                    self._call(replace(problem, inputs=problem.earlier))
            for cycle in range(1, problem.cycles + 1):
                judged = cycle == problem.cycles or (cycle.bit_count() == 1 and repeats == 1)
                outputs = self._call(step, repeats if judged else 1)
                if judged:
                    worst = self.kind.gravest(self._compare(step, outputs))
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
            self.is_lost = True
            return Grade.LOST
        if not isinstance(failure, Malformed) and Yardstick(self.kind, step, self.kind.expected(step)).is_hopeless():
            return Grade.UNDECIDED
        return Grade.RAISED if isinstance(failure, Raised) else Grade.WRONG

    def _compare(self, step: Problem, outputs: Outputs) -> list[Comparison]:
        got = self.kind.quantities(outputs)
        parts = [part for part in self.kind.expected(step, self.check.quantities) if part.quantity in got]
        averages = {name: values[0] + (values - values[0]).mean(axis=0) for name, values in got.items()}
        yardstick, chances = Yardstick(self.kind, step, parts), self.kind.chance(step, parts, got)
        return [yardstick.compare(n, averages[part.quantity][part.where], chances[n]) for n, part in enumerate(parts)]
