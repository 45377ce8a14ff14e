"""A solver for the steady forecast covariance: the stabilizing solution of the discrete Riccati equation."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_factor, draw_system
from riccati_verify.arithmetic import matrix
from riccati_verify.conformance.kind import Check, Expected, Kind, Mistake, Quantities, axes
from riccati_verify.conformance.parts import checks
from riccati_verify.conformance.parts.changes import reach, with_all_digits
from riccati_verify.conformance.parts.checks import only_definite
from riccati_verify.conformance.parts.drawing import Noise, draw_r
from riccati_verify.conformance.parts.mistakes import misread
from riccati_verify.conformance.parts.oracle import certified_steady
from riccati_verify.conformance.parts.tolerance import expected_steady
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.subjects.protocol import Outputs
from riccati_verify.conformance.trial import Outcome
from riccati_verify.filters.covariances import factor, whitener
from riccati_verify.theory.riccati import analysis, closed_loop
from riccati_verify.theory.solvers.doubling import residual
from riccati_verify.theory.system import System


class RiccatiKind(Kind):
    inputs = axes(A="dd", H="kd", R="kk", Q="dd")
    outputs = axes(P="dd")
    checks = (
        Check("forward-error", "The steady covariance, on ordinary input.", {"Q": "definite", "noise": "diagonal"},
              with_all_digits),
        Check("stabilizing", "Q = 0, where P = 0 solves the equation too but does not stabilize.", {"Q": "zero"},
              unless=(only_definite,)),
        Check("singular-q", "A singular Q, which may miss the unstable modes.", {"Q": "singular"},
              unless=(only_definite,)),
        Check("stable-a", "No unstable mode.", {"A": "stable"}),
        Check("slow-modes", "Eigenvalues as near as 2^-16 to the unit circle.", {"A": "slow"}),
        Check("unit-circle", "An eigenvalue 1 or -1, with a definite Q.", {"Q": "definite", "A": "neutral"}),
        checks.CORRELATED_R, checks.TINY_R, checks.HUGE_R, checks.JOINT_UNITS, checks.MIXED_UNITS,
        Check("larger", "Up to 12 variables.", {"large": True}, cost=4),
        checks.KEPT_STATE,
    )  # fmt: skip

    def draw(self, draw: Draw, **options: Any) -> Problem:
        return self._draw_plain(draw, **options)

    def _draw_plain(
        self, draw: Draw, Q: str | None = None, noise: Noise | None = None, A: str = "unstable", large: bool = False
    ) -> Problem:
        """A detectable system with a stabilizing solution; a `neutral` one needs a definite Q for that."""
        promise = self.promise
        if Q is None:
            Q = "definite" if promise.definite_p else draw.choice(["definite", "definite", "singular", "zero"])
        system = draw_system(
            draw,
            max_d=12 if large else 4,
            min_gap=2.0 ** -reach(promise, 16) if A == "slow" else 1 / 16,
            breaks="has_unstable_part" if A == "stable" else "hyperbolic" if A == "neutral" else None,
        )
        H, d = system.H, system.d
        if noise == "correlated" and system.d_y == 1:
            H = np.vstack([H, draw.integers(1, d, bound=2)])
        if Q == "singular" and draw.sometimes():
            Z = system.T[:, system.r_u :]  # it reaches no unstable mode
        else:
            Z = draw_factor(draw, d, d if Q == "definite" else 0 if Q == "zero" else draw.size(0, d - 1))
        return Problem({"A": system.A, "H": H, "R": draw_r(draw, promise, len(H), noise), "Q": Z @ Z.T}, np.ones(d))

    def validate(self, problem: Problem) -> None:
        whitener("R", problem.inputs["R"], (problem.d_y,))
        factor("Q", problem.inputs["Q"])

    def right(self, problem: Problem) -> Quantities:
        return {"covariance": certified_steady(problem.inputs, problem.units).covariance}

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        return [expected_steady(problem, certified_steady(problem.inputs, problem.units), self.promise)]

    def quantities(self, outputs: Outputs) -> Quantities:
        return {"covariance": outputs["P"]}

    def expression(self, quantity: str, call: str) -> str:
        return call

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        A, Q = problem.inputs["A"], problem.inputs["Q"]

        def analysed() -> Quantities:
            return {"covariance": analysis(_system(problem), matrix(self.right(problem)["covariance"])).entries}

        yield from misread(self, problem, iter([("A is transposed", {"A": A.T}), ("Q is ignored", {"Q": 0 * Q})]))
        yield Mistake("this is the analysis covariance, not the forecast covariance", analysed)

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        assert outcome.comparison
        system, P = _system(outcome.step), matrix(outcome.outputs["P"][0])
        misfit = abs(residual(system, matrix(outcome.step.inputs["Q"]), P).entries) / outcome.comparison.expected.scale
        if misfit.max() < outcome.error / 1000 and abs(np.linalg.eigvals(closed_loop(system, P).entries)).max() >= 1:
            yield "this solves the equation but is not the stabilizing solution: its closed loop is unstable"


def _system(problem: Problem) -> System:
    return System(*(matrix(problem.inputs[name]) for name in "AHR"))


KIND = RiccatiKind
