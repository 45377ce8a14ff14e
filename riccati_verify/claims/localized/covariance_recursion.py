"""Proposition 38, Remark 39 and (92): the covariances of Algorithm 2."""

from collections.abc import Callable, Iterator

import numpy as np

from riccati_strategies import BlockModel as GivenModel
from riccati_strategies import System as Given
from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix, block, block_diagonal, eye, inv, ones, rank, total, zeros
from riccati_verify.claims.localized.algorithm import analysis_steps
from riccati_verify.evidence import HIGH_PRECISION, Correction, Equal, claim
from riccati_verify.theory.blocks import bdiag, diagonal_blocks
from riccati_verify.theory.ensemble import Ensemble, ensemble_forecast, omega
from riccati_verify.theory.localized import (
    BlockModel,
    blockwise,
    left_transform,
    local_ensembles,
    localized_analysis,
    localized_filter,
    localized_gain,
)
from riccati_verify.theory.riccati import analysis

Data = tuple[Matrix, ...]
SHORT_RUNS = localized_runs(max_t=1, max_J=3, max_N=4)
TWINS = GivenModel((Given.of(2, 1),) * 2, np.array([[0, 1], [1, 0]]) / 16, 2.0, 1.0)


@claim("prop38.centered", equations=(51, 53), cases=SHORT_RUNS, arithmetics=HIGH_PRECISION)
def centered(model: BlockModel, members: Matrix, observations: Data) -> Iterator[Equal]:
    """The analysed anomalies of Algorithm 2 sum to zero at every time: X_t 1 = 0."""
    one, zero = ones(members.shape[1]), zeros(model.d, 1)

    def triangular() -> Equal:
        local = local_ensembles(model, Ensemble.of(members))
        X = block([[e.anomalies @ inv(omega(b, e)).cholesky()] for b, e in local])
        return Equal(X @ one, zero, terms=X)

    for (_, X), analysed in localized_filter(model, Ensemble.of(members), observations):
        yield Equal(analysed.anomalies @ one, zero, terms=X, unlike={"a triangular root, which moves 1": triangular})


@claim("prop38.analysis", equations=(24, 56, 92, 175), cases=SHORT_RUNS, arithmetics=HIGH_PRECISION)
def local_analysis(model: BlockModel, members: Matrix, observations: Data) -> Equal:
    """Each diagonal block of the analysed covariance is the exact local analysis Ψ_j of the forecast block."""
    run = list(localized_filter(model, Ensemble.of(members), observations))
    before, after = ([ensemble.covariance for ensemble in stage] for stage in zip(*run, strict=True))
    return Equal(
        [bdiag(P, model.states) for P in after],
        [blockwise(analysis, model, P) for P in before],
        terms=tuple(before),
        unlike={"the full matrix is Ψ of the forecast": lambda: Equal(after[0], analysis(model, before[0]))},
    )


@claim("prop38.forecast", equations=(54, 55, 176), cases=localized_runs(max_t=0))
def forecast_covariance(model: BlockModel, members: Matrix) -> Iterator[Equal]:
    """Forecasting each member by A gives the covariance A P A', whose block j is the sum of A_ji P_ik A_jk'."""
    analysed, A, states = Ensemble.of(members), model.A, model.states
    P, forecast = analysed.covariance, Ensemble.of(A @ members).covariance
    yield Equal([forecast, ensemble_forecast(model, analysed).covariance], [A @ P @ A.T] * 2, label="full")
    yield Equal(
        diagonal_blocks(forecast, states),
        [total(A[j, i] @ P[i, k] @ A[j, k].T for i in states for k in states) for j in states],
        label="local",
        unlike={"only i = k": lambda: [total(A[j, k] @ P[k, k] @ A[j, k].T for k in states) for j in states]},
    )


@claim("prop38.measurable", cases=analysis_steps(max_J=2, max_N=4), arithmetics=HIGH_PRECISION)
def measurable(model: BlockModel, members: Matrix, m: Matrix, y: Matrix, other_y: Matrix) -> Equal:
    """The next anomalies and gains of Algorithm 2 depend on the present anomalies alone, not on mean or data."""
    N = members.shape[1]

    def both_ways(analyse: Callable[[Matrix, Matrix], Matrix]) -> Iterator[list[Matrix]]:
        for E, data in [(members, y), (members + m @ ones(1, N), other_y)]:
            forecast = Ensemble.of(model.A @ analyse(E, data))
            yield [forecast.anomalies, localized_gain(model, forecast)]

    def perturbed(E: Matrix, data: Matrix) -> Matrix:
        """Each run has its own noise; here it is the data again, on the first member."""
        noisy = data @ (ones(1, N) + eye(N)[:1, :])
        return E + localized_gain(model, Ensemble.of(E)) @ (noisy - model.H @ E)

    return Equal(
        *both_ways(lambda E, data: localized_analysis(model, Ensemble.of(E), data).members),
        terms=(members, m, y, other_y),
        unlike={"perturbed observations": lambda: Equal(*both_ways(perturbed), terms=(members, m, y, other_y))},
    )


@claim(
    "rem39.cross",
    equations=(51, 55),
    cases=analysis_steps(min_J=2, max_J=3, max_N=4),
    arithmetics=HIGH_PRECISION,
    correction=Correction(
        reading="the transforms create cross-covariance",
        on={"model": TWINS, "members": [[1, -1, 0, 0], [0, 0, 2, -2]], "y": [[0], [0]]},
        note="Loose wording only. The local transforms carry cross-covariances along, and leave a zero one at zero; "
        "it is sampling and the coupled forecast that create them. No theorem depends on the remark.",
    ),
)
def cross_covariances(model: BlockModel, members: Matrix, y: Matrix) -> Equal:
    """The localized analysis maps the block P_jk to M_j P_jk M_k', with M_j = (I + P_j H_j' R_j^-1 H_j)^(-1/2)."""
    forecast = Ensemble.of(members)
    before, after = forecast.covariance, localized_analysis(model, forecast, y).covariance
    M = blockwise(left_transform, model, before)

    def correlated() -> Equal:
        # Beside a 1, a block of rounding errors has rank zero.
        return Equal(rank(block_diagonal([eye(1), after - bdiag(after, model.states)])) > 1, True)

    return Equal(
        after,
        M @ before @ M.T,
        terms=before,
        unlike={
            "the transforms create cross-covariance": correlated,
            "the transforms leave it unchanged": lambda: before + bdiag(after - before, model.states),
        },
    )
