"""The exact identities behind Theorem 14: innovations, the gain error, and the error recursion."""

from collections.abc import Iterator
from functools import partial

from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix, block, block_diagonal, eye, ordered_product, total
from riccati_verify.claims.localized.block_cases import LONG_RUN
from riccati_verify.evidence import HIGH_PRECISION, Equal, claim
from riccati_verify.theory.blocks import bdiag, partition
from riccati_verify.theory.closed_forms.localized_flow import local_gain, localized_trajectory
from riccati_verify.theory.ensemble import Ensemble, ensemble_forecast
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.localized import BlockModel, blockwise, localized_filter, localized_gain
from riccati_verify.theory.riccati import gain, innovation_covariance, iterate, trajectory

Data = tuple[Matrix, ...]


@claim("lem55.white", equations=(96, 231), cases=localized_runs(min_t=1, max_t=3, max_J=3))
def white_innovations(model: BlockModel, P: Matrix, t: int) -> Equal:
    """The innovations of the coupled Kalman filter are linear in (u_0, η_0, ..., η_t), with covariance
    diag(S_0, ..., S_t). Being Gaussian, they are independent."""
    A, H = model.A, model.H
    sources = block_diagonal([P, *[model.R] * (t + 1)])
    u_0, *noises = (eye(sources.shape[0])[rows, :] for rows in partition([model.d, *[model.d_y] * (t + 1)]))
    forecasts = trajectory(model, P, t)

    def joint_covariance(gains: Iterator[Matrix]) -> Matrix:
        error, innovations = u_0, []
        for K, noise in zip(gains, noises, strict=True):
            innovations.append(H @ error + noise)
            error = A @ (error - K @ innovations[-1])
        L = block([[innovation] for innovation in innovations])
        return L @ sources @ L.T

    return Equal(
        block_diagonal(innovation_covariance(model, P_s) for P_s in forecasts),
        joint_covariance(gain(model, P_s) for P_s in forecasts),
        unlike={"with localized gains": lambda: joint_covariance(blockwise(gain, model, P_s) for P_s in forecasts)},
    )


@claim(
    "prop56.split",
    equations=(99, 234, 235),
    cases=localized_runs(min_t=1, max_t=1, min_J=2, max_J=2, max_d_y=1),
    pinned=[LONG_RUN],
    arithmetics=HIGH_PRECISION,
)
def gain_error_split(model: BlockModel, members: Matrix, P: Matrix, t: int) -> Equal:
    """From a block-diagonal P_0 the marginal gain is the reference gain K_t^0, and the gain error of Algorithm 2 is
    the sampling part K~_t - K_t^marg plus the localization part (K_t^(N,loc) - K~_t) + (K_t^marg - K_t)."""
    P0, sampled = bdiag(P, model.states), Ensemble.of(members).covariance
    K_N, K = local_gain(model, localized_trajectory(model, sampled, t)[-1]), gain(model, iterate(model, P0, t))
    marginal, auxiliary = (
        blockwise(gain, model, blockwise(partial(iterate, t=t), model, start)) for start in (P0, sampled)
    )
    reference = gain(model, iterate(model.uncoupled, P0, t))
    sampling = auxiliary - marginal
    return Equal(
        K_N - K,
        sampling + (K_N - auxiliary) + (reference - K),
        terms=(K_N, K, auxiliary),
        unlike={"K^marg - K omitted": lambda: sampling + (K_N - auxiliary)},
    )


@claim(
    "thm14.recursion",
    equations=(101, 102, 103),
    cases=localized_runs(max_t=1, max_J=2, max_N=3),
    pinned=[LONG_RUN],
    arithmetics=HIGH_PRECISION,
)
def error_recursion(model: BlockModel, members: Matrix, m: Matrix, P: Matrix, observations: Data) -> Iterator[Equal]:
    """The mean of Algorithm 2 differs from the Kalman mean by e_t = (I - K_t^N H) ê_t + (K_t^N - K_t) ι_t after the
    analysis and by ê_(t+1) = A e_t after the forecast; unrolled, that is the sum (103)."""
    A, H, first = model.A, model.H, Ensemble.of(members)
    runs = localized_filter(model, first, observations), kalman_filter(model, Gaussian(m, P), observations)
    factors, drives, terms = [], [], (members, m, *observations)
    for y, (forecast, analysed), (prior, posterior) in zip(observations, *runs, strict=True):
        K_N = localized_gain(model, forecast)
        factors.append(model.identity - K_N @ H)
        drives.append((K_N - gain(model, prior.covariance)) @ (y - H @ prior.mean))
        carried = factors[-1] @ (forecast.mean - prior.mean)
        yield Equal(
            analysed.mean - posterior.mean,
            carried + drives[-1],
            terms=terms,
            label="(101)",
            unlike={"sign of the gain error": carried - drives[-1]},
        )

    def unrolled(A: Matrix) -> Matrix:
        loops = [A @ F for F in factors]
        inputs = [first.mean - m, *(A @ drive for drive in drives)]
        return total(ordered_product(loops[s:], model.d) @ x for s, x in enumerate(inputs))

    yield Equal(
        ensemble_forecast(model, analysed).mean - A @ posterior.mean,
        unrolled(A),
        terms=terms,
        label="(103)",
        unlike={"D for A": lambda: unrolled(model.D)},
    )
