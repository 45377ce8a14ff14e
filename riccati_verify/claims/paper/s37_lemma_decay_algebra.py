"""Lemma 37: block-decay algebra."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, number, zeta
from riccati_verify.claims.cases.blocks import Sizes, chains, decaying_factors, scalar_blocks
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, claim
from riccati_verify.theory.blocks import (
    block_norms,
    decay_norm,
    decay_weights,
    kernel_normalizer,
    loc_norm,
    partition,
    product_constant,
)
from riccati_verify.theory.constants.majorant import BlockNorm


def extremal(alpha: int, J: int) -> dict[str, Any]:
    """Both factors are (1 + |j - k|)^-α, which dominates every matrix of norm 1 block by block."""
    M = [[Fraction(1, (1 + abs(j - k)) ** alpha) for k in range(J)] for j in range(J)]
    return scalar_blocks(M, alpha=float(alpha))


@claim(
    "lem37.product",
    equations=(86, 173),
    kind="bound",
    constant="ours",
    cases=decaying_factors(),
    attained=[extremal(2, 5), extremal(3, 14)],
    stacked=True,
)
def product(M1: Matrix, M2: Matrix, alpha: Scalar, rows: Sizes, inner: Sizes, columns: Sizes) -> AtMost:
    """In the decay norm, |M1 M2| ≤ c_J |M1| |M2|. The least constant c_J for J blocks is the decay norm of M²,
    where M_jk = (1 + |j - k|)^-α."""
    j, i, k = map(partition, (rows, inner, columns))
    factors, Z = decay_norm(M1, alpha, j, i) * decay_norm(M2, alpha, i, k), kernel_normalizer(alpha)
    return AtMost(
        decay_norm(M1 @ M2, alpha, j, k),
        product_constant(alpha, len(rows)) * factors,
        trivial=factors == 0,
        unlike={"C_α = 1": lambda: factors, "C_α = Z_α": lambda: Z * factors, "C_α = 2 Z_α": lambda: 2 * Z * factors},
    )


@claim(
    "lem37.uniform_J",
    equations=(86, 173),
    kind="bound",
    constant="ours",
    cases=chains(),
    pinned=[{"alpha": 3.0, "J": 14}, {"alpha": 2.0, "J": 1}, {"alpha": 1.125, "J": 1024}, {"alpha": 3.0, "J": 1024}],
    stacked=True,
)
def bounded_in_J(alpha: Scalar, J: int) -> AtMost:
    """c_J ≤ 2^α Z_α for every J. So (173) holds with half the constant 2^(α+1) Z_α that its proof gives."""
    Z, c = kernel_normalizer(alpha), BlockNorm("decay", alpha).c
    return AtMost(product_constant(alpha, J), c, unlike={"C_α = 2 Z_α for every α": lambda: 2 * Z})


@claim(
    "lem37.sharp",
    equations=(173,),
    kind="bound",
    constant="ours",
    pinned=[{"J": J} for J in (*range(2, 33), 64, 128, 256, 512, 1024)],
)
def sharp_at_two(J: int) -> Iterator[AtMost]:
    """At α = 2 the sharp constant in (173) is 2 Z_2 = 4.58, where the proof gives 18.3: c_J is at most 2 Z_2,
    and less than 16/(J - 1) below it."""
    alpha = number(2)
    c_J, Z = product_constant(alpha, J), kernel_normalizer(alpha)
    close = c_J + number(16) / (J - 1)
    yield AtMost(c_J, 2 * Z, label="from above", unlike={"C_2 = 4": 4})
    yield AtMost(2 * Z, close, label="from below", unlike={"the proof's constant is sharp": AtMost(8 * Z, close)})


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
