"""Appendix A.2: a covariance split into its unstable part and a stable residual, (107)-(120).

The system and P are in adapted coordinates, and P_uu is positive definite.
"""

from dataclasses import dataclass
from functools import cached_property

from riccati_verify.arithmetic import Matrix, because, block, block_diagonal, eye, inv, lemma, solve, zeros
from riccati_verify.theory.riccati import congruent, gramian
from riccati_verify.theory.system import SplitSystem, System


def shear(F: Matrix) -> Matrix:
    """L_F = [I 0; F I], (108). Its inverse is the shear of -F."""
    r_s, r_u = F.shape
    return block([[eye(r_u), zeros(r_u, r_s)], [F, eye(r_s)]])


@dataclass(frozen=True)
class Factorization:
    """P = L_F D_P L_F', and the system in the coordinates that make P block diagonal."""

    system: SplitSystem
    P: Matrix

    @cached_property
    def P_uu(self) -> Matrix:
        return self.P[self.system.u, self.system.u]

    @cached_property
    def P_uu_inv(self) -> Matrix:
        return inv(self.P_uu)

    @cached_property
    def F(self) -> Matrix:
        """P_su P_uu^-1, (107)."""
        return self.P[self.system.s, self.system.u] @ self.P_uu_inv

    @cached_property
    def S_c(self) -> Matrix:
        """P_ss - P_su P_uu^-1 P_us, (107)."""
        u, s = self.system.u, self.system.s
        S_c = (self.P[s, s] - self.F @ self.P[u, s]).symmetrized()
        return because(S_c, lambda: congruent(self.L_F_inv[s, :], self.P))

    @cached_property
    def L_F(self) -> Matrix:
        return shear(self.F)

    @cached_property
    def L_F_inv(self) -> Matrix:
        return shear(-self.F)

    @cached_property
    def D_P(self) -> Matrix:
        """diag(P_uu, S_c), (108)."""
        return block_diagonal([self.P_uu, self.S_c])

    @cached_property
    def transformed(self) -> System:
        """(A_F, H_F, R) = (L_F^-1 A L_F, H L_F, R), (109)."""
        A, A_F = self.system.A, self.L_F_inv @ self.system.A @ self.L_F
        lemma(lambda l: (A_F**l, self.L_F_inv @ A**l @ self.L_F))
        return System(A_F, self.system.H @ self.L_F, self.system.R)

    def at(self, t: int) -> "Information":
        return Information(self, gramian(self.system, t))


@dataclass(frozen=True)
class Information:
    """What t observations, with Gramian O, say in the coordinates of `factors`. O may be a stack over time."""

    factors: Factorization
    O: Matrix

    @cached_property
    def O_F(self) -> Matrix:
        """L_F' O_t L_F, with the blocks of (113)."""
        return self.factors.L_F.T @ self.O @ self.factors.L_F

    @cached_property
    def O_uu(self) -> Matrix:
        return self.O_F[self.factors.system.u, self.factors.system.u]

    @cached_property
    def O_us(self) -> Matrix:
        return self.O_F[self.factors.system.u, self.factors.system.s]

    @cached_property
    def O_ss(self) -> Matrix:
        return self.O_F[self.factors.system.s, self.factors.system.s]

    @cached_property
    def M(self) -> Matrix:
        """I + D_P O_F,t, (114)."""
        return self.factors.system.identity + self.factors.D_P @ self.O_F

    @cached_property
    def Lambda(self) -> Matrix:
        """I + S_c O_ss,t, (114)."""
        return eye(self.factors.system.r_s) + self.factors.S_c @ self.O_ss

    @cached_property
    def Lambda_inv(self) -> Matrix:
        return inv(self.Lambda)

    @cached_property
    def C_s(self) -> Matrix:
        """Λ^-1 S_c, (116)."""
        C_s = self.Lambda_inv @ self.factors.S_c
        return because(C_s, lambda: congruent(self.Lambda_inv, self.factors.S_c) + congruent(C_s, self.O_ss))

    @cached_property
    def Q(self) -> Matrix:
        """O_uu - O_us C_s O_su, (116)."""

        def as_cost() -> Matrix:
            # The two terms of (129) at its minimizer.
            state = block([[eye(self.factors.system.r_u), -self.O_us @ self.C_s]])
            return congruent(state, self.O_F) + congruent(self.O_us @ self.Lambda_inv, self.factors.S_c)

        return because(self.O_uu - self.O_us @ self.C_s @ self.O_us.T, as_cost)

    @cached_property
    def Theta(self) -> Matrix:
        """P_uu^-1 + Q_t, (116)."""
        return self.factors.P_uu_inv + self.Q

    @cached_property
    def X11(self) -> Matrix:
        """(117)."""
        return solve(self.Theta, self.factors.P_uu_inv)

    @cached_property
    def X12(self) -> Matrix:
        """(118)."""
        return -solve(self.Theta, self.O_us @ self.Lambda_inv)

    @cached_property
    def X21(self) -> Matrix:
        """(119)."""
        return -self.C_s @ self.O_us.T @ self.X11

    @cached_property
    def X22(self) -> Matrix:
        """(120)."""
        return self.Lambda_inv + self.C_s @ self.O_us.T @ solve(self.Theta, self.O_us @ self.Lambda_inv)
