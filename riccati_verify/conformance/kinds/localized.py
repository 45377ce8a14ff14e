"""An ensemble analysis of each block by itself, as in Algorithm 2. H and R come as lists of blocks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from riccati_strategies import Draw
from riccati_strategies.dyadic import block_diagonal
from riccati_verify.arithmetic import Array, Mpmath, block, to_float64, using
from riccati_verify.conformance.kind import Check, Expected, Method, Mistake, Quantities
from riccati_verify.conformance.kinds.ensemble import ENSEMBLE_CHECKS, EnsembleKind
from riccati_verify.conformance.parts import transforms
from riccati_verify.conformance.parts.analysis import CYCLING, LocalProblem, analysis_checks
from riccati_verify.conformance.parts.changes import draw_exponent
from riccati_verify.conformance.parts.checks import fixed_at_one, under
from riccati_verify.conformance.parts.members import exact_ensemble
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.subjects.protocol import Outputs, Request, Signature
from riccati_verify.conformance.trial import Outcome
from riccati_verify.errors import InputError
from riccati_verify.theory.ensemble import Ensemble, ensemble_gain, transform

_ONE_BLOCK = (fixed_at_one("dimension"), fixed_at_one("observations"))


def _with_a_loud_block(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """One block's data are far off, which magnifies any leak into the others."""
    y = problem.inputs["y"].copy()
    y[draw.choice(problem.slices)[0]] += 2.0 ** draw_exponent(draw, promise, 30)
    return problem.with_inputs(y=y)


class LocalizedKind(EnsembleKind):
    checks = analysis_checks(
        *ENSEMBLE_CHECKS,
        Check("locality", "No block feels another's observations.", {"least_blocks": 2}, _with_a_loud_block,
              unless=_ONE_BLOCK),
        Check("cross-covariance", "The covariances between blocks are those of Algorithm 2.", {"least_blocks": 2},
              None, ("cross-covariance",), (under("mean", "stochastic"), *_ONE_BLOCK), cost=3),
        CYCLING,
    )  # fmt: skip

    @property
    def signature(self) -> Signature:
        return super().signature._replace(parameters=("E", "H_blocks", "R_blocks", "y"))

    def request(self, problem: Problem, repeats: int = 1) -> Request:
        whole = super().request(problem, repeats)
        E, H, R, y = whole.arguments.values()
        blocks = [H[k, j].copy() for k, j in problem.slices], [R[k, k].copy() for k, _ in problem.slices]
        sizes = (*whole.sizes, len(problem.blocks), *(size for block in problem.blocks for size in block[::-1]))
        return replace(whole, arguments=dict(zip(self.signature.parameters, (E, *blocks, y), strict=True)), sizes=sizes)

    def validate(self, problem: Problem) -> None:
        super().validate(problem)
        if np.min(problem.blocks or 0) < 1 or tuple(np.sum(problem.blocks, 0)) != (problem.d_y, problem.d):
            raise InputError("the blocks do not add up to the shape of H")

    def draw_block_count(self, draw: Draw, least: int, most: int) -> int:
        return draw.size(least, min(most, self.promise.dimension or most, self.promise.observations or most))

    def joined(self, parts: list[Inputs]) -> Problem:
        inputs = {
            name: (block_diagonal if name in "HR" else np.concatenate)([part[name] for part in parts])
            for name in parts[0]
        }
        return Problem(inputs, np.ones(len(inputs["E"])), tuple(part["H"].shape for part in parts))

    def local(self, problem: Problem, inputs: Inputs) -> Iterator[LocalProblem]:
        E, H, R, y = (inputs[name] for name in "EHRy")
        for k, j in problem.slices:
            yield LocalProblem(j, inputs | {"E": E[..., j, :], "H": H[..., k, j], "R": R[..., k, k], "y": y[..., k]})

    def judged(self, problem: Problem) -> list[slice]:
        return [j for _, j in problem.slices]

    def local_lines(self, expected: Expected, problem: Problem) -> list[str]:
        n = self.judged(problem).index(expected.where[0]) if expected.where else 0
        k, j = problem.slices[n]
        return [f"E, H, R, y = E[{j.start}:{j.stop}], H_blocks[{n}], R_blocks[{n}], y[{k.start}:{k.stop}]"]

    def quantities(self, outputs: Outputs) -> Quantities:
        got = super().quantities(outputs)
        return got | {"cross-covariance": got["covariance"]}

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        if "cross-covariance" not in quantities:
            return super().expected(problem, quantities)
        blocks = super().expected(problem, ("covariance",))
        # The blocks of the diagonal, which other checks judge, get an infinite scale.
        exempt = block_diagonal([np.full(part.value.shape, np.inf) for part in blocks])
        deviations = np.sqrt(np.concatenate([part.prior_scale.diagonal() for part in blocks]))
        scale = np.outer(deviations, deviations) + exempt
        return [Expected("cross-covariance", self._whole_covariance(problem), scale, scale)]

    def _whole_covariance(self, problem: Problem) -> Array:
        """With the literal transform (16) in each block."""
        with using(Mpmath(128)):
            rows = []
            for _, inputs, _ in self.local(problem, problem.inputs):
                system, ensemble = self.sensors(inputs)[0], exact_ensemble(inputs, self.promise)
                X, denkf = ensemble.anomalies, self.promise.contract == "denkf"
                rows.append(
                    [
                        X - ensemble_gain(system, ensemble) @ system.H @ X / 2
                        if denkf
                        else X @ transform(system, ensemble)
                    ]
                )
            X = block(rows) * (problem.inputs["inflation"].item() if self.promise.inflation == "posterior" else 1)
            return to_float64(Ensemble(X[:, :1], X).covariance)

    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        if expected[0].quantity != "cross-covariance":
            return super().methods(problem, expected)

        def run(analysis: transforms.Transform, inputs: Inputs) -> Quantities:
            blocks = [self.transformed(analysis, local.inputs) for local in self.local(problem, inputs)]
            return self.quantities({"E": np.concatenate(blocks, axis=-2)})

        careful, usual = transforms.under(self.promise)
        symmetric = [each for each in usual if each is not transforms.serial]
        return [partial(run, each) for each in careful], [partial(run, each) for each in symmetric]

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        yield from super().mistakes(problem)
        yield Mistake("the analysis is not localized", lambda: self.right(replace(problem, blocks=())))

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        yield from super().symptoms(outcome)
        if outcome.comparison and outcome.comparison.expected.quantity == "cross-covariance":
            got = self.quantities(outcome.outputs)["covariance"][0]
            blocks = self.expected(outcome.step, ("covariance",))
            if all((abs(got[part.where] - part.value) <= part.scale * outcome.error / 1000).all() for part in blocks):
                yield "the members of the blocks are paired differently than by the symmetric square root"


KIND = LocalizedKind
