"""Section 3.1.1: the loc norm (23) and the kernel ω_α."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, norm, number, stack, zeta
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.blocks import Sizes, chains, decaying_factors, scalar_blocks
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.blocks import (
    block_norms,
    kernel,
    kernel_normalizer,
    kernel_tail,
    loc_norm,
    max_norm,
    partition,
)


@claim(
    "norm.loc.submult",
    equations=(23,),
    kind="bound",
    constant="paper",
    cases=decaying_factors(),
    attained=[scalar_blocks([[1, 2, 0], [0, 1, 2], [2, 0, 1]])],
    stacked=True,
)
def submultiplicative(M1: Matrix, M2: Matrix, rows: Sizes, inner: Sizes, columns: Sizes) -> AtMost:
    """|M1 M2|_loc ≤ |M1|_loc |M2|_loc."""
    j, i, k = map(partition, (rows, inner, columns))
    bound = loc_norm(M1, j, i) * loc_norm(M2, i, k)

    def largest_block() -> AtMost:
        return AtMost(block_norms(M1 @ M2, j, k).max(), block_norms(M1, j, i).max() * block_norms(M2, i, k).max())

    return AtMost(
        loc_norm(M1 @ M2, j, k),
        bound,
        terms=bound,
        trivial=bound == 0,
        unlike={"largest block for sums": largest_block},
    )


@claim(
    "norm.loc.dominates",
    equations=(23,),
    kind="bound",
    constant="paper",
    cases=decaying_factors(),
    pinned=[scalar_blocks([[1, 0], [1, 0]])],
    attained=[scalar_blocks([[1, 1, 1]] * 3)],
    stacked=True,
)
def dominates(M1: Matrix, rows: Sizes, inner: Sizes) -> Iterator[AtMost]:
    """The operator norm is at most the loc norm, which is that of the transpose too."""
    j, k = partition(rows), partition(inner)
    loc, wrong = loc_norm(M1, j, k), {"row sums only": lambda: block_norms(M1, j, k).sum(axis=-1).max(axis=-1)}
    yield AtMost(norm(M1), loc, trivial=len(rows) == 1, unlike=wrong)
    yield agree(loc_norm(stack([M1.T]), k, j)[0], loc, label="transposed, as in a sequence over time")


@claim(
    "norm.loc.action",
    equations=(25,),
    kind="bound",
    constant="paper",
    cases=decaying_factors(),
    attained=[scalar_blocks([[2, -1], [0, 1]], x=[[1], [-1]])],
    stacked=True,
)
def action(M1: Matrix, x: Matrix, rows: Sizes, inner: Sizes) -> AtMost:
    """|M x|_max ≤ |M|_loc |x|_max, where |x|_max is the largest norm of a block of x."""
    j, k = partition(rows), partition(inner)
    bound = loc_norm(M1, j, k) * max_norm(x, k)
    return AtMost(
        max_norm(M1 @ x, j),
        bound,
        terms=bound,
        trivial=bound == 0,
        unlike={"operator norm for loc norm": lambda: norm(M1) * max_norm(x, k)},
    )


@family
def truncated_kernels(draw: Draw) -> dict[str, Any]:
    return {**chains().builder(draw), "reach": draw.size(0, 16)}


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
