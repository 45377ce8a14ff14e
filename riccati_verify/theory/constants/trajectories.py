"""Riccati trajectories in closed form at any time, without the growing powers of (71) and (72).

Write X P = Y with X = diag(P_uu^-1, I) L_F^-1 and Y = diag(I, S_c) L_F'. Then (I + P O_t)^-1 = Σ J^-1 Σ' X, where
J = Σ' X Σ + (Σ' Y Σ^-T) (Σ' O_t Σ) has bounded entries and a bounded inverse.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import (
    Matrix,
    OutOfReach,
    Scalar,
    block,
    block_diagonal,
    current,
    eye,
    inv,
    maximum,
    norm,
    smallest_eigenvalue,
    solve,
    sqrt,
    trace,
)
from riccati_verify.theory.constants.lipschitz import analysis_factor_bound
from riccati_verify.theory.constants.settling import SteadyFilter, Tail
from riccati_verify.theory.constants.spans import Clock, Span, supremum
from riccati_verify.theory.factorization import Factorization
from riccati_verify.theory.system import SplitSystem

# A supremum that is only approached in the limit has no last record. It is reported this much beyond the limit.
RESOLUTION = 2.0**-10
FINER = RESOLUTION / 2  # for one trajectory, when it is held against a constant that has the same limit
_KEPT_BITS = 20  # that the closed form must have left


class Envelope(NamedTuple):
    """Bounds on the norms of B_t and of the analysis-time propagator (I - K_t H) B_t."""

    forecast: Scalar
    analysis: Scalar

    @property
    def sum(self) -> Scalar:
        return self.forecast + self.analysis

    def dot(self, other: "Envelope") -> Scalar:
        return self.forecast * other.forecast + self.analysis * other.analysis


@dataclass(frozen=True)
class Trajectory:
    """The flow from a symmetric P with P_uu ≻ 0, in the coordinates of the system."""

    steady: SteadyFilter
    P: Matrix

    @classmethod
    def of(cls, system: SplitSystem, P: Matrix) -> "Trajectory":
        return cls(SteadyFilter(system), P)

    @property
    def system(self) -> SplitSystem:
        return self.steady.system

    @property
    def clock(self) -> Clock:
        return self.steady.clock

    @cached_property
    def factors(self) -> Factorization:
        return Factorization(self.system.adapted, self.system.T_inv @ self.P @ self.system.T_inv.T)

    @cached_property
    def X(self) -> Matrix:
        return block_diagonal([self.factors.P_uu_inv, eye(self.system.r_s)]) @ self.factors.L_F_inv

    @cached_property
    def Y_diagonal(self) -> Matrix:
        return block_diagonal([eye(self.system.r_u), self.factors.S_c])

    @cached_property
    def spread(self) -> Scalar:
        """How far P is above or below P∞, as a factor that is free of units. The closed form loses this much."""
        steady = self.steady
        return trace(self.P @ steady.information) + trace(steady.P @ self.information)

    def at(self, span: Span) -> "State":
        """The flow at one time or at a block of times. A block serves a search, and so must be known to be accurate."""
        if np.ndim(span.t) and np.any(abs(self.spread) > 2.0 ** min(current().bits - _KEPT_BITS, 1000)):
            raise OutOfReach("the start is so far from the steady covariance that the closed forms lose their digits")
        return State(self, span)

    def after(self, s: int) -> "Trajectory":
        return Trajectory(self.steady, self.at(self.clock.at(s)).P)

    def analysed(self, span: Span) -> "State":
        """Ψ(Φ^t(P)), (I - K_t H) B_t(P) and N_(t+1)(P)."""
        return self.at(span.then(self.clock.observation))

    @cached_property
    def information(self) -> Matrix:
        """N_∞(P), the limit of the increasing N_t(P)."""
        factors, Omega = self.factors, self.steady.Omega
        stable = solve(eye(self.system.r_s) + Omega @ factors.S_c, Omega)
        L = factors.L_F_inv @ self.system.T_inv
        return (L.T @ block_diagonal([factors.P_uu_inv, stable]) @ L).symmetrized()

    @cached_property
    def nu(self) -> Scalar:
        return norm(self.information)

    @cached_property
    def steady_factor(self) -> Scalar:
        """|B_t(P)| is at most this times |B∞^t|."""
        return 1 + self.nu * norm(self.P - self.steady.P)

    def envelope(self, span: Span) -> Envelope:
        return Envelope(norm(self.at(span).B), norm(self.analysed(span).B))

    def later_envelope(self, end: Span) -> Envelope:
        """Bounds on the propagators at all times from `end` on."""
        state = self.at(end)
        return state.later_envelope(norm(state.B))

    @cached_property
    def loop_constant(self) -> Scalar:
        """The least C with |B_t(P)| ≤ C ρ^t for all t."""

        def term(flow: Trajectory, span: Span) -> Scalar:
            return norm(flow.at(span).B) / flow.steady.rate**span.t

        return supremum(
            term, lambda flow, end: flow.at(end).tail.excess * flow.steady.loop_constant * term(flow, end), self
        )

    def largest(self, size: Callable[[SplitSystem, Matrix], Scalar], resolution: float = RESOLUTION) -> Scalar:
        """The supremum of size(system, Φ^t(P)) over all t, for a size that is monotone in the Loewner order."""

        def tail(flow: Trajectory, end: Span) -> Scalar:
            drift = flow.at(end).tail.drift * flow.system.identity
            return maximum(size(flow.system, P) for P in (flow.steady.P - drift, flow.steady.P + drift))

        def beyond_the_limit(flow: Trajectory) -> Scalar:
            limit = size(flow.system, flow.steady.P)
            return limit + resolution * abs(limit)

        return supremum(lambda flow, span: size(flow.system, flow.at(span).P), tail, self, least=beyond_the_limit)

    def ceiling(self, resolution: float = RESOLUTION) -> Scalar:
        """The supremum of |Φ^t(P)|."""
        return self.largest(lambda system, P: norm(P), resolution)

    def unstable_ceiling(self, resolution: float = RESOLUTION) -> Scalar:
        """The supremum of |[Φ^t(P)]_uu|."""
        return self.largest(lambda system, P: norm(system.unstable_block(P)), resolution)

    def unstable_floor(self, resolution: float = RESOLUTION) -> Scalar:
        """The infimum of λ_min([Φ^t(P)]_uu)."""
        return -self.largest(lambda system, P: -smallest_eigenvalue(system.unstable_block(P)), resolution)


def later_envelope(steady: SteadyFilter, now: Scalar, tail: Tail) -> Envelope:
    """From a bound on |B_T|, bounds for all t ≥ T."""
    forecast = now * tail.growth
    return Envelope(forecast, forecast * analysis_factor_bound(steady.system, norm(steady.P) + tail.drift))


@dataclass(frozen=True)
class State:
    """A trajectory at one time, or at a block of times."""

    flow: Trajectory
    span: Span

    @cached_property
    def _Y(self) -> Matrix:
        """Σ' Y Σ^-T."""
        return self.flow.Y_diagonal + self.span.Sigma.T @ (self.flow.factors.L_F.T - self.flow.system.identity)

    @cached_property
    def _J_inv(self) -> Matrix:
        _, Sigma, _, O = self.span
        return inv(Sigma.T @ self.flow.X @ Sigma + self._Y @ O)

    @cached_property
    def _Z(self) -> Matrix:
        return self._J_inv @ self.span.Sigma.T @ self.flow.X

    @cached_property
    def B(self) -> Matrix:
        """B_t(P), (72)."""
        return self.flow.system.T @ self.span.Lambda @ self._Z @ self.flow.system.T_inv

    @cached_property
    def P(self) -> Matrix:
        """Φ^t(P), (71)."""
        forward = self.flow.system.T @ self.span.Lambda
        return (forward @ self._J_inv @ self._Y @ forward.T).symmetrized()

    @cached_property
    def N(self) -> Matrix:
        """N_t(P) = O_t (I + P O_t)^-1. Its unstable rows come from Y N = X - X (I + P O_t)^-1."""
        flow, system = self.flow, self.flow.system
        unstable, stable = flow.X - flow.X @ self.span.Sigma @ self._Z, self.span.O @ self._Z
        rows = block([[unstable[system.u, :]], [stable[system.s, :]]])
        return (flow.factors.L_F_inv @ system.T_inv).T @ rows @ system.T_inv

    @cached_property
    def distance(self) -> Scalar:
        """|Φ^t(P) - P∞|, by (73)."""
        steady = self.flow.steady
        return norm(self.B @ (self.flow.P - steady.P) @ steady.loop_power(self.span).T)

    @property
    def tail(self) -> Tail:
        return self.flow.steady.tail(self.distance)

    def later_envelope(self, size: Scalar) -> Envelope:
        """Bounds what becomes of an error that has this size now."""
        return later_envelope(self.flow.steady, size, self.tail)


@dataclass(frozen=True)
class Pair:
    """Two trajectories of one system, whose difference D is carried as a product and so keeps its digits."""

    first: Trajectory
    second: Trajectory
    D: Matrix  # second.P - first.P

    @classmethod
    def of(cls, steady: SteadyFilter, P: Matrix, Q: Matrix) -> "Pair":
        return cls(Trajectory(steady, P), Trajectory(steady, Q), Q - P)

    @property
    def clock(self) -> Clock:
        return self.first.clock

    def at(self, span: Span) -> tuple[State, State]:
        return self.first.at(span), self.second.at(span)

    def difference(self, span: Span) -> Matrix:
        """Φ^t(Q) - Φ^t(P), by (73)."""
        first, second = self.at(span)
        return second.B @ self.D @ first.B.T

    def after(self, s: int) -> "Pair":
        return Pair(self.first.after(s), self.second.after(s), self.difference(self.clock.at(s))) if s else self

    def loop_constant(self) -> Scalar:
        """The least C with |Φ^t(Q) - Φ^t(P)| ≤ C ρ^(2t) for all t."""

        def term(pair: Pair, span: Span) -> Scalar:
            return norm(pair.difference(span)) / pair.first.steady.rate ** (2 * span.t)

        def tail(pair: Pair, end: Span) -> Scalar:
            return (pair.tail_between(end).excess * pair.first.steady.loop_constant) ** 2 * term(pair, end)

        return supremum(term, tail, self)

    def bound_between(self, span: Span) -> Scalar:
        """b_t, which bounds |B_t(P)| for every P between the two in the Loewner order."""
        low, high = self.at(span)
        spread = norm(high.B @ self.D @ low.B.T) * norm(high.N @ self.D @ low.N)
        return (norm(high.B + low.B) + sqrt(spread)) / 2

    def tail_between(self, end: Span) -> Tail:
        return self.first.steady.tail(maximum(state.distance for state in self.at(end)))
