"""The exact Kalman filter, (11)-(13)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from riccati_verify.arithmetic import Matrix, fold
from riccati_verify.theory.riccati import analysis, gain
from riccati_verify.theory.system import System


class Gaussian(NamedTuple):
    mean: Matrix
    covariance: Matrix


def kalman_analysis(system: System, forecast: Gaussian, y: Matrix) -> Gaussian:
    """(11) and (12)."""
    m, P = forecast
    return Gaussian(m + gain(system, P) @ (y - system.H @ m), analysis(system, P))


def kalman_forecast(system: System, analysed: Gaussian) -> Gaussian:
    """(13)."""
    m, P = analysed
    return Gaussian(system.A @ m, system.A @ P @ system.A.T)


def kalman_filter(
    system: System, forecast: Gaussian, observations: Iterable[Matrix]
) -> Iterator[tuple[Gaussian, Gaussian]]:
    """The forecast and the analysis at t = 0, 1, ..."""
    for y in observations:
        analysed = kalman_analysis(system, forecast, y)
        yield forecast, analysed
        forecast = kalman_forecast(system, analysed)


def kalman_at(system: System, prior: Gaussian, observations: Sequence[Matrix], t: int) -> tuple[Gaussian, Gaussian]:
    """The forecast and the analysis at time t alone. A claim that uses this can be proved for every t."""
    forecast = fold(prior, lambda law, l: kalman_forecast(system, kalman_analysis(system, law, observations[l])), t)
    return forecast, kalman_analysis(system, forecast, observations[t])
