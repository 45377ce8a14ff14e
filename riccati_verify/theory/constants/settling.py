"""The steady filter, the constants of Lemma 24, and how near to it a covariance stays once it has come near.

For any P and Q, with D = Q - P and N_t(P) = O_t (I + P O_t)^-1, (72) gives B_t(Q) = B_t(P) (I + D N_t(P))^-1.
Every tail bound is this expansion about the steady covariance P∞, together with (73).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block,
    block_diagonal,
    eye,
    inv,
    maximum,
    norm,
    number,
    to_float64,
    where,
)
from riccati_verify.theory.constants.spans import Clock, Span, Unsettled, supremum
from riccati_verify.theory.steady import stein, unstable_information
from riccati_verify.theory.system import SplitSystem


def spectral_radius(M: Matrix) -> Scalar:
    """An estimate in float64, the same at every precision. It only chooses rates; `power_constant` certifies them."""
    return number(abs(np.linalg.eigvals(to_float64(M))).max(axis=-1, initial=0))


class Tail(NamedTuple):
    """Bounds for all times from T on, given the distance of Φ^T(P) from P∞."""

    excess: Scalar  # |B_k(Φ^T(P))| ≤ excess |B∞^k|
    growth: Scalar  # |B_k(Φ^T(P))| ≤ growth
    drift: Scalar  # |Φ^(T+k)(P) - P∞| ≤ drift

    @classmethod
    def of(cls, nu: Scalar, beta: Scalar, distance: Scalar) -> "Tail":
        """`nu` bounds |N_∞(P∞)|, and `beta` every |B∞^k|."""
        if not np.all(nu * distance < 1):
            raise Unsettled
        excess = 1 / (1 - nu * distance)
        return cls(excess, beta * excess, beta**2 * excess * distance)


@dataclass(frozen=True)
class SteadyFilter:
    """The steady state of the filter and its rates, which depend on A, H and R alone. P, B and N are in the coordinates
    of `system`."""

    system: SplitSystem

    @cached_property
    def clock(self) -> Clock:
        return Clock(self.system)

    @cached_property
    def W(self) -> Matrix:
        return unstable_information(self.system.unstable)

    @cached_property
    def Omega(self) -> Matrix:
        """The limit of O_ss,t, (124)."""
        return stein(self.system.stable.A.T, self.system.stable.G)

    @cached_property
    def w(self) -> Scalar:
        return norm(self.Omega)

    @cached_property
    def P(self) -> Matrix:
        """P∞ = diag(W^-1, 0) in adapted coordinates."""
        u = self.system.u
        return (self._Z[:, u] @ self.system.T[:, u].T).symmetrized()

    @cached_property
    def information(self) -> Matrix:
        """N_∞(P∞), which is diag(W, Ω) in adapted coordinates."""
        T_inv = self.system.T_inv
        return T_inv.T @ block_diagonal([self.W, self.Omega]) @ T_inv

    @cached_property
    def nu(self) -> Scalar:
        return norm(self.information)

    @cached_property
    def exact_rate(self) -> Scalar:
        """ρ*, the larger spectral radius of A_u^-1 and A_s, which is that of B∞."""
        return maximum([spectral_radius(self.clock.V), spectral_radius(self.system.stable.A)])

    @cached_property
    def rate(self) -> Scalar:
        """Our ρ, halfway from ρ* to 1. Any rate above ρ* would do, and ρ* itself may not."""
        return number(np.asarray((1 + self.exact_rate) / 2, float)[()])

    def backward_power(self, span: Span) -> Matrix:
        """A_u^-t."""
        return span.Sigma[self.system.u, self.system.u]

    def stable_power(self, span: Span) -> Matrix:
        """A_s^t."""
        return span.Lambda[self.system.s, self.system.s]

    def triangular_power(self, span: Span) -> Matrix:
        """M^t, where M = [A_u^-1' A_u^-1' G_us; 0 A_s] is similar to B∞."""
        u, s = self.system.u, self.system.s
        return block([[self.backward_power(span).T, span.O[u, s]], [span.Lambda[s, :]]])

    def loop_power(self, span: Span) -> Matrix:
        """B∞^t = Z M^t Z^-1."""
        return self._Z @ self.triangular_power(span) @ self._Z_inv

    @cached_property
    def _Z(self) -> Matrix:
        return self.system.T @ block_diagonal([inv(self.W), -eye(self.system.r_s)])

    @cached_property
    def _Z_inv(self) -> Matrix:
        return block_diagonal([self.W, -eye(self.system.r_s)]) @ self.system.T_inv

    def power_constant(self, power: "Callable[[SteadyFilter, Span], Matrix]", rate: Scalar) -> Scalar:
        """The least C with |X^t| ≤ C rate^t for all t, as in (111); `power` is one of the methods above.

        Once |X^T| ≤ rate^T, no later time sets a record.
        """

        def term(steady: SteadyFilter, rate: Scalar, span: Span) -> Scalar:
            return norm(power(steady, span)) / rate**span.t

        return supremum(term, lambda *at_end: where(term(*at_end) <= 1, 0, np.inf), self, rate)

    @cached_property
    def beta(self) -> Scalar:
        """The largest |B∞^t|."""
        return self.power_constant(SteadyFilter.loop_power, 1)

    @cached_property
    def loop_constant(self) -> Scalar:
        """The least C with |B∞^t| ≤ C ρ^t."""
        return self.power_constant(SteadyFilter.loop_power, self.rate)

    @cached_property
    def triangular_constant(self) -> Scalar:
        """The least C with |M^t| ≤ C ρ^t."""
        return self.power_constant(SteadyFilter.triangular_power, self.rate)

    def remainder(self, span: Span) -> Scalar:
        """τ such that A_u^-(t+k), A_s^(t+k) and the corner of M^(t+k) have norm at most τ ρ^k."""
        return norm(self.triangular_power(span)) * self.triangular_constant

    def tail(self, distance: Scalar) -> Tail:
        return Tail.of(self.nu, self.beta, distance)
