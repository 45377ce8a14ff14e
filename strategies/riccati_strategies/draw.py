"""Where a builder gets its choices: from Hypothesis for one case, or from NumPy for a stack of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache, lru_cache
from math import prod
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riccati_strategies.exactness import exact
from riccati_strategies.reach import PLAIN, Reach

Array: TypeAlias = NDArray[np.float64]
Option = TypeVar("Option")

SCALE_BITS = 6  # of a scale, after its leading one
_OVERSHOOT = 1.2  # so that a sixth of the scales are at the ends of their range


class Draw(ABC):
    """Choices of two sorts, each of which shrinks towards its first option.

    The shape (`choice`, `size`, `sometimes`, `dimension`, `horizon`, `members`) is shared by all cases of a stack.
    The entries (`pick`, `integers`, `nonzero`, `reals`, `positive`, `scale`, `units`) differ, and come with the
    leading axes `batch`. The last four follow the `reach`, and are what a search can climb on.
    """

    def __init__(
        self,
        batch: tuple[int, ...] = (),
        dimension: int | None = None,
        horizon: int | None = None,
        reach: Reach = PLAIN,
    ) -> None:
        self.batch, self.reach, self.wide = batch, reach, reach.wide
        self.fixed = {"dimension": dimension, "horizon": horizon}
        self.asked: set[str] = set()  # which of the two the builder has asked for, and "members"
        self.used = 0  # words so far, for each case
        self.scale_words: list[int] = []  # the places of those that set a scale
        self.arrays: list[tuple[int, tuple[int, ...]]] = []  # the place of the first word of each, and its shape
        self.regimes: set[str] = {"wide"} if reach.wide else set()
        self.rounded: list[np.ufunc] | None = None  # see `exactness`

    @abstractmethod
    def index(self, count: int) -> int:
        """A shape choice in range(count)."""

    @abstractmethod
    def words(self, count: int) -> NDArray[np.uint16]:
        """`count` random words for each case of the stack."""

    def _array(self, shape: tuple[int, ...]) -> NDArray[np.uint16]:
        self.arrays.append((self.used, shape))
        return self.words(prod(shape)).reshape(self.batch + shape)

    def choice(self, options: Sequence[Option]) -> Option:
        return options[self.index(len(options))] if len(options) > 1 else options[0]

    def size(self, low: int, high: int) -> int:
        return self.choice(range(low, high + 1))

    def sometimes(self, one_in: int = 2) -> bool:
        return self.index(one_in) == one_in - 1

    def dimension(self, low: int, high: int | None = None, *, usual: int = 5) -> int:
        """A state dimension. It is mostly at most `usual`, and grows without limit unless `high` is given."""
        return self._growing("dimension", self.reach.dimension, low, high, usual)

    def horizon(self, low: int, high: int | None = None, *, usual: int = 8) -> int:
        """A number of time steps, which grows likewise."""
        return self._growing("horizon", self.reach.horizon, low, high, usual)

    def members(self, high: int | None = None) -> int:
        """The size of an ensemble. Unless `high` is given, it grows with the dimension, and also by itself."""
        self.asked.add("members")
        if grown := self.reach.members:
            return max(2, min(grown, high or grown))
        return self.size(2, high or max(6, 2 * (self.reach.dimension or 0)))

    def _growing(self, name: str, grown: int | None, low: int, high: int | None, usual: int) -> int:
        self.asked.add(name)
        if (fixed := self.fixed[name]) is not None:
            return max(low, fixed)
        if grown is None:
            return self.size(low, max(low, usual) if high is None else high)
        return max(low, grown if high is None or (self.reach.past_limits and high > low) else min(grown, high))

    def seed(self) -> int:
        """For `numpy.random.RandomState`, whose streams never change, so that a saved case replays."""
        return self.index(2**32)

    @exact
    def pick(self, options: ArrayLike, *shape: int) -> Array:
        """An array whose entries are among the options."""
        values = np.asarray(options, float)
        return np.asarray(values[self._array(shape).astype(int) * len(values) >> 16])

    def integers(self, *shape: int, bound: int = 3) -> Array:
        """Entries from -bound to bound."""
        return self.pick(_by_magnitude(bound), *shape)

    def nonzero(self, *shape: int, bound: int = 2) -> Array:
        return self.pick(_by_magnitude(bound)[1:], *shape)

    def signed(self, *shape: int) -> Array:
        """Entries from -1 to 1, of 16 bits, which shrink towards 0."""
        return np.asarray(self._array(shape).astype(np.int16) / 2**15)

    @exact
    def reals(self, *shape: int, bound: int = 2, bits: int | None = None) -> Array:
        """Entries from -bound to bound: integers in a plain case, and of up to `bits` more bits in a fine one."""
        steps = 2 ** min(self.reach.grain, self.reach.grain if bits is None else bits)
        return np.asarray(np.rint(self.signed(*shape) * (bound * steps + 0.499)) / steps + 0.0)

    @exact
    def positive(self, *shape: int, bound: int = 2) -> Array:
        """Entries above 0 and up to `bound`, as fine as `reals`, which shrink towards 1."""
        steps = 2**self.reach.grain
        signed = self.signed(*shape)
        value = 1 + signed * np.where(signed < 0, 1, bound - 1 / 2) if steps > 1 else 1 + abs(signed) * bound - 0.499
        return np.asarray(np.minimum(np.maximum(np.rint(value * steps), 1), bound * steps) / steps)

    def exponents(self, most: float, *shape: int) -> Array:
        """Entries from -most to most, whole unless the case is fine."""
        exponents = np.minimum(np.maximum(self.signed(*shape) * most * _OVERSHOOT, -most), most)
        return np.asarray(exponents if self.reach.grain else np.rint(exponents))

    @exact
    def scale(self, *, bits: int = SCALE_BITS) -> Array:
        """A positive factor for each case: 1 in a plain one, and from 2^-24 to 2^24 in the widest."""
        if not self.wide:
            return self.zeros() + 1
        self.scale_words.append(self.used)
        exponent = self.exponents(self.reach.scales)
        steps = 2 ** min(bits, self.reach.grain)
        return np.asarray(2 ** np.floor(exponent) * np.rint(2 ** (exponent % 1) * steps) / steps)

    @exact
    def units(self, d: int) -> Array:
        """A power of two for each of d variables: 1 in a plain case, and from 2^-10 to 2^10 in the widest."""
        return np.asarray(2 ** np.rint(self.exponents(self.reach.units, d))) if self.wide else self.zeros(d) + 1

    def zeros(self, *shape: int) -> Array:
        return np.zeros(self.batch + shape)

    def eye(self, size: int) -> Array:
        return self.zeros(size, size) + _identity(size)

    def note(self, regime: str, when: Any = True) -> None:
        """Name a regime that the case is in."""
        if when.any() if isinstance(when, np.ndarray) else when:
            self.regimes.add(regime)


_identity = lru_cache(maxsize=16)(np.eye)


@cache
def _by_magnitude(bound: int) -> Array:
    return np.array(sorted(range(-bound, bound + 1), key=lambda k: (abs(k), -k)), float)
