"""Algorithm 1: the square-root ensemble Kalman filter."""

from collections.abc import Iterator
from itertools import combinations

from riccati_strategies import ensemble_runs
from riccati_verify.arithmetic import Matrix, inv, total
from riccati_verify.claims.cases.named import TWO_UNSTABLE
from riccati_verify.claims.cases.ranks import scaled_rank
from riccati_verify.evidence import RATIONAL, AtMost, Equal, Evidence, claim
from riccati_verify.theory.ensemble import Ensemble, ensemble_gain
from riccati_verify.theory.riccati import analysis, gain, trajectory
from riccati_verify.theory.system import System


@claim(
    "alg1.rank",
    equations=(15, 66),
    kind="bound",
    constant="paper",
    cases=ensemble_runs(max_t=6),
    attained=[{"system": TWO_UNSTABLE, "members": [[1, 0], [0, 1]], "t": 2}],
    arithmetics=RATIONAL,
)
def ensemble_rank(system: System, members: Matrix, t: int) -> Iterator[Evidence]:
    """The forecast and analysis covariances of N members have rank at most N - 1 at every time.

    That rank is the rank of A^t X, where X holds the initial anomalies: no analysis changes it.
    """
    start = Ensemble.of(members)
    path = trajectory(system, start.covariance, t)
    ranks = [scaled_rank(P) for P in path]
    yield AtMost(ranks, start.N - 1, unlike={"rank at most N - 2": start.N - 2})
    yield Equal(
        [ranks[-1], scaled_rank(analysis(system, path[-1]))],
        [scaled_rank(system.A**t @ start.anomalies)] * 2,
        unlike={"rank N is reached": [min(start.N, system.d)] * 2},
    )


@claim("alg1.gain", equations=(8, 15), cases=ensemble_runs())
def anomaly_gain(system: System, members: Matrix) -> Equal:
    """The gain X Y' (Y Y' + (N-1) R)^-1 of Algorithm 1 is K(P^N), where Y = H X and P^N is the sample covariance."""
    ensemble = Ensemble.of(members)
    N, X, Y = ensemble.N, ensemble.anomalies, system.H @ ensemble.anomalies
    differences = [members[:, i : i + 1] - members[:, j : j + 1] for i, j in combinations(range(N), 2)]
    P = total(v @ v.T for v in differences) / (N * (N - 1))
    return Equal(
        [P, gain(system, P)],
        [ensemble.covariance, ensemble_gain(system, ensemble)],
        unlike={"N R for (N-1) R": lambda: [P, X @ Y.T @ inv(Y @ Y.T + N * system.R)]},
    )
