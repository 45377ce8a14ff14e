"""What the kinds of one analysis step have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from riccati_strategies import Draw, System, draw_admissible_factor, draw_system
from riccati_strategies.dyadic import block_diagonal
from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Expected, Kind, Mistake, Quantities
from riccati_verify.conformance.parts import checks
from riccati_verify.conformance.parts.changes import with_all_digits
from riccati_verify.conformance.parts.checks import only_definite, under
from riccati_verify.conformance.parts.drawing import Noise, Prior, draw_deviations, draw_r, spanning
from riccati_verify.conformance.parts.oracle import exact_analysis
from riccati_verify.conformance.parts.tolerance import expected_analysis
from riccati_verify.conformance.problem import Inputs, Problem

CYCLES = 256
_LARGE = (1, 2, 3, 6, 9, 12, 17, 24)
_ORDINARY = {"prior": "definite", "noise": "diagonal"}


def analysis_checks(*own: Check) -> tuple[Check, ...]:
    return (
        Check("mean", "The analysis mean, on ordinary input.", _ORDINARY, with_all_digits, ("mean",)),
        Check("covariance", "The analysis covariance, on ordinary input.", _ORDINARY, with_all_digits,
              ("covariance",), (under("mean"),)),
        Check("singular-p", "A singular prior covariance.", {"prior": "singular"}, unless=(only_definite,)),
        Check("zero-spread", "No spread in some variables, or in all.", {"prior": "zero spread"},
              unless=(only_definite,)),
        *own,
        Check("many-observations", "More observations than members, or than variables for a Kalman filter.",
              {"crowded": True}),
        checks.CORRELATED_R, checks.TINY_R, checks.HUGE_R, checks.INNOVATIONS, checks.JOINT_UNITS,
        replace(checks.MIXED_UNITS, options={"family": "often uncorrelated"}),
        checks.ORIGIN,
        Check("larger", "Up to 24 variables and observations and 135 members.", {"large": True}, cost=4),
        Check("cycles", f"{CYCLES} cycles on an unstable system, each answer fed back as it is.",
              {"family": "cycling"}, unless=(under("mean"),), cost=5),
        checks.KEPT_STATE,
    )  # fmt: skip


class AnalysisKind(Kind):
    """One analysis step, whose mean and covariance are judged."""

    @abstractmethod
    def draw_prior(self, draw: Draw, X: Array) -> Inputs:
        """A prior whose spread is that of the columns of X."""

    def draw_block_count(self, draw: Draw, least: int, most: int) -> int:
        return 1

    def joined(self, parts: list[Inputs]) -> Problem:
        """The problem that has these blocks."""
        return Problem(parts[0], np.ones(parts[0]["H"].shape[1]))

    def local(self, problem: Problem) -> Iterator[tuple[slice, Problem]]:
        """Each group of variables that is analysed together, with the plain problem that it solves."""
        yield slice(0, problem.d), problem

    def draw(self, draw: Draw, family: str = "plain", **options: Any) -> Problem:
        if family == "cycling":
            return self._draw_cycling(draw)
        if family == "often uncorrelated" and not draw.sometimes():
            return self._draw_uncorrelated(draw)
        return self._draw_plain(draw, **options)

    def _draw_plain(
        self,
        draw: Draw,
        prior: Prior | None = None,
        noise: Noise | None = None,
        crowded: bool = False,
        large: bool = False,
        least_blocks: int = 1,
    ) -> Problem:
        """A `crowded` problem has more observations than members or state variables."""
        promise = self.promise
        if prior is None:
            rare: list[Prior] = [] if promise.definite_p else ["singular", "few members"]
            prior = draw.choice(["definite", "definite", *rare])
        J = self.draw_block_count(draw, least_blocks, 3)
        sizes = _LARGE if large else range(1, 4 if crowded or J > 1 else 5)
        dimensions = [draw.choice(sizes[prior in ("singular", "few members") :]) for _ in range(J)]
        if prior in ("two members", "few members"):
            N = 2 if prior == "two members" else draw.size(2, min(dimensions))
        else:
            # Many members sharpen the test of a stochastic filter.
            many = large or (promise.contract == "stochastic" and not crowded)
            N = max(dimensions) + 1 + draw.choice([0, 1, 8, 30, 110] if many else [0, 1, 2])
        parts = []
        for d in dimensions:
            if crowded:
                d_y = (N if "E" in self.inputs else d) + draw.size(1, 2)
            else:
                d_y = draw.choice(sizes[noise == "correlated" :])
            H = draw.integers(d_y, d, bound=2)
            H[0, 0] = draw.nonzero()
            sensors = {"H": H, "R": draw_r(draw, promise, d_y, noise), "y": draw.integers(d_y, bound=4)}
            parts.append(self.draw_prior(draw, draw_deviations(draw, prior, d, N)) | sensors)
        return self.joined(parts)

    def _draw_uncorrelated(self, draw: Draw) -> Problem:
        """Diagonal P, H and R. No factorization mixes the variables, so their units excuse no error."""
        d = draw.size(2, 3)
        Z, H = np.diag(draw.pick([1, 2, 3], d)), np.diag(draw.nonzero(d))
        sensors = {"H": H, "R": draw_r(draw, self.promise, d, "diagonal"), "y": draw.integers(d, bound=4)}
        return self.joined([self.draw_prior(draw, np.hstack([Z, -Z])) | sensors])

    def _draw_cycling(self, draw: Draw) -> Problem:
        """An unstable system, and a prior that is uncertain about each of its unstable modes."""
        stable = 0 if self.promise.definite_p else None
        J = self.draw_block_count(draw, 1, 2)
        systems = [draw_system(draw, max_d=3, max_d_y=2, min_gap=1 / 16, max_stable=stable) for _ in range(J)]
        if self.promise.contract == "denkf":
            # It at most halves the spread, and would lose a system that grows faster or is poorly observed.
            systems = [System.of(9 / 8 * np.roll(np.eye(s.d), 1, axis=0), np.eye(s.d), r_u=s.d) for s in systems]
        N = max(system.d for system in systems) + draw.size(1, 3)
        parts = [
            self.draw_prior(draw, spanning(draw, draw_admissible_factor(draw, system), N))
            | {"H": system.H, "R": draw_r(draw, self.promise, system.d_y), "y": draw.integers(system.d_y)}
            for system in systems
        ]
        return replace(self.joined(parts), dynamics=block_diagonal([system.A for system in systems]), cycles=CYCLES)

    def right(self, problem: Problem) -> Quantities:
        parts = [exact_analysis(local.inputs, self.promise.contract) for _, local in self.local(problem)]
        return {
            "mean": np.concatenate([part.mean for part in parts]),
            "covariance": block_diagonal([part.covariance for part in parts]),
            "prior mean": np.concatenate([part.prior_mean for part in parts]),
        }

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        wanted = ("mean",) if self.promise.contract == "mean" else quantities or ("mean", "covariance")
        parts = []
        for block, (rows, local) in enumerate(self.local(problem)):
            mean, covariance = expected_analysis(
                local, exact_analysis(local.inputs, self.promise.contract), self.promise
            )
            place = f" of block {block}" * (len(problem.blocks) > 1)
            parts += [mean._replace(where=(rows,), place=place), covariance._replace(where=(rows, rows), place=place)]
        return [part for part in parts if part.quantity in wanted]

    def wrong_formulas(self, problem: Problem) -> Iterator[Mistake]:
        inputs = problem.inputs

        def reversed_innovation() -> Quantities:
            right = self.right(problem)
            return {"mean": 2 * right["prior mean"] - right["mean"]}

        def whole_y() -> Quantities:
            return self.right(problem.with_inputs(y=inputs["y"] + inputs["H"] @ self.right(problem)["prior mean"]))

        yield Mistake("the innovation has the wrong sign", reversed_innovation)
        yield Mistake("H m is not subtracted from y", whole_y)
        yield Mistake(
            "K R K' is missing, as when each member is moved by the gain with the same y",
            lambda: self.unperturbed(problem),
        )

    def unperturbed(self, problem: Problem) -> Quantities:
        parts = [(exact_analysis(local.inputs, "exact"), local.inputs["R"]) for _, local in self.local(problem)]
        return {"covariance": block_diagonal([part.covariance - part.gain @ R @ part.gain.T for part, R in parts])}

    def right_lines(self, expected: Expected, problem: Problem) -> list[str]:
        covariance = "P - K @ H @ P" + " + K @ H @ P @ H.T @ K.T / 4" * (self.promise.contract == "denkf")
        right = "m + K @ (y - H @ m)" if expected.quantity == "mean" else covariance
        return ["K = np.linalg.solve(H @ P @ H.T + R, H @ P).T", f"right = {right}"]

    def as_given(self, expression: str) -> str:
        """For a script: the expression, in the type that the subject takes."""
        return f"({expression}).astype(np.float32)" if self.promise.float32 else expression
