"""Section 3.1.1: the loc norm, the kernel ω_α, and the size of the interaction."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Scalar, number, zeta
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.blocks import kernel, kernel_normalizer, kernel_tail


@family
def truncated_kernels(draw: Draw) -> dict[str, Any]:
    return {"alpha": 1 + draw.pick(range(1, 257)) / 64, "reach": draw.size(0, 16)}


@claim(
    "kernel.normalizer",
    kind="bound",
    constant="ours",
    cases=truncated_kernels(),
    pinned=[{"alpha": 1 + 2**-10, "reach": 3}],
    stacked=True,
)
def normalizer(alpha: Scalar, reach: int) -> Iterator[AtMost]:
    """With Z_α = 2ζ(α) - 1, the kernel ω_α sums to 1: its partial sums, plus the trapezoid or the midpoint
    estimate of their tails, enclose 1."""
    near, Z = sum(kernel(alpha, nu) for nu in range(-reach, reach + 1)), kernel_normalizer(alpha)
    below = near + kernel_tail(alpha, reach + 1) / Z + kernel(alpha, reach + 1)
    above = near + kernel_tail(alpha, reach + number(1) / 2) / Z
    yield AtMost(below, 1, label="trapezoid")
    yield AtMost(1, above, label="midpoint", unlike={"Z_α = 2ζ(α)": lambda: above * Z / (2 * zeta(alpha))})
