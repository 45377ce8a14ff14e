"""An ensemble analysis of each block by itself, as in Algorithm 2. H and R come as lists of blocks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riccati_strategies import Draw
from riccati_strategies.dyadic import block_diagonal
from riccati_verify.conformance.kind import Check, Expected, Mistake, Quantities
from riccati_verify.conformance.kinds.ensemble import MEMBER_CHECKS, EnsembleKind
from riccati_verify.conformance.parts.analysis import analysis_checks
from riccati_verify.conformance.parts.changes import draw_exponent
from riccati_verify.conformance.parts.checks import under
from riccati_verify.conformance.parts.oracle import localized_covariance
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.subjects.protocol import Outputs, Request, Signature
from riccati_verify.conformance.trial import Outcome
from riccati_verify.errors import InputError


def _with_a_loud_block(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """One block's data are far off, which magnifies any leak into the others."""
    y = problem.inputs["y"].copy()
    y[draw.choice(problem.slices)[0]] += 2.0 ** draw_exponent(draw, promise, 30)
    return problem.with_inputs(y=y)


class LocalizedKind(EnsembleKind):
    checks = analysis_checks(
        *MEMBER_CHECKS,
        Check("locality", "No block feels another's observations.", {"least_blocks": 2}, _with_a_loud_block),
        Check("cross-covariance", "The covariances between blocks are those of Algorithm 2.", {"least_blocks": 2},
              None, ("cross-covariance",), (under("mean", "stochastic"),), cost=3),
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
        return draw.size(least, most)

    def joined(self, parts: list[Inputs]) -> Problem:
        inputs = {
            name: (block_diagonal if name in "HR" else np.concatenate)([part[name] for part in parts])
            for name in parts[0]
        }
        return Problem(inputs, np.ones(len(inputs["E"])), tuple(part["H"].shape for part in parts))

    def local(self, problem: Problem) -> Iterator[tuple[slice, Problem]]:
        E, H, R, y = (problem.inputs[name] for name in "EHRy")
        for k, j in problem.slices:
            yield j, Problem(problem.inputs | {"E": E[j], "H": H[k, j], "R": R[k, k], "y": y[k]}, problem.units[j])

    def local_lines(self, expected: Expected, problem: Problem) -> list[str]:
        block, (k, j) = next(pair for pair in enumerate(problem.slices) if pair[1][1] == expected.where[0])
        return [f"E, H, R, y = E[{j.start}:{j.stop}], H_blocks[{block}], R_blocks[{block}], y[{k.start}:{k.stop}]"]

    def quantities(self, outputs: Outputs) -> Quantities:
        got = super().quantities(outputs)
        return got | {"cross-covariance": got["covariance"]}

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        if "cross-covariance" not in quantities:
            return super().expected(problem, quantities)
        blocks = super().expected(problem, ("covariance",))
        deviations = np.concatenate([np.sqrt(part.scale.diagonal()) for part in blocks])
        # The blocks of the diagonal, which other checks judge, get an infinite scale.
        scale = np.outer(deviations, deviations) + block_diagonal([np.full(b.value.shape, np.inf) for b in blocks])
        value = localized_covariance([local for _, local in self.local(problem)], self.promise.contract)
        stable, textbook = max(part.stable for part in blocks), max(part.textbook for part in blocks)
        return [Expected("cross-covariance", value, scale, stable, textbook)]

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
