"""The state-space model (1)-(3) and its spectral splitting (6)."""

from dataclasses import dataclass
from functools import cached_property

from riccati_verify.arithmetic import Matrix, eye, solve


@dataclass(frozen=True)
class System:
    """u_(t+1) = A u_t and y_t = H u_t + η_t, with η_t ~ N(0, R)."""

    A: Matrix
    H: Matrix
    R: Matrix

    @property
    def d(self) -> int:
        return self.A.shape[0]

    @property
    def d_y(self) -> int:
        return self.H.shape[0]

    @cached_property
    def identity(self) -> Matrix:
        return eye(self.d)

    @cached_property
    def G(self) -> Matrix:
        """The information in one observation, H' R^-1 H."""
        return self.H.T @ solve(self.R, self.H)

    @cached_property
    def whitened_H(self) -> Matrix:
        """L^-1 H, where R = L L': the sensors in units where the noise is standard."""
        return solve(self.R.cholesky(), self.H)


@dataclass(frozen=True)
class SplitSystem(System):
    """A system with an adapted basis T: the first r_u columns span U, the others span S."""

    T: Matrix
    T_inv: Matrix
    r_u: int

    @property
    def u(self) -> slice:
        """The unstable indices in adapted coordinates: P_us is `P[system.u, system.s]`."""
        return slice(0, self.r_u)

    @property
    def s(self) -> slice:
        return slice(self.r_u, self.d)

    @property
    def r_s(self) -> int:
        return self.d - self.r_u

    @cached_property
    def adapted(self) -> "SplitSystem":
        """The same system in the coordinates of (6)."""
        A, H = self.T_inv @ self.A @ self.T, self.H @ self.T
        return SplitSystem(A, H, self.R, self.identity, self.identity, self.r_u)

    @cached_property
    def unstable(self) -> System:
        """(A_u, H_u, R)."""
        return System(self.adapted.A[self.u, self.u], self.adapted.H[:, self.u], self.R)

    @cached_property
    def stable(self) -> System:
        """(A_s, H_s, R)."""
        return System(self.adapted.A[self.s, self.s], self.adapted.H[:, self.s], self.R)

    def unstable_block(self, P: Matrix) -> Matrix:
        """P_uu: the covariance of the component in U along S, which is not P restricted to U."""
        W = self.T_inv[self.u, :]
        return W @ P @ W.T
