"""Matrix sums and products with about 20 more bits than float64, at three times the cost of plain ones.

A product splits off the leading bits of each factor, few enough that their product has no rounding at all
(Ozaki's scheme). Only the small remainder is rounded.
"""

from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array


class Compensated(NamedTuple):
    """The matrix `high + low`, with the sum left unrounded."""

    high: Array
    low: Array | float = 0.0

    def rounded(self) -> Array:
        return self.high + self.low

    def plus(self, other: "Compensated") -> "Compensated":
        total = self.high + other.high
        added = total - self.high
        lost = (self.high - (total - added)) + (other.high - added)  # exactly the rounding error of the total
        return Compensated(total, lost + self.low + other.low)

    def times(self, other: "Compensated") -> "Compensated":
        bits = (53 - len(other.high).bit_length()) // 2
        left, right = _leading_bits(self.high, bits, axis=1), _leading_bits(other.high, bits, axis=0)
        remainder = left @ (other.high - right + other.low) + (self.high - left + self.low) @ other.rounded()
        return Compensated(left @ right, remainder)

    def congruence(self, C: Array) -> "Compensated":
        """M C M'."""
        return self.times(Compensated(C)).times(Compensated(self.high.T, np.transpose(self.low)))


def _leading_bits(M: Array, bits: int, axis: int) -> Array:
    """Each row or column, rounded to so many bits of its largest entry."""
    shift = np.ldexp(1.5, np.frexp(abs(M).max(axis=axis, keepdims=True, initial=0))[1] + (52 - bits))
    return np.asarray((M + shift) - shift)
