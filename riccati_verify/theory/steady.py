"""The stabilizing fixed point of Φ, from a Stein equation on the unstable subspace."""

from riccati_verify.arithmetic import Matrix, inv, solve
from riccati_verify.arithmetic import stein as stein
from riccati_verify.theory.system import SplitSystem, System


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
