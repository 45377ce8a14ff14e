"""Lemma 37: the block-decay algebra."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_block_matrix, family
from riccati_strategies.blocks import ALPHAS, COUPLINGS, decay_matrix
from riccati_verify.arithmetic import Matrix, Scalar, zeta
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, Evidence, Restatement, claim
from riccati_verify.theory.blocks import (
    block_norms,
    decay_norm,
    decay_weights,
    kernel_normalizer,
    loc_norm,
    partition,
    product_constant,
)

Sizes = tuple[int, ...]


@family
def decaying_factors(draw: Draw, *, max_J: int = 8, max_block: int = 3) -> dict[str, Any]:
    """M1 and M2 with rectangular blocks of the sizes `rows` × `inner` and `inner` × `columns`."""
    J, alpha, largest = draw.dimension(1, max_J), draw.choice(ALPHAS), draw.size(1, max_block)
    rows, inner, columns = (tuple(draw.size(1, largest) for _ in range(J)) for _ in range(3))
    form = draw.choice(COUPLINGS)
    draw.note(f"{form} blocks")
    draw.note("unequal blocks", len({*rows, *inner}) > 1)
    draw.note("J = 1", J == 1)
    limits = decay_matrix(alpha if draw.sometimes() else draw.choice([alpha, 0, 2 * alpha]), J)
    M1, M2 = (draw_block_matrix(draw, *sizes, limits, form) for sizes in [(rows, inner), (inner, columns)])
    return {"M1": M1, "M2": M2, "alpha": alpha, "rows": rows, "inner": inner, "columns": columns}


def extremal(alpha: int, J: int) -> dict[str, Any]:
    """Both factors are (1 + |j - k|)^-α, which dominates every matrix of norm 1 block by block."""
    M = [[Fraction(1, (1 + abs(j - k)) ** alpha) for k in range(J)] for j in range(J)]
    return {"M1": M, "M2": M, "alpha": float(alpha), "rows": (1,) * J, "inner": (1,) * J, "columns": (1,) * J}


@claim(
    "lem37.product",
    equations=(86, 173),
    kind="bound",
    constant="ours",
    cases=decaying_factors(),
    attained=[extremal(2, 5), extremal(3, 14)],
    stacked=True,
)
def product(M1: Matrix, M2: Matrix, alpha: Scalar, rows: Sizes, inner: Sizes, columns: Sizes) -> Iterator[Evidence]:
    """In the decay norm, |M1 M2| ≤ c_J |M1| |M2|, and the sharp constant c_J is at most 2^α Z_α for all J."""
    j, i, k = map(partition, (rows, inner, columns))
    factors, Z = decay_norm(M1, alpha, j, i) * decay_norm(M2, alpha, i, k), kernel_normalizer(alpha)
    c_J = product_constant(alpha, len(rows))
    yield AtMost(
        decay_norm(M1 @ M2, alpha, j, k),
        c_J * factors,
        trivial=factors == 0,
        unlike={"C_α = 1": lambda: factors, "C_α = Z_α": lambda: Z * factors, "C_α = 2 Z_α": lambda: 2 * Z * factors},
    )
    yield AtMost(c_J, 2**alpha * Z, label="c_J is bounded in J", ranked=False)


@claim(
    "lem37.loc",
    equations=(86, 174),
    kind="bound",
    constant="paper",
    cases=decaying_factors(),
    pinned=[extremal(3, 41)],
    stacked=True,
)
def controls_loc_norm(M1: Matrix, alpha: Scalar, rows: Sizes, inner: Sizes) -> AtMost:
    """|M|_loc ≤ Z_α |M| in the decay norm."""
    j, k = partition(rows), partition(inner)
    size = decay_norm(M1, alpha, j, k)
    return AtMost(
        loc_norm(M1, j, k),
        kernel_normalizer(alpha) * size,
        trivial=size == 0,
        unlike={"ζ(α) for Z_α": lambda: zeta(alpha) * size},
    )


@claim("lem37.transpose", equations=(174,), cases=decaying_factors(max_J=3, max_block=2), arithmetics=HIGH_PRECISION)
def transpose(M1: Matrix, alpha: Scalar, rows: Sizes, inner: Sizes) -> Equal:
    """Transposing keeps the decay norm."""
    j, k = partition(rows), partition(inner)

    def one_sided() -> Equal:
        weights = np.maximum(np.triu(decay_weights(alpha, len(rows))), 1)
        return Equal((weights * block_norms(M1.T, k, j)).max(), (weights * block_norms(M1, j, k)).max())

    return Equal(decay_norm(M1.T, alpha, k, j), decay_norm(M1, alpha, j, k), unlike={"one-sided weight": one_sided})


normalized = Restatement(
    "eq202.normalized",
    "C_α times the decay norm is submultiplicative. In that norm the identity has norm C_α, not 1.",
    of=("lem37.product",),
    equations=(202,),
)
