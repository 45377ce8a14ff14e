"""Block matrices, the kernel ω_α, and the norms (23), (25) and (26)."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import TypeAlias

import numpy as np

from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    block_diagonal,
    maximum,
    norm,
    number,
    power,
    zeta,
)

# The index ranges of the blocks: M_jk is `M[rows[j], columns[k]]`.
Partition: TypeAlias = Sequence[slice]


def partition(sizes: Iterable[int]) -> Partition:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def diagonal_blocks(M: Matrix, rows: Partition, columns: Partition | None = None) -> list[Matrix]:
    """M_11, ..., M_JJ, (24)."""
    return [M[j, k] for j, k in zip(rows, columns or rows, strict=True)]


def bdiag(M: Matrix, rows: Partition) -> Matrix:
    """M with its off-diagonal blocks set to zero, as in (199)."""
    return block_diagonal(diagonal_blocks(M, rows))


def block_norms(M: Matrix, rows: Partition, columns: Partition | None = None) -> Array:
    """|M_jk| on the last two axes."""
    return M.block_norms(rows, columns or rows)


def loc_norm(M: Matrix, rows: Partition, columns: Partition | None = None) -> Scalar:
    """The largest row or column sum of block norms, (23).

    >>> from riccati_verify.arithmetic import matrix
    >>> float(loc_norm(matrix([[1, 2], [0, 3]]), partition([1, 1])))
    5.0
    """
    norms = block_norms(M, rows, columns)
    return maximum([norms.sum(axis=-1).max(axis=-1), norms.sum(axis=-2).max(axis=-1)])


def largest_diagonal_block(M: Matrix, rows: Partition, columns: Partition | None = None) -> Scalar:
    """The largest |M_jj|, as in (41) and (200)."""
    return maximum(map(norm, diagonal_blocks(M, rows, columns)))


def max_norm(x: Matrix, rows: Partition) -> Scalar:
    """The largest norm of a block of the vector x, as in (25)."""
    return block_norms(x, rows, [slice(0, x.shape[1])]).max(axis=(-2, -1))


def decay_weights(alpha: Scalar, J: int) -> Array:
    """(1 + |j - k|)^α on the last two axes. Exact arithmetic needs an integer α."""
    by_distance = np.stack([power(1 + distance, alpha) for distance in range(J)], axis=-1)
    distances: Array = abs(np.arange(J)[:, None] - np.arange(J))
    return np.take(by_distance, distances, axis=-1)


def decay_norm(M: Matrix, alpha: Scalar, rows: Partition, columns: Partition | None = None) -> Scalar:
    """The largest (1 + |j - k|)^α |M_jk|, (26).

    >>> from riccati_verify.arithmetic import matrix
    >>> float(decay_norm(matrix([[1, 2], [0, 3]]), 2, partition([1, 1])))
    8.0
    """
    return (decay_weights(alpha, len(rows)) * block_norms(M, rows, columns)).max(axis=(-2, -1))


def kernel_normalizer(alpha: Scalar) -> Scalar:
    """Z_α, the sum of (1 + |ν|)^-α over all integers ν.

    >>> round(float(kernel_normalizer(2)), 3)
    2.29
    """
    return 2 * zeta(alpha) - 1


def kernel(alpha: Scalar, distance: int) -> Scalar:
    """ω_α(ν) = (1 + |ν|)^-α / Z_α."""
    return number(1 + abs(distance)) ** -alpha / kernel_normalizer(alpha)


def kernel_tail(alpha: Scalar, distance: Scalar) -> Scalar:
    """The integral of (1 + |ν|)^-α over |ν| > distance, which is at least the sum over those integers."""
    return 2 * (number(1) + distance) ** (1 - alpha) / (alpha - 1)


def product_constant(alpha: Scalar, J: int) -> Scalar:
    """c_J, the least constant in (173) for J blocks: the decay norm of M², with M_jk = (1 + |j - k|)^-α."""
    weights = decay_weights(alpha, J)
    M, distances = 1 / weights, np.arange(J)
    # At each distance the largest block of M² is the one in the middle of the chain.
    j = (J - 1 - distances) // 2
    return (weights[..., 0, :] * (M[..., j, :] * M[..., j + distances, :]).sum(axis=-1)).max(axis=-1)
