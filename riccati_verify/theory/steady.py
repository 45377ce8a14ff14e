"""The stabilizing fixed point of Φ, from a Stein equation on the unstable subspace."""

import numpy as np

from riccati_verify.arithmetic import Matrix, characteristic_polynomial, current, eye, inv, solve
from riccati_verify.theory.system import SplitSystem, System

_MOST_DOUBLINGS = 100


def stein(M: Matrix, C: Matrix) -> Matrix:
    """The X with X = M X M' + C, for M of spectral radius below 1."""
    return _stein_in_closed_form(M, C) if current().exact else _stein_by_doubling(M, C)


def _stein_in_closed_form(M: Matrix, C: Matrix) -> Matrix:
    """M^k X M'^k = X - S_k, with S_k the k-th partial sum; Cayley-Hamilton removes the left side."""
    partial_sum = numerator = denominator = 0 * C
    for coefficient in reversed(characteristic_polynomial(M)):
        numerator = numerator @ M.T + coefficient * partial_sum
        denominator = denominator @ M.T + coefficient * eye(M.shape[0])
        partial_sum = C + M @ partial_sum @ M.T
    return numerator @ inv(denominator)


def _stein_by_doubling(M: Matrix, C: Matrix) -> Matrix:
    """Sum M^k C M'^k, twice as many terms each round, until the next power is below the rounding."""
    negligible = current().number(2) ** -current().bits
    for _ in range(_MOST_DOUBLINGS):
        if np.all(abs(M.entries) <= negligible):
            return C
        C, M = C + M @ C @ M.T, M @ M
    raise ArithmeticError("the Stein series does not converge: the matrix is not stable")


def unstable_information(unstable: System) -> Matrix:
    """W, the sum of A_u^-k' G_uu A_u^-k over k ≥ 1: all that the past says about the unstable state."""
    V = inv(unstable.A)
    return stein(V.T, V.T @ unstable.G @ V)


def steady_state_on(U: Matrix, unstable: System) -> Matrix:
    """P∞ = U W^-1 U', where the columns of U span the unstable subspace: A U = U A_u and H U = H_u."""
    return (U @ solve(unstable_information(unstable), U.T)).symmetrized()


def steady_state(system: SplitSystem) -> Matrix:
    """The steady forecast covariance P∞."""
    return steady_state_on(system.T[:, system.u], system.unstable)
