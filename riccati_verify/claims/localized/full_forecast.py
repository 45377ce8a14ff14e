"""Section 3.2: why Algorithm 2 forecasts with A and not with D.

With D the blocks never meet, and each runs Algorithm 1. By Proposition 17 the moments are then those of the Kalman
filter of the uncoupled model, started from the ensemble's mean and diagonal blocks. So all of this is rational.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_block_model, draw_time, family, localized_runs
from riccati_verify.arithmetic import Matrix, ones
from riccati_verify.claims.localized.block_cases import TWINS
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import closed_loop, gain


@claim("alg2.mismatch", equations=(54, 102), cases=localized_runs(min_t=1, max_t=3, min_J=2))
def mismatch(
    model: BlockModel, members: Matrix, m: Matrix, P: Matrix, observations: tuple[Matrix, ...]
) -> Iterator[Equal]:
    """Forecasting with D would give the mean error the recursion (102) with D for A, plus the term -E m_t,
    where m_t is the Kalman mean."""
    D, ensemble = model.uncoupled, Ensemble.of(members)
    truncated = kalman_filter(D, Gaussian(ensemble.mean, bdiag(ensemble.covariance, model.states)), observations)
    run = zip(observations, truncated, kalman_filter(model, Gaussian(m, P), observations), strict=True)
    for (y, (ours, _), (prior, posterior)), (_, (ours_next, _), (prior_next, _)) in pairwise(run):
        drive = (gain(model, ours.covariance) - gain(model, prior.covariance)) @ (y - model.H @ prior.mean)
        usual = closed_loop(D, ours.covariance) @ (ours.mean - prior.mean) + model.D @ drive
        yield Equal(
            ours_next.mean - prior_next.mean,
            usual - model.E @ posterior.mean,
            terms=(members, m, y),
            unlike={"no mismatch term": usual},
        )


@family
def positive_chains(draw: Draw) -> dict[str, Any]:
    """Scalar blocks a_j > 1 and E ≥ 0, with the ensemble's variances in `P`."""
    drawn = draw_block_model(draw, min_J=2, max_block=1, max_d_y=1, coupling="positive")
    blocks = tuple(replace(block, A=abs(block.A)) for block in drawn.blocks)
    draw.regimes -= {"negative unstable mode", "ε = 0"}
    model = replace(drawn, blocks=blocks, epsilon=draw.pick([1, 1 / 4, 1 / 64, 2**-12]))
    P = draw.pick([1, 3, 1 / 4, 16], model.d, 1) * np.eye(model.d)
    return {"model": model, "P": P, "t": draw_time(draw, 2, 12)}


@claim(
    "alg2.full_forecast",
    equations=(54,),
    kind="necessity",
    cases=positive_chains(),
    pinned=[{"model": replace(TWINS, epsilon=2.0**-20), "P": [[3, 0], [0, 3]], "t": 40}],
)
def grows_with_the_signal(model: BlockModel, P: Matrix, t: int) -> AtMost:
    """Forecasting with D loses the signal, however weak the coupling. Take positive scalar blocks, data without noise
    and a start at the true u_0 = 1. The Kalman mean is then exact, while the mean forecast with D lags by at least
    E A^(t-1) u_0 in each block."""
    truth = list(accumulate(range(t), lambda u, _: model.A @ u, initial=ones(model.d)))
    *_, (forecast, _) = kalman_filter(model.uncoupled, Gaussian(truth[0], P), (model.H @ u for u in truth))
    least, lag = (list(x.entries[:, 0]) for x in (model.E @ truth[-2], truth[-1] - forecast.mean))
    return AtMost(
        least, lag, terms=truth[-1], unlike={"the error stays below t ε": lambda: AtMost(lag, t * model.epsilon)}
    )
