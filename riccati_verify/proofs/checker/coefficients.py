"""Coefficients are rational functions of a few symbols, each of which stands for any positive number."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx

POLYNOMIALS = fmpq_mpoly_ctx.get(("w", 8), "lex")
Coefficient: TypeAlias = Any  # an fmpq if it is constant, and otherwise a Quotient


@dataclass(frozen=True)
class Quotient:
    """Two polynomials with no common factor; `quotient` makes one."""

    top: Any
    bottom: Any

    def __add__(self, other: Coefficient) -> Coefficient:
        if not isinstance(other, Quotient):
            return Quotient(self.top + other * self.bottom, self.bottom)
        return quotient(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __mul__(self, other: Coefficient) -> Coefficient:
        if not isinstance(other, Quotient):
            return Quotient(self.top * other, self.bottom) if other else fmpq(0)
        return quotient(self.top * other.top, self.bottom * other.bottom)

    def __rtruediv__(self, other: Coefficient) -> Coefficient:
        return quotient(self.bottom, self.top) * other

    def __neg__(self) -> Coefficient:
        return Quotient(-self.top, self.bottom)

    def __hash__(self) -> int:
        return hash((str(self.top), str(self.bottom)))

    __radd__, __rmul__ = __add__, __mul__


def quotient(top: Any, bottom: Any) -> Coefficient:
    common = top.gcd(bottom) * bottom.leading_coefficient()
    top, bottom = top / common, bottom / common
    return sum(top.coeffs(), fmpq(0)) if top.is_constant() and bottom.is_one() else Quotient(top, bottom)


def polynomials(c: Coefficient) -> tuple[Any, Any]:
    return (c.top, c.bottom) if isinstance(c, Quotient) else (POLYNOMIALS.constant(c), POLYNOMIALS.constant(1))


def is_positive(c: Coefficient) -> bool:
    """Whether c is evidently defined and positive wherever the symbols are positive."""
    return all(min(polynomial.coeffs(), default=0) > 0 for polynomial in polynomials(c))


def length(c: Coefficient) -> int:
    """Roughly how many times longer than a small fraction it takes to compute with."""
    return 2 * len(c.top) * len(c.bottom) if isinstance(c, Quotient) else 1 + int(c.height_bits()) // 100
