"""What a statistical test excluded, in a form that is stored and that adds up over the shards of a campaign."""

from collections.abc import Iterable
from math import ceil, floor, isfinite, log, log10
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from riccati_verify.arithmetic import Array

# The false-alarm probability of one test. A million of them stay below the audit's 1e-6.
LEVEL = 1e-12
_WEIGHTS = 2.0 ** np.arange(-200, 200, 1 / 2)  # the λ of `deviation`, which share the level


def deviation(squares: float, reach: float | None) -> float:
    """How far a sum of samples may exceed its expectation, however often it is looked at as it grows.

    `squares` sums (x - c)² about a centre c that was fixed beforehand, and no x is more than `reach` below c. Then
    exp(λ (x - E x) - λ² (x - c)² / (2 - 2 λ reach)) has a mean of at most 1, and Ville's inequality bounds the product
    of these. With no known reach, the bound is that of a normal law.
    """
    reach = reach or 0
    weights = _WEIGHTS[_WEIGHTS * reach < 1]
    bounds = log(len(_WEIGHTS) / LEVEL) / weights + weights * squares / (2 - 2 * weights * reach)
    return float(bounds.min(initial=np.inf))


class Excess(Struct):
    """The sums of x - claimed and of its square, and how far x can fall below or rise above what is claimed."""

    total: float
    squares: float
    below: float | None
    above: float | None

    def __add__(self, other: "Excess") -> "Excess":
        below, above = (
            None if a is None or b is None else max(a, b)
            for a, b in ((self.below, other.below), (self.above, other.above))
        )
        return Excess(self.total + other.total, self.squares + other.squares, below, above)


class Estimate(Struct, kw_only=True):
    """The true value is from `low` to `high`. Over several cases, `claimed` and that value are averages."""

    label: str
    quantity: Literal["probability", "mean", "slope"]
    claimed: float
    low: float
    high: float
    trials: int  # 0 for an exact law
    cases: int = 1
    approximate: bool = False  # an end of the interval rests on the normal approximation
    excess: Excess | None = None  # if the trials are independent of all others, and so may be added to them

    @property
    def refutes(self) -> bool:
        """Only a sum over cases can: a single case that does is a finding."""
        return self.cases > 1 and self.low > self.claimed

    def __str__(self) -> str:
        """Such as: the probability is below 0.013, where 0.01 is claimed (25,600 trials)."""
        # Two digits of the width, rounded outwards.
        unit = 10.0 ** (floor(log10(max(self.high - self.low, 1e-5 * abs(self.high), 1e-99))) - 1)
        low, high = f"{floor(self.low / unit) * unit:.8g}", f"{ceil(self.high / unit) * unit:.8g}"
        if self.quantity == "slope":
            found = f"within [{low}, {high}]"
        else:
            found = f"above {low}" if self.low > self.claimed else f"below {high}"
        basis = [f"{self.trials:,} trials" if self.trials else "from exact values"]
        basis += [f"averaged over {self.cases:,} cases"] * (self.cases > 1)
        basis += ["by the normal approximation"] * self.approximate
        sentence = f"the {self.quantity} is {found}, where {self.claimed:.4g} is claimed ({', '.join(basis)})"
        return f"{self.label}: {sentence}" if self.label else sentence


def mean_estimate(
    label: str, quantity: Literal["probability", "mean"], samples: Array, claimed: float, within: tuple[float, float]
) -> Estimate:
    """For independent samples that cannot leave the range `within`."""
    excess = samples - claimed
    below, above = (max(gap, 0) if isfinite(gap) else None for gap in (claimed - within[0], within[1] - claimed))
    sums = Excess(float(excess.sum()), float((excess**2).sum()), below, above)
    return _from_sums(
        Estimate(label=label, quantity=quantity, claimed=claimed, low=0, high=0, trials=len(excess)), sums
    )


def _from_sums(estimate: Estimate, excess: Excess) -> Estimate:
    low = estimate.claimed + (excess.total - deviation(excess.squares, excess.below)) / estimate.trials
    high = estimate.claimed + (excess.total + deviation(excess.squares, excess.above)) / estimate.trials
    if estimate.quantity == "probability":
        low, high = max(low, 0), min(high, 1)
    approximate = (excess.below if low > estimate.claimed else excess.above) is None
    return replace(estimate, low=low, high=high, approximate=approximate, excess=excess)


def pool(estimates: Iterable[Estimate]) -> list[Estimate]:
    """One estimate for each label: the sum of those that may be added, or else the one with the most trials."""
    pooled: dict[tuple[str, str], Estimate] = {}
    for estimate in estimates:
        key = estimate.label, estimate.quantity
        pooled[key] = _add(pooled[key], estimate) if key in pooled else estimate
    return list(pooled.values())


def _add(a: Estimate, b: Estimate) -> Estimate:
    if a.excess is None or b.excess is None:
        return max(a, b, key=lambda estimate: (estimate.excess is not None, estimate.trials))
    trials = a.trials + b.trials
    claimed = (a.claimed * a.trials + b.claimed * b.trials) / trials
    return _from_sums(replace(a, claimed=claimed, trials=trials, cases=a.cases + b.cases), a.excess + b.excess)
