"""Monte Carlo runs of Algorithms 1 and 2 beside the Kalman filter. Every run is in float64.

Claims that make such costly runs call their seed `stream`: the audit repeats a case dozens of times under fresh values
of an input named `seed`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import Array, Matrix, matrix, norm, solve
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.ensemble import Ensemble, ensemble_filter
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.riccati import innovation_covariance, propagators
from riccati_verify.theory.sampling import sample_mean_errors, sample_members
from riccati_verify.theory.system import System

Inputs = ParamSpec("Inputs")
Result = TypeVar("Result")
_REMEMBERED = 16


def once_in_float64(simulate: Callable[Inputs, Result]) -> Callable[Inputs, Result]:
    """Run a simulation on its inputs rounded to float64, and remember the latest results.

    A case is evaluated again at several precisions and under fresh seeds, which would only repeat the work.
    """
    results: dict[str, Result] = {}

    @wraps(simulate)
    def remembered(*inputs: Any) -> Result:
        with in_float64():
            rounded = converted(inputs)
            if (key := repr(rounded)) not in results:
                if len(results) == _REMEMBERED:
                    del results[next(iter(results))]
                results[key] = simulate(*rounded)  # type: ignore[call-arg]
        return results[key]

    return remembered  # type: ignore[return-value]


class TwinRuns(NamedTuple):
    """Independent twin experiments with Algorithm 1. Arrays have a row for each time and a column for each trial."""

    system: System
    P0: Matrix
    ensembles: list[tuple[Ensemble, Ensemble]]
    exact: list[tuple[Gaussian, Gaussian]]
    data: list[Matrix]

    @classmethod
    def of(cls, system: System, P0: Matrix, N: int, t: int, trials: int, rng: RandomState) -> "TwinRuns":
        """Each trial draws its own members, truth and noises. Keep t small: the truth grows and takes digits."""
        start, truth = Ensemble.of(matrix(sample_members(P0, N, trials, rng))), _draw(P0, trials, rng)
        data = [system.H @ system.A**s @ truth + _draw(system.R, trials, rng) for s in range(t + 1)]
        exact = list(kalman_filter(system, Gaussian(0 * truth, P0), data))
        return cls(system, P0, list(ensemble_filter(system, start, data)), exact, data)

    def errors(self, moment: str) -> Array:
        """The norms of the errors in the "mean" or the "covariance": the forecast's, and below them the analysis'."""
        steps = zip(self.ensembles, self.exact, strict=True)
        by_time = [
            [norm(getattr(a, moment) - getattr(b, moment)) for a, b in zip(*step, strict=True)] for step in steps
        ]
        return np.swapaxes(by_time, 0, 1)

    @property
    def initial_error(self) -> Matrix:
        """D = P_0^N - P_0."""
        return self.ensembles[0][0].covariance - self.P0

    def forcing(self) -> Array:
        """The largest |D ξ_t| of each trial."""
        H, products, steps = self.system.H, propagators(self.system, self.P0, len(self.data) - 1), []
        for B, y, ((m, P), _) in zip(products, self.data, self.exact, strict=True):
            steps.append((solve(innovation_covariance(self.system, P), H @ B).T @ (y - H @ m)).entries)
        return np.asarray(norm(self.initial_error @ matrix(np.cumsum(steps, axis=0))).max(axis=0))


def _draw(covariance: Matrix, trials: int, rng: RandomState) -> Matrix:
    return matrix(sample_mean_errors(covariance, 1, trials, rng)[..., None])
