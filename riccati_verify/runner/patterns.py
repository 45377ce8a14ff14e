"""Large cases with few distinct entries, where bounds in a size tend to be tight and an optimizer can converge.

A pattern ties together the words behind each drawn array, so it serves any family.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from riccati_strategies import Draw, Tape
from riccati_verify.arithmetic import Array

_ZERO = -1


def _toeplitz(i: Array, j: Array) -> Array:
    """It leaves a single row or column free."""
    return np.asarray(i - j + j.max())


def _banded(i: Array, j: Array) -> Array:
    """Toeplitz with three diagonals, as a shift or a chain is."""
    return np.where(abs(i - j) <= 1, i - j + 1, _ZERO)


def _alike(i: Array, j: Array) -> Array:
    """All rows but the first two are alike, and so are the columns, off the diagonal and on it: one outlier, say."""
    return np.asarray(2 * (3 * np.minimum(i, 2) + np.minimum(j, 2)) + (i == j))


def _alternating(i: Array, j: Array) -> Array:
    """After the first two, rows and columns repeat in pairs: two clusters, say."""
    row, column = (np.where(k < 2, k, 2 + k % 2) for k in (i, j))
    return np.asarray(4 * row + column)


# Each gives the entries of a matrix their classes, from their rows and columns.
_CLASSES: tuple[Callable[[Array, Array], Array], ...] = _toeplitz, _toeplitz, _banded, _alike, _alternating


@dataclass(frozen=True)
class Pattern:
    """For each word of a tape, the place of the word that it repeats, or -1 if it is zero."""

    sources: Array

    @classmethod
    def at_random(cls, draw: Draw, rng: np.random.Generator) -> "Pattern":
        """For the cases of the shape that this draw has just built."""
        sources, classify = np.arange(draw.used), _CLASSES[rng.integers(len(_CLASSES))]
        for start, shape in draw.arrays:
            if prod(shape) > 4:
                # One axis holds units or moduli, and a third or fourth the entries within a block.
                rows, columns, *within = shape if len(shape) > 1 else (1, *shape)
                i, j, k = np.indices((rows, columns, prod(within))).reshape(3, -1)
                classes = (classify if len(shape) > 1 else _alike)(i, j)
                _, firsts, inverse = np.unique(classes * prod(within) + k, return_index=True, return_inverse=True)
                sources[start : start + len(i)] = np.where(classes == _ZERO, _ZERO, start + firsts[inverse])
        return cls(sources)

    @cached_property
    def _free(self) -> Array:
        return np.flatnonzero(self.sources == np.arange(len(self.sources)))

    def reduced(self, tape: Tape) -> Tape:
        """Only the words that are free."""
        return replace(tape, entries=tape.entries[..., self._free])

    def expanded(self, reduced: Tape) -> Tape:
        words = reduced.entries[..., np.searchsorted(self._free, self.sources)]
        return replace(reduced, entries=words * (self.sources != _ZERO))
