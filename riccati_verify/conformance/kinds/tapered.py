"""The LETKF with a taper: variable i gets the mean and variance of the analysis whose R^-1 is scaled by W[i]."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riccati_strategies import Draw
from riccati_verify.arithmetic import Array, matrix
from riccati_verify.conformance.kind import Check, Expected, Mistake, Quantities, axes
from riccati_verify.conformance.kinds.ensemble import ENSEMBLE_CHECKS, EnsembleKind
from riccati_verify.conformance.parts import checks
from riccati_verify.conformance.parts.analysis import LocalProblem, analysis_checks
from riccati_verify.conformance.parts.changes import draw_exponent
from riccati_verify.conformance.problem import Inputs, Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.errors import InputError
from riccati_verify.theory.system import System

_WEIGHTS = (1 / 2, 1, 1 / 4, 0, 3 / 4, 1 / 8)
_MOST_DISTINCT_ROWS = 4  # each costs an exact analysis


def _with_zero_rows(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    return problem.with_inputs(W=problem.inputs["W"] * draw.pick([0, 1], problem.d, 1) * draw.pick([1, 0], problem.d_y))


def _with_tiny_weights(draw: Draw, promise: Promise, problem: Problem) -> Problem:
    """Half the time the observations are as much more precise, so that they matter as before."""
    factors = 2.0 ** (-draw_exponent(draw, promise, 40) * draw.pick([1, 1, 0], problem.d_y))
    return problem.with_inputs(W=problem.inputs["W"] * factors, R=problem.inputs["R"] * factors ** draw.size(0, 1))


class TaperedKind(EnsembleKind):
    inputs = axes(E="dN", H="kd", R="kk", y="k", W="dk")
    checks = tuple(
        check
        for check in analysis_checks(
            *ENSEMBLE_CHECKS,
            Check("zero-weights", "Variables that see no observation, and the reverse.", change=_with_zero_rows),
            Check("tiny-weights", "Weights down to 2^-40.", change=_with_tiny_weights),
        )
        if check is not checks.CORRELATED_R
    )

    def __init__(self, promise: Promise) -> None:
        super().__init__(replace(promise, diagonal_r=True))

    def draw(self, draw: Draw, family: str = "plain", **options: Any) -> Problem:
        problem = super().draw(draw, family, **options)
        rows = draw.pick(_WEIGHTS, min(problem.d, _MOST_DISTINCT_ROWS), problem.d_y)
        order = np.r_[: len(rows), draw.pick(range(len(rows)), problem.d - len(rows)).astype(int)]
        return problem.with_inputs(W=rows[order])

    def validate(self, problem: Problem) -> None:
        super().validate(problem)
        W, R = problem.inputs["W"], problem.inputs["R"]
        if W.min() < 0 or W.max() > 1 or np.count_nonzero(R) > len(R):
            raise InputError("W must have entries from 0 to 1, and R must be diagonal")

    def local(self, problem: Problem, inputs: Inputs) -> Iterator[LocalProblem]:
        distinct, which = np.unique(problem.inputs["W"], axis=0, return_inverse=True)
        for number, weights in enumerate(distinct):
            rows = np.flatnonzero(which == number)
            yield LocalProblem(rows, inputs | {"weights": weights}, rows)

    def sensors(self, inputs: Inputs) -> tuple[System, Any]:
        """Multiplying H, y and R by w multiplies H' R^-1 H by w, with no root to round."""
        (system, y), w = super().sensors(inputs), inputs["weights"]
        D = matrix(np.diag(w))
        return System(system.A, D @ system.H, matrix(np.diag(w + (w == 0))) @ system.R), D @ y

    def in_floats(self, inputs: Inputs) -> tuple[Array, Array, Array]:
        H, R, y = super().in_floats(inputs)
        w = inputs["weights"].astype(R.dtype)[:, None]
        return H * (w > 0), R / (w + (w == 0)), y * (w > 0)

    def expected(self, problem: Problem, quantities: tuple[str, ...] = ()) -> list[Expected]:
        """Of the covariance, only the diagonal is promised."""
        return [_variances(part) if part.semidefinite else part for part in super().expected(problem, quantities)]

    def mistakes(self, problem: Problem) -> Iterator[Mistake]:
        W = problem.inputs["W"]

        def tapered_by(other: Array) -> Quantities:
            return self.right(problem.with_inputs(W=other))

        yield from super().mistakes(problem)
        tapers = [
            ("the taper is applied twice, as when W scales the whitened anomalies in place of its root", W**2),
            ("the root of W scales R^-1", np.sqrt(W)),
            ("the taper only selects observations, and does not weigh them", 1.0 * (W > 0)),
            ("the taper is ignored", 0 * W + 1),
            ("W scales R, not R^-1", np.where(W > 0, 1 / W, 0)),
            ("every variable gets the taper of the first", W[[0] * len(W)]),
            ("W is read in the wrong order, by columns for rows or the reverse", W.reshape(W.shape[::-1]).T),
            *(
                ("small weights are cut off", W * (cut < W))
                for cut in 10.0 ** -np.arange(1, 13)
                if cut > W[W > 0].min(initial=1)
            ),
        ]
        yield from (Mistake(cause, partial(tapered_by, other)) for cause, other in tapers)


def _variances(covariance: Expected) -> Expected:
    value, scale, prior_scale = (M.diagonal() for M in (covariance.value, covariance.scale, covariance.prior_scale))
    where = np.diag_indices(len(value))
    return Expected("covariance", value, scale, prior_scale, where=where, subscript=".diagonal()", label="variance")


KIND = TaperedKind
