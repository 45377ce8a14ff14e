"""The constants of Theorems 21 and 40, from the parameters of Assumption 8 and from nothing else.

No function here sees a block, so one set of constants serves every block that meets the parameters, in any dimension.
docs/constants/uniform.md derives them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from riccati_verify.arithmetic import Scalar, inv, maximum, norm, number, smallest_eigenvalue, sqrt
from riccati_verify.theory.constants.hyperbolicity import decay_constants
from riccati_verify.theory.constants.lipschitz import resolvent_bound
from riccati_verify.theory.riccati import gramian
from riccati_verify.theory.system import SplitSystem


@dataclass(frozen=True)
class BlockParameters:
    """The numbers that Assumption 8 fixes for all blocks. Norms are in the adapted coordinates of each block."""

    a: Scalar  # a₊ ≥ |A|
    g: Scalar  # h₊² / r₋ ≥ |H' R^-1 H|
    kappa: Scalar  # κ_sp
    C: Scalar  # C_sp, with γ_s and γ_u as in (36)
    gamma_s: Scalar
    gamma_u: Scalar
    L: int  # with c_o as in (37)
    c_o: Scalar

    @classmethod
    def met_by(cls, system: SplitSystem) -> "BlockParameters":
        """Parameters that this block meets, with little or nothing to spare."""
        C_u, gamma_u = decay_constants(inv(system.unstable.A))
        C_s, gamma_s = decay_constants(system.stable.A) if system.r_s else (number(1), number(0))
        A, H = system.adapted.A, system.adapted.H
        g, kappa = norm(H) ** 2 / smallest_eigenvalue(system.R), norm(system.T) * norm(system.T_inv)
        c_o = smallest_eigenvalue(gramian(system.unstable, system.r_u).symmetrized())
        return cls(norm(A), g, kappa, maximum([C_u, C_s]), gamma_s, gamma_u, system.r_u, c_o)

    @cached_property
    def rho(self) -> Scalar:
        """ρ_B, halfway from the larger of γ_s and γ_u to 1."""
        return (1 + maximum([self.gamma_s, self.gamma_u])) / 2

    @cached_property
    def w(self) -> Scalar:
        """Bounds |O_ss,t|, all that the observations ever say about the stable part."""
        return self.g * self.C**2 / (1 - self.gamma_s**2)


class ProductBounds(NamedTuple):
    """The steps to a bound on B_t(P), in the order of the proof."""

    cross: Scalar  # the left side of (122)
    top: Scalar  # the unstable block row of B_t(P) L_F, (110)
    bottom: Scalar  # its stable block row
    whole: Scalar  # B_t(P), in the block's own coordinates


@dataclass(frozen=True)
class UniformClass:
    """Bounds along the flow from every member of C(p, p̄), in every block that meets the parameters."""

    blocks: BlockParameters
    p: Scalar
    p_bar: Scalar

    @cached_property
    def tilt(self) -> Scalar:
        """Bounds |F| of (107)."""
        return sqrt(self.p_bar / self.p - 1)

    @cached_property
    def unstable_ceiling(self) -> Scalar:
        """Bounds |[Φ^t(P)]_uu|: no worse than the prior before time L, or than the last L observations after it."""
        b = self.blocks
        return b.a ** (2 * b.L) * maximum([self.p_bar / b.a**2, (1 + b.w * self.p_bar) / b.c_o])

    @cached_property
    def invariant(self) -> "UniformClass":
        """The class (181) in which these flows stay."""
        b = self.blocks
        past = sqrt(b.g / (1 - b.gamma_u**2)) * b.gamma_u + self.tilt * sqrt(b.w)
        return UniformClass(b, 1 / (b.C**2 * (1 / self.p + past**2)), self.unstable_ceiling + b.C**2 * self.p_bar)

    def product_bound(self, t: int) -> Scalar:
        """Bounds |B_t(P)| in the block's own coordinates."""
        return self.steps(t).whole

    def steps(self, t: int) -> ProductBounds:
        b = self.blocks
        overlap = sum(b.gamma_u ** (t - l) * b.gamma_s**l for l in range(t))
        return self._assembled(b.C * b.gamma_u**t, b.C * b.gamma_s**t, overlap)

    @cached_property
    def initial_loop_constant(self) -> Scalar:
        """A C with |B_t(P)| ≤ C ρ_B^t for all t."""
        b = self.blocks
        return self._assembled(b.C, b.C, b.gamma_u / (b.rho - b.gamma_u)).whole

    @cached_property
    def loop_constant(self) -> Scalar:
        """C_B of (182), for products from any time. Its square is C_Φ of (183) and (184)."""
        return self.invariant.initial_loop_constant

    def _assembled(self, backward: Scalar, forward: Scalar, overlap: Scalar) -> ProductBounds:
        """The bound on B_t(P) by its two block rows, given bounds on A_u^-t, on A_s^t and on Σ γ_u^(t-l) γ_s^l."""
        b, f = self.blocks, self.tilt
        cross = b.g * b.C**2 * overlap + f * b.w * backward  # (122)
        inverse = resolvent_bound(self.p_bar * b.w)  # (126)
        top = self.unstable_ceiling * sqrt((backward / self.p) ** 2 + (cross * inverse) ** 2)
        bottom = forward * (inverse + (f * backward + self.p_bar * cross) * top)
        return ProductBounds(cross, top, bottom, b.kappa * (f + sqrt(f**2 + 4)) / 2 * sqrt(top**2 + bottom**2))
