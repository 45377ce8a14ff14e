"""The splitting and the steady covariance of a model that has been proved hyperbolic and detectable."""

import numpy as np

from riccati_verify.arithmetic import Array, Mpmath, inv, matrix, to_float64, using
from riccati_verify.diagnosis.units import rescaled
from riccati_verify.theory.solvers.schur import ordered_schur
from riccati_verify.theory.steady import steady_state_on, unstable_information
from riccati_verify.theory.system import SplitSystem, System

# With few sensors and many growing modes W is ill-conditioned although P∞ is not, so W gets more digits.
_WELL_CONDITIONED, _HOPELESS = 1e5, 1e13
_MOST_MODES_IN_MPMATH, _BITS = 32, 320


def perfect_model_covariance(system: System, scale: Array, r_u: int) -> Array:
    if r_u == 0:
        return np.zeros((system.d, system.d))
    form = ordered_schur(rescaled(system.A.entries, scale))
    if form.r_u != r_u:
        raise ArithmeticError("rounding moves a mode of the one-step matrix across the unit circle")
    U = np.ldexp(form.U, scale[:, None])
    H_u = np.linalg.qr(system.whitened_H.entries @ U, mode="r")

    def unstable() -> System:
        return System(matrix(form.A_u), matrix(H_u), matrix(np.eye(len(H_u))))

    W = unstable_information(unstable()).entries
    condition = np.linalg.cond(W / np.sqrt(np.outer(W.diagonal(), W.diagonal())))
    if condition > _WELL_CONDITIONED and r_u <= _MOST_MODES_IN_MPMATH:
        with using(Mpmath(_BITS)):
            P_u = to_float64(steady_state_on(matrix(np.eye(r_u)), unstable()))
        return np.asarray((matrix(U) @ matrix(P_u) @ matrix(U.T)).symmetrized().entries)
    if not condition < _HOPELESS:
        raise ArithmeticError("the unstable modes are seen too unevenly for float64")
    return steady_state_on(matrix(U), unstable()).entries


def split(system: System) -> SplitSystem:
    """With orthonormal bases of the unstable and the stable subspace."""
    A = system.A.entries
    right, left = ordered_schur(A), ordered_schur(A.T)
    S = np.linalg.qr(left.U, mode="complete")[0][:, right.r_u :]
    T = matrix(np.hstack([np.linalg.qr(right.U)[0], S]))
    return SplitSystem(system.A, system.H, system.R, T, inv(T), right.r_u)
