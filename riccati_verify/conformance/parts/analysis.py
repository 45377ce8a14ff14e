"""What the kinds of one analysis step have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riccati_strategies import Draw, System, draw_admissible_factor, draw_system
from riccati_strategies.dyadic import block_diagonal
from riccati_verify.arithmetic import Array, Mpmath, Rational, eye, matrix, to_float64, using
from riccati_verify.conformance.kind import Check, Expected, Kind, Method, Mistake, Quantities
from riccati_verify.conformance.parts import checks, drawing
from riccati_verify.conformance.parts.changes import with_all_digits
from riccati_verify.conformance.parts.checks import fixed, under
from riccati_verify.conformance.parts.drawing import Noise, Prior, draw_r, draw_size
from riccati_verify.conformance.parts.scales import expected_moments
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.theory import system as theory
from riccati_verify.theory.kalman import Gaussian
from riccati_verify.theory.riccati import analysis, analysis_factor, gain

CYCLES = 256
_LARGE = (1, 2, 3, 6, 9, 12, 17, 24)
# Variables and observations, just past the sizes at which buffers end and libraries change their algorithm.
_LARGEST = ((2, 2), (2, 35), (35, 2), (3, 67), (67, 3), (35, 35), (2, 131), (131, 2), (67, 67))
_LARGEST_IN_RATIONALS = 24
_ORDINARY = {"prior": "definite", "noise": "diagonal"}
CYCLING = Check(
    "cycles",
    f"{CYCLES} cycles on an unstable system, each answer fed back as it is.",
    {"family": "cycling"},
    unless=(under("mean"),),
    cost=5,
)


def analysis_checks(*own: Check) -> tuple[Check, ...]:
    sizes = (fixed("dimension", "observations"),)
    return (
        Check("mean", "The analysis mean, on ordinary input.", _ORDINARY, with_all_digits, ("mean",), ordinary=True),
        Check("covariance", "The analysis covariance, on ordinary input.", _ORDINARY, with_all_digits,
              ("covariance",), (under("mean"),), ordinary=True),
        checks.SINGULAR_P, checks.ZERO_SPREAD,
        Check("many-observations", "More observations than members, or than variables for a Kalman filter.",
              {"crowded": True}, unless=(fixed("observations"),)),
        checks.CORRELATED_R, checks.TINY_R, checks.HUGE_R, checks.INNOVATIONS, checks.JOINT_UNITS,
        replace(checks.MIXED_UNITS, options={"family": "often uncorrelated"}),
        checks.ORIGIN,
        Check("larger", "Up to 24 variables and observations and 135 members.", {"sizes": _LARGE}, unless=sizes,
              cost=4, hardness=checks.SIZE),
        Check("largest", "Variables, observations and members past 32, 64 and 128.", {"family": "largest"},
              unless=sizes, cost=8, strata=len(_LARGEST), hardness=checks.SIZE),
        *own,
        checks.KEPT_STATE,
    )  # fmt: skip


class LocalProblem(NamedTuple):
    """Some variables get their analysis from a plain problem of their own."""

    rows: Any  # their index in the whole state
    inputs: Inputs
    take: Any = slice(None)  # their index in the state of that problem


class AnalysisKind(Kind):
    """One analysis step, whose mean and covariance are judged."""

    @abstractmethod
    def draw_prior(self, draw: Draw, X: Array) -> Inputs:
        """A prior whose spread is that of the columns of X."""

    @abstractmethod
    def prior(self, inputs: Inputs) -> Gaussian:
        """In the current arithmetic."""

    def draw_block_count(self, draw: Draw, least: int, most: int) -> int:
        return 1

    def joined(self, parts: list[Inputs]) -> Problem:
        """The problem that has these blocks."""
        return Problem(parts[0], np.ones(parts[0]["H"].shape[1]))

    def local(self, problem: Problem, inputs: Inputs) -> Iterator[LocalProblem]:
        """`inputs` are the problem's own, or a stack of copies of them."""
        yield LocalProblem(slice(None), inputs)

    def sensors(self, inputs: Inputs) -> tuple[theory.System, Any]:
        """The system and the data of a local problem, in the current arithmetic."""
        H = matrix(inputs["H"])
        return theory.System(eye(H.shape[1]), H, matrix(inputs["R"])), matrix(inputs["y"][:, None])

    def draw(self, draw: Draw, family: str = "plain", **options: Any) -> Problem:
        if family == "cycling":
            problem = self._draw_cycling(draw)
        elif family == "largest":
            d, d_y = draw.choice(_LARGEST)
            problem = self._draw_plain(draw, "definite", sizes=[d], sensor_counts=[d_y], most_blocks=1)
        elif family == "often uncorrelated" and (form := draw.size(0, 2)) < 2:
            whole = form == 0 and not self.promise.members
            problem = self._draw_uncorrelated(draw) if whole else self._draw_plain(draw, noise="diagonal")
        else:
            problem = self._draw_plain(draw, **options)
        return problem.with_inputs(**drawing.draw_inflation(draw, self.promise))

    def _draw_plain(
        self,
        draw: Draw,
        prior: Prior | None = None,
        noise: Noise | None = None,
        crowded: bool = False,  # with more observations than members or variables
        sizes: Any = None,
        sensor_counts: Any = None,
        least_blocks: int = 1,
        most_blocks: int = 3,
        N: int | None = None,
    ) -> Problem:
        promise = self.promise
        prior = prior or drawing.draw_prior_form(draw, promise)
        J = self.draw_block_count(draw, least_blocks, most_blocks)
        # Many members sharpen the test of a stochastic filter.
        many = bool(sizes or promise.dimension or promise.contract == "stochastic") and not crowded
        sizes = sizes or range(1, 4 if crowded or J > 1 else 5)
        options = drawing.dimensions(promise, prior, sizes)
        dimensions = [draw_size(draw, share, options) for share in _shares(promise.dimension, J)]
        N = promise.members or N or drawing.draw_member_count(draw, promise, prior, dimensions, many)
        parts = []
        for d, share in zip(dimensions, _shares(promise.observations, J), strict=True):
            if crowded:
                d_y = (N if "E" in self.inputs else d) + draw.size(1, 2)
            else:
                d_y = draw_size(draw, share, sensor_counts or sizes[noise == "correlated" :])
            H, R, y = drawing.draw_h(draw, d_y, d), draw_r(draw, promise, d_y, noise), draw.integers(d_y, bound=4)
            parts.append(self.draw_prior(draw, drawing.draw_deviations(draw, prior, d, N)) | {"H": H, "R": R, "y": y})
        return self.joined(parts)

    def _draw_uncorrelated(self, draw: Draw) -> Problem:
        """Diagonal P, H and R. No factorization mixes the variables, so their units excuse no error."""
        d = draw_size(draw, self.promise.dimension, (2, 3))
        d_y = self.promise.observations or d
        Z, H = np.diag(draw.pick([1, 2, 3], d)), np.eye(d_y, d) * draw.nonzero(d)
        sensors = {"H": H, "R": draw_r(draw, self.promise, d_y, "diagonal"), "y": draw.integers(d_y, bound=4)}
        return self.joined([self.draw_prior(draw, np.hstack([Z, -Z])) | sensors])

    def _draw_cycling(self, draw: Draw) -> Problem:
        """An unstable system, and a prior that is uncertain about each of its unstable modes."""
        promise = self.promise
        if promise.contract == "denkf" or promise.inflation or promise.members or promise.dimension:
            # Such a filter would lose a system that grows fast or is poorly observed.
            d = draw_size(draw, promise.dimension, drawing.dimensions(promise, "definite", (1, 2, 3)))
            d_y, enough = promise.observations or d, d < (promise.members or np.inf)
            growth = 9 / 8 if enough and (d_y >= d or (promise.contract != "denkf" and d <= 8)) else 1
            systems = [System.of(growth * np.roll(np.eye(d), 1, axis=0), np.eye(d_y, d), r_u=d)]
            roots = [drawing.draw_root(draw, d, d)]
        else:
            J, stable = (
                self.draw_block_count(draw, 1, 1 if promise.observations else 2),
                0 if promise.definite_p else None,
            )
            systems = [draw_system(draw, max_d=3, max_d_y=2, min_gap=1 / 16, max_stable=stable) for _ in range(J)]
            roots = [draw_admissible_factor(draw, system) for system in systems]
        N, parts = promise.members or max(system.d for system in systems) + draw.size(1, 3), []
        for system, Z in zip(systems, roots, strict=True):
            H = drawing.with_rows(draw, system.H, promise.observations)
            sensors = {"H": H, "R": draw_r(draw, promise, len(H)), "y": draw.integers(len(H))}
            parts.append(self.draw_prior(draw, drawing.spanning(draw, Z, N)) | sensors)
        return replace(self.joined(parts), dynamics=block_diagonal([system.A for system in systems]), cycles=CYCLES)

    def right(self, problem: Problem, share: float | None = None) -> Quantities:
        """(11) and (12) in rationals. With a `share`, the anomalies become X - share K H X; the DEnKF's is 1/2."""
        share = share or 0.5 * (self.promise.contract == "denkf")

        def analyse(inputs: Inputs) -> Quantities:
            (m, P), (system, y) = self.prior(inputs), self.sensors(inputs)
            K = gain(system, P)
            B = analysis_factor(system, P, K * share) if share else None
            P_a = analysis(system, P, K) if B is None else B @ P @ B.T
            if self.promise.inflation == "posterior":
                P_a = P_a * inputs["inflation"].item() * inputs["inflation"].item()
            means = {"mean": m + K @ (y - system.H @ m), "prior mean": m}
            covariances = {"covariance": to_float64(P_a), "prior covariance": to_float64(P)}
            return {name: to_float64(mean)[:, 0] for name, mean in means.items()} | covariances

        with using(Rational() if min(problem.d, problem.d_y) <= _LARGEST_IN_RATIONALS else Mpmath(512)):
            return self.assembled(problem, analyse, problem.inputs)

    def assembled(self, problem: Problem, analyse: Callable[[Inputs], Quantities], inputs: Inputs) -> Quantities:
        """The means and covariances of the local problems, put together; covariances between them are left at 0."""
        whole: Quantities = {}
        everything = np.arange(problem.d)
        for rows, local, take in self.local(problem, inputs):
            for name, part in analyse(local).items():
                axes = 1 + name.endswith("covariance")
                array = whole.setdefault(name, np.zeros(part.shape[:-axes] + (problem.d,) * axes))
                own = np.arange(part.shape[-1])[take]
                array[..., *np.ix_(*[everything[rows]] * axes)] = part[..., *np.ix_(*[own] * axes)]
        return whole

    def as_methods(self, problem: Problem, run: Callable[..., Quantities], formulas: list[Any]) -> list[Method]:
        """`run(formula, inputs)` analyses one local problem."""
        return [partial(self.assembled, problem, partial(run, formula)) for formula in formulas]

    def judged(self, problem: Problem) -> list[slice]:
        """The groups of variables whose moments are judged together."""
        return [slice(0, problem.d)]

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        wanted = ("mean",) if self.promise.contract == "mean" else quantities or ("mean", "covariance")
        right, groups, parts = self.right(problem), self.judged(problem), []
        for block, j in enumerate(groups):
            prior, posterior = ((right[f"{when}mean"][j], right[f"{when}covariance"][j, j]) for when in ("prior ", ""))
            for part in expected_moments(("mean", "covariance"), prior, posterior, problem.units[j]):
                if len(groups) > 1:
                    subscript = f"[{', '.join([f'{j.start}:{j.stop}'] * part.value.ndim)}]"
                    label = f"{part.quantity} of block {block}"
                    part = part._replace(where=(j,) * part.value.ndim, subscript=subscript, label=label)
                parts.append(part)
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
            lambda: self.right(problem, share=1),
        )

    def right_lines(self, expected: Expected, problem: Problem) -> list[str]:
        covariance = "P - K @ H @ P" + " + K @ H @ P @ H.T @ K.T / 4" * (self.promise.contract == "denkf")
        factor = f"{problem.inputs['inflation']}**2" if self.promise.inflation else ""
        if self.promise.inflation == "posterior":
            covariance = f"{factor} * ({covariance})"
        return [
            *[f"P = {factor} * P"] * (self.promise.inflation == "prior"),
            "K = np.linalg.solve(H @ P @ H.T + R, H @ P).T",
            f"right = {'m + K @ (y - H @ m)' if expected.quantity == 'mean' else covariance}",
        ]

    def as_given(self, expression: str) -> str:
        """For a script: the expression, in the type that the subject takes."""
        return f"({expression}).astype(np.float32)" if self.promise.float32 else expression


def _shares(total: int | None, count: int) -> list[int | None]:
    """A fixed size, divided among blocks."""
    return [total and (total + block) // count for block in range(count)]
