"""How much of an error rounding explains: what honest methods are measured to lose on that very case.

The cases are small dyadic numbers, on which a method is often exact by luck. So each method is run on copies of the
case in slightly different units. That rounds every input, and makes every operation round.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.linalg import LinAlgError

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Expected, Kind, Method, Quantities
from riccati_verify.conformance.problem import Problem, in_units

MARGIN = 64  # an honest subject may lose this many times what was measured
COARSEST = 1e-3  # no larger error is called accurate, however ill-conditioned the case
_COPIES, _COPIES_OF_A_LARGE_CASE, _LARGE = 16, 3, 2000
# A method's worst rounding may be rare. An error this near to the allowance is measured against more copies.
_NEAR, _ROUNDS = 1000, 4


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
    """One part of an answer beside the right one."""

    got: Array
    expected: Expected
    chance: Array | float  # the allowance for sampling
    grade: Grade
    errors: Array  # as `Expected.errors` gives them
    limits: Array  # for each of them, the limit that decided the grade

    @property
    def error(self) -> float:
        """Relative to the posterior."""
        return float(self.errors[0])

    @property
    def exceeded(self) -> int:
        """Which of the errors to quote: the first that is over its limit."""
        return int(np.argmax(self.errors > self.limits))

    @property
    def tolerances(self) -> Array:
        """The limits on each entry, apart from chance."""
        return np.asarray(np.minimum(self.limits[0] * self.expected.scale, self.limits[1] * self.expected.prior_scale))

    def distance(self, value: Array) -> float:
        """The error that the answer would have, if this value were right."""
        return float(self.expected._replace(value=value).errors(self.got, self.chance)[0])


class Yardstick:
    """Grades answers to one problem. A method is run only if those before it leave an error unexplained."""

    def __init__(self, kind: Kind, problem: Problem, parts: list[Expected]) -> None:
        self.kind, self.problem, self.parts = kind, problem, parts
        self.careful, self.usual = kind.methods(problem, parts)
        self.eps = float(np.finfo(kind.promise.dtype).eps)
        self.losses: dict[tuple[Method, int], Array] = {}

    def compare(self, part: int, got: Array, chance: Array | float) -> Comparison:
        expected = self.parts[part]
        errors = expected.errors(got, chance)

        def graded(grade: Grade, limits: Array) -> Comparison:
            return Comparison(got, expected, chance, grade, errors, limits)

        # An answer with three quarters of its digits right is always accurate, and one with two thirds never wrong.
        stable = self._allowance(part, errors, self.careful, np.full(3, self.eps ** (3 / 4)))
        if (errors <= stable).all():
            return graded(Grade.ACCURATE if errors[0] <= COARSEST else Grade.UNDECIDED, stable)
        if errors[1] <= self.kind.promise.tolerance:
            return graded(Grade.LOSSY, stable)
        floor = np.array([self.eps ** (2 / 3), self.eps ** (2 / 3), np.inf])
        textbook = self._allowance(part, errors, self.careful + self.usual, floor)
        if (errors > textbook).any():
            return graded(Grade.WRONG, textbook)
        return graded(Grade.LOSSY, stable)

    def is_hopeless(self) -> bool:
        """Whether a textbook method breaks down or keeps no digit, so that an exception or a NaN shows no fault."""
        for round in range(_ROUNDS):
            losses = []
            for method in self.careful + self.usual:
                losses.append(self._loss(method, round))
                if MARGIN * losses[-1][:, 1].max() >= 1:
                    return True
            if np.max(losses) < self.eps**0.5:  # far from any breakdown
                break
        return False

    def _allowance(self, part: int, errors: Array, methods: list[Method], floor: Array) -> Array:
        allowed = floor
        for round in range(_ROUNDS):
            for method in methods:
                if (errors <= allowed).all():
                    return allowed
                measured = MARGIN * self._loss(method, round)[part]
                allowed = np.maximum(allowed, np.where(measured < 1, measured, np.inf))  # no digit left, no limit
            if (errors > _NEAR * allowed).any():
                break
        return allowed

    def _loss(self, method: Method, round: int) -> Array:
        """The method's largest errors in each part. One that breaks down on a copy has lost everything."""
        if (method, round) not in self.losses:
            self.losses[method, round] = loss = np.zeros((len(self.parts), 3))
            try:
                answers = self._run(method, np.random.default_rng(round))
            except LinAlgError:
                loss[:] = np.inf
            else:
                for part, expected in enumerate(self.parts):
                    if expected.quantity in answers:
                        loss[part] = expected.errors(answers[expected.quantity][:, *expected.where]).max(axis=0)
        return self.losses[method, round]

    def _run(self, method: Method, rng: np.random.Generator) -> Quantities:
        """On a stack of copies, whose axis follows that of time; the answers come back in the case's own units."""
        problem, given = self.problem, self.kind.given(self.problem, self.parts)
        count = _COPIES_OF_A_LARGE_CASE if problem.entries > _LARGE else _COPIES
        state, data = (rng.uniform(0.7, 1.4, (count, size)) for size in (problem.d, problem.d_y))
        stacks = {name: M[:, None] if self.kind.inputs.get(name, "d")[0] in "TS" else M for name, M in given.items()}
        copies = {name: M.astype(self.kind.promise.dtype) for name, M in in_units(stacks, state, data).items()}
        return self.kind.restored(problem, method(copies), state, data)
