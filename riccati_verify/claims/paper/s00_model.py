"""Section 2.1: the model and its Kalman filter."""

from collections.abc import Iterator

from riccati_strategies import ensemble_runs
from riccati_verify.arithmetic import Matrix
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.conditioning import conditioned
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.system import System


@claim("model.kalman-posterior", equations=(1, 2, 3, 4, 11, 12, 13, 170), cases=ensemble_runs(max_d=4, max_t=3))
def kalman_posterior(system: System, m: Matrix, P: Matrix, observations: tuple[Matrix, ...], t: int) -> Iterator[Equal]:
    """The Kalman recursions give the mean and covariance of u_t given y_0, ..., y_(t-1), and given y_t too."""
    prior, power = Gaussian(m, P), system.A**t
    *_, (forecast, analysed) = kalman_filter(system, prior, observations)
    before, after = (
        (power @ law.mean, power @ law.covariance @ power.T)
        for law in (conditioned(system, prior, observations[:t]), conditioned(system, prior, observations))
    )
    yield Equal(forecast, before, label="forecast", unlike={"the forecast has seen y_t": after})
    yield Equal(analysed, after, label="analysis")
