"""The steady forecast covariance with process noise Q, which the paper's model does not have."""

from typing import NamedTuple

from riccati_verify.arithmetic import Matrix, Scalar, current, eye, solve
from riccati_verify.theory.riccati import closed_loop, innovation_covariance, riccati
from riccati_verify.theory.system import System

_MOST_DOUBLINGS = 60
_ASTRONOMIC = 1e300


def has_vanished(power: Matrix, negligible: Scalar) -> bool:
    """Whether a power of a closed loop is negligible. Raises ArithmeticError if it has grown out of all range."""
    largest = abs(power.entries).max(initial=0)
    if not largest < _ASTRONOMIC:
        raise ArithmeticError("the closed loop does not contract")
    return bool(largest <= negligible)


def residual(system: System, Q: Matrix, P: Matrix) -> Matrix:
    """Φ(P) + Q - P, which vanishes at a steady covariance."""
    return (riccati(system, P) + Q - P).symmetrized()


class Leap(NamedTuple):
    """Several steps of P ↦ Φ(P) + Q as one map, which sends start + X to start + Δ + B X (I + G X)^-1 B'.

    `start` is a fixed covariance. Δ is how far the steps move it, B is the product of the closed loops along its path,
    and G is what their innovations say about the initial state. No growing power is formed, however many the steps.
    """

    B: Matrix
    G: Matrix
    Delta: Matrix

    @classmethod
    def one_step(cls, system: System, Q: Matrix, start: Matrix) -> "Leap":
        G = System(system.A, system.H, innovation_covariance(system, start)).G
        return cls(closed_loop(system, start), G, residual(system, Q, start))

    def then(self, later: "Leap") -> "Leap":
        """These steps, followed by others from the same start."""
        W = eye(self.B.shape[0]) + self.Delta @ later.G
        damped = solve(W, self.B)
        G = self.G + self.B.T @ later.G @ damped
        Delta = later.Delta + later.B @ solve(W, self.Delta) @ later.B.T
        return Leap(later.B @ damped, G.symmetrized(), Delta.symmetrized())

    def limit(self) -> Matrix:
        """The Δ of these steps repeated without end."""
        leap, negligible = self, current().number(2) ** -current().bits
        for _ in range(_MOST_DOUBLINGS):
            if has_vanished(leap.B, negligible):
                return leap.Delta
            leap = leap.then(leap)
        raise ArithmeticError("the closed loop does not contract")


def steady_by_doubling(system: System, Q: Matrix, start: Matrix) -> Matrix:
    """The limit of P ↦ Φ(P) + Q from `start`, taking twice as many steps each round.

    B vanishes only on the stabilizing branch; a positive definite start reaches that branch whenever it exists.
    """
    return start + Leap.one_step(system, Q, start).limit()
