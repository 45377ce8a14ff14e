"""Where a builder gets its choices: from Hypothesis for one case, or from NumPy for a stack of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Option = TypeVar("Option")


class Draw(ABC):
    """Choices of two sorts, each of which shrinks towards its first option.

    The shape (`choice`, `size`, `sometimes`, `dimension`, `horizon`) is shared by all cases of a stack.
    The entries (`pick`, `integers`, `nonzero`) differ, and come with the leading axes `batch`.
    """

    def __init__(self, batch: tuple[int, ...] = (), dimension: int | None = None, horizon: int | None = None):
        self.batch = batch
        self.fixed_dimension = dimension
        self.fixed_horizon = horizon
        self.regimes: set[str] = set()

    @abstractmethod
    def index(self, count: int) -> int:
        """A shape choice in range(count)."""

    @abstractmethod
    def octets(self, count: int) -> NDArray[np.uint8]:
        """`count` bytes for each case of the stack."""

    def choice(self, options: Sequence[Option]) -> Option:
        return options[self.index(len(options))] if len(options) > 1 else options[0]

    def size(self, low: int, high: int) -> int:
        return self.choice(range(low, high + 1))

    def sometimes(self, one_in: int = 2) -> bool:
        return self.index(one_in) == one_in - 1

    def dimension(self, low: int, high: int) -> int:
        """A state dimension, unless a stress run has fixed it."""
        return self.size(low, high) if self.fixed_dimension is None else max(low, self.fixed_dimension)

    def horizon(self, low: int, high: int) -> int:
        """A number of time steps, unless a stress run has fixed it."""
        return self.size(low, high) if self.fixed_horizon is None else max(low, self.fixed_horizon)

    def seed(self) -> int:
        """For `numpy.random.RandomState`, whose streams never change, so that a saved case replays."""
        return self.index(2**32)

    def pick(self, options: ArrayLike, *shape: int) -> Array:
        """An array whose entries are among at most 256 options."""
        values = np.asarray(options, float)
        octets = self.octets(prod(shape)).astype(int).reshape(self.batch + shape)
        return np.asarray(values[octets * len(values) >> 8])

    def integers(self, *shape: int, bound: int = 3) -> Array:
        """Entries from -bound to bound."""
        return self.pick(_by_magnitude(bound), *shape)

    def nonzero(self, *shape: int, bound: int = 2) -> Array:
        return self.pick(_by_magnitude(bound)[1:], *shape)

    def zeros(self, *shape: int) -> Array:
        return np.zeros(self.batch + shape)

    def eye(self, size: int) -> Array:
        return self.zeros(size, size) + np.eye(size)

    def note(self, regime: str, when: Any = True) -> None:
        """Name a regime that the case is in."""
        if when.any() if isinstance(when, np.ndarray) else when:
            self.regimes.add(regime)


@cache
def _by_magnitude(bound: int) -> Array:
    return np.array(sorted(range(-bound, bound + 1), key=lambda k: (abs(k), -k)), float)
