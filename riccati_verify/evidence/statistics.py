"""Evidence from independent trials: a probability, or an expectation."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, log
from typing import Any, Self

import numpy as np

from riccati_verify.arithmetic import Array, Scalar, special
from riccati_verify.evidence.estimates import LEVEL, Estimate, mean_estimate
from riccati_verify.evidence.relations import Evidence, Sides, Unresolved, points

_FEWEST_SAMPLES = 100  # with fewer, even samples that are all on the wrong side may not reach the level


def critical_count(trials: int, probability: float, level: float = LEVEL) -> int:
    """The least k with P(Binomial(trials, probability) > k) ≤ level."""
    return bisect_left(range(trials), True, key=lambda k: special("bdtrc")(k, trials, probability) <= level)


class Statistical(Evidence):
    """Evidence that holds only to within an interval, which the report states."""

    @abstractmethod
    def estimate(self) -> Estimate: ...

    def _labelled(self, figures: str) -> str:
        """The label, with what the two sides are."""
        return f"{self.label}: {figures}" if self.label else figures


class Sampled(Statistical):
    """Evidence from random trials, which more trials make sharper."""

    @property
    @abstractmethod
    def draws(self) -> list[Array]:
        """Its arrays of independent trials, in float64."""

    @abstractmethod
    def joined(self, replicates: Sequence[Self]) -> Self:
        """This evidence with the trials of all the replicates."""

    @abstractmethod
    def suspicion(self) -> float:
        """About -log of the chance that a true claim would look this bad. It directs the search, and convicts none."""

    def is_sharp(self) -> bool:
        """Whether more trials would add nothing."""
        estimate = self.estimate()
        return estimate.high <= estimate.claimed


def as_samples(values: Any, owner: str) -> Array:
    if not np.ndim(values):
        raise TypeError(f"{owner} takes an array or a list, with one value for each trial")
    return np.ravel(np.asarray(values, float))


@dataclass(frozen=True)
class Rarely(Sampled):
    """An event has at most this probability, by the exact binomial test.

    `happened` says for each independent trial whether it did. A false variant gives another probability, or
    another such array.

        Rarely(abs(RandomState(seed).normal(size=200)) > 2, 0.05, unlike={"one tail": 0.023})
    """

    happened: Array
    probability: Scalar

    @cached_property
    def draws(self) -> list[Array]:
        happened = as_samples(self.happened, "Rarely")
        if ((happened != 0) & (happened != 1)).any():
            raise TypeError("Rarely takes one Boolean for each trial, such as errors > bound")
        return [happened]

    @property
    def _claimed(self) -> float:
        if not float(self.probability) >= 0:
            raise ValueError(f"a probability cannot be {self.probability}")
        return min(float(self.probability), 1)

    def against(self, right: Any) -> Evidence:
        return replace(self, happened=right) if np.ndim(right) else replace(self, probability=right)

    def joined(self, replicates: Sequence[Self]) -> Self:
        # With unequal probabilities the count has a lighter tail than the binomial law of their average (Hoeffding).
        happened = [other.draws[0] for other in replicates]
        probability = np.average([other._claimed for other in replicates], weights=list(map(len, happened)))
        return replace(self, happened=np.concatenate(happened), probability=float(probability))

    def sides(self) -> Iterator[Sides]:
        [happened] = self.draws
        trials = len(happened)
        critical = critical_count(trials, self._claimed)
        if critical >= trials:
            raise Unresolved(f"{trials} trials are too few to refute this probability")
        label = self._labelled(f"events in {trials:,} trials, against the most that chance explains")
        yield Sides(label, "≤", points(np.count_nonzero(happened)), points(2 * critical + 1) / 2, 1)

    def suspicion(self) -> float:
        [happened] = self.draws
        chance = special("bdtrc")(np.count_nonzero(happened) - 1, len(happened), self._claimed)
        return -log(chance) if chance else inf

    def estimate(self) -> Estimate:
        return mean_estimate(self.label, "probability", self.draws[0], self._claimed, (0, 1))


@dataclass(frozen=True)
class OnAverage(Sampled):
    """The expectation of independent samples is at most `bound`. A false variant gives another bound, or other samples.

    `within` is a range that no sample can leave. Its lower end makes a refutation rigorous, and its upper end the
    stated power; an infinite end is replaced by the normal approximation.

        OnAverage(variances / (1 + variances), number(1) / 2, within=(0, 1))
    """

    samples: Array
    bound: Scalar
    within: tuple[Scalar, Scalar] = field(default=(-inf, inf), kw_only=True)

    @cached_property
    def draws(self) -> list[Array]:
        samples, (least, most) = as_samples(self.samples, "OnAverage"), map(float, self.within)
        if len(outside := samples[(samples < least) | (samples > most)]):
            raise ValueError(f"the sample {outside[0]} is not within ({least}, {most})")
        return [samples]

    def against(self, right: Any) -> Evidence:
        return replace(self, samples=right) if np.ndim(right) else replace(self, bound=right)

    def joined(self, replicates: Sequence[Self]) -> Self:
        samples = [other.draws[0] for other in replicates]
        bound = np.average([float(other.bound) for other in replicates], weights=list(map(len, samples)))
        least, most = np.array([other.within for other in replicates], float).T
        return replace(self, samples=np.concatenate(samples), bound=float(bound), within=(least.min(), most.max()))

    def sides(self) -> Iterator[Sides]:
        if (trials := len(self.draws[0])) < _FEWEST_SAMPLES:
            raise Unresolved(f"an expectation needs at least {_FEWEST_SAMPLES} samples, not {trials}")
        estimate = self.estimate()
        label = self._labelled(f"the least expectation that {trials:,} samples allow, against the bound")
        yield Sides(label, "≤", points(estimate.low), points(self.bound), abs(estimate.claimed) + abs(estimate.low))

    def suspicion(self) -> float:
        excess = self.draws[0] - float(self.bound)
        return float(excess.sum() ** 2 / (2 * (excess**2).sum())) if excess.sum() > 0 else 0

    def estimate(self) -> Estimate:
        least, most = map(float, self.within)
        return mean_estimate(self.label, "mean", self.draws[0], float(self.bound), (least, most))
