"""Weakly coupled block models, as in Assumptions 7 and 8."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, TypeAlias

import mpmath
import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import block_diagonal, scaled_to, times
from riccati_strategies.exactness import exact
from riccati_strategies.system import GivenSystem, draw_system

Coupling: TypeAlias = Literal["random", "saturated", "positive"]
COUPLINGS: tuple[Coupling, ...] = ("saturated", "random", "positive")
ALPHAS = (2.0, 3.0, 1.5, 4.0, 1.125)


@dataclass(frozen=True, eq=False)
class GivenModel:
    """A = D + ε 𝓔, where the coupling 𝓔 has zero diagonal blocks and |𝓔_jk| ≤ ω_α(j - k)."""

    blocks: tuple[GivenSystem, ...]
    coupling: Array
    alpha: float
    epsilon: Array | float
    regimes: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(block.d for block in self.blocks)

    @property
    def d(self) -> int:
        return sum(self.sizes)

    @property
    def d_y(self) -> int:
        return sum(block.d_y for block in self.blocks)

    @property
    def A(self) -> Array:
        return block_diagonal([block.A for block in self.blocks]) + times(self.epsilon, self.coupling)

    @property
    def H(self) -> Array:
        return block_diagonal([block.H for block in self.blocks])

    @property
    def R(self) -> Array:
        return block_diagonal([block.R for block in self.blocks])


@exact
def draw_block_model(
    draw: Draw,
    *,
    min_J: int = 1,
    max_J: int | None = None,
    max_block: int | None = None,
    max_d_y: int | None = None,
    skewed: bool | None = None,
    min_gap: float | None = None,
    coupling: Coupling | None = None,
) -> GivenModel:
    """Blocks that each meet Assumption 1, with 0 ≤ ε ≤ 1. J is the dimension that a search grows or fixes."""
    if min_J < 1 or (max_J is not None and max_J < min_J) or (max_block is not None and max_block < 1):
        raise InvalidArgument("block models need 1 ≤ min_J ≤ max_J and max_block ≥ 1")
    J = draw.dimension(min_J, max_J, usual=4)
    usual = 3 if draw.wide else 2

    def block() -> GivenSystem:
        return draw_system(
            draw, d=draw.size(1, max_block or usual), max_d_y=max_d_y or usual, skewed=skewed, min_gap=min_gap
        )

    identical = J > 1 and draw.sometimes(4)
    blocks = (block(),) * J if identical else tuple(block() for _ in range(J))
    sizes = [block.d for block in blocks]
    draw.note("identical blocks", identical)
    draw.note("unequal blocks", len(set(sizes)) > 1)
    draw.note("J = 1", J == 1)
    alpha = draw.choice(ALPHAS)
    coupling = draw.choice([coupling] if coupling else COUPLINGS)
    draw.note(f"{coupling} coupling", J > 1)
    limits = kernel_matrix(alpha, J) * (1 - np.eye(J))
    epsilon = draw.pick([1, 1 / 2, 1 / 4, 3 / 4, 1 / 8, 1 / 64, 7 / 8, 0]) * np.minimum(draw.scale(bits=0), 1)
    draw.note("ε = 0", epsilon == 0)
    return GivenModel(blocks, draw_block_matrix(draw, sizes, sizes, limits, coupling), alpha, epsilon)


@exact
def draw_block_matrix(draw: Draw, rows: Sequence[int], columns: Sequence[int], limits: Array, form: Coupling) -> Array:
    """A matrix with |M_jk| ≤ limits[j, k]. Unless it is "random", each block is within 0.2% of its limit."""
    shape = (len(rows), len(columns), max(rows), max(columns))
    if form == "positive":
        blocks = draw.zeros(*shape) + 1
    else:
        blocks = draw.integers(*shape, bound=2)
        blocks[..., 0, 0] = draw.nonzero(*shape[:2])
    if form == "random":
        limits = limits * draw.pick([1, 0, 1 / 2, 1 / 4, 3 / 4], *shape[:2])
    in_row, in_column = (np.arange(max(sizes)) < np.array(sizes)[:, None] for sizes in (rows, columns))
    blocks = scaled_to(blocks * in_row[:, None, :, None] * in_column[None, :, None, :], limits)
    whole = blocks.swapaxes(-3, -2).reshape(*draw.batch, in_row.size, in_column.size)
    return whole[..., in_row.ravel(), :][..., in_column.ravel()]


def decay_matrix(alpha: float, J: int) -> Array:
    """(1 + |j - k|)^-α, in floating point."""
    return np.asarray((1.0 + abs(np.subtract.outer(range(J), range(J)))) ** -alpha)


def kernel_matrix(alpha: float, J: int) -> Array:
    """ω_α(j - k), lowered by more than its rounding error."""
    return decay_matrix(alpha, J) / _normalizer(alpha) * (1 - 2.0**-30)


@cache
def _normalizer(alpha: float) -> float:
    return float(2 * mpmath.zeta(alpha) - 1)
