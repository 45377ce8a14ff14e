"""A solver for the steady forecast covariance: the stabilizing solution of the discrete Riccati equation."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_discrete_are

from riccati_strategies import Draw, draw_system
from riccati_verify.arithmetic import Mpmath, matrix, to_float64, using
from riccati_verify.conformance.kind import Check, Expected, Hardness, Kind, Method, Mistake, Quantities, axes
from riccati_verify.conformance.parts import checks
from riccati_verify.conformance.parts.changes import reach, with_all_digits
from riccati_verify.conformance.parts.checks import fixed, fixed_at_one, only_definite
from riccati_verify.conformance.parts.drawing import Noise, draw_r, draw_root, with_rows
from riccati_verify.conformance.parts.mistakes import misread
from riccati_verify.conformance.parts.scales import deviations, outer
from riccati_verify.conformance.parts.updates import Update, identity, joseph, short_form, symmetric, whitening
from riccati_verify.conformance.problem import Inputs, Problem, in_units
from riccati_verify.conformance.subjects.protocol import Outputs
from riccati_verify.conformance.trial import Outcome
from riccati_verify.filters.covariances import factor, whitener
from riccati_verify.theory.riccati import analysis, closed_loop
from riccati_verify.theory.solvers.doubling import residual, steady_by_doubling
from riccati_verify.theory.system import System

_MOST_DOUBLINGS = 30
_NOTHING = 2.0**-300  # far below anything that units of 2^±40 can reach
_CHAINS, _CROWDS = (2, 4, 8, 12, 18, 20), (2, 4, 6, 8, 10)
_NOISE = Hardness("R", lambda problem: problem.inputs["R"].diagonal().min())


class RiccatiKind(Kind):
    inputs = axes(A="dd", H="kd", R="kk", Q="dd")
    outputs = axes(P="dd")
    checks = (
        Check("forward-error", "The steady covariance, on ordinary input.", {"Q": "definite", "noise": "diagonal"},
              with_all_digits, ordinary=True),
        Check("stabilizing", "Q = 0, where P = 0 solves the equation too but does not stabilize.", {"Q": "zero"},
              unless=(only_definite,)),
        Check("singular-q", "A singular Q, which may miss the unstable modes.", {"Q": "singular"},
              unless=(only_definite,)),
        Check("stable-a", "No unstable mode.", {"A": "stable"}),
        Check("slow-modes", "Eigenvalues as near as 2^-16 to the unit circle.", {"A": "slow"}, cost=2),
        Check("unit-circle", "An eigenvalue 1 or -1, with a definite Q.", {"Q": "definite", "A": "neutral"},
              unless=(fixed_at_one("dimension"),)),
        checks.CORRELATED_R, replace(checks.TINY_R, hardness=_NOISE), replace(checks.HUGE_R, hardness=_NOISE),
        checks.JOINT_UNITS, checks.MIXED_UNITS,
        Check("larger", "Up to 12 variables.", {"most": 12}, unless=(fixed("dimension"),), cost=4),
        Check("chains", "An unstable Jordan block of up to 20 variables, all of them observed.", {"family": "chain"},
              unless=(fixed("observations"),), cost=5, strata=2 * len(_CHAINS)),
        Check("crowded-modes", "Up to 10 unstable modes, seen through one sensor.", {"family": "crowd"},
              unless=(fixed("dimension"),), cost=6, strata=2 * len(_CROWDS)),
        checks.KEPT_STATE,
    )  # fmt: skip

    def draw(self, draw: Draw, family: str = "plain", **options: Any) -> Problem:
        if family == "plain":
            return self._draw_plain(draw, **options)
        # Well-posed equations whose unstable part has a nearly singular Gramian.
        sizes = _CHAINS if family == "chain" else _CROWDS[: 2 if self.promise.float32 else None]
        d, stirred = draw.choice([(size, stirred) for size in sizes for stirred in (False, True)])
        d = self.promise.dimension or d
        if family == "chain":
            A, H = draw.pick([9 / 8, 1.1, -9 / 8]) * np.eye(d) + np.eye(d, k=1), np.eye(d)
        else:
            A, H = np.diag(np.linspace(9 / 8, 2, d)), np.ones((self.promise.observations or 1, d))
        Q = np.eye(d) * (stirred or self.promise.definite_p)
        return Problem({"A": A, "H": H, "R": draw.pick([1, 4, 1 / 4]) * np.eye(len(H)), "Q": Q}, np.ones(d))

    def _draw_plain(
        self, draw: Draw, Q: str | None = None, noise: Noise | None = None, A: str = "unstable", most: int = 4
    ) -> Problem:
        """A detectable system with a stabilizing solution; a `neutral` one needs a definite Q for that."""
        promise = self.promise
        if Q is None:
            Q = "definite" if promise.definite_p else draw.choice(["definite", "definite", "singular", "zero"])
        system = draw_system(
            draw,
            d=promise.dimension,
            max_d=most,
            min_gap=2.0 ** -reach(promise, 16) if A == "slow" else 1 / 16,
            breaks="has_unstable_part" if A == "stable" else "hyperbolic" if A == "neutral" else None,
        )
        d_y = promise.observations or max(system.d_y, 2 * (noise == "correlated"))
        H, d = with_rows(draw, system.H, d_y), system.d
        if Q == "singular" and draw.sometimes():
            Z = system.T[:, system.r_u :]  # it reaches no unstable mode
        else:
            Z = draw_root(draw, d, d if Q == "definite" else 0 if Q == "zero" else draw.size(0, d - 1))
        return Problem({"A": system.A, "H": H, "R": draw_r(draw, promise, d_y, noise), "Q": Z @ Z.T}, np.ones(d))

    def validate(self, problem: Problem) -> None:
        whitener("R", problem.inputs["R"], (problem.d_y,))
        factor("Q", problem.inputs["Q"])

    def right(self, problem: Problem) -> Quantities:
        """By doubling at 768 bits. That ends only when the closed loop's powers vanish, and the residual must too."""
        with using(Mpmath(768)):
            system, Q = _system(problem), matrix(problem.inputs["Q"])
            P = steady_by_doubling(system, Q, system.identity)
            if abs(to_float64(residual(system, Q, P))).max() > _NOTHING:
                raise ArithmeticError("the doubling did not reach a solution")
            covariance = to_float64(P)
        return {"covariance": covariance * (abs(covariance) > _NOTHING)}

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        P, units = self.right(problem)["covariance"], problem.units
        if not P.any():  # then the scale is what one observation resolves
            units = units / (np.linalg.norm(whitening(problem.inputs["R"]) @ problem.inputs["H"] * units, 2) or 1)
        own, largest = deviations(P, P, units)
        return [Expected("covariance", P, outer(own), outer(largest), semidefinite=True)]

    def given(self, problem: Problem, expected: list[Expected]) -> Inputs:
        """Also the right answer, and as m the size of each variable, which changes with its units as a mean does."""
        return problem.inputs | {"P": expected[0].value, "m": np.sqrt(expected[0].prior_scale.diagonal())}

    def methods(self, problem: Problem, expected: list[Expected]) -> tuple[list[Method], list[Method]]:
        usual: list[Method] = [_newton_step, partial(_newton_step, update=short_form), _schur_method]
        # From P = 0 the doubling finds the stabilizing solution only if Q reaches every unstable mode.
        is_definite = np.linalg.matrix_rank(problem.inputs["Q"] / outer(problem.units)) == problem.d
        return [self._exactly], usual + [_doubling] * bool(is_definite)

    def _exactly(self, inputs: Inputs) -> Quantities:
        """What rounding the inputs does by itself. The oracle is slow, so only the first copy is solved anew."""
        P = inputs["P"].astype(float)
        with suppress(ArithmeticError):
            first = Problem({name: inputs[name][0].astype(float) for name in self.inputs}, np.ones(P.shape[-1]))
            P[0] = self.right(first)["covariance"]
        return {"covariance": P}

    def quantities(self, outputs: Outputs) -> Quantities:
        return {"covariance": outputs["P"]}

    def expression(self, quantity: str, call: str) -> str:
        return call

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        A, Q = problem.inputs["A"], problem.inputs["Q"]

        def analysed() -> Quantities:
            return {"covariance": analysis(_system(problem), matrix(self.right(problem)["covariance"])).entries}

        yield from misread(self, problem, [("A is transposed", {"A": A.T}), ("Q is ignored", {"Q": 0 * Q})])
        yield Mistake("this is the analysis covariance, not the forecast covariance", analysed)

    def symptoms(self, outcome: Outcome) -> Iterator[str]:
        assert outcome.comparison
        system, P = _system(outcome.step), matrix(outcome.outputs["P"][0])
        misfit = abs(residual(system, matrix(outcome.step.inputs["Q"]), P).entries) / outcome.comparison.expected.scale
        if misfit.max() < outcome.error / 1000 and abs(np.linalg.eigvals(closed_loop(system, P).entries)).max() >= 1:
            yield "this solves the equation but is not the stabilizing solution: its closed loop is unstable"


def _system(problem: Problem) -> System:
    return System(*(matrix(problem.inputs[name]) for name in "AHR"))


def _newton_step(inputs: Inputs, update: Update = joseph) -> Quantities:
    """From the right answer, so that only rounding moves it. That is where any convergent iteration ends."""
    A, H, R, Q, P = (inputs[name] for name in "AHRQP")
    _, analysed, K = update(0 * P[..., :1], P, H, R, 0 * R[..., :1])
    B, step = A - A @ K @ H, A @ analysed @ A.mT + Q - P
    for _ in range(_MOST_DOUBLINGS):
        step, B = step + B @ step @ B.mT, B @ B
    return {"covariance": P + step}


def _doubling(inputs: Inputs) -> Quantities:
    A, G, P = inputs["A"], inputs["H"].mT @ np.linalg.solve(inputs["R"], inputs["H"]), inputs["Q"]
    for _ in range(_MOST_DOUBLINGS):
        damped = A @ np.linalg.inv(identity(A) + P @ G)
        A, G, P = (
            damped @ A,
            symmetric(G + A.mT @ G @ np.linalg.solve(identity(A) + P @ G, A)),
            symmetric(P + damped @ P @ A.mT),
        )
    return {"covariance": P}


def _schur_method(inputs: Inputs) -> Quantities:
    """SciPy's solver, in units in which the answer and R are of size 1: a solver can choose those for itself."""
    s = inputs["m"]
    scaled = in_units(inputs, 1 / s, 1 / np.sqrt(inputs["R"].diagonal(axis1=-2, axis2=-1)))
    try:
        systems = zip(scaled["A"].mT, scaled["H"].mT, symmetric(scaled["Q"]), symmetric(scaled["R"]), strict=True)
        with warnings.catch_warnings(action="ignore"):
            return {"covariance": np.array([solve_discrete_are(*system) for system in systems]) * outer(s)}
    except ValueError as error:
        raise np.linalg.LinAlgError(error) from error


KIND = RiccatiKind
