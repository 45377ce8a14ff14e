"""Remark 2: nonuniqueness."""

from typing import Any

from riccati_strategies import Draw, ensemble_runs, family
from riccati_verify.arithmetic import Matrix, reflection
from riccati_verify.evidence import HIGH_PRECISION, Equal, claim
from riccati_verify.theory.ensemble import Ensemble, literal_analysis
from riccati_verify.theory.kalman import Gaussian, kalman_analysis
from riccati_verify.theory.system import System


@family
def rotated_runs(draw: Draw) -> dict[str, Any]:
    """One analysis, and two directions in the space of members, neither of them parallel to 1."""
    case = ensemble_runs(max_d=3, max_d_y=2, max_N=4, max_t=0).builder(draw)
    normals = draw.integers(case["members"].shape[-1], 2)
    normals[..., 0, :] = normals[..., 1, :] + draw.nonzero(2)
    return {**case, "normals": normals}


@claim("rem2.rotation", equations=(16,), cases=rotated_runs(), arithmetics=HIGH_PRECISION)
def rotation(system: System, members: Matrix, observations: tuple[Matrix, ...], normals: Matrix) -> Equal:
    """If U is orthogonal and U 1 = 1, the members with anomalies X T U have the same mean and covariance Ψ(P^N)."""
    forecast = Ensemble.of(members)
    analysed = literal_analysis(system, forecast, observations[0])

    def moments(mirrors: Matrix) -> list[Matrix]:
        U = reflection(mirrors[:, :1]) @ reflection(mirrors[:, 1:])
        rotated = Ensemble.of(Ensemble(analysed.mean, analysed.anomalies @ U).members)
        return [rotated.mean, rotated.covariance]

    return Equal(
        list(kalman_analysis(system, Gaussian(forecast.mean, forecast.covariance), observations[0])),
        moments(Ensemble.of(normals.T).anomalies.T),
        terms=(members, forecast.covariance),
        unlike={"any orthogonal U": lambda: moments(normals)},
    )
