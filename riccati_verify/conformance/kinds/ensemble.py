"""One ensemble analysis, with the members in the columns of E."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Expected, Method, Mistake, Quantities, axes
from riccati_verify.conformance.parts import checks, sampling, transforms, updates
from riccati_verify.conformance.parts.analysis import CYCLING, AnalysisKind, analysis_checks
from riccati_verify.conformance.parts.members import exact_ensemble, moments, moments_expression
from riccati_verify.conformance.parts.mistakes import misread, of_inflation
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Contract, Inflation, Promise
from riccati_verify.conformance.subjects.protocol import Outputs
from riccati_verify.conformance.trial import Outcome
from riccati_verify.filters import etkf
from riccati_verify.theory.kalman import Gaussian

_DEGREES, _MOST_CALLS = 1024, 16_384  # anomalies that a stochastic filter draws for one problem, in so many calls


def _for_a_sharp_test(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Precise observations make the perturbations count in the variance; vague ones, the forecast."""
    return problem.with_inputs(R=problem.inputs["R"] * draw.choice([1 / 64, 1 / 64, 1]))


ENSEMBLE_CHECKS = (
    checks.TWO_MEMBERS,
    checks.FEW_MEMBERS,
    Check("perturbations", "200,000 random anomalies for each case, to find a small bias.",
          {"prior": "definite", "sizes": (1, 2), "most_blocks": 1, "N": 200}, _for_a_sharp_test,
          unless=(checks.under("exact", "mean", "denkf"),), cost=10, effort=200),
)  # fmt: skip


class EnsembleKind(AnalysisKind):
    inputs = axes(E="dN", H="kd", R="kk", y="k")
    outputs = axes(E="dN")
    declarations = ("contract", "members_in_rows", "members", "inflation")
    checks = analysis_checks(*ENSEMBLE_CHECKS, CYCLING)

    def draw_prior(self, draw: Draw, X: Array) -> Inputs:
        return {"E": X + draw.integers(len(X))[:, None]}

    def validate(self, problem: Problem) -> None:
        etkf(*(problem.inputs[name] for name in "EHRy"))

    def quantities(self, outputs: Outputs) -> Quantities:
        return dict(zip(("mean", "covariance"), moments(outputs["E"]), strict=True))

    def expression(self, quantity: str, call: str) -> str:
        return moments_expression(call + ".T" * self.promise.members_in_rows, quantity == "mean")

    def prior(self, inputs: Inputs) -> Gaussian:
        ensemble = exact_ensemble(inputs, self.promise)
        return Gaussian(ensemble.mean, ensemble.covariance)

    def in_floats(self, inputs: Inputs) -> tuple[Array, Array, Array]:
        """H, R and y of a local problem, as a method takes them."""
        return inputs["H"], inputs["R"], inputs["y"][..., None]

    def transformed(self, transform: transforms.Transform, inputs: Inputs) -> Array:
        E = transforms.analyse(transform, self.promise, inputs.get("inflation"), inputs["E"], *self.in_floats(inputs))
        return E.astype(float)

    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        def run(transform: transforms.Transform, inputs: Inputs) -> Quantities:
            return EnsembleKind.quantities(self, {"E": self.transformed(transform, inputs)})

        def on_moments(update: updates.Update, inputs: Inputs) -> Quantities:
            """For a subject that updates the moments, and then finds members that have them."""
            m, X, n = transforms.centred(inputs["E"])
            before, after = (
                inputs["inflation"] ** 2 if self.promise.inflation == w else 1 for w in get_args(Inflation)
            )
            m, P, _ = update(m, before * X @ X.mT / n, *self.in_floats(inputs))
            return {"mean": m[..., 0], "covariance": after * P}

        careful, usual = (self.as_methods(problem, run, each) for each in transforms.under(self.promise))
        if self.promise.contract == "denkf":
            return careful, usual
        return careful, usual + self.as_methods(problem, on_moments, updates.usual(self.promise))

    def repeats(self, problem: Problem, effort: int = 1) -> int:
        """At least 64, so that a right filter's means fall on both sides of the right one."""
        if self.promise.contract != "stochastic":
            return 1
        return int(np.clip(effort * _DEGREES // (self.sizes(problem)["N"] - 1), 64, _MOST_CALLS))

    def detection_limit(self, problem: Problem, effort: int) -> float | None:
        repeats = self.repeats(problem, effort)
        return sampling.detection_limit(repeats, self.sizes(problem)["N"]) if repeats > 1 else None

    def chance(self, problem: Problem, expected: list[Expected], got: Quantities) -> list[Array | float]:
        if self.promise.contract != "stochastic":
            return super().chance(problem, expected, got)
        mean, covariance = sampling.allowances(self.right(problem)["covariance"], got["mean"], self.sizes(problem)["N"])
        return [(mean if part.quantity == "mean" else covariance)[part.where] for part in expected]

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        N, divisor = self.sizes(problem)["N"], "the divisor is N, not N - 1"

        def under(contract: Contract, factor: float = 1) -> Quantities:
            other = type(self)(replace(self.promise, contract=contract))
            return {"covariance": factor * other.right(problem)["covariance"]}

        yield from misread(self, problem, [(divisor, {"R": problem.inputs["R"] * N / (N - 1)})])
        yield from self.wrong_formulas(problem)
        yield from of_inflation(self, problem)
        yield Mistake(divisor, lambda: under(self.promise.contract, N / (N - 1)))
        yield Mistake(divisor, lambda: under(self.promise.contract, (N - 1) / N))
        yield Mistake("this is the DEnKF, whose contract is denkf", lambda: under("denkf"))
        yield Mistake("this is the exact covariance, whose contract is exact", lambda: under("exact"))

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        members, right = outcome.outputs["E"], self.right(outcome.step)
        unperturbed = self.right(outcome.step, share=1)["covariance"]
        has_noise = not np.allclose(moments(members[0])[1].diagonal(), unperturbed.diagonal(), atol=0)
        if len(members) > 1 and has_noise and not np.ptp(members, axis=0).any():
            yield "every call gives the same answer, as when a generator is seeded anew each time"
        # About the right mean, the members of a transform that is not centred still have the right spread.
        X, N = members[0] - right["mean"][:, None], members.shape[-1]
        drift = X.mean(axis=1) ** 2
        if abs((X**2).sum(axis=1) / (N - 1) - right["covariance"].diagonal()).max() < drift.max() / 1000:
            yield "the transform does not keep the anomalies centred"

    def forecast(self, problem: Problem, outputs: Outputs) -> Problem:
        return problem.with_inputs(E=np.asarray(problem.dynamics) @ outputs["E"][0])

    def forecast_lines(self, call: str) -> list[str]:
        return [f"E = {self.as_given(f'{call} @ A.T' if self.promise.members_in_rows else f'A @ {call}')}"]

    def right_lines(self, expected: Expected, problem: Problem) -> list[str]:
        return [
            *["E = E.T"] * self.promise.members_in_rows,
            *self.local_lines(expected, problem),
            "m, P = E.mean(axis=1), np.atleast_2d(np.cov(E))",
            *super().right_lines(expected, problem),
        ]

    def local_lines(self, expected: Expected, problem: Problem) -> list[str]:
        """`local` in Python, for a script: it sets E, H, R and y to those of the part that is expected."""
        return []


KIND = EnsembleKind
