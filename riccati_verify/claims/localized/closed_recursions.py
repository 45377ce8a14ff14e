"""The closed recursions on which the localized bounds are checked, tied to Algorithm 2 itself."""

from collections.abc import Iterator, Sequence
from functools import partial

from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix
from riccati_verify.evidence import HIGH_PRECISION, Equal, Evidence, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.ensemble import Ensemble, ensemble_filter, literal_analysis
from riccati_verify.theory.localized import BlockModel, localized_analysis, localized_gain
from riccati_verify.theory.localized_flow import local_analysis, local_gain, localized_trajectory
from riccati_verify.theory.riccati import analysis


@claim(
    "alg2.closed",
    equations=(51, 52, 55, 176),
    cases=localized_runs(max_t=1, max_N=3, max_J=2),
    arithmetics=HIGH_PRECISION,
)
def closed_covariance(model: BlockModel, members: Matrix, observations: Sequence[Matrix], t: int) -> Iterator[Evidence]:
    """The full covariance of Algorithm 2 obeys a recursion free of N: P becomes A M P M' A', where M is block
    diagonal with M_j = (I + P_j H_j' R_j^-1 H_j)^(-1/2)."""
    start = Ensemble.of(members)
    run = list(ensemble_filter(model, start, observations, partial(localized_analysis, analyse=literal_analysis)))
    (forecast, analysed), P = run[-1], localized_trajectory(model, start.covariance, t)[-1]
    yield Equal(forecast.covariance, P, label="forecast")
    yield Equal(localized_gain(model, forecast), local_gain(model, P), label="gain")
    yield Equal(
        analysed.covariance,
        local_analysis(model, P),
        label="analysis",
        unlike={
            "the Kalman analysis of the full matrix": lambda: analysis(model, P),
            "cross blocks removed": lambda: analysis(model, bdiag(P, model.states)),
        },
    )
