"""Cases for the claims on the exact filter's bias: models whose ε and start are inside the certified range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riccati_strategies import Draw, GivenModel, GivenSystem, draw_block_matrix, family, weak_couplings
from riccati_strategies.blocks import COUPLINGS, decay_matrix, kernel_matrix
from riccati_verify.arithmetic import Array, Matrix, Scalar, current, matrix, norm, where
from riccati_verify.claims.cases.blocks import TWINS
from riccati_verify.claims.cases.named import NON_NORMAL
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.theory.closed_forms.coupled import Deviation, deviation_history, steady_deviation
from riccati_verify.theory.constants.majorant import NORMS, BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.constants.reference import Reference
from riccati_verify.theory.localized import BlockModel

Starts = tuple[Matrix, ...]
STEP = 1.001  # `certified` is this accurate


def draw_direction(draw: Draw, sizes: Sequence[int], alpha: float) -> Array:
    """A symmetric block matrix of any sign: block diagonal, or with cross blocks that decay or do not."""
    J = len(sizes)
    limits = draw.choice([decay_matrix(alpha, J), np.eye(J), np.ones((J, J))])
    M = draw_block_matrix(draw, sizes, sizes, limits, draw.choice(COUPLINGS))
    return np.asarray(draw.pick([-1, 1], 1, 1) * (np.triu(M) + np.triu(M, 1).mT))


@family
def perturbed_starts(draw: Draw, /, *, always: bool = False, **options: Any) -> dict[str, Any]:
    """As `weak_couplings`, with the name of a norm, `norm_name`, and an initial discrepancy along `direction`.

    Its size is a `share` of the certified radius, which is 0 half of the time unless `always`.
    """
    case = weak_couplings(**options).builder(draw)
    model, moved = case["model"], always or draw.sometimes()
    draw.note("initial discrepancy", moved)
    return {
        **case,
        "norm_name": draw.choice(NORMS),
        "direction": draw_direction(draw, model.sizes, model.alpha),
        "share": moved * draw.pick([1 / 2, 15 / 16, 1 / 8, 1 / 64]),
    }


def chain(J: int, alpha: float = 4.0, block: GivenSystem | None = None, link: Any = 1, **others: Any) -> dict[str, Any]:
    """A pinned case: identical blocks, by default a = 3/2 and H = R = 1, with 𝓔_jk = ω_α(j - k) link."""
    block = block or GivenSystem.of(3 / 2, 1)
    coupling: Array = np.kron(saturated_kernel(alpha, J), np.dot(link, np.eye(block.d)))
    model = GivenModel((block,) * J, coupling, alpha, 1.0)
    case = {"starts": (), "fraction": 1 / 64, "t": 6, "norm_name": "loc", "direction": -np.eye(model.d), "share": 0.0}
    return {"model": model, **case, **others}


def saturated_kernel(alpha: float, J: int) -> Array:
    """ω_α(j - k) off the diagonal."""
    return np.asarray(kernel_matrix(alpha, J) * (1 - np.eye(J)))


# Two models with no symmetry that would make an order in ε exact or cancel a term.
UNEVEN_PAIR = {"model": replace(TWINS, blocks=(GivenSystem.of(3 / 2, 1), GivenSystem.of(2, 1, 3)))}
MIXED_CHAIN = chain(3, 2.0, NON_NORMAL, [[0, 1], [-1, 0]])


def scaled(direction: Matrix, length: Scalar, size: Scalar) -> Matrix:
    """The multiple of `direction` whose norm is `size`, where `length` is its own norm; zero stays zero."""
    multiple: Matrix = direction * (size / where(length > 0, length, 1))
    return multiple


def at_time_zero(t: int) -> Array:
    """True at the first of the times 0, ..., t, where a bound equals its left side by definition."""
    return np.reshape(np.arange(t + 1) == 0, (-1, *[1] * len(current().batch)))


@dataclass(frozen=True)
class Certified:
    """A model with its coupling scaled to a fraction of the largest ε for which our bounds hold, and those bounds."""

    model: BlockModel
    norm: BlockNorm
    majorant: Majorant

    @classmethod
    def of(
        cls,
        model: BlockModel,
        starts: Starts,
        fraction: Scalar,
        norm_name: str,
        share: Scalar = 0,
        *,
        stable: bool = False,
    ) -> "Certified":
        """With `stable`, the ε and the start also meet the stronger condition of Corollary 49."""
        reference, norm = reference_of(model.blocks, starts), BlockNorm(norm_name, model.alpha)

        def small(epsilon: Scalar, z0: Scalar) -> Scalar:
            majorant = Majorant.exact_filter(reference, norm, epsilon, z0)
            return majorant.stable if stable else majorant.admissible

        z0 = share * largest_start(reference, norm.c)
        if stable:
            z0 = z0 * certified(lambda x: small(0, x * largest_start(reference, norm.c)))
        epsilon = fraction * certified(lambda x: small(x, z0))
        return cls(model.with_epsilon(epsilon), norm, Majorant.exact_filter(reference, norm, epsilon, z0))

    @property
    def reference(self) -> Reference:
        return self.majorant.reference

    def size(self, M: Matrix) -> Scalar:
        return self.norm(M, self.model.states)

    def gain_size(self, K: Matrix) -> Scalar:
        return self.norm(K, self.model.states, self.model.sensors)

    def discrepancy(self, direction: Matrix) -> Matrix:
        """P_0 - P⁰_0, of the size that the majorant starts from."""
        return scaled(direction, self.size(direction), self.majorant.z0)

    def history(self, direction: Matrix, t: int) -> Deviation:
        return deviation_history(self.model, self.reference.P0, self.discrepancy(direction), t)

    @cached_property
    def steady(self) -> Deviation:
        """P∞ about P⁰∞, for a reference flow that starts at its steady state."""
        return steady_deviation(self.model, self.reference.P0)


def largest_products(factors: Matrix, size: Callable[[Matrix], Scalar] = norm, longest: int | None = None) -> Array:
    """For n = 1, 2, ..., `longest`, the largest norm of a product of n consecutive factors of a stack."""
    products, largest = factors.entries, [size(factors).max(axis=0)]
    for n in range(1, min(len(products), longest or len(products))):
        products = factors.entries[n:] @ products[:-1]
        largest.append(size(matrix(products)).max(axis=0))
    return np.array(largest)


HIGH_POWER = 1024  # a power of a matrix; if its norm is below 1, so is the spectral radius
