"""The Kalman-Bucy filter for du = A u ds + dw and dy = H u ds + dv, whose noises have the intensities Q and R."""

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, block, expm, eye, inv, number, to_float64
from riccati_verify.theory.noisy import stabilizing_limit
from riccati_verify.theory.solvers.doubling import Leap
from riccati_verify.theory.system import System


def riccati_derivative(system: System, Q: Matrix, P: Matrix) -> Matrix:
    """dP/ds = A P + P A' + Q - P H' R^-1 H P, in every arithmetic."""
    return (system.A @ P + P @ system.A.T + Q - P @ system.G @ P).symmetrized()


def continuous_closed_loop(system: System, P: Matrix) -> Matrix:
    """A - P H' R^-1 H, which drives the error of the mean."""
    return system.A - P @ system.G


def continuous_flow(system: System, Q: Matrix, P: Matrix, s: Scalar) -> Matrix:
    """The covariance at the time s ≥ 0, from P: `continuous_flow(System(A, H, R), Q, P, number(1) / 2)`."""
    hamiltonian = s * _hamiltonian(system, Q)
    halvings = max(_binary_order(hamiltonian), 0)
    leap = _leap(hamiltonian / number(2) ** halvings)
    for _ in range(halvings):
        leap = leap.then(leap)
    return _applied(leap, P).Delta


def continuous_steady_state(system: System, Q: Matrix) -> Matrix:
    """The stabilizing P at which `riccati_derivative` vanishes, to the working precision."""
    hamiltonian = _hamiltonian(system, Q)
    leap = _leap(hamiltonian / number(2) ** _binary_order(hamiltonian))

    def leap_from(start: Matrix) -> Leap:
        B, G, end = _applied(leap, start)
        return Leap(B, G, end - start)

    return stabilizing_limit(leap_from, Q)


def _hamiltonian(system: System, Q: Matrix) -> Matrix:
    """If the columns [U; V] follow this matrix's linear flow, V U^-1 follows the Riccati equation."""
    return block([[-system.A.T, system.G], [Q, system.A]])


def _applied(leap: Leap, P: Matrix) -> Leap:
    """A jump from 0 to P, and then the leap: its Δ is where the leap sends P."""
    return Leap(eye(P.shape[0]), 0 * P, P).then(leap)


def _leap(hamiltonian: Matrix) -> Leap:
    """One unit of time, from 0. Large eigenvalues would make the exponential lose its small modes."""
    d, E = hamiltonian.shape[0] // 2, expm(hamiltonian)
    V = inv(E[:d, :d])
    return Leap(V.T, (V @ E[:d, d:]).symmetrized(), (E[d:, :d] @ V).symmetrized())


def _binary_order(M: Matrix) -> int:
    """About log₂ of the spectral radius, the largest in a stack. It only chooses a step, so float64 will do."""
    return int(np.frexp(abs(np.linalg.eigvals(to_float64(M))).max())[1])
