"""The unstable subspace of a float64 matrix whose splitting is not known in advance."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import matrix_balance, schur

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.theory.system import System


class OrderedSchur(NamedTuple):
    """A = D Z T Z' D^-1, with D = diag(scale), Z orthogonal and T quasi-triangular, unstable block first."""

    scale: Array
    Z: Array
    T: Array
    r_u: int

    @property
    def U(self) -> Array:
        """Columns that span the unstable subspace: A U = U A_u."""
        return self.scale[:, None] * self.Z[:, : self.r_u]

    @property
    def A_u(self) -> Array:
        return self.T[: self.r_u, : self.r_u]

    @property
    def moduli(self) -> Array:
        return np.asarray(abs(schur_eigenvalues(self.T)))

    def unstable(self, system: System) -> System:
        """(A_u, H_u, R); `steady_state_on(matrix(U), unstable)` is then P∞."""
        return System(matrix(self.A_u), system.H @ matrix(self.U), system.R)


def schur_eigenvalues(T: Array) -> Array:
    """Along the diagonal of a real Schur form. A 2×2 block [a b; c a] has λ = a ± i √(-b c)."""
    roots = np.pad(np.sqrt(-np.diag(T, 1) * np.diag(T, -1)), 1)
    return np.asarray(np.diag(T) + 1j * (roots[1:] - roots[:-1]))


def balancing_scale(M: Array) -> Array:
    """Powers of two s for which the rows and columns of M_ij s_j / s_i have comparable norms."""
    with np.errstate(invalid="ignore"):  # SciPy casts the scales to integers on the way, and drops the result
        return np.asarray(matrix_balance(M, permute=False, separate=True)[1][0])


def ordered_schur(A: Array, radius: float = 1) -> OrderedSchur:
    """The real Schur form of A after balancing, with the eigenvalues of modulus above `radius` first.

    Raises `numpy.linalg.LinAlgError` where eigenvalues on the two sides are too close to be separated.
    """
    scale = balancing_scale(A)
    T, Z, r_u = schur(A * scale / scale[:, None], sort=lambda real, imaginary: abs(real + 1j * imaginary) > radius)
    return OrderedSchur(scale, Z, T, int(r_u))
