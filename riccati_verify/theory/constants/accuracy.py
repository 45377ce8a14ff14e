"""Theorems 3 and 6 with explicit constants. None depends on the ensemble, on N or on δ.

With D = P0^N - P0 and the initial mean error e_0, the forecast errors are B_t(P0^N) D B_t(P0)' and
B_t(P0^N) (e_0 + D ξ_t), where ξ_t sums B_l(P0)' H' S_l^-1 ι_l over l < t. B_t(P0^N) has two bounds: one for the
whole class (161), and a much sharper one for the ball ν |D| < 1 about P0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, log, minimum, norm, smallest_eigenvalue, sqrt, trace, where
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.spans import Span, supremum
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.sampling import covariance_scale, mean_scale
from riccati_verify.theory.system import SplitSystem

Enveloped = Trajectory | CovarianceClass


@dataclass(frozen=True)
class Accuracy:
    """The constants of Theorems 3 and 6 for one model and one P0. All norms are in the coordinates of the system."""

    flow: Trajectory

    @classmethod
    def of(cls, system: SplitSystem, P0: Matrix) -> "Accuracy":
        return cls(Trajectory.of(system, P0))

    @cached_property
    def common_class(self) -> CovarianceClass:
        """(161), in adapted coordinates; the sample is in it on the event of Proposition 33."""
        system, P0 = self.flow.system, self.flow.P
        lambda_u = smallest_eigenvalue(system.unstable_block(P0))
        return CovarianceClass.of(system, lambda_u / 4, 2 * norm(system.T_inv) ** 2 * norm(P0))

    @cached_property
    def distortion(self) -> Scalar:
        """The condition number of the adapted basis, which a bound on a propagator loses on leaving those
        coordinates."""
        return norm(self.flow.system.T) * norm(self.flow.system.T_inv)

    @cached_property
    def covariance_constant(self) -> Scalar:
        """C of (21), for a sample anywhere in the common class."""
        return self.distortion * _largest_product(self.common_class, self.flow)

    @cached_property
    def mean_constant(self) -> Scalar:
        """The mean errors are at most this times |e_0| + |D| sup |ξ_t|, for a sample in the common class."""
        return self.distortion * _largest_sum(self.common_class)

    @cached_property
    def limiting_covariance_constant(self) -> Scalar:
        """As N grows, (21) holds with a C that tends to this."""
        return _largest_product(self.flow, self.flow)

    @cached_property
    def limiting_mean_constant(self) -> Scalar:
        return _largest_sum(self.flow)

    def ball_factor(self, distance: Scalar) -> Scalar:
        """1 / (1 - ν |D|), by which the limiting constants grow in the ball; infinite outside it."""
        eta = self.flow.nu * distance
        return where(eta < 1, 1 / where(eta < 1, 1 - eta, 1), np.inf)

    def covariance_error_within(self, distance: Scalar) -> Scalar:
        """Bounds the left side of (21) for a sample in the common class with |D| ≤ distance, by the better constant."""
        in_the_ball = self.limiting_covariance_constant * self.ball_factor(distance)
        return distance * minimum([self.covariance_constant, in_the_ball])

    def mean_constant_within(self, distance: Scalar) -> Scalar:
        """C of (22) for such a sample: the mean errors are at most C (|e_0| + sup |D ξ_t|)."""
        return minimum([self.mean_constant, self.limiting_mean_constant * self.ball_factor(distance)])

    def covariance_bound(self, N: int, delta: Scalar) -> Scalar:
        """The right side of (21). N must meet (20)."""
        return self.covariance_error_within(covariance_scale(self.flow.P, N, delta))

    def mean_bound(self, N: int, delta: Scalar) -> Scalar:
        """The right side of (22), repaired: C times μ_N plus the better bound on sup |D ξ_t|. N must meet (20)."""
        P0, Delta = self.flow.P, covariance_scale(self.flow.P, N, delta)
        forcing = minimum([Delta * innovation_scale(self.flow, delta), forcing_scale(self.flow, N, delta)])
        return self.mean_constant_within(Delta) * (mean_scale(P0, N, delta) + forcing)


def resolved_dimension(flow: Trajectory) -> Scalar:
    """d_s = Tr(P0 N_∞): how many degrees of freedom of the initial state the observations resolve in the end."""
    return trace(flow.P @ flow.information)


def forcing_scale(flow: Trajectory, N: Scalar, delta: Scalar) -> Scalar:
    """What sup |D ξ_t| exceeds with probability at most δ/4. It is of the order Δ_N (√d_s + √log(4/δ)) / √|P0|."""
    return sqrt(norm(flow.P)) * relative_forcing_scale(resolved_dimension(flow), effective_rank(flow.P), N, delta)


def relative_forcing_scale(d_s: Scalar, r_eff: Scalar, N: Scalar, delta: Scalar) -> Scalar:
    """`forcing_scale` over √|P0|: the length of P0^½ ξ_∞, times what D makes of it along and across that vector."""
    x, n = log(32 / delta), N - 1
    along = 2 * sqrt(x / n) + 2 * x / n
    across = sqrt((1 + along) / n) * (sqrt(r_eff) + sqrt(2 * x))
    return (sqrt(d_s) + sqrt(2 * x)) * (along + across)


def innovation_scale(flow: Trajectory, delta: Scalar) -> Scalar:
    """ξ̄, which sup |ξ_t| exceeds with probability at most δ/4. The covariance of ξ_∞ is N_∞(P0)."""
    return gaussian_scale(trace(flow.information), flow.nu, delta)


def gaussian_scale(total: Scalar, largest: Scalar, delta: Scalar) -> Scalar:
    """ξ̄ from the trace and the norm of that covariance, by Lévy's inequality and Gaussian concentration."""
    return sqrt(total) + sqrt(2 * largest * log(8 / delta))


def _largest_product(first: Enveloped, second: Enveloped) -> Scalar:
    return supremum(
        lambda a, b, span: a.envelope(span).dot(b.envelope(span)),
        lambda a, b, end: a.later_envelope(end).dot(b.later_envelope(end)),
        first,
        second,
    )


def _largest_sum(subject: Enveloped) -> Scalar:
    return supremum(lambda a, span: a.envelope(span).sum, lambda a, end: a.later_envelope(end).sum, subject)


def covariance_error(pair: Pair) -> Scalar:
    """The left side of (21), over all t."""

    def term(pair: Pair, span: Span) -> Scalar:
        return norm(pair.difference(span)) + norm(pair.difference(span.then(pair.clock.observation)))

    def tail(pair: Pair, end: Span) -> Scalar:
        now = pair.at(end)
        first, second = (state.later_envelope(1) for state in now)
        return first.dot(second) * norm(now[1].B @ pair.D @ now[0].B.T)

    return supremum(term, tail, pair)
