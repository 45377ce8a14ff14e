"""A diagonal model in any dimension, for which the mean error of Theorem 6 has closed forms."""

from typing import Any, NamedTuple

import numpy as np

from riccati_verify.arithmetic import Scalar, log, sqrt
from riccati_verify.theory.constants.accuracy import gaussian_scale, relative_forcing_scale
from riccati_verify.theory.sampling import relative_covariance_scale, relative_mean_scale, size_threshold


class DiagonalModel(NamedTuple):
    """`one_unstable_mode` with P_0 = diag(1, ...) and the N of (20), through the sums that its laws need."""

    r_eff: Scalar  # Tr P_0
    information: Scalar  # Tr N_∞
    d_s: Scalar  # Tr P_0 N_∞
    twice: Scalar  # Tr P_0² N_∞
    delta: Scalar

    @classmethod
    def of(cls, stable: Any, copies: int, observed: bool, delta: Scalar) -> "DiagonalModel":
        """Each of the `stable` variances occurs `copies` times. An observed stable mode has Ω = 4/3."""
        N = observed * 4 / (3 + 4 * stable)
        r_eff, information, d_s, twice = (1 + copies * np.sum(x) for x in (stable, N, stable * N, stable**2 * N))
        return cls(r_eff, information, d_s, twice, delta)

    @property
    def n(self) -> Scalar:
        """N - 1."""
        return size_threshold(self.r_eff, 1, self.delta)

    def bracket(self, weight: Scalar) -> Scalar:
        sizes = self.r_eff, self.n + 1, self.delta
        return relative_mean_scale(*sizes) + relative_covariance_scale(*sizes) * weight

    @property
    def printed(self) -> Scalar:
        """The bracket of (22) as printed."""
        return self.bracket(sqrt(log(4 / self.delta)))

    @property
    def through_xi_bar(self) -> Scalar:
        """The bracket of (22) with ξ̄ in place of √log(4/δ)."""
        return self.bracket(gaussian_scale(self.information, 1, self.delta))

    @property
    def repaired(self) -> Scalar:
        """The bracket of (22) with the term in d_s."""
        return self.bracket(0) + relative_forcing_scale(self.d_s, self.r_eff, self.n + 1, self.delta)

    @property
    def root_mean_square(self) -> Scalar:
        """Of |e_0 + D ξ_∞|. By Doob's inequality that of the left side of (22) is at most 2 C times this."""
        return sqrt(self.r_eff / (self.n + 1) + (self.r_eff * self.d_s + self.twice) / self.n)

    @property
    def least_error(self) -> Scalar:
        """For P_0 = H = I, the first analysis error is smaller with probability at most δ."""
        x = log(4 / self.delta)
        along, across, sampled = (k - 2 * sqrt(k * x) for k in (self.r_eff, self.r_eff - 1, self.n))
        return sqrt(along * across * sampled / 2) / (3 * self.n)
