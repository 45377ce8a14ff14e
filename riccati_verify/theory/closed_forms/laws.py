"""Limit laws for the errors that Theorems 3, 6, 11 and 14 bound, and the coupling at which Theorem 9 ends.

They are ours, and each is attained: it shows that the paper's rate cannot be improved, and gives the sharp constant.
docs/constants/laws.md derives them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    log,
    matrix,
    norm,
    positive_part,
    spectral_function,
    sqrt,
    square_root,
    stein,
    trace,
    zeta,
)
from riccati_verify.theory.blocks import kernel_normalizer
from riccati_verify.theory.constants.accuracy import covariance_error
from riccati_verify.theory.constants.reference import Centre
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.riccati import innovation_information, propagator
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem, System


def limiting_covariance_error(flow: Trajectory, G: Matrix) -> Scalar:
    """For a standard Gaussian matrix G, this has the limit law of √(N-1) times the left side of (21)."""
    root = square_root(flow.P)
    return covariance_error(Pair(flow, flow, root @ (G + G.T) @ root / sqrt(2)))


def limiting_mean_square(system: System, P0: Matrix, t: int) -> Scalar:
    """The limit of N E|m^N_t - m_t|², for the forecast means."""
    B, information = propagator(system, P0, t), innovation_information(system, P0, t)
    return trace(B @ ((1 + trace(P0 @ information)) * P0 + P0 @ information @ P0) @ B.T)


def sampling_constant(a: Scalar) -> Scalar:
    """The left side of (61) over the largest relative error of a variance, as that falls to 0.

    The blocks are scalar and uncoupled, with H = R = 1, and start at their steady variance a² - 1.
    """
    return (a**2 - 1) * (1 + a**-4)


def typical_variance_error(N: Scalar, J: Scalar) -> Scalar:
    """The median of that largest relative error among J blocks, for 1 ≪ log J ≪ N^(1/3)."""
    return 2 * sqrt(log(J) / (N - 1))


@dataclass(frozen=True)
class AlignedChain:
    """The late errors of Algorithm 2 on a chain of equal blocks with E_jk = kernel_jk link, to first order in E.

    The kernel is symmetric and nonnegative, each block has one unstable mode, and the link speeds up its growth.
    The blocks of the ensemble then become fully correlated, so that these errors do not depend on N.
    """

    block: SplitSystem
    link: Matrix
    kernel: Array

    @cached_property
    def steady(self) -> Centre:
        return Centre.at(self.block, steady_state(self.block))

    @cached_property
    def response(self) -> Matrix:
        """The derivative of a block's steady covariance when its A moves along the link."""
        half = self.link @ self.steady.Psi @ self.block.A.T
        return stein(self.block.A @ self.steady.F, half + half.T)

    @property
    def covariance_error(self) -> Scalar:
        """The bracket of (61). For scalar blocks a it is 2 a e (1 + a^-4), with e the largest row sum of E."""
        F = self.steady.F
        return self.kernel.sum(axis=-1).max() * (norm(self.response) + norm(F @ self.response @ F.T))

    @property
    def mean_error(self) -> Matrix:
        """The covariance of the forecast mean error. For scalar blocks a it is 4 L² / (a² - 1), L the Laplacian."""
        A, steady = self.block.A, self.steady
        laplacian, kick = np.diag(self.kernel.sum(axis=-1)) - self.kernel, A @ steady.F @ self.response @ steady.weight
        return matrix(np.kron(laplacian @ laplacian, stein(A @ steady.F, kick @ steady.S @ kick.T).entries))


def critical_coupling(a: Scalar, alpha: Scalar) -> Scalar:
    """The ε at which the slowest mode of a long chain A = a I + ε ω_α reaches the unit circle, for a > 1."""
    alternating = (1 - 2 ** (1 - alpha)) * zeta(alpha)
    return (a - 1) * kernel_normalizer(alpha) / (2 * (1 - alternating))


def symmetric_steady_state(A: Matrix) -> Matrix:
    """P∞ = (A² - I)₊, for a symmetric hyperbolic A and H = R = I."""
    return spectral_function(lambda values: positive_part(values**2 - 1), A)
