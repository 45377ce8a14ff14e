"""One Kalman analysis, of a mean and a covariance."""

from collections.abc import Iterator

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array, matrix
from riccati_verify.conformance.kind import Expected, Method, Mistake, Quantities, axes
from riccati_verify.conformance.parts import updates
from riccati_verify.conformance.parts.analysis import CYCLING, AnalysisKind, analysis_checks
from riccati_verify.conformance.parts.mistakes import misread, of_factor
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.subjects.protocol import Outputs
from riccati_verify.conformance.trial import Outcome
from riccati_verify.filters import kalman_update
from riccati_verify.theory.kalman import Gaussian


class KalmanKind(AnalysisKind):
    inputs = axes(m="d", P="dd", H="kd", R="kk", y="k")
    outputs = axes(m="d", P="dd")
    returns = "tuple"
    checks = analysis_checks(CYCLING)

    def draw_prior(self, draw: Draw, X: Array) -> Inputs:
        return {"m": draw.integers(len(X)), "P": X @ X.T / draw.pick([1, 4])}

    def prior(self, inputs: Inputs) -> Gaussian:
        """A P that cycling left asymmetric stands for its symmetric part."""
        P = matrix(inputs["P"])
        return Gaussian(matrix(inputs["m"][:, None]), (P + P.T) / 2)

    def given(self, problem: Problem, expected: list[Expected]) -> Inputs:
        return problem.inputs | {"P": updates.symmetric(problem.inputs["P"])}

    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        def run(update: updates.Update, inputs: Inputs) -> Quantities:
            m, P, _ = update(inputs["m"][..., None], inputs["P"], inputs["H"], inputs["R"], inputs["y"][..., None])
            return {"mean": m[..., 0], "covariance": P}

        usual = [*updates.usual(self.promise), updates.unscented]
        return self.as_methods(problem, run, updates.CAREFUL), self.as_methods(problem, run, usual)

    def validate(self, problem: Problem) -> None:
        kalman_update(*problem.inputs.values())

    def quantities(self, outputs: Outputs) -> Quantities:
        return {"mean": outputs["m"], "covariance": outputs["P"]}

    def expression(self, quantity: str, call: str) -> str:
        return super().expression("m" if quantity == "mean" else "P", call)

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        yield from misread(self, problem, of_factor("P", problem.inputs["P"]))
        yield from self.wrong_formulas(problem)

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        P = outcome.outputs["P"][0]
        if outcome.problem.cycles > 1 and abs(P - P.T).max() > abs(P).max() * outcome.error / 100:
            yield "the covariance is not kept symmetric"

    def forecast(self, problem: Problem, outputs: Outputs) -> Problem:
        A = np.asarray(problem.dynamics)
        return problem.with_inputs(m=A @ outputs["m"][0], P=A @ outputs["P"][0] @ A.T)

    def forecast_lines(self, call: str) -> list[str]:
        return [f"m, P = {call}", f"m, P = {self.as_given('A @ m')}, {self.as_given('A @ P @ A.T')}"]

    def right_lines(self, expected: Expected, problem: Problem) -> list[str]:
        return ["P = (P + P.T) / 2", *super().right_lines(expected, problem)]


KIND = KalmanKind
