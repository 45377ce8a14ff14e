"""A whole run of a square-root ensemble filter on a model with no noise. It returns the analysis ensembles."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import matrix, using
from riccati_verify.conformance.kind import Check, Expected, Method, Mistake, Quantities, axes
from riccati_verify.conformance.parts import checks, recursions, transforms, updates
from riccati_verify.conformance.parts.drawing import Prior, draw_deviations, draw_member_count
from riccati_verify.conformance.parts.joint_gaussian import arithmetic_for, conditioned
from riccati_verify.conformance.parts.members import moments, moments_expression
from riccati_verify.conformance.parts.mistakes import misread, of_inflation
from riccati_verify.conformance.parts.runs import RunKind, misreadings_of_time, run_checks
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.subjects.protocol import Outputs
from riccati_verify.errors import InputError
from riccati_verify.filters.covariances import whitener
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.kalman import Gaussian


class EnsembleRunKind(RunKind):
    inputs = axes(E="dN", A="Sdd", H="Tkd", R="Tkk", y="Tk")
    outputs = axes(E="TdN")
    declarations = ("missing", "time_invariant", "members_in_rows", "members", "inflation")
    checks = run_checks(
        checks.TWO_MEMBERS,
        checks.FEW_MEMBERS,
        Check("singular-a", "A singular A.", {"singular": "A"}, unless=(checks.only_definite,)),
    )

    def draw_prior(self, draw: Draw, prior: Prior, d: int) -> Inputs:
        N = draw_member_count(draw, self.promise, prior, [d])
        return {"E": draw_deviations(draw, prior, d, N) + draw.integers(d, 1)}

    def validate(self, problem: Problem) -> None:
        whitener("R", problem.inputs["R"], problem.inputs["y"].shape)
        if self.sizes(problem)["N"] < 2:
            raise InputError("E needs at least two members")

    def right(self, problem: Problem) -> Quantities:
        """Inflating each posterior is inflating each prior but the first, and the answer."""
        inputs, factor = problem.inputs, float(problem.inputs.get("inflation", 1))
        after = factor if self.promise.inflation == "posterior" else 1
        with using(arithmetic_for(inputs)):
            ensemble = Ensemble.of(matrix(inputs["E"]))
            prior = Gaussian(ensemble.mean, ensemble.covariance / after / after)
            run = conditioned(prior, inputs | {"Q": 0 * inputs["A"]}, factor)
        return run | {"filtered_covariances": run["filtered_covariances"] * after**2}

    def quantities(self, outputs: Outputs) -> Quantities:
        return dict(zip(("filtered_means", "filtered_covariances"), moments(outputs["E"]), strict=True))

    def expression(self, quantity: str, call: str) -> str:
        each = moments_expression("members" + ".T" * self.promise.members_in_rows, quantity == "filtered_means")
        return f"[{each} for members in np.array({call})]"

    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        careful, usual = ([partial(self._run, each) for each in group] for group in transforms.under(self.promise))
        on_moments = [partial(self._run_on_moments, each) for each in (updates.symmetric_form, *updates.FROM_ROOTS)]
        return [*careful], [*usual, *on_moments]

    def _run(self, transform: transforms.Transform, inputs: Inputs) -> Quantities:
        E, analyses = inputs["E"], []
        for t, sensors in enumerate(zip(*recursions.masked(inputs), strict=True)):
            E = inputs["A"][t - 1] @ E if t else E
            analyses.append(E := transforms.analyse(transform, self.promise, inputs.get("inflation"), E, *sensors))
        return self.quantities({"E": np.array(analyses, float)})

    def _run_on_moments(self, update: updates.Update, inputs: Inputs) -> Quantities:
        """For a subject that updates the moments, and then finds members that have them."""
        (m, P), factor = moments(inputs["E"]), inputs.get("inflation", 1)
        after = factor**2 if self.promise.inflation == "posterior" else 1
        run = recursions.run(update, None, inputs | {"m": m, "P": P / after, "Q": 0 * inputs["A"]}, factor)
        return {"filtered_means": run["filtered_means"], "filtered_covariances": run["filtered_covariances"] * after}

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        inputs, N = problem.inputs, self.sizes(problem)["N"]
        misreadings = [("the divisor is N, not N - 1", {"R": inputs["R"] * N / (N - 1)})]
        if len(A := inputs["A"]):
            misreadings.append(
                ("E is forecast before the first observation, though it is that forecast", {"E": A[0] @ inputs["E"]})
            )
            misreadings.append(("the members are not forecast", {"A": 0 * A + np.eye(problem.d)}))
        yield from misread(self, problem, misreadings_of_time(inputs), misreadings)
        yield from of_inflation(self, problem)

        def forecasts() -> Quantities:
            return {
                name.replace("forecast", "filtered"): M for name, M in self.right(problem).items() if "forecast" in name
            }

        yield Mistake("these are the forecast ensembles, not the analyses", forecasts)


KIND = EnsembleRunKind
