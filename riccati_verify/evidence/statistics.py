"""Evidence about probabilities and rates."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riccati_verify.arithmetic import Array, Scalar, log, special
from riccati_verify.evidence.relations import Evidence, Sides, Unresolved, points

# The false-alarm probability of one test. A million of them stay below the audit's 1e-6.
LEVEL = 1e-12
_NOISE = 2.0**-30  # a smaller change of slope may be rounding


def critical_count(trials: int, probability: float, level: float = LEVEL) -> int:
    """The least k with P(Binomial(trials, probability) > k) ≤ level."""
    return bisect_left(range(trials), True, key=lambda k: special("bdtrc")(k, trials, probability) <= level)


@dataclass(frozen=True)
class Rarely(Evidence):
    """An event has at most this probability, by the exact binomial test.

    `happened` says for each independent trial whether it did. A false variant gives another such array.
    """

    happened: Array
    probability: Scalar

    def against(self, right: Any) -> Evidence:
        return replace(self, happened=right)

    def sides(self) -> Iterator[Sides]:
        if not np.ndim(self.happened):
            raise TypeError("Rarely takes an array or a list, with one Boolean for each trial")
        trials = np.size(self.happened)
        critical = critical_count(trials, min(float(self.probability), 1))
        if critical >= trials:
            raise Unresolved(f"{trials} trials are too few to refute this probability")
        label = f"{self.label} (events in {trials} trials, against the binomial limit)"
        yield Sides(label, "≤", points(np.count_nonzero(self.happened)), points(critical + 0.5), 1)


@dataclass(frozen=True)
class Rate(Evidence):
    """y ∝ x^expected in the limit that the grid x runs towards.

    `unlike` gives rival slopes as numbers. The case is decided only if the measured interval excludes
    them all, and also the slopes half a unit either side of the expected one.
    """

    x: Sequence[Scalar]
    y: Sequence[Any]
    expected: Scalar
    along: str = field(default="x", kw_only=True)  # the name of x, for the plot

    @abstractmethod
    def interval(self) -> tuple[Scalar, Scalar]: ...

    @abstractmethod
    def curve(self) -> list[float]:
        """The values to plot against x."""

    def against(self, right: Any) -> Evidence:
        return replace(self, expected=right, unlike={})

    def sides(self) -> Iterator[Sides]:
        if len(self.x) != len(self.y):
            raise ValueError(f"a slope needs one y for each x, not {len(self.y)} for {len(self.x)}")
        low, high = self.interval()
        rivals = [*self.unlike.values(), self.expected - 0.5, self.expected + 0.5]
        if low <= self.expected <= high and any(low <= rival <= high for rival in rivals if not callable(rival)):
            raise Unresolved("the interval for the slope does not exclude its rivals")
        label = f"{self.label} (distance from the expected slope, against the interval's radius)"
        yield Sides(label, "≤", points(abs((low + high) / 2 - self.expected)), points((high - low) / 2), 1)


class Slope(Rate):
    """A rate from an exact law or recursion, on a geometric grid of at least four points.

    The slopes between neighbours converge, so the last is uncertain by no more than they have drifted.
    """

    def interval(self) -> tuple[Scalar, Scalar]:
        if len(self.x) < 4:
            raise ValueError("a slope needs at least four points")
        if any(value <= 0 for value in self.y):
            raise Unresolved("a quantity that vanishes has no slope")
        slopes = np.diff(log(points(list(self.y)))) / np.diff(log(points(list(self.x))))
        drift, miss, (before, last) = np.ptp(slopes), self.expected - slopes[-1], np.diff(slopes)[-2:]
        # Steps that shrink slowly may still add up to the rest of the way, so they convict nothing.
        heading_there = last * miss > 0 and abs(last) > _NOISE
        if abs(miss) > drift and heading_there and abs(miss) * (abs(before) - abs(last)) < 2 * last**2:
            raise Unresolved("the slopes still move towards the expected one: use a longer or a coarser grid")
        return slopes[-1] - drift, slopes[-1] + drift

    def curve(self) -> list[float]:
        return [float(value) for value in self.y]


class SampledSlope(Rate):
    """A rate of medians: each y is an array of independent samples.

    Order statistics bracket the two outer medians whatever the law, and so the slope between them.
    """

    def interval(self) -> tuple[Scalar, Scalar]:
        first, last = (log(points(_median_bracket(samples))) for samples in (self.y[0], self.y[-1]))
        slopes = (last - first[::-1]) / (log(self.x[-1]) - log(self.x[0]))
        return slopes.min(), slopes.max()

    def curve(self) -> list[float]:
        return [float(np.median(samples)) for samples in self.y]


def _median_bracket(samples: Array) -> Array:
    ordered = np.sort(samples)
    above = critical_count(len(ordered), 1 / 2, LEVEL / 4)
    if above >= len(ordered) or not ordered[0] > 0:
        raise Unresolved("a median needs at least 42 samples, all positive")
    return ordered[[-1 - above, above]]
