"""The unstable subspace of a float64 matrix whose splitting is not known in advance."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgebal, dgees, dtrsen, dtrsyl

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.theory.system import System


class OrderedSchur(NamedTuple):
    """A = D Z T Z' D^-1, with D = diag(scale), Z orthogonal and T quasi-triangular, unstable block first."""

    A: Array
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

    def corrected(self) -> tuple[Array, Array]:
        """U and A_u after one Newton step on the residual A U - U A_u."""
        r, T, scale = self.r_u, self.T, self.scale[:, None]
        E = self.Z.T @ ((self.A @ self.U - self.U @ self.A_u) / scale)
        if r == len(T):
            return self.U, self.A_u + E
        Y, shrunk, _ = dtrsyl(T[r:, r:], self.A_u, -E[r:], isgn=-1)
        return self.U + scale * (self.Z[:, r:] @ Y / shrunk), self.A_u + (E[:r] + T[:r, r:] @ Y / shrunk)

    def unstable(self, system: System) -> System:
        """(A_u, H_u, R); `steady_state_on(matrix(U), unstable)` is then P∞."""
        return System(matrix(self.A_u), system.H @ matrix(self.U), system.R)


def schur_eigenvalues(T: Array) -> Array:
    """Along the diagonal of a real Schur form. A 2×2 block [a b; c a] has λ = a ± i √(-b c)."""
    values, roots = T.diagonal().astype(complex), np.sqrt(-T.diagonal(1) * T.diagonal(-1))
    values.imag[:-1] += roots
    values.imag[1:] -= roots
    return values


def balancing_scale(M: Array) -> Array:
    """Powers of two s for which the rows and columns of M_ij s_j / s_i have comparable norms."""
    if not np.isfinite(M).all():
        raise FloatingPointError("a matrix has overflowed")
    return np.asarray(dgebal(M, scale=1)[3])


def real_schur(A: Array) -> tuple[Array, Array]:
    """T and Z with A = Z T Z'."""
    T, _, _, _, Z, _, failure = dgees(lambda *_: False, A, lwork=128 * len(A) + 8192)
    if failure:
        raise np.linalg.LinAlgError("the Schur form was not found")
    return T, Z


def reordered(T: Array, Z: Array, chosen: Array) -> tuple[Array, Array, int]:
    """The Schur form with the chosen eigenvalues first, and their number."""
    T, Z, _, _, count, _, _, failure = dtrsen(chosen, T, Z, job="N")
    if failure:
        raise np.linalg.LinAlgError("the chosen eigenvalues are too close to the others to be separated")
    return T, Z, int(count)


def ordered_schur(A: Array, radius: float = 1) -> OrderedSchur:
    """The real Schur form of A after balancing, with the eigenvalues of modulus above `radius` first.

    Raises `numpy.linalg.LinAlgError` where eigenvalues on the two sides are too close to be separated.
    """
    scale = balancing_scale(A)
    T, Z = real_schur(A * scale / scale[:, None])
    T, Z, r_u = reordered(T, Z, abs(schur_eigenvalues(T)) > radius)
    return OrderedSchur(A, scale, Z, T, r_u)
