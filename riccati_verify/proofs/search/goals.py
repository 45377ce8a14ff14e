"""The search for a proof of all that a claim states."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Float64, using
from riccati_verify.proofs.checker.rules import Fact, Step
from riccati_verify.proofs.search.context import Attempts, Context, Theorem, first, steps
from riccati_verify.proofs.search.equations import as_invariant, best_guess, is_equal
from riccati_verify.proofs.search.signs import is_definite, is_invertible, is_semidefinite
from riccati_verify.proofs.search.squares import by_congruences
from riccati_verify.proofs.tracer.statement import Statement


class Derivation(NamedTuple):
    steps: list[Step]
    assumed: list[Fact]  # inverses whose existence it does not show


class NoProof(Exception):
    """`doubted` says that the goal fails on random matrices that meet the hypotheses."""

    def __init__(self, reason: str, doubted: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.doubted = reason, doubted


class Search:
    """Proves the goals of one statement, and then of its false variants, which share its lemmas."""

    def __init__(self, statement: Statement, spend: Callable[[int], None]) -> None:
        tactics: dict[str, Callable[..., Attempts]] = {
            "equal": is_equal,
            "semidefinite": is_semidefinite,
            "definite": is_definite,
            "invertible": is_invertible,
        }
        self._context = Context(statement, tactics, spend)
        self._assumed: list[Fact] = []

    def derivation(self, goals: dict[Fact, str], *, insist: bool = False) -> Derivation:
        """With `insist`, an equation that seems false gets the likeliest steps, for the checker to refuse."""
        try:
            with using(Float64()), np.errstate(all="ignore"):
                if not insist and (false := next((goal for goal in goals if not self._seems_true(goal)), None)):
                    raise NoProof(f"{goals[false]} does not follow from the hypotheses that the prover knows", True)
                proof = steps([self._theorem(goal, name, insist) for goal, name in goals.items()])
        except (ArithmeticError, ValueError, RecursionError) as error:  # LinAlgError is a ValueError
            raise NoProof(f"the search broke down on random matrices: {error}", True) from None
        return Derivation(
            proof, [step.fact for step in proof if step.fact in self._assumed and step.rule == "hypothesis"]
        )

    def _seems_true(self, goal: Fact) -> bool:
        example = self._context.example
        tests: dict[str, Callable[..., bool]] = {"equal": example.equal, "invertible": example.is_invertible}
        return tests.get(goal.kind, example.is_semidefinite)(*goal.terms)

    def _theorem(self, goal: Fact, name: str, insist: bool) -> Theorem:
        context = self._context
        theorem = context.prove(goal)
        if not theorem and goal.kind == "semidefinite" and self._seems_true(goal):
            theorem = first(by_congruences(context, *goal.terms))
        if not theorem and goal.kind == "equal" and self._seems_true(goal):
            theorem = as_invariant(context, *goal.terms)
        if not theorem and goal.kind == "invertible":
            theorem = Theorem("hypothesis", goal)
            self._assumed.append(goal)
            context.forget_failures()
        if not theorem and goal.kind == "equal" and insist:
            return best_guess(context, *goal.terms) or Theorem("algebra", goal)
        if not theorem:
            means = "no sum of congruences was found" if goal.kind == "semidefinite" else "no proof was found"
            raise NoProof(f"{means} for {name}")
        context.top.results[goal] = theorem
        return theorem
