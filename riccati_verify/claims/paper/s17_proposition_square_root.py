"""Proposition 17: exact square-root identities."""

from collections.abc import Iterator

from riccati_strategies import GivenSystem, ensemble_runs
from riccati_verify.arithmetic import Matrix, eye, inv, ones, solve, zeros
from riccati_verify.evidence import HIGH_PRECISION, Equal, claim
from riccati_verify.theory.ensemble import Ensemble, ensemble_at, omega, transform
from riccati_verify.theory.kalman import Gaussian, kalman_at, kalman_forecast
from riccati_verify.theory.riccati import analysis, analysis_factor, closed_loop, gain, innovation_covariance, iterate
from riccati_verify.theory.system import System


def _woodbury(system: System, ensemble: Ensemble) -> Matrix:
    """I - Y' (H P^N H' + R)^-1 Y / (N-1), from the proof of Proposition 17."""
    Y, S = system.H @ ensemble.anomalies, innovation_covariance(system, ensemble.covariance)
    return eye(ensemble.N) - Y.T @ solve(S, Y) / (ensemble.N - 1)


@claim("prop17.woodbury", equations=(16, 64, 65), cases=ensemble_runs())
def squared_transform(system: System, members: Matrix) -> Iterator[Equal]:
    """The rational core of the square-root identity: Ω 1 = 1, and X Ω^-1 X' / (N-1) = Ψ(P^N).

    On the way, Ω^-1 = I - Y' (H P^N H' + R)^-1 Y / (N-1).
    """
    ensemble = Ensemble.of(members)
    N, X, Omega = ensemble.N, ensemble.anomalies, omega(system, ensemble)
    yield Equal(Omega @ ones(N), ones(N), label="Ω 1")
    yield Equal(inv(Omega), _woodbury(system, ensemble), label="Ω^-1")
    yield Equal(
        analysis(system, ensemble.covariance),
        X @ solve(Omega, X.T) / (N - 1),
        label="Ψ(P^N)",
        unlike={"Ω^-1 for its root": lambda: X @ Omega**-2 @ X.T / (N - 1)},
    )


@claim("prop17.centering", equations=(16, 64), cases=ensemble_runs(max_d=4, max_N=5), arithmetics=HIGH_PRECISION)
def centering(system: System, members: Matrix) -> Iterator[Equal]:
    """The transform T = Ω^(-1/2) has T 1 = 1, so the analysis anomalies X T sum to zero.

    Its square is I - Y' (H P^N H' + R)^-1 Y / (N-1).
    """
    ensemble = Ensemble.of(members)
    X, T, one = ensemble.anomalies, transform(system, ensemble), ones(ensemble.N)
    yield Equal(
        one,
        T @ one,
        label="T 1",
        unlike={"a Cholesky factor for T": lambda: inv(omega(system, ensemble)).cholesky() @ one},
    )
    yield Equal(X @ (T @ one), zeros(system.d, 1), terms=members, label="X T 1")
    yield Equal(T @ T, _woodbury(system, ensemble), label="T²")


# The drawn runs are short, as each step takes a root in mpmath. This one has N ≤ d and a singular P^N throughout.
LONG_SINGULAR_RUN = {
    "system": GivenSystem.of([[2, 1, 0], [0, -3 / 2, 0], [0, 0, 1 / 2]], [[1, 1, 1]], r_u=2),
    "members": [[1, 0, -2], [0, 3, 1], [2, 1, 1]],
    "observations": tuple([[s % 3]] for s in range(13)),
    "t": 12,
}


@claim(
    "prop17.covariance",
    equations=(16, 65, 66),
    cases=ensemble_runs(max_d=4, max_d_y=2, max_N=4, max_t=2),
    pinned=[LONG_SINGULAR_RUN],
    arithmetics=HIGH_PRECISION,
)
def square_root_identity(system: System, members: Matrix, observations: tuple[Matrix, ...], t: int) -> Iterator[Equal]:
    """Algorithm 1 as printed has the forecast covariances Φ^t(P_0^N), and Ψ of them after the analysis.

    This holds for any data and any N ≥ 2, and its means are those of the Kalman filter started at the sample moments.
    """
    start = Ensemble.of(members)
    forecast, analysed = ensemble_at(system, start, observations, t)
    predicted, updated = kalman_at(system, Gaussian(start.mean, start.covariance), observations, t)
    moments = [forecast.covariance, analysed.covariance, forecast.mean, analysed.mean]
    exact = [predicted.covariance, updated.covariance, predicted.mean, updated.mean]
    yield Equal(moments, exact, terms=(*predicted, members), label="moments")

    def with_divisor_N() -> Equal:
        # Dividing by N in Ω is the same as enlarging R.
        T = transform(System(system.A, system.H, system.R * start.N / (start.N - 1)), forecast)
        return Equal(Ensemble(analysed.mean, forecast.anomalies @ T).covariance, updated.covariance)

    yield Equal(
        forecast.covariance,
        iterate(system, start.covariance, t),
        terms=start.covariance,
        label="(66)",
        unlike={"divisor N in Ω": with_divisor_N},
    )


@claim("prop17.mean-error", equations=(63, 67), cases=ensemble_runs(max_t=4))
def mean_error(
    system: System, members: Matrix, m: Matrix, P: Matrix, observations: tuple[Matrix, ...], t: int
) -> Iterator[Equal]:
    """A forecast mean error e becomes (I - K^N H) e + (K^N - K) ι in the analysis.

    At the next forecast it is B(P^N) e + A (K^N - K) ι, where ι is the innovation of the exact filter.
    """
    start = Ensemble.of(members)
    (m_N, P_N), sampled = kalman_at(system, Gaussian(start.mean, start.covariance), observations, t)
    (m_t, P_t), exact = kalman_at(system, Gaussian(m, P), observations, t)
    e, forcing = m_N - m_t, (gain(system, P_N) - gain(system, P_t)) @ (observations[t] - system.H @ m_t)
    yield Equal(sampled.mean - exact.mean, analysis_factor(system, P_N) @ e + forcing, label="analysis")
    yield Equal(
        kalman_forecast(system, sampled).mean - kalman_forecast(system, exact).mean,
        closed_loop(system, P_N) @ e + system.A @ forcing,
        label="next forecast",
        unlike={"B(P_t) for B(P_t^N)": closed_loop(system, P_t) @ e + system.A @ forcing},
    )
