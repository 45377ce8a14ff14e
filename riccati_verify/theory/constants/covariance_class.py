"""The constants of Theorem 19 and of Lemmas 25 to 31, for the class C(p, p̄) of (76) in adapted coordinates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block_diagonal,
    eye,
    norm,
    number,
    positive_part,
    smallest_eigenvalue,
    solve,
    sqrt,
    total,
    where,
)
from riccati_verify.errors import InputError
from riccati_verify.theory.constants.lipschitz import resolvent_bound
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import Clock, Span, converted, in_float64, supremum
from riccati_verify.theory.constants.trajectories import RESOLUTION, Envelope, Pair, Trajectory, later_envelope
from riccati_verify.theory.system import SplitSystem


@dataclass(frozen=True)
class CovarianceClass:
    """Bounds that hold along the flow from every member of C(p, p̄)."""

    steady: SteadyFilter
    p: Scalar
    p_bar: Scalar

    def __post_init__(self) -> None:
        if not np.all((self.p > 0) & (self.p <= self.p_bar)):
            raise InputError(f"the class C(p, p̄) needs 0 < p ≤ p̄, and here p = {self.p} and p̄ = {self.p_bar}")

    @classmethod
    def of(cls, system: SplitSystem, p: Scalar, p_bar: Scalar) -> "CovarianceClass":
        return cls(SteadyFilter(system.adapted), number(p), number(p_bar))

    @property
    def system(self) -> SplitSystem:
        return self.steady.system

    @property
    def clock(self) -> Clock:
        return self.steady.clock

    # Lemmas 25, 27 and 28

    @cached_property
    def tilt_squared(self) -> Scalar:
        return (self.p_bar / self.p - 1) * (self.system.r_s > 0)

    @cached_property
    def tilt(self) -> Scalar:
        """f, the largest |F|."""
        return sqrt(self.tilt_squared)

    @cached_property
    def shear(self) -> Scalar:
        """The largest |L_F|, and also |L_F^-1|."""
        return (self.tilt + sqrt(self.tilt_squared + 4)) / 2

    @cached_property
    def inverse_bound(self) -> Scalar:
        """Bounds |Λ_s,t^-1| in (126)."""
        return resolvent_bound(self.p_bar * self.steady.w)

    def _parts(self, span: Span) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        """A_u^-t, and the uu, us and ss blocks of Σ' O_t Σ."""
        u, s = self.system.u, self.system.s
        return self.steady.backward_power(span), span.O[u, u], span.O[u, s], span.O[s, s]

    def cross_information(self, span: Span) -> Scalar:
        """Bounds the left side of (122) at time t."""
        V, _, W_us, O_ss = self._parts(span)
        return norm(W_us) + self.tilt * norm(O_ss) * norm(V)

    @cached_property
    def cross_constant(self) -> Scalar:
        """C_o of (121) and (122), with γ = ρ. It is 0 when no stable mode is observed."""

        def tail(c: CovarianceClass, end: Span) -> Scalar:
            return (c.steady.w > 0) * (1 + c.tilt * c.steady.w) * c.steady.remainder(end) / c.steady.rate**end.t

        return supremum(
            lambda c, span: c.cross_information(span) / c.steady.rate**span.t, tail, self, least=lambda c: c.steady.w
        )

    def least_information(self, span: Span) -> Scalar:
        """q_t, with Q_t ⪰ q_t A_u^t' A_u^t."""
        V, W_uu, W_us, O_ss = self._parts(span)
        untilted = W_uu - W_us @ solve(eye(self.system.r_s) / self.p_bar + O_ss, W_us.T)
        return self._after_tilting(smallest_eigenvalue(untilted), norm(V), norm(O_ss))

    def _after_tilting(self, untilted: Scalar, v: Scalar, w: Scalar) -> Scalar:
        return positive_part(sqrt(positive_part(untilted)) - self.tilt * v * sqrt(w / (1 + self.p_bar * w))) ** 2

    def information_gap(self, span: Span) -> Scalar:
        """Bounds |A_u^-t' Q_t A_u^-t - W|, and falls like ρ^(2t)."""
        V, _, W_us, O_ss = self._parts(span)
        tilt = self.tilt * norm(V)
        untilted = norm(self.steady.W) * norm(V) ** 2 + tilt * (2 * norm(W_us) + tilt * norm(O_ss))
        return untilted + self.p_bar * self.cross_information(span) ** 2

    @cached_property
    def c_Q(self) -> Scalar:
        """c_Q of (127). Every number below λ_min(W) works from some time on, and none above it."""
        return smallest_eigenvalue(self.steady.W) / 2

    @cached_property
    def t_0(self) -> int:
        """t_0 of (127): one more than the last time with q_t < c_Q."""

        def early(c: CovarianceClass, span: Span) -> Scalar:
            return (span.t + 1) * (c.least_information(span) < c.c_Q)

        def tail(c: CovarianceClass, end: Span) -> Scalar:
            tau = c.steady.remainder(end)
            untilted = smallest_eigenvalue(c._parts(end)[1]) - c.p_bar * tau**2
            return where(c._after_tilting(untilted, tau, c.steady.w) < c.c_Q, np.inf, 0)

        with in_float64():
            return int(supremum(early, tail, converted(self)))

    # Lemmas 30 and 31, and (77)

    def most_information(self, span: Span) -> Matrix:
        """J_t, with ([Φ^t(P)]_uu)^-1 ⪯ J_t."""
        V, W_uu, _, O_ss = self._parts(span)
        VV, w = V.T @ V, norm(O_ss)
        a, b = norm(W_uu), norm(VV)
        cross = self.tilt * sqrt(w * a * b)
        prior = 1 / self.p + self.tilt_squared * w
        return total([(1 + cross / where(a > 0, a, 1)) * W_uu, (prior + cross / where(b > 0, b, 1)) * VV])

    @cached_property
    def p_star(self) -> Scalar:
        """The lower end p_* of the invariant class (77)."""

        def tail(c: CovarianceClass, end: Span) -> Scalar:
            tau = c.steady.remainder(end)
            return tau**2 / c.p + (sqrt(norm(c.steady.W)) + c.tilt * tau * sqrt(c.steady.w)) ** 2

        return 1 / supremum(
            lambda c, span: norm(c.most_information(span)),
            tail,
            self,
            least=lambda c: (1 + RESOLUTION) * norm(c.steady.W),
        )

    @cached_property
    def top(self) -> Trajectory:
        """The flow from p̄ I. It lies above that of every member, since Φ is monotone."""
        return Trajectory(self.steady, self.p_bar * self.system.identity)

    @cached_property
    def p_bar_star(self) -> Scalar:
        return self.top.ceiling()

    @cached_property
    def p_bar_unstable(self) -> Scalar:
        """p̄_u,* of (143)."""
        return self.top.unstable_ceiling()

    @cached_property
    def invariant(self) -> "CovarianceClass":
        """C(p_*, p̄_*) of (77)."""
        return CovarianceClass(self.steady, self.p_star, self.p_bar_star)

    # (78) and (79)

    @cached_property
    def depth(self) -> Scalar:
        """The e of `bottom` that we use; e w < 1/2 keeps I + P O_t invertible from there up."""
        return self.p * self.tilt / (1 + 2 * self.steady.w * self.p * self.tilt)

    def bottom(self, e: Scalar) -> Matrix:
        """diag(a I, -e I), below every member. It needs e > 0 unless no member is tilted."""
        a = self.p / (1 + self.p * self.tilt_squared / where(e > 0, e, 1))
        return block_diagonal([a * eye(self.system.r_u), -e * eye(self.system.r_s)])

    @cached_property
    def sandwich(self) -> Pair:
        """Two trajectories that enclose those of all members. `sandwich.after(s).bound_between` is b_(s,k)."""
        return Pair.of(self.steady, self.bottom(self.depth), self.top.P)

    def envelope(self, span: Span) -> Envelope:
        """b_t, and its analysis-time counterpart."""
        return Envelope(*map(self.sandwich.bound_between, (span, span.then(self.clock.observation))))

    def later_envelope(self, end: Span) -> Envelope:
        """Bounds on every member's propagators at all times from `end` on."""
        return later_envelope(self.steady, self.sandwich.bound_between(end), self.sandwich.tail_between(end))

    @cached_property
    def initial_loop_constant(self) -> Scalar:
        """C of (78) for s = 0, with ρ = `steady.rate`."""

        def term(c: CovarianceClass, span: Span) -> Scalar:
            return c.sandwich.bound_between(span) / c.steady.rate**span.t

        return supremum(
            term, lambda c, end: c.sandwich.tail_between(end).excess * c.steady.loop_constant * term(c, end), self
        )

    @cached_property
    def loop_constant(self) -> Scalar:
        """C of (78) for all s, by restarting in the invariant class as the paper does. Its square serves (79)."""
        return self.invariant.initial_loop_constant
