"""The steady forecast covariance with process noise Q, which the paper's model does not have."""

import numpy as np

from riccati_verify.arithmetic import Matrix, current, solve
from riccati_verify.theory.riccati import closed_loop, innovation_covariance, riccati
from riccati_verify.theory.system import System

_MOST_DOUBLINGS = 60


def residual(system: System, Q: Matrix, P: Matrix) -> Matrix:
    """Φ(P) + Q - P, which vanishes at a steady covariance."""
    return (riccati(system, P) + Q - P).symmetrized()


def steady_by_doubling(system: System, Q: Matrix, start: Matrix) -> Matrix:
    """The limit of P ↦ Φ(P) + Q from `start`, taking twice as many steps each round.

    n steps send start + X to start + Δ + B X (I + G X)^-1 B', and composing that map with itself gives
    the B, G and Δ of 2n steps. B is the closed-loop product, so it vanishes only on the stabilizing
    branch; a positive definite start reaches that branch whenever it exists.
    """
    B, Delta = closed_loop(system, start), residual(system, Q, start)
    G = System(system.A, system.H, innovation_covariance(system, start)).G
    negligible = current().number(2) ** -current().bits
    for _ in range(_MOST_DOUBLINGS):
        if np.all(abs(B.entries) <= negligible):
            return start + Delta
        W = system.identity + Delta @ G
        damped = solve(W, B)
        B, G, Delta = B @ damped, G + B.T @ G @ damped, Delta + B @ solve(W, Delta) @ B.T
        G, Delta = G.symmetrized(), Delta.symmetrized()
    raise ArithmeticError("the closed loop does not contract")
