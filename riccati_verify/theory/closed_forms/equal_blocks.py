"""Algorithm 2 and the Kalman filter on a long chain of equal blocks, for thousands of steps, in float64.

These are the recursions of `localized_flow`, with the blocks as one stack and the covariance as a factor.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, block_diagonal, matrix, norm, stack
from riccati_verify.theory.closed_forms.localized_flow import MeanError
from riccati_verify.theory.localized import left_transform
from riccati_verify.theory.riccati import analysis, flow, gain, innovation_covariance
from riccati_verify.theory.system import System

_AT_REST = 2.0**-48  # a relative change below this is rounding


class KalmanStep(NamedTuple):
    """What a comparison needs of the Kalman filter at one time."""

    forecast_blocks: Matrix
    analysis_blocks: Matrix
    K: Matrix
    S: Matrix


@dataclass(frozen=True)
class EqualBlocks:
    """J copies of a block, coupled by E_jk = kernel_jk link. The Kalman filter starts from P0 in each block.

    The ensembles are given by a stack X of factors of their covariances, P^N = X X'.
    """

    block: System
    link: Matrix
    kernel: Array
    P0: Matrix

    @property
    def J(self) -> int:
        return len(self.kernel)

    def stacked(self, M: Matrix) -> Matrix:
        """diag(M, ..., M)."""
        return block_diagonal([M] * self.J)

    @cached_property
    def whole(self) -> System:
        A = self.stacked(self.block.A) + matrix(np.kron(self.kernel, self.link.entries))
        return System(A, self.stacked(self.block.H), self.stacked(self.block.R))

    def diagonal_blocks(self, M: Matrix) -> Matrix:
        """The J diagonal blocks, as a stack."""
        entries = M.entries.reshape(*M.entries.shape[:-2], self.J, self.block.d, self.J, self.block.d)
        return matrix(np.einsum("...jajb->...jab", entries))

    def _rows(self, X: Matrix) -> Matrix:
        """The J block rows, as a stack."""
        return matrix(X.entries.reshape(*X.entries.shape[:-2], self.J, -1, X.shape[1]))

    def _blockwise(self, factors: Matrix, X: Matrix) -> Matrix:
        """diag(factors) X, for a stack of J factors."""
        product = (factors @ self._rows(X)).entries
        return matrix(product.reshape(*product.shape[:-3], -1, X.shape[1]))

    def kalman(self) -> Iterator[KalmanStep]:
        """At t = 0, 1, ... Once the covariance has come to rest, its last step is repeated."""
        system, before = self.whole, 0 * self.whole.identity
        for P in flow(system, self.stacked(self.P0)):
            before_analysis, after_analysis = map(self.diagonal_blocks, (P, analysis(system, P)))
            step = KalmanStep(before_analysis, after_analysis, gain(system, P), innovation_covariance(system, P))
            at_rest = abs((P - before).entries).max() <= _AT_REST * abs(P.entries).max()
            yield from repeat(step) if at_rest else [step]
            before = P

    def local_covariances(self, X: Matrix, t: int) -> list[Matrix]:
        """The diagonal blocks of the ensembles' forecast covariances, at the times 0, ..., t."""
        covariances = [self._rows(X) @ self._rows(X).T]
        for _ in range(t):
            X = self.whole.A @ self._blockwise(left_transform(self.block, covariances[-1]), X)
            covariances.append(self._rows(X) @ self._rows(X).T)
        return covariances

    def covariance_errors(self, covariances: Sequence[Matrix]) -> Iterator[Array]:
        """The bracket of (61) for each ensemble, at each time of these `local_covariances`."""
        for P, exact in zip(covariances, self.kalman(), strict=False):
            forecast, analysed = P - exact.forecast_blocks, analysis(self.block, P) - exact.analysis_blocks
            yield norm(forecast).max(axis=-1) + norm(analysed).max(axis=-1)

    def mean_errors(self, covariances: Sequence[Matrix], N: int) -> Iterator[MeanError]:
        """The covariances of the mean errors for each ensemble of N members, likewise."""
        A, sensors = self.whole.A, self.stacked(self.block.R**0)
        Sigma = stack([self.stacked(self.P0) / N] * len(covariances[0].entries))
        for P, exact in zip(covariances, self.kalman(), strict=False):
            K = gain(self.block, P)
            F, Gamma = self.block.identity - K @ self.block.H, self._blockwise(K, sensors) - exact.K
            analysed = self._blockwise(F, self._blockwise(F, Sigma).T) + Gamma @ exact.S @ Gamma.T
            yield MeanError(Sigma, analysed)
            Sigma = A @ analysed @ A.T
