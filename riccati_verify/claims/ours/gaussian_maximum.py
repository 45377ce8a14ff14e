"""Our bounds and our quadrature for the largest of J Gaussian blocks."""

from collections.abc import Iterator
from math import prod
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Scalar, exp, number, positive_part, sqrt
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, claim
from riccati_verify.theory.constants.gaussian_maximum import (
    maximum_moment,
    variance_error_tail,
)


@family
def solvable_laws(draw: Draw) -> dict[str, Any]:
    return {"size": draw.size(1, 16), "k": draw.size(1, 32), "J": draw.size(1, 64)}


@claim("lem54.exact-laws", equations=(215, 229), kind="bound", constant="ours", cases=solvable_laws())
def exact_laws(size: int, k: int, J: int) -> Iterator[AtMost]:
    """Our quadrature for the moments of the maximum has its stated accuracy of 1e-8: E |Z|^(2k) is a product for one
    block, and E |Z|_max² is twice a harmonic number for J planar ones."""
    unlike = {"the largest block is no larger than one": lambda: AtMost(maximum_moment(2, number(2), J), sqrt(2))}
    for label, ours, exact in [
        (
            "one block",
            maximum_moment(size, number(2 * k), 1),
            prod(number(size + 2 * i) for i in range(k)) ** (1 / number(2 * k)),
        ),
        ("planar blocks", maximum_moment(2, number(2), J), sqrt(sum(2 / number(j + 1) for j in range(J)))),
    ]:
        yield AtMost([ours, exact], [exact * (1 + 1e-8), ours * (1 + 1e-8)], ranked=False, label=label, unlike=unlike)


@family
def relative_errors(draw: Draw) -> dict[str, Any]:
    return {"s": draw.pick(range(1, 1025)) / 512}


@claim("lem54.variance-law", equations=(215,), arithmetics=HIGH_PRECISION, constant="ours", cases=relative_errors())
def variance_law(s: Scalar) -> Equal:
    """Our tail of a sample variance is right for three members, whose variance is exponential."""
    above, below = exp(-1 - s), 1 - exp(-positive_part(1 - s))
    return Equal(variance_error_tail(3, s), above + below, unlike={"the upper tail alone": above})
