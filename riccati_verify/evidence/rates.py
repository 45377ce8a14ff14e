"""Evidence that a quantity grows or falls like a power."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from riccati_verify.arithmetic import Array, Scalar, log
from riccati_verify.evidence.estimates import LEVEL, Estimate
from riccati_verify.evidence.relations import Evidence, Sides, Unresolved, points
from riccati_verify.evidence.statistics import Sampled, Statistical, as_samples, critical_count

_NOISE = 2.0**-30  # a smaller change of slope may be rounding
_ARRIVED = 2.0**-12  # an exact slope this near the expected one needs no extrapolation
# A sampled slope is measured at finite x, and not in the limit. So it may miss by the first of these and hold,
# and by the second and not be refuted, unless the samples show that the curve is straight.
_RESOLUTION, _UNSEEN_BEND = 1 / 32, 1 / 8
_DEVIATIONS = 10  # about so many standard deviations make the radius of a sampled slope


@dataclass(frozen=True)
class Rate(Statistical):
    """y ∝ x^expected in the limit that the grid x runs towards.

    `unlike` gives rival slopes as numbers. The case is decided only if the measured interval excludes
    them all, and also the slopes half a unit either side of the expected one.
    """

    x: Sequence[Scalar]
    y: Sequence[Any]
    expected: Scalar
    along: str = field(default="x", kw_only=True)  # the name of x, for the plot

    @abstractmethod
    def interval(self) -> tuple[Scalar, Scalar]:
        """Where the limit of the slope lies. Raises Unresolved if the grid can neither show nor refute the claim."""

    @abstractmethod
    def curve(self) -> list[float]:
        """The values to plot against x."""

    def against(self, right: Any) -> Evidence:
        return replace(self, expected=right, unlike={})

    def sides(self) -> Iterator[Sides]:
        if len(self.x) != len(self.y):
            raise ValueError(f"a slope needs one y for each x, not {len(self.y)} for {len(self.x)}")
        steps = np.diff(self.x)
        if len(self.x) < 2 or min(self.x) <= 0 or not (all(steps > 0) or all(steps < 0)):
            raise ValueError("a slope needs two or more positive x, which rise or fall towards the limit")
        low, high = self.interval()
        rivals = [*self.unlike.values(), self.expected - 0.5, self.expected + 0.5]
        if low <= self.expected <= high and any(low <= rival <= high for rival in rivals if not callable(rival)):
            raise Unresolved("the interval for the slope does not exclude its rivals")
        slope = (low + high) / 2
        label = self._labelled(f"how far the slope {float(slope):.3g} is from its claim, against its uncertainty")
        yield Sides(label, "≤", points(abs(slope - self.expected)), points((high - low) / 2), 1)

    def estimate(self) -> Estimate:
        low, high = map(float, self.interval())
        trials = np.size(self.y[-1]) if isinstance(self, Sampled) else 0
        return Estimate(
            label=self.label, quantity="slope", claimed=float(self.expected), low=low, high=high, trials=trials
        )


class Slope(Rate):
    """A rate from an exact law or recursion, at four or more points, best on a geometric grid.

    The slopes between neighbours converge, so the last is uncertain by no more than they have drifted. They must
    also be on their way to the expected one as fast as a power's are, which those of a logarithmic factor are not.

        Slope(sizes, [1 / sqrt(N) + 1 / N for N in sizes], -1 / 2, along="N", unlike={"1/N": -1})
    """

    def interval(self) -> tuple[Scalar, Scalar]:
        if len(self.x) < 4:
            raise ValueError("a slope needs at least four points")
        if any(value <= 0 for value in self.y):
            raise Unresolved("a quantity that vanishes has no slope")
        logs = log(points(list(self.x)))
        slopes = np.diff(log(points(list(self.y)))) / np.diff(logs)
        drift, miss = np.ptp(slopes), self.expected - slopes[-1]
        before, last = _last_steps(slopes, logs)
        heading_there = last * miss > 0 and abs(last) > _NOISE
        # The share of the miss that later steps make up, if they go on shrinking by the same factor.
        shrinking = last * before > 0 and abs(last) < abs(before)
        share = (last**2 / (before - last) if shrinking else last) / miss if heading_there else 0
        if abs(miss) <= drift:
            doubtful = share < 3 / 4 and abs(miss) > _ARRIVED
        else:  # steps that shrink slowly may still add up to the rest of the way, so they convict nothing
            doubtful = heading_there and abs(miss) * (abs(before) - abs(last)) < 5 / 2 * last**2
        if doubtful:
            raise Unresolved(self._doubt(float(slopes[-1]), float(share), float(logs[-1] + logs[-2]) / 2))
        return slopes[-1] - drift, slopes[-1] + drift

    def _doubt(self, slope: float, share: float, log_x: float) -> str:
        ending = f"the slopes end at {slope:.4g}"
        # A factor (log x)^k adds k / log x to the slope, and geometric steps make up just half of that.
        if 2 / 5 < share < 3 / 5:
            power = (slope - float(self.expected)) * log_x
            return f"{ending}, and settle as slowly as they would with a factor (log {self.along})^{power:.2g}"
        course = "are still moving towards" if share else "are not heading for"
        return f"{ending}, and {course} the expected one: use a longer or a coarser grid"

    def curve(self) -> list[float]:
        return [float(value) for value in self.y]


def _last_steps(slopes: Array, logs: Array) -> tuple[Scalar, Scalar]:
    """The last two changes of slope. On an uneven grid, the first is rescaled to what an even one would give."""
    (before, last), (earlier, later) = np.diff(slopes)[-2:], np.diff(logs[1:] + logs[:-1])[-2:]
    if before * last <= 0:
        return before, last
    return last * (before / earlier / (last / later)) ** (2 * later / (earlier + later)), last


class _Chord(NamedTuple):
    """The slope between two medians less the expected one, its uncertainty, and log x at its middle."""

    miss: float
    radius: float
    log_x: float


class SampledSlope(Rate, Sampled):
    """A rate of medians: each y is an array of independent samples.

    Order statistics bracket the two outer medians whatever the law, and so the slope between them. The middle
    median shows whether the curve is still bending towards its limit.

        SampledSlope(sizes, [abs(rng.normal(size=(200, N)).mean(axis=1)) for N in sizes], -1 / 2)
    """

    @cached_property
    def draws(self) -> list[Array]:
        return [as_samples(samples, "at each x, SampledSlope") for samples in self.y]

    def joined(self, replicates: Sequence[Self]) -> Self:
        alike = [other for other in replicates if (list(other.x), other.expected) == (list(self.x), self.expected)]
        return replace(self, y=[np.concatenate(parts) for parts in zip(*(o.draws for o in alike), strict=True)])

    @cached_property
    def _chords(self) -> tuple[_Chord, _Chord, _Chord]:
        """Over the whole grid, its first half and its second; with two points these are the same."""
        last, middle = len(self.x) - 1, len(self.x) // 2
        logs = {i: (np.log(float(self.x[i])), np.log(_median_bracket(self.draws[i]))) for i in (0, middle, last)}

        def chord(i: int, j: int) -> _Chord:
            (start, first), (stop, second) = logs[i], logs[j]
            slopes = (second - first[::-1]) / (stop - start)
            return _Chord(slopes.mean() - float(self.expected), np.ptp(slopes) / 2, (start + stop) / 2)

        return chord(0, last), chord(0, middle), chord(middle if middle < last else 0, last)

    @property
    def _bend(self) -> float:
        """How far the slope moves towards the expected one, from the first half of the grid to the second."""
        whole, early, late = self._chords
        return max(float(np.sign(whole.miss)) * (early.miss - late.miss), 0)

    def _is_converging(self) -> bool:
        """The bend is more than chance, and it closes the miss faster than a logarithmic factor would."""
        whole, early, late = self._chords
        closing = late.miss * early.miss > 0 and abs(late.miss * late.log_x) < 4 / 5 * abs(early.miss * early.log_x)
        return self._bend > 2 * whole.radius and (closing or abs(late.miss) < _RESOLUTION)

    def interval(self) -> tuple[Scalar, Scalar]:
        whole, _, late = self._chords
        slope = float(self.expected) + whole.miss
        unseen = min(_RESOLUTION + 4 * whole.radius, _UNSEEN_BEND) if len(self.x) > 2 else _UNSEEN_BEND
        radius = whole.radius + 2 * self._bend + unseen
        if abs(whole.miss) <= radius:
            fits = all(abs(chord.miss) <= max(chord.radius, _RESOLUTION) for chord in (whole, late))
            if not (fits or self._is_converging()):
                raise Unresolved(
                    f"the slope is {slope:.3g} ± {whole.radius:.1g}, and does not settle at the expected one: "
                    "look for a logarithmic factor, or use a longer grid of three or more points"
                )
            radius = whole.radius if abs(whole.miss) < whole.radius else abs(whole.miss) + whole.radius + _NOISE
        return slope - radius, slope + radius

    def suspicion(self) -> float:
        whole, _, late = self._chords
        beyond = max((abs(chord.miss) - _RESOLUTION) / (chord.radius + _NOISE) for chord in (whole, late))
        return 0 if beyond < 0 or self._is_converging() else (_DEVIATIONS * beyond) ** 2 / 2

    def is_sharp(self) -> bool:
        return self._chords[0].radius < _RESOLUTION / 2

    def curve(self) -> list[float]:
        return [float(np.median(samples)) for samples in self.draws]


def _median_bracket(samples: Array) -> Array:
    above = critical_count(len(samples), 1 / 2, LEVEL / 4)
    if above >= len(samples) or not (samples > 0).all():
        raise Unresolved("a median needs at least 42 samples, all positive")
    ranks = [len(samples) - 1 - above, above]
    return np.partition(samples, ranks)[ranks]
