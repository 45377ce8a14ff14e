"""Algorithm 2: the localized filter, and the choices in it that matter."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_block_model, draw_time, family, localized_runs
from riccati_verify.arithmetic import Matrix, block, eye, inv, ones, reflection, zeros
from riccati_verify.claims.cases.blocks import TWINS, analysis_steps, printed_analysis
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, claim
from riccati_verify.theory.blocks import bdiag, diagonal_blocks
from riccati_verify.theory.ensemble import Ensemble, ensemble_forecast, literal_analysis, omega, thin_analysis
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.localized import (
    BlockModel,
    blockwise,
    left_transform,
    local_ensembles,
    localized_analysis,
    localized_gain,
)
from riccati_verify.theory.riccati import closed_loop, gain
from riccati_verify.theory.system import System


def with_rows(M: Matrix, rows: slice, source: Matrix) -> Matrix:
    """M, with these rows taken from `source`."""
    return block([[M[: rows.start, :]], [source[rows, :]], [M[rows.stop :, :]]])


@claim("alg2.gain", equations=(49, 50, 52), cases=localized_runs(max_t=0, max_block=3))
def gain_from_anomalies(model: BlockModel, members: Matrix) -> Equal:
    """The gain that Algorithm 2 forms from the local anomalies is diag(K_j(P_j)), even if N is below the block size."""
    ensemble = Ensemble.of(members)
    P, N = ensemble.covariance, ensemble.N
    return Equal(
        localized_gain(model, ensemble),
        blockwise(gain, model, P),
        unlike={
            "N for N - 1": lambda: blockwise(gain, model, P * (N - 1) / N),
            "global gain": lambda: gain(model, P),
        },
    )


@claim("alg2.transform", equations=(50, 51, 53), cases=analysis_steps(max_J=2, max_N=4), arithmetics=HIGH_PRECISION)
def three_transforms(model: BlockModel, members: Matrix, y: Matrix) -> Iterator[Equal]:
    """The local analysis X_j Ω_j^(-1/2) with its N×N root, the thin form from the singular values of Y_j,
    and the left form (I + P_j H_j' R_j^-1 H_j)^(-1/2) X_j are the same."""
    forecast = Ensemble.of(members)
    literal = printed_analysis(model, forecast, y)
    yield Equal(literal, localized_analysis(model, forecast, y), terms=(members, y), label="thin form")

    def transformed_by(root: Callable[[Matrix], Matrix]) -> Matrix:
        return block([[e.anomalies @ root(inv(omega(b, e)))] for b, e in local_ensembles(model, forecast)])

    yield Equal(
        literal.anomalies,
        blockwise(left_transform, model, forecast.covariance) @ forecast.anomalies,
        terms=members,
        label="left form",
        unlike={
            "Cholesky factor of Ω^-1": lambda: transformed_by(lambda M: M.cholesky()),
            "exponent -1": lambda: transformed_by(lambda M: M),
        },
    )


@claim("alg2.degenerate", equations=(54,), cases=analysis_steps(max_J=2, max_N=4), arithmetics=HIGH_PRECISION)
def without_coupling(model: BlockModel, members: Matrix, y: Matrix) -> Equal:
    """With E = 0, a cycle of Algorithm 2 is one of Algorithm 1 in each block. For J = 1 it is Algorithm 1."""
    model, forecast = model.with_epsilon(0), Ensemble.of(members)
    copies = (
        ensemble_forecast(system, literal_analysis(system, Ensemble.of(members[j, :]), y[k, :])).members
        for system, j, k in zip(model.blocks, model.states, model.sensors, strict=True)
    )
    return Equal(
        ensemble_forecast(model, printed_analysis(model, forecast, y)).members,
        block([[copy] for copy in copies]),
        terms=(members, y),
        unlike={"one transform for all": lambda: ensemble_forecast(model, thin_analysis(model, forecast, y)).members},
    )


@claim("alg2.locality", equations=(50, 51), cases=analysis_steps(min_J=2, max_J=3, max_N=3), arithmetics=HIGH_PRECISION)
def locality(model: BlockModel, members: Matrix, y: Matrix, other_members: Matrix, other_y: Matrix) -> Equal:
    """The analysis of block j does not depend on the members or the data of any other block."""

    def both_ways(analyse: Callable[..., Ensemble]) -> tuple[Matrix, Matrix]:
        def among_others(j: slice, k: slice) -> Matrix:
            changed = Ensemble.of(with_rows(other_members, j, members))
            return analyse(model, changed, with_rows(other_y, k, y)).members[j, :]

        alone = block([[among_others(j, k)] for j, k in zip(model.states, model.sensors, strict=True)])
        return analyse(model, Ensemble.of(members), y).members, alone

    return Equal(*both_ways(printed_analysis), unlike={"global gain": lambda: Equal(*both_ways(literal_analysis))})


@claim(
    "alg2.common_factor",
    equations=(55, 56),
    cases=analysis_steps(min_J=2, max_J=2, max_N=4),
    arithmetics=HIGH_PRECISION,
)
def common_factor(model: BlockModel, members: Matrix, other_members: Matrix, y: Matrix) -> Equal:
    """One orthogonal factor U with U1 = 1 on the analysed anomalies of all blocks changes no covariance,
    now or after the next cycle."""
    m, X = Ensemble.of(members)
    v = other_members[:1, :] + 8 * eye(X.shape[1])[:1, :]  # never a multiple of 1
    U = reflection(Ensemble.of(v).anomalies.T)

    def covariances(anomalies: Matrix) -> list[Matrix]:
        analysed = Ensemble.of(Ensemble(m, anomalies).members)
        forecast = ensemble_forecast(model, analysed)
        return [ensemble.covariance for ensemble in (analysed, forecast, localized_analysis(model, forecast, y))]

    return Equal(covariances(X), covariances(X @ U), unlike={"U moves 1": lambda: covariances(X @ reflection(v.T))})


@claim(
    "alg2.block_factors",
    equations=(55, 56, 176),
    kind="necessity",
    cases=analysis_steps(min_J=2),
    pinned=[{"model": TWINS, "members": [[1 / 2, -1 / 2]] * 2, "j": 0}],
)
def block_factors(model: BlockModel, members: Matrix, j: int) -> Iterator[Equal]:
    """The orthogonal factor 2·11'/N - I on block j alone keeps the mean and every local covariance, but reverses
    that block's cross-covariances C. The next forecast moves by -2 A C A', whose diagonal blocks vanish if E = 0."""
    analysed, A, states = Ensemble.of(members), model.A, model.states
    turned = Ensemble.of(with_rows(members, states[j], members @ -reflection(ones(analysed.N))))
    P, Q = analysed.covariance, turned.covariance
    one_row = with_rows(zeros(model.d, model.d), states[j], P - bdiag(P, states))

    def next_blocks(system: System, ensemble: Ensemble) -> list[Matrix]:
        return diagonal_blocks(ensemble_forecast(system, ensemble).covariance, states)

    yield Equal([turned.mean, bdiag(Q, states)], [analysed.mean, bdiag(P, states)], terms=members, label="now")
    yield Equal(next_blocks(model.uncoupled, turned), next_blocks(model.uncoupled, analysed), label="E = 0")
    yield Equal(
        next_blocks(model, turned),
        diagonal_blocks(A @ (P - 2 * (one_row + one_row.T)) @ A.T, states),
        label="next forecast",
        unlike={"block factors are harmless": lambda: next_blocks(model, analysed)},
    )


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
