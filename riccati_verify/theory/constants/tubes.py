"""The constants of Lemmas 46 and 47. In the decay norm they are for (26), without the factor C_α of (202)."""

from dataclasses import dataclass
from functools import cached_property

from riccati_verify.arithmetic import Scalar
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.constants.reference import Reference


@dataclass(frozen=True)
class Tube:
    """The covariances within `radius` of the reference flow, where |(I + Z G)^-1| ≤ 2, and the constants there."""

    reference: Reference
    norm: BlockNorm

    @cached_property
    def radius(self) -> Scalar:
        return 1 / (2 * self.norm.c * self.reference.w)

    @property
    def n(self) -> Scalar:
        """Bounds N = (I + Z G)^-1 Z."""
        return 2 * self.radius

    @property
    def L_K(self) -> Scalar:
        """The Lipschitz constant of K, (204)."""
        return 4 * self.reference.f * self.reference.k

    @property
    def L_B(self) -> Scalar:
        """The Lipschitz constant of B_D, (205)."""
        return 4 * self.reference.b * self.reference.w

    @property
    def L_0(self) -> Scalar:
        """The bound on the derivative of Φ_D, (207)."""
        return 4 * self.reference.b**2

    @property
    def L_1(self) -> Scalar:
        """The Lipschitz constant of that derivative, (208)."""
        return 4 * self.norm.c * self.reference.b * self.L_B

    def c_E(self, largest_epsilon: Scalar) -> Scalar:
        """(209), for ε up to this."""
        return Majorant.exact_filter(self.reference, self.norm, largest_epsilon).forcing(self.radius) / largest_epsilon

    @property
    def T(self) -> int:
        """T*, a number of steps with β_T² ≤ 1/4."""
        return len(self.reference.head) - 1

    @cached_property
    def inner_radius(self) -> Scalar:
        """ϑ* of Lemma 47."""
        return largest_start(self.reference, self.norm.c) / 2

    @property
    def theta(self) -> Scalar:
        """θ* of (210)."""
        r = self.reference
        return r.head[self.T] ** 2 / (1 - self.norm.c * r.w * r.Lambda * self.inner_radius)

    @cached_property
    def largest_epsilon(self) -> Scalar:
        """Up to this ε, the flow from within ϑ* stays in the tube."""

        def stays_inside(epsilon: Scalar) -> Scalar:
            majorant = Majorant.exact_filter(self.reference, self.norm, epsilon, self.inner_radius)
            return majorant.admissible & (majorant.level < self.radius)

        return certified(stays_inside)
