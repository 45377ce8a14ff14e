"""Algorithm 2 without its members: closed recursions for its covariance and for the error of its mean.

The ensemble size enters only through the start. A sample covariance gives that ensemble's run; the
true covariance gives the limit of large N. `alg2.closed` and `thm14.gaussian` tie both to the algorithm.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from riccati_verify.arithmetic import Matrix
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.localized import BlockModel, left_transform
from riccati_verify.theory.riccati import flow, gain, innovation_covariance


def local_gain(model: BlockModel, P: Matrix) -> Matrix:
    """K^(N,loc) of (52), from the ensemble's forecast covariance."""
    return gain(model, bdiag(P, model.states))


def local_analysis(model: BlockModel, P: Matrix) -> Matrix:
    """The full analysis covariance (55): block (j, k) of P becomes M_j P_jk M_k'."""
    M = left_transform(model, bdiag(P, model.states))
    return (M @ P @ M.T).symmetrized()


def localized_flow(model: BlockModel, P: Matrix) -> Iterator[Matrix]:
    """The ensemble's full forecast covariances at t = 0, 1, ..., by (176)."""
    while True:
        yield P
        P = model.A @ local_analysis(model, P) @ model.A.T


def localized_trajectory(model: BlockModel, P: Matrix, t: int) -> list[Matrix]:
    """The first t + 1 of them."""
    return list(islice(localized_flow(model, P), t + 1))


class MeanError(NamedTuple):
    """The covariances of the ensemble mean's distance from the Kalman mean, given the initial anomalies."""

    forecast: Matrix
    analysis: Matrix


def mean_errors(model: BlockModel, P_N: Matrix, P: Matrix, Sigma: Matrix) -> Iterator[MeanError]:
    """At t = 0, 1, ..., by (101) and (102); the errors are centered and Gaussian.

    The ensemble starts with covariance P_N, the Kalman filter with P, and the error with Sigma, which
    is P / N under (48). Each innovation is independent of the error that it meets.
    """
    for P_N_t, P_t in zip(localized_flow(model, P_N), flow(model, P), strict=True):
        K_N = local_gain(model, P_N_t)
        F, Gamma = model.identity - K_N @ model.H, K_N - gain(model, P_t)
        analysed = (F @ Sigma @ F.T + Gamma @ innovation_covariance(model, P_t) @ Gamma.T).symmetrized()
        yield MeanError(Sigma, analysed)
        Sigma = model.A @ analysed @ model.A.T
