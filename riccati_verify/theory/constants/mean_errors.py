"""The innovations, and the mean errors that they drive, in error coordinates.

No truth is ever simulated. It grows geometrically, so in a plain twin run the two means soon agree in every bit,
and their difference is a zero that passes any bound.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import Array, Matrix, Scalar, current, log, matrix, norm, solve, sqrt, trace
from riccati_verify.theory.constants.accuracy import innovation_scale
from riccati_verify.theory.constants.spans import Span, Unsettled, supremum
from riccati_verify.theory.constants.trajectories import RESOLUTION, Pair, Trajectory
from riccati_verify.theory.riccati import analysis, analysis_factor, innovation_covariance
from riccati_verify.theory.system import System

# The infinite rest of a simulated path is replaced by a bound, which fails with this probability.
NEGLIGIBLE = 2.0**-60


class MeanErrors(NamedTuple):
    forecast: Matrix
    analysis: Matrix
    xi: Matrix  # ξ_(t+1)


def mean_error_path(
    system: System, P: Matrix, P_N: Matrix, e: Matrix, innovations: Iterable[Matrix]
) -> Iterator[MeanErrors]:
    """(67), with K^N - K = (I - K^N H) (P^N - P) H' S^-1, so that nothing cancels as the filters converge."""
    A, D, B, xi = system.A, P_N - P, system.identity, 0 * e
    for iota in innovations:
        F, F_N = analysis_factor(system, P), analysis_factor(system, P_N)
        pull = system.H.T @ solve(innovation_covariance(system, P), iota)
        analysed, xi = F_N @ (e + D @ pull), xi + B.T @ pull
        yield MeanErrors(e, analysed, xi)
        e, B, D = A @ analysed, A @ F @ B, A @ F_N @ D @ (A @ F).T
        P, P_N = (A @ analysis(system, Q) @ A.T for Q in (P, P_N))


def unforced_error(flow: Trajectory, e: Matrix) -> Scalar:
    """The left side of (22), over all t, when the initial error is e and every innovation is zero."""
    return supremum(
        lambda flow, e, span: norm(flow.at(span).B @ e) + norm(flow.analysed(span).B @ e),
        lambda flow, e, end: flow.at(end).later_envelope(norm(flow.at(end).B @ e)).sum,
        flow,
        e,
    )


class InnovationBounds(NamedTuple):
    """M_ι and τ_ι of (169)."""

    M: Scalar
    tau: Scalar

    @classmethod
    def of(cls, flow: Trajectory, resolution: float = RESOLUTION) -> "InnovationBounds":
        return cls(
            flow.largest(lambda system, P: norm(innovation_covariance(system, P)), resolution),
            flow.largest(lambda system, P: trace(innovation_covariance(system, P)), resolution),
        )

    def mean_term(self, beta: Scalar) -> Scalar:
        return sqrt(self.tau) / (1 - beta)

    def weighted_sum(self, beta: Scalar, delta: Scalar) -> Scalar:
        """The right side of (172)."""
        return self.mean_term(beta) + sqrt(2 * self.M * log(1 / delta) / (1 - beta**2))

    def C_beta(self, beta: Scalar) -> Scalar:
        """C_β of (82)."""
        return np.maximum(self.mean_term(beta), sqrt(2 * self.M / (1 - beta**2)))


# What follows draws one path for each case of a float64 stack, from the law (171).


def sample_weighted_sums(
    flow: Trajectory, bounds: InnovationBounds, beta: Scalar, blind: int, rng: RandomState
) -> Array:
    """The left side of (172), from above, with `blind` further sensors that report unit noise alone."""
    t = int(np.log(RESOLUTION) / np.log(float(beta)))
    times = flow.clock.up_to(t)
    root = innovation_covariance(flow.system, flow.at(times).P).cholesky()
    squares = norm(root @ _normals(flow, times, rng)) ** 2
    squares += rng.chisquare(blind, squares.shape) if blind else 0
    rest = beta ** (t + 1) * bounds.weighted_sum(beta, NEGLIGIBLE)
    return np.asarray((beta**times.t * sqrt(squares)).sum(axis=0) + rest)


def sample_innovation_peaks(flow: Trajectory, rng: RandomState) -> Array:
    """sup |ξ_t| over all t, from above."""
    paths, peak = _innovation_sums(flow, rng), np.zeros(())
    while True:
        _, _, xi, rest = next(paths)
        sizes = norm(matrix(xi))
        peak = np.maximum(peak, sizes.max(axis=0))
        if np.all(rest <= RESOLUTION * sqrt(flow.nu)):
            return np.asarray(np.maximum(peak, sizes[-1] + rest))


def sample_mean_error_peaks(pair: Pair, e_0: Matrix, rng: RandomState) -> Array:
    """The left side of (22), over all t."""
    paths, peak, sampled = _innovation_sums(pair.first, rng), np.zeros(()), pair.second
    while True:
        block, end, xi, rest = next(paths)
        before, after, last = (e_0 + pair.D @ matrix(part) for part in (xi[:-1], xi[1:], xi[-1]))
        errors = norm(sampled.at(block).B @ before) + norm(sampled.analysed(block).B @ after)
        peak = np.maximum(peak, errors.max(axis=0))
        with suppress(Unsettled):
            if np.all(sampled.later_envelope(end).sum * (norm(last) + norm(pair.D) * rest) <= peak):
                return np.asarray(peak)


def _innovation_sums(flow: Trajectory, rng: RandomState) -> Iterator[tuple[Span, Span, Array, Scalar]]:
    """Blocks of times with their ends, ξ from the first time to the end, and a bound on all its later change."""
    system, xi = flow.system, np.zeros((1, *current().batch, flow.system.d, 1))
    for block, end in flow.clock.blocks():
        now, last = flow.at(block), flow.at(end)
        weight = solve(innovation_covariance(system, now.P).cholesky(), system.H @ now.B).T
        xi = np.concatenate([xi[-1:], (weight @ _normals(flow, block, rng)).entries]).cumsum(axis=0)
        yield block, end, xi, norm(last.B) * innovation_scale(Trajectory(flow.steady, last.P), NEGLIGIBLE)


def _normals(flow: Trajectory, times: Span, rng: RandomState) -> Matrix:
    return matrix(rng.standard_normal((len(times.t), *current().batch, flow.system.d_y, 1)))
