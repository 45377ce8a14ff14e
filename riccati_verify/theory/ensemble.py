"""Algorithm 1, the deterministic square-root ensemble Kalman filter."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import methodcaller
from typing import NamedTuple, TypeAlias, TypeVar

from riccati_verify.arithmetic import Array, Matrix, diagonal, eye, fold, inverse_square_root, ones, solve, sqrt
from riccati_verify.theory.system import System

Model = TypeVar("Model", bound=System)
Factorization: TypeAlias = Callable[[Matrix], tuple[Matrix, Array, Matrix]]
_SVD: Factorization = methodcaller("svd")


class Ensemble(NamedTuple):
    """Mean and anomalies are kept apart: the mean grows with the truth and would swamp the anomalies."""

    mean: Matrix
    anomalies: Matrix

    @classmethod
    def of(cls, members: Matrix) -> "Ensemble":
        """(15), from members in columns."""
        N = members.shape[1]
        mean = members @ ones(N) / N
        return cls(mean, members - mean @ ones(1, N))

    @property
    def N(self) -> int:
        return self.anomalies.shape[1]

    @property
    def members(self) -> Matrix:
        return self.mean @ ones(1, self.N) + self.anomalies

    @property
    def covariance(self) -> Matrix:
        """P^N, (15)."""
        return self.anomalies @ self.anomalies.T / (self.N - 1)


def ensemble_gain(system: System, ensemble: Ensemble) -> Matrix:
    """K^N = X Y' (Y Y' + (N-1) R)^-1, step 3."""
    X, Y = ensemble.anomalies, system.H @ ensemble.anomalies
    return solve(Y @ Y.T + (ensemble.N - 1) * system.R, Y @ X.T).T


def omega(system: System, ensemble: Ensemble) -> Matrix:
    """Ω = I + Y' R^-1 Y / (N-1), (16)."""
    Y = system.H @ ensemble.anomalies
    return eye(ensemble.N) + Y.T @ solve(system.R, Y) / (ensemble.N - 1)


def transform(system: System, ensemble: Ensemble) -> Matrix:
    """T = Ω^(-1/2), (16)."""
    return inverse_square_root(omega(system, ensemble))


def literal_analysis(system: System, forecast: Ensemble, y: Matrix) -> Ensemble:
    """Steps 3 and 4 as printed, with the N×N transform: the reference at small sizes."""
    m, X = forecast
    return Ensemble(m + ensemble_gain(system, forecast) @ (y - system.H @ m), X @ transform(system, forecast))


def thin_analysis(system: System, forecast: Ensemble, y: Matrix) -> Ensemble:
    """The same analysis with no N×N matrix for large N; `alg2.transform` ties the two together."""
    L, H = system.R.cholesky(), system.H
    return whitened_analysis(forecast, solve(L, H @ forecast.anomalies), solve(L, y - H @ forecast.mean))


def whitened_analysis(forecast: Ensemble, Y: Matrix, innovation: Matrix, svd: Factorization = _SVD) -> Ensemble:
    """The thin analysis, given Y = H X and y - H m in units where R = I.

    With Y / √(N-1) = U diag(σ) V', the transform scales the columns of V by (1 + σ²)^(-1/2) and fixes
    the rest. The singular values keep their accuracy at tiny R, where Y'Y would lose it.
    """
    m, X = forecast
    scale = sqrt(forecast.N - 1)
    U, sigma, V = svd(Y / scale)
    weights = V @ (diagonal(sigma / (1 + sigma**2)) @ (U.T @ innovation)) / scale
    shrinkage = diagonal(1 / sqrt(1 + sigma**2) - 1) @ V.T
    if 2 * V.shape[1] > forecast.N:  # then one product with the N×N transform is cheaper than two thin ones
        return Ensemble(m + X @ weights, X @ (eye(forecast.N) + V @ shrinkage))
    return Ensemble(m + X @ weights, X + X @ V @ shrinkage)


def ensemble_forecast(system: System, analysed: Ensemble) -> Ensemble:
    """Step 6, and (54)."""
    return Ensemble(system.A @ analysed.mean, system.A @ analysed.anomalies)


def ensemble_filter(
    system: Model,
    forecast: Ensemble,
    observations: Iterable[Matrix],
    analyse: Callable[[Model, Ensemble, Matrix], Ensemble] = thin_analysis,
) -> Iterator[tuple[Ensemble, Ensemble]]:
    """The forecast and the analysis at t = 0, 1, ...; with `localized_analysis` this is Algorithm 2."""
    for y in observations:
        analysed = analyse(system, forecast, y)
        yield forecast, analysed
        forecast = ensemble_forecast(system, analysed)


def ensemble_at(
    system: Model,
    start: Ensemble,
    observations: Sequence[Matrix],
    t: int,
    analyse: Callable[[Model, Ensemble, Matrix], Ensemble] = literal_analysis,
) -> tuple[Ensemble, Ensemble]:
    """The forecast and the analysis at time t alone, as printed. A claim that uses this can be proved for every t."""
    forecast = fold(start, lambda E, l: ensemble_forecast(system, analyse(system, E, observations[l])), t)
    return forecast, analyse(system, forecast, observations[t])
