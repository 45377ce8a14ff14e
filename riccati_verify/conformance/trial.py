"""Running the subject on one problem, and the one place that judges its answer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.checks import Quantity
from riccati_verify.conformance.oracle import certified_steady, exact_analysis, localized_covariance
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.subject import Failure, Lost, Malformed, NotFinite, Outputs, Raised, Subject
from riccati_verify.conformance.tolerance import (
    COARSEST,
    Expected,
    expected_analysis,
    expected_steady,
    sampling_allowances,
)

# Anomalies that a stochastic filter draws for one problem, in at most so many calls, a few to a request.
_DEGREES, _CALLS_IN_A_REQUEST = 1024, 64


class Verdict(IntEnum):
    """A problem has the highest verdict of its parts."""

    ACCURATE = 0
    LOSSY = 1
    UNDECIDED = 2
    LOST = 3
    RAISED = 4
    WRONG = 5


@dataclass(frozen=True)
class Comparison:
    quantity: Quantity
    block: int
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
    def verdict(self) -> Verdict:
        error, (_, _, stable, textbook) = self.error, self.expected
        if error <= min(stable, COARSEST):
            return Verdict.ACCURATE
        if textbook < min(error, 1):
            return Verdict.WRONG
        return Verdict.LOSSY if stable <= COARSEST else Verdict.UNDECIDED


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    problem: Problem  # cut off at the cycle that was judged
    step: Problem  # the call that was judged
    comparison: Comparison | None = None
    message: str = ""
    outputs: Outputs = field(default_factory=list)

    @property
    def error(self) -> float:
        return self.comparison.error if self.comparison else 0


class Trial:
    """Calling it on a problem gives the outcome."""

    def __init__(self, subject: Subject, promise: Promise, quantities: tuple[Quantity, ...]) -> None:
        self.subject, self.promise = subject, promise
        self.quantities = ("mean",) if promise.contract == "mean" else quantities
        self.calls = 0

    def __call__(self, problem: Problem) -> Outcome:
        try:
            return self._run(problem)
        except ArithmeticError as error:
            return Outcome(Verdict.UNDECIDED, problem, problem, message=f"no right answer was found: {error}")

    def _run(self, problem: Problem) -> Outcome:
        """Over several cycles, those numbered 1, 2, 4, ... and the last are judged, each on its own inputs."""
        step, outcomes, cycle = problem, [], 1
        try:
            if problem.earlier:
                with suppress(Raised, Malformed, NotFinite):
                    self._call(replace(problem, inputs=problem.earlier))
            for cycle in range(1, problem.cycles + 1):
                judged = cycle == problem.cycles or (cycle.bit_count() == 1 and self.promise.contract != "stochastic")
                outputs = self._call(step, repeats(step, self.promise) if judged else 1)
                if judged:
                    with np.errstate(all="ignore"):
                        worst = max(self._compare(step, outputs), key=lambda part: (part.verdict, part.error))
                    outcomes.append(Outcome(worst.verdict, replace(problem, cycles=cycle), step, worst, "", outputs))
                    if worst.verdict == Verdict.WRONG:
                        break
                if cycle < problem.cycles and (step := self._forecast(step, outputs)).diverged:
                    outcomes.append(Outcome(Verdict.UNDECIDED, problem, step, message="the cycles diverged"))
                    break
        except Failure as failure:
            outcomes.append(
                Outcome(self._blame(failure, step), replace(problem, cycles=cycle), step, None, str(failure))
            )
        return max(outcomes, key=lambda outcome: (outcome.verdict, outcome.error))

    def _call(self, problem: Problem, count: int = 1) -> Outputs:
        arguments, d = problem.arguments(self.promise), problem.d
        shapes = {"kalman": [(d,), (d, d)]}.get(self.promise.kind, [arguments[0].shape])
        sizes = [min(_CALLS_IN_A_REQUEST, count - done) for done in range(0, count, _CALLS_IN_A_REQUEST)]
        self.calls += count
        replies = [self.subject.call(arguments, shapes, size) for size in sizes]
        outputs = [np.concatenate(parts) for parts in zip(*replies, strict=True)]
        return [outputs[0].mT] if self.promise.members_in_rows else outputs

    def _forecast(self, step: Problem, outputs: Outputs) -> Problem:
        A = step.dynamics
        assert A is not None
        with np.errstate(all="ignore"):
            if self.promise.has_members:
                return step.with_inputs(E=A @ outputs[0][0]).rounded(self.promise)
            return step.with_inputs(m=A @ outputs[0][0], P=A @ outputs[1][0] @ A.T).rounded(self.promise)

    def _blame(self, failure: Failure, step: Problem) -> Verdict:
        if isinstance(failure, Lost):
            return Verdict.LOST
        # Where the usual formulas keep no digit, their matrices can be singular or indefinite.
        hopeless = any(part.textbook >= 1 for parts in expectations(step, self.promise) for part in parts.values())
        if hopeless and not isinstance(failure, Malformed):
            return Verdict.UNDECIDED
        return Verdict.RAISED if isinstance(failure, Raised) else Verdict.WRONG

    def _compare(self, step: Problem, outputs: Outputs) -> Iterator[Comparison]:
        blocks = expectations(step, self.promise)
        if "cross-covariance" in self.quantities:
            yield _across_blocks(step, self.promise, [parts["covariance"] for parts in blocks], outputs[0])
            return
        for block, (parts, (_, rows)) in enumerate(zip(blocks, step.slices, strict=True)):
            got: dict[Quantity, Array]
            chance: dict[Quantity, Array] = {}
            if self.promise.has_members:
                members = outputs[0][:, rows]
                means, covariance = moments(members)
                got = {"mean": means[0] + (means - means[0]).mean(axis=0), "covariance": covariance}
                if self.promise.contract == "stochastic":
                    allowances = sampling_allowances(parts["covariance"].value, means, members.shape[-1])
                    chance = dict(zip(got, allowances, strict=True))
            else:
                got = {"mean": outputs[0][0], "covariance": outputs[-1][0]}
            for quantity, expected in parts.items():
                if quantity in self.quantities:
                    yield Comparison(quantity, block, got[quantity], expected, chance.get(quantity, 0))


def repeats(problem: Problem, promise: Promise) -> int:
    """Calls on one input. With 64 or more, their means all lie on one side of the right one only by a fault."""
    if promise.contract != "stochastic":
        return 1
    return max(64, _DEGREES // (problem.inputs["E"].shape[1] - 1))


def moments(members: Array) -> tuple[Array, Array]:
    """Of a stack of ensembles: each one's mean, and the average covariance."""
    X = members - members[..., :1]  # exact where the members are close together and far from the origin
    means = X.mean(axis=-1, keepdims=True)
    X = X - means
    return members[..., 0] + means[..., 0], (X @ X.mT).mean(axis=0) / (X.shape[-1] - 1)


def expectations(problem: Problem, promise: Promise) -> list[dict[Quantity, Expected]]:
    """The right answer for each block."""
    if promise.kind == "riccati":
        return [{"covariance": expected_steady(problem, certified_steady(problem.inputs, problem.units), promise)}]
    pairs = (
        expected_analysis(part, exact_analysis(part.inputs, promise.contract), promise) for part in problem.local()
    )
    return [{"mean": mean, "covariance": covariance} for mean, covariance in pairs]


def _across_blocks(problem: Problem, promise: Promise, blocks: list[Expected], members: Array) -> Comparison:
    """The whole covariance, with no limit on the blocks of the diagonal, which other checks judge."""
    deviations = np.concatenate([np.sqrt(part.scale.diagonal()) for part in blocks])
    stable, textbook = max(part.stable for part in blocks), max(part.textbook for part in blocks)
    expected = Expected(
        localized_covariance(problem, promise.contract), np.outer(deviations, deviations), stable, textbook
    )
    exempt = block_diag(*(np.full(part.value.shape, np.inf) for part in blocks))
    return Comparison("cross-covariance", 0, moments(members)[1], expected, exempt)
