"""Float64 steps that stay exact, and irrational scales rounded in the safe direction."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from riccati_strategies.draw import Array, Draw

_KEPT_BITS = 10
SHEAR_BITS = 6


def round_down(x: ArrayLike) -> Array:
    """The nearest number of ten significant bits below x ≥ 0, so that later products are exact."""
    mantissa, exponent = np.frexp(x)
    return np.asarray(np.ldexp(np.floor(mantissa * 2**_KEPT_BITS), exponent - _KEPT_BITS))


def power_of_two_below(x: ArrayLike) -> Array:
    """The largest power of two that is at most x > 0."""
    return np.asarray(np.ldexp(1 / 2, np.frexp(x)[1]))


def norm_from_above(M: Array) -> Array:
    """At least the spectral norm, in spite of rounding; equal to it where M has one nonzero entry."""
    if M.size == 0:
        return np.zeros(M.shape[:-2])
    spectral = np.linalg.svd(M, compute_uv=False)[..., 0] * (1 + 2.0**-30)
    return np.asarray(np.minimum(spectral, abs(M).sum(axis=(-2, -1))))


def scaled_to(M: Array, limit: ArrayLike) -> Array:
    """The multiple of M whose norm is within 0.2% below `limit`; zero stays zero."""
    size = norm_from_above(M)
    return times(round_down(np.asarray(limit) / np.where(size > 0, size, 1)), M)


def times(scalar: ArrayLike, M: Array) -> Array:
    """A scalar for each case, times that case's matrix."""
    return np.asarray(np.asarray(scalar, float)[..., None, None] * M)


def block_diagonal(blocks: Sequence[Array]) -> Array:
    rows, columns = (list(accumulate((M.shape[axis] for M in blocks), initial=0)) for axis in (-2, -1))
    whole = np.zeros((*blocks[0].shape[:-2], rows[-1], columns[-1]))
    for k, M in enumerate(blocks):
        whole[..., rows[k] : rows[k + 1], columns[k] : columns[k + 1]] = M
    return whole


def draw_shears(draw: Draw, d: int) -> tuple[Array, Array]:
    """An integer matrix and its integer inverse, with a condition number below 18 at every size.

    It is three layers of disjoint shears; a dense unimodular matrix would reach 1e13 at d = 64.
    """
    odd, even, half = np.arange(1, d, 2), np.arange(2, d, 2), np.arange(d // 2)
    T = T_inv = draw.eye(d)
    for layer, (rows, columns) in enumerate([(odd - 1, odd), (even, even - 1), (d - 1 - half, half)]):
        if not len(rows):
            continue
        shear = draw.zeros(d, d)
        entries = draw.integers if layer else draw.nonzero
        shear[..., rows, columns] = entries(len(rows), bound=1)
        T, T_inv = T + T @ shear, T_inv - shear @ T_inv
    return T, T_inv


def draw_fine_shear(draw: Draw, d: int, split: int) -> tuple[Array, Array]:
    """[I 0; X I] and its inverse, with `split` columns in X. Up to a rotation, it tilts two subspaces in any way."""
    bits = SHEAR_BITS if draw.reach.scales <= 8 else SHEAR_BITS // 2  # near the circle, the eigenvalues need the bits
    X = draw.zeros(d, d)
    X[..., split:, :split] = draw.reals(d - split, split, bits=bits)
    return draw.eye(d) + X, draw.eye(d) - X
