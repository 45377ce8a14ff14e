"""Explicit constants for the localized ensemble: Theorems 11, 14 and 51, and Proposition 56.

All of them come from the majorants of the ensemble and of the exact filter, and so from the uncoupled
blocks alone. docs/constants/ensemble.md derives them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Scalar, maximum, minimum, norm, number, sqrt
from riccati_verify.theory.constants.gaussian_maximum import log_count, moment_scale
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.constants.reference import Reference, continued_sum
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import C_0, relative_covariance_scale, size_threshold
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem


def local_covariance_scale(starts: Sequence[Matrix], J: int, N: Scalar, delta: Scalar) -> Scalar:
    """Δ_(N,loc)(δ), (58), for J blocks whose covariances are among `starts`."""
    return maximum(norm(P) * relative_covariance_scale(effective_rank(P) + log_count(J), N, delta) for P in starts)


def entry_constant(kappa: Scalar) -> Scalar:
    """C_(init,loc) of Corollary 52: the C with C^(-1/2) + C^-1 = κ, where κ = ϑ / (C_0 p̄_0)."""
    return ((1 + sqrt(1 + 4 * kappa)) / (2 * kappa)) ** 2


def local_size_threshold(starts: Sequence[Matrix], J: int, delta: Scalar, theta: Scalar) -> Scalar:
    """The right side of (60), which N - 1 must reach for Δ_(N,loc)(δ) ≤ ϑ."""
    C_init = entry_constant(theta / (C_0 * maximum(map(norm, starts))))
    return size_threshold(maximum(map(effective_rank, starts)) + log_count(J), 0, delta, C_init)


class ProofConstants(NamedTuple):
    """The constants in the proof of Theorem 51, for scalar blocks that start at their steady variances p_j."""

    C: Scalar  # C_(Φ,0)
    rate: Scalar  # λ
    defect: Scalar  # c_ζ
    radius: Scalar  # ϑ_loc

    @classmethod
    def of(cls, blocks: Sequence[SplitSystem]) -> "ProofConstants":
        """From a variance P, a product of t closed-loop factors is at most max(1, p_j / P) |a_j|^-t."""
        growths, variances = [norm(b.A) for b in blocks], [norm(steady_state(b)) for b in blocks]
        p_loc, p_bar_loc = minimum(variances) / 2, 2 * maximum(variances)  # the narrowest class that (180) allows
        C = (maximum(variances) / p_loc) ** 2
        return cls(C, minimum(growths) ** -2, (2 * maximum(growths) + 1) * p_bar_loc, p_loc / 2)

    @property
    def thresholds(self) -> tuple[Scalar, Scalar]:
        """ϑ_emp and ε_emp, the largest that (222) allows."""
        theta = self.radius / (8 * self.C)
        return theta, theta * (1 - self.rate) / self.defect

    def bound(self, z0: Scalar, epsilon: Scalar, t: int) -> Scalar:
        """The right side of (225)."""
        return self.C * (self.rate**t * z0 + self.defect * epsilon / (1 - self.rate))


@dataclass(frozen=True)
class LocalAccuracy:
    """Bounds for an ensemble whose blocks start within z0 of the reference, and a Kalman filter within d0."""

    reference: Reference
    loc: BlockNorm
    epsilon: Scalar
    z0: Scalar
    d0: Scalar = 0

    @cached_property
    def ensemble(self) -> Majorant:
        return Majorant.ensemble(self.reference, self.loc, self.epsilon, self.z0)

    @cached_property
    def exact(self) -> Majorant:
        """The majorant of the Kalman filter. Its forcing is no larger than the ensemble's, so it is admissible too."""
        return Majorant.exact_filter(self.reference, self.loc, self.epsilon, self.d0)

    def distances(self, t: int | None = None) -> tuple[Array, Array]:
        """Bounds the distances of the two filters from the reference: at the times 0, ..., t or, with no t, always."""
        if t is None:
            return self.ensemble.level, self.exact.level
        return self.ensemble.sequence(t), self.exact.sequence(t)

    def covariance_error(self, t: int | None = None) -> Scalar:
        """Bounds the bracket of (61)."""
        return sum(y + self.ensemble.analysis_error(y) for y in self.distances(t))

    def gain_error(self, t: int | None = None) -> Scalar:
        """γ_t, which bounds |K^(N,loc)_t - K_t|_loc."""
        return sum(map(self.ensemble.gain_error, self.distances(t)))

    @property
    def localization_gain_error(self) -> Scalar:
        """Bounds Γ^loc of (237); it vanishes with ε whatever z0 is."""
        r, z = self.reference, self.ensemble.level
        stretch = 1 / (1 - r.w * z) ** 2  # the Lipschitz constant of Z ↦ (I + Z G)^-1 Z up to the level z
        apart = r.Lambda * self.ensemble.forcing(z) / (1 - (r.Lambda - 1) * (stretch - 1))
        return r.f * r.k * stretch * apart + self.exact.gain_error(self.exact.level)

    @cached_property
    def innovation(self) -> Scalar:
        """Bounds |S_t| and each of its diagonal blocks, so M_(ι,loc) of (231)."""
        return self.exact.innovation(self.exact.level)

    @cached_property
    def analysis_factor(self) -> Scalar:
        """Bounds |I - K^(N,loc)_t H|."""
        return self.ensemble.analysis_factor(self.ensemble.level)

    def mean_variances(self, N: Scalar, t: int) -> tuple[Array, Array]:
        """Bound the covariances of the forecast and the analysis mean errors at the times 0, ..., t."""
        squares, drive = self.ensemble.products(t) ** 2, self.innovation * self.gain_error(t) ** 2
        forecast = squares * (maximum(map(norm, self.reference.starts)) / N)
        for s in range(t):
            forecast[s + 1 :] += squares[: t - s] * ((self.reference.a + self.ensemble.e) ** 2 * drive[s])
        return forecast, self.analysis_factor**2 * forecast + drive


@dataclass(frozen=True)
class Forgetting:
    """The constants of the geometric bounds (197), (198) and (219), from a majorant at the largest start and ε allowed.

    With n(y) ≤ y / (1 - c w z₋), the majorant obeys a linear renewal equation.
    """

    majorant: Majorant
    largest_epsilon: Scalar

    def squares(self, growth: Scalar) -> Array:
        """β_n² growth^n, for n up to M."""
        return np.array([beta**2 * growth**n for n, beta in enumerate(self.majorant.reference.head)])

    def feedback(self, growth: Scalar) -> Scalar:
        """G, the sum of the kernel of that equation, with its n-th term weighted by growth^n."""
        Lambda, g1, wz = continued_sum(self.squares(growth)), self.majorant.g1, self.majorant.cw * self.majorant.level
        return (wz * (Lambda - 1) + g1 * growth * Lambda) / (1 - wz)

    @cached_property
    def growth(self) -> Scalar:
        """1 / ρ_emp, at which the feedback is halfway from its plain value to 1; at most 2."""
        halfway = (1 + self.feedback(number(1))) / 2
        return 1 + certified(lambda x: (self.squares(1 + x)[-1] < 1) & (self.feedback(1 + x) <= halfway))

    @cached_property
    def C(self) -> Scalar:
        return self.squares(self.growth).max(axis=0) / (1 - self.feedback(self.growth))

    @cached_property
    def persistent(self) -> Scalar:
        """What the forcing leaves at late times."""
        return self.majorant.reference.Lambda * self.majorant.g0 / (1 - self.feedback(number(1)))

    def bound(self, z0: Scalar, epsilon: Scalar, t: int) -> Array:
        """C ρ^s z0 + C' ε at the times s = 0, ..., t."""
        lasting = self.persistent * epsilon / self.largest_epsilon
        return np.array([self.C * z0 * self.growth**-s + lasting for s in range(t + 1)])


@dataclass(frozen=True)
class Thresholds:
    """The largest initial error ϑ_emp and coupling ε_0 that we certify, and the constants of (61) and (62).

    Below both, the closed loop of Lemma 57 has a loop gain of at most 1/2.
    """

    reference: Reference
    loc: BlockNorm

    @cached_property
    def theta(self) -> Scalar:
        """ϑ_emp. Without coupling it gives a loop gain of at most 1/4, which leaves as much to the coupling."""
        r = self.reference
        return minimum([largest_start(r) / 2, 1 / (2 * r.peak**2 * r.w * (1 + 4 * r.b * r.beta_sum))])

    @cached_property
    def epsilon(self) -> Scalar:
        """ε_0, the largest coupling with a loop gain of at most 1/2."""

        def small(epsilon: Scalar) -> Scalar:
            majorant = Majorant.ensemble(self.reference, self.loc, epsilon, self.theta)
            return majorant.stable & (2 * majorant.loop_gain <= 1)

        return certified(small)

    @cached_property
    def corner(self) -> LocalAccuracy:
        """The bounds at the corner (ϑ_emp, ε_0) of the certified range."""
        return LocalAccuracy(self.reference, self.loc, self.epsilon, self.theta)

    def share(self, z0: Scalar, epsilon: Scalar) -> Scalar:
        """z0 / ϑ_emp + ε / ε_0: each bound is at most this share of its value at the corner.

        That is because it is a power series in z0 and ε with nonnegative coefficients and no constant term.
        """
        return z0 / self.theta + epsilon / self.epsilon

    def covariance_bound(self, z0: Scalar, epsilon: Scalar) -> Scalar:
        """The right side of (61), with z0 for Δ_(N,loc)(δ)."""
        return self.corner.covariance_error() * self.share(z0, epsilon)

    def deviation_bound(self, z0: Scalar, epsilon: Scalar, N: Scalar) -> Scalar:
        """C [N^(-1/2) + z0 + ε] of (62): the standard deviations of the two mean errors, summed."""
        r, corner = self.reference, self.corner
        drive = sqrt(corner.innovation) * corner.gain_error() * self.share(z0, epsilon)
        forecast = corner.ensemble.product_sum * (sqrt(r.p / N) + (r.a + corner.ensemble.e) * drive)
        return (1 + corner.analysis_factor) * forecast + drive

    def mean_bound(self, z0: Scalar, epsilon: Scalar, N: Scalar, q: Scalar, J: int) -> Scalar:
        """The right side of (62), with z0 for Δ_(N,loc)(δ). Lemma 54 turns standard deviations into moments."""
        size = max(P.shape[0] for P in self.reference.starts)
        return sqrt(number(2)) * moment_scale(number(size), 1, q, J) * self.deviation_bound(z0, epsilon, N)

    @cached_property
    def forgetting(self) -> Forgetting:
        """The constants of (219)."""
        return Forgetting(self.corner.ensemble, self.epsilon)
