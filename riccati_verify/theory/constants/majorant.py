"""One scalar recursion that dominates every perturbation of the reference flow.

With P = P⁰ + Z and N = (I + Z G)^-1 Z, one step is Z' = B N B' + forcing. The forcing is the coupling for the
exact filter (Theorems 9 and 45), the defect (179) for the localized ensemble (Theorem 51), and ζ in Proposition 44.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, OutOfReach, Scalar, number, positive_part, sqrt
from riccati_verify.theory.blocks import Partition, decay_norm, kernel_normalizer, loc_norm
from riccati_verify.theory.constants.reference import Reference

NORMS = ("loc", "decay")
_LEAST_EXPONENT = -1000


@dataclass(frozen=True)
class BlockNorm:
    """The norm (23) or (26), by its name in NORMS. A block-diagonal factor costs only its largest block."""

    name: str
    alpha: Scalar

    def __call__(self, M: Matrix, rows: Partition, columns: Partition | None = None) -> Scalar:
        return loc_norm(M, rows, columns) if self.name == "loc" else decay_norm(M, self.alpha, rows, columns)

    @cached_property
    def Z(self) -> Scalar:
        return kernel_normalizer(self.alpha)

    @cached_property
    def c(self) -> Scalar:
        """|M1 M2| ≤ c |M1| |M2|, for every J."""
        return number(1) if self.name == "loc" else 2**self.alpha * self.Z

    @cached_property
    def coupling(self) -> Scalar:
        """|E| ≤ ε times this, for every J: (28), less the diagonal that E does not have."""
        return 1 - 1 / self.Z if self.name == "loc" else 1 / self.Z


@dataclass(frozen=True)
class Majorant:
    """A scalar sequence y_t that bounds the distance |Z_t| of a perturbed flow from the reference flow.

    The flow starts within z0, and each step adds a forcing of norm at most g0 + g1 n(|Z|). The coupling has norm at
    most e, and c is the constant of the norm for products.
    """

    reference: Reference
    z0: Scalar
    g0: Scalar
    g1: Scalar = 0
    e: Scalar = 0
    c: Scalar = 1

    @classmethod
    def exact_filter(cls, reference: Reference, norm: BlockNorm, epsilon: Scalar, z0: Scalar = 0) -> "Majorant":
        """For P_t - P⁰_t in either norm."""
        r, c, e = reference, norm.c, epsilon * norm.coupling
        return cls(r, z0, r.psi * e * (2 * r.a + c * e), c * e * r.f * (2 * r.b + c * e * r.f), e, c)

    @classmethod
    def ensemble(cls, reference: Reference, loc: BlockNorm, epsilon: Scalar, z0: Scalar = 0) -> "Majorant":
        """For the largest diagonal block of P^(N,loc)_t - P⁰_t, whatever the cross-covariances are."""
        e = epsilon * loc.coupling
        defect = e * (2 * reference.a + e)
        return cls(reference, z0, reference.psi * defect, reference.f**2 * defect, e)

    @classmethod
    def forced(cls, reference: Reference, zeta: Scalar, z0: Scalar = 0) -> "Majorant":
        """For the largest block of Q_t - P_t in Proposition 44, with every |ζ_(s,j)| ≤ zeta."""
        return cls(reference, z0, zeta)

    @cached_property
    def cw(self) -> Scalar:
        return self.c * self.reference.w

    def n(self, z: Scalar) -> Scalar:
        """Bounds N while |Z| ≤ z < 1 / (c w)."""
        return z / (1 - self.cw * z)

    def forcing(self, z: Scalar) -> Scalar:
        """Bounds the forcing of one step while |Z| ≤ z."""
        return self.g0 + self.g1 * self.n(z)

    def sequence(self, t: int, forcings: Sequence[Scalar] = ()) -> Array:
        """y_0, ..., y_t on the first axis, with |Z_s| ≤ y_s. `forcings` replaces the bound on each step's forcing."""
        squares = self.reference.betas(t) ** 2
        y = squares * self.z0
        for s in range(t):
            forcing = forcings[s] if len(forcings) else self.forcing(y[s])
            y[s + 1 :] += squares[1 : t + 1 - s] * (self.cw * y[s] * self.n(y[s])) + squares[: t - s] * forcing
        return np.asarray(y)

    @cached_property
    def _quadratic(self) -> tuple[Scalar, Scalar, Scalar]:
        """(q, m, u): the levels that the sequence cannot cross are the roots of q z² - m z + u."""
        Lambda = self.reference.Lambda
        u = self.z0 * self.reference.peak**2 + Lambda * self.g0
        return Lambda * self.cw, 1 + self.cw * u - Lambda * self.g1, u

    @property
    def admissible(self) -> Scalar:
        """Whether start and forcing are small enough for y_t to stay bounded: the quadratic has two roots below 1 / (c
        w)."""
        q, m, u = self._quadratic
        return (self.cw * u < 1) & (m > 0) & (m * m > 4 * q * u)

    @cached_property
    def roots(self) -> tuple[Scalar, Scalar]:
        """z₋ < z₊, where admissible."""
        q, m, u = self._quadratic
        larger = (m + sqrt(positive_part(m * m - 4 * q * u))) / 2
        return u / larger, larger / q

    @property
    def level(self) -> Scalar:
        """z₋, which bounds y_t for all t."""
        return self.roots[0]

    @property
    def first_order(self) -> Scalar:
        """2 a ψ e, the part of the exact filter's forcing that is linear in ε."""
        return 2 * self.reference.a * self.reference.psi * self.e

    def remainders(self, t: int) -> Array:
        """y_1, ..., y_t of the exact filter from z0 = 0, less their parts that are linear in ε."""
        y, squares = self.sequence(t), self.reference.betas(t) ** 2
        quadratic, forcing = self.cw * y * self.n(y), self.c * self.reference.psi * self.e**2 + self.g1 * self.n(y)
        steps = (squares[s:0:-1] * quadratic[:s] + squares[s - 1 :: -1] * forcing[:s] for s in range(1, t + 1))
        return np.array([terms.sum(axis=0) for terms in steps])

    def analysis_error(self, z: Scalar) -> Scalar:
        """Bounds Ψ(P) - Ψ(P⁰) while |Z| ≤ z."""
        return self.reference.f**2 * self.n(z)

    def gain_error(self, z: Scalar) -> Scalar:
        """Bounds K(P) - K(P⁰)."""
        return self.reference.f * self.reference.k * self.n(z)

    def innovation(self, z: Scalar) -> Scalar:
        """Bounds S(P) in the loc norm."""
        return self.reference.s + self.reference.h**2 * z

    def analysis_factor(self, z: Scalar) -> Scalar:
        """Bounds I - K(P) H."""
        return self.reference.f / (1 - self.cw * z)

    def closed_loop_error(self, z: Scalar) -> Scalar:
        """η, which bounds A (I - K(P) H) - D (I - K(P⁰) H)."""
        return self.e * self.analysis_factor(z) + self.reference.b * self.reference.w * self.n(z)

    def products(self, t: int) -> Array:
        """u_0, ..., u_t on the first axis: u_n bounds every product of n consecutive coupled closed-loop factors."""
        return perturbed_products(self.reference.betas(t), self.c * self.closed_loop_error(self.level))

    @property
    def loop_gain(self) -> Scalar:
        """c η Σ β_n. Below 1 the u_n decay geometrically."""
        return self.c * self.closed_loop_error(self.level) * self.reference.beta_sum

    @property
    def product_sum(self) -> Scalar:
        """The sum of all u_n."""
        return self.reference.beta_sum / (1 - self.loop_gain)

    @property
    def stable(self) -> Scalar:
        """Whether the closed-loop products decay too, as Corollary 49 and Lemma 57 need."""
        return np.any(self.admissible) and self.admissible & (self.loop_gain < 1)


def perturbed_products(betas: Array, eta: Scalar) -> Array:
    """u_n = β_n + η Σ_(i<n) β_(n-1-i) u_i: a discrete Gronwall bound for factors that are each moved by η."""
    u = betas + 0 * eta
    for i in range(len(u) - 1):
        u[i + 1 :] += betas[: len(u) - 1 - i] * (eta * u[i])
    return np.asarray(u)


def largest_start(reference: Reference, c: Scalar = 1) -> Scalar:
    """𝔡*: with no forcing, the majorant is admissible exactly for z0 below this."""
    Lambda = reference.Lambda
    return 1 / (c * reference.w * (reference.peak * (sqrt(Lambda) + sqrt(Lambda - 1))) ** 2)


def certified(holds: Callable[[Scalar], Scalar]) -> Scalar:
    """The largest x ≤ 1, to 0.1%, at which a monotone condition holds; out of reach below 2^-1000.

    The certified range of ε is `certified(lambda x: Majorant.exact_filter(reference, norm, x).admissible)`.
    The result is a float64, and so the same number in every arithmetic.
    """
    exponent: Scalar = _LEAST_EXPONENT
    for step in 2.0 ** np.arange(9, -11, -1):
        trial = np.minimum(exponent + step, 0)
        exponent = np.where(holds(number(2**trial)), trial, exponent)[()]
    if np.any(exponent == _LEAST_EXPONENT):
        raise OutOfReach("the certified range is below 2^-1000")
    return number(2**exponent)
