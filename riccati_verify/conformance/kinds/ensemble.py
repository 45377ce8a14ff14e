"""One ensemble analysis, with the members in the columns of E."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Expected, Mistake, Quantities, axes
from riccati_verify.conformance.parts.analysis import AnalysisKind, analysis_checks
from riccati_verify.conformance.parts.checks import only_definite
from riccati_verify.conformance.parts.members import moments, moments_expression
from riccati_verify.conformance.parts.mistakes import misread
from riccati_verify.conformance.parts.tolerance import sampling_allowances
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.subjects.protocol import Outputs
from riccati_verify.conformance.trial import Outcome
from riccati_verify.filters import etkf

_DEGREES = 1024  # anomalies that a stochastic filter draws for one problem
MEMBER_CHECKS = (
    Check("two-members", "N = 2.", {"prior": "two members"}, unless=(only_definite,)),
    Check("few-members", "N ≤ d.", {"prior": "few members"}, unless=(only_definite,)),
)


class EnsembleKind(AnalysisKind):
    inputs = axes(E="dN", H="kd", R="kk", y="k")
    outputs = axes(E="dN")
    declarations = ("contract", "members_in_rows", "members", "inflation")
    checks = analysis_checks(*MEMBER_CHECKS)

    def draw_prior(self, draw: Draw, X: Array) -> Inputs:
        return {"E": X + draw.integers(len(X))[:, None]}

    def validate(self, problem: Problem) -> None:
        etkf(*(problem.inputs[name] for name in "EHRy"))

    def quantities(self, outputs: Outputs) -> Quantities:
        return dict(zip(("mean", "covariance"), moments(outputs["E"]), strict=True))

    def expression(self, quantity: str, call: str) -> str:
        return moments_expression(call + ".T" * self.promise.members_in_rows, quantity == "mean")

    def repeats(self, problem: Problem) -> int:
        """At least 64, so that a right filter's means fall on both sides of the right one."""
        stochastic = self.promise.contract == "stochastic"
        return max(64, _DEGREES // (self.sizes(problem)["N"] - 1)) if stochastic else 1

    def chance(self, problem: Problem, expected: list[Expected], got: Quantities) -> list[Array | float]:
        if self.promise.contract != "stochastic":
            return super().chance(problem, expected, got)
        mean, covariance = sampling_allowances(self.right(problem)["covariance"], got["mean"], self.sizes(problem)["N"])
        return [(mean if part.quantity == "mean" else covariance)[part.where] for part in expected]

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        N, divisor = self.sizes(problem)["N"], "the divisor is N, not N - 1"

        def under(contract: str, factor: float = 1) -> Quantities:
            other = type(self)(replace(self.promise, contract=contract))  # type: ignore[arg-type]
            return {"covariance": factor * other.right(problem)["covariance"]}

        yield from misread(self, problem, iter([(divisor, {"R": problem.inputs["R"] * N / (N - 1)})]))
        yield from self.wrong_formulas(problem)
        yield Mistake(divisor, lambda: under(self.promise.contract, N / (N - 1)))
        yield Mistake(divisor, lambda: under(self.promise.contract, (N - 1) / N))
        yield Mistake("this is the DEnKF, whose contract is denkf", lambda: under("denkf"))
        yield Mistake("this is the exact covariance, whose contract is exact", lambda: under("exact"))

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        members, right = outcome.outputs["E"], self.right(outcome.step)
        unperturbed = self.unperturbed(outcome.step)["covariance"]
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
