"""Section 3.1.1: the loc norm, the kernel ω_α, and the size of the interaction."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, eye, matrix, norm, number, stack, zeta
from riccati_verify.claims.localized.block_cases import (
    DOUBLING,
    Sizes,
    chains,
    coupled_pairs,
    decaying_factors,
    scalar_blocks,
    twins,
)
from riccati_verify.evidence import AtMost, Equal, Evidence, claim
from riccati_verify.theory.blocks import (
    block_norms,
    decay_norm,
    decay_weights,
    kernel,
    kernel_normalizer,
    kernel_tail,
    loc_norm,
    max_norm,
    partition,
)
from riccati_verify.theory.localized import BlockModel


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
def dominates(M1: Matrix, rows: Sizes, inner: Sizes) -> Iterator[AtMost | Equal]:
    """The operator norm is at most the loc norm, which is that of the transpose too."""
    j, k = partition(rows), partition(inner)
    loc, wrong = loc_norm(M1, j, k), {"row sums only": lambda: block_norms(M1, j, k).sum(axis=-1).max(axis=-1)}
    yield AtMost(norm(M1), loc, trivial=len(rows) == 1, unlike=wrong)
    yield Equal(loc_norm(stack([M1.T]), k, j)[0], loc, label="transposed, as in a sequence over time")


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


@claim(
    "asm7.norms",
    equations=(26, 27, 28),
    kind="bound",
    constant="ours",
    cases=coupled_pairs(min_J=2, max_J=8, max_t=0),
    pinned=[{"model": twins(DOUBLING, 7 / 64 - 2**-12)}],
    stacked=True,
)
def interaction(model: BlockModel) -> Iterator[AtMost]:
    """The block bounds (27) imply (28): the decay norm of E is at most ε / Z_α, and its loc norm at most
    ε (1 - 1/Z_α), which is less than ε."""
    E, epsilon, alpha, states = model.E, model.epsilon, model.alpha, model.states
    Z, size, zero = kernel_normalizer(alpha), decay_norm(E, alpha, states), epsilon == 0
    unnormalized = {"kernel without 1/Z_α": lambda: AtMost(Z * size, epsilon / Z)}
    yield AtMost(size, epsilon / Z, terms=epsilon, trivial=zero, label="decay norm", unlike=unnormalized)
    yield AtMost(loc_norm(E, states), epsilon * (1 - 1 / Z), terms=epsilon, trivial=zero, label="loc norm")


@claim(
    "asm7.saturated",
    equations=(27, 28),
    kind="bound",
    constant="ours",
    cases=chains(),
    pinned=[{"alpha": 2.0, "J": 1}, {"alpha": 2.0, "J": 3}, {"alpha": 2.0, "J": 1024}],
    stacked=True,
)
def saturated(alpha: Scalar, J: int) -> Iterator[Evidence]:
    """If every block bound in (27) is attained, the decay norm of E is ε / Z_α, and |E|_loc rises to ε (1 - 1/Z_α)
    with J: it falls short by at most the kernel's tail beyond the distance from the middle block to the nearer end."""
    Z, states = kernel_normalizer(alpha), partition([1] * J)
    E = (matrix(1 / decay_weights(alpha, J)) - eye(J)) / Z
    size = loc_norm(E, states)
    yield Equal(decay_norm(E, alpha, states), (J > 1) / Z, label="decay norm")
    one_side = {"neighbours on one side only": lambda: (1 - 1 / Z) / 2}
    yield AtMost(size, 1 - 1 / Z, terms=1, label="from above", unlike=one_side)
    yield AtMost(1 - 1 / Z, size + kernel_tail(alpha, (J - 1) // 2) / Z, label="from below")
