"""From simulated errors to an ensemble size, with confidence intervals from order statistics."""

from math import ceil, inf, log
from typing import NamedTuple, Protocol

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.records import History, Settings, SimulatedFigure, SizePoint, Sizing
from riccati_verify.evidence.statistics import critical_count

MOST_MEMBERS = 10**12
_EACH_SIDE = 0.025
_MOST_EVALUATIONS = 20
RUNS_SHOWN = 8


class WorstErrors(NamedTuple):
    """The largest error over all time in each trial, relative to the experiment's scale, lies between these two."""

    attained: Array
    bound: Array


class Simulation(Protocol):
    """Runs of a filter from sampled initial ensembles."""

    horizon: int  # the last step that was followed
    scale: float
    trials: int
    least: int  # no smaller ensemble can work
    floor: float  # the error that no ensemble size removes
    is_cheap: bool

    def typical_error(self, members: int) -> float:
        """A rough figure, to start the search."""

    def run(self, members: int) -> WorstErrors: ...

    def history(self, members: int) -> History: ...


class Ranks(NamedTuple):
    """The order statistics that estimate a quantile, and that bound it below and above."""

    estimate: int
    low: int
    high: int


def quantile_ranks(n: int, delta: float) -> Ranks:
    p = 1 - delta
    return Ranks(ceil(n * p) - 1, n - 1 - critical_count(n, delta, _EACH_SIDE), critical_count(n, p, _EACH_SIDE))


def trials_within(work: float, work_per_trial: float, delta: float) -> int:
    """As many as the work allows, but enough that some lie beyond the quantile."""
    return max(ceil(5 / delta), min(int(work / work_per_trial), 2000))


def size_ensemble(experiment: Simulation, settings: Settings) -> Sizing:
    search = _SizeSearch(experiment, settings)
    size = SimulatedFigure(None, None, None)
    if experiment.floor < settings.tolerance:
        middle, low, high = (search.least_members(rank) for rank in search.ranks)
        high = search.confirmed(max(high, middle))
        size = SimulatedFigure(*(None if inf == N else N for N in (middle, min(low, middle), high)))
    centre = int(size.estimate or 100 * experiment.least)
    if experiment.is_cheap:
        for factor in (1 / 64, 1 / 8, 8):
            search.outcome(max(int(centre * factor), experiment.least))
    at_members = SimulatedFigure(None, None, None) if settings.members else None
    if settings.members and settings.members >= experiment.least:
        errors = (search.error(settings.members, rank) for rank in search.ranks)
        at_members = SimulatedFigure(*(error if error < inf else None for error in errors))
    points = [SizePoint(N, search.error(N, search.ranks.estimate)) for N in sorted(search.outcomes)]
    shown = settings.members if at_members and at_members.low is not None else size.high
    return Sizing(
        members=size,
        scale=experiment.scale,
        trials=experiment.trials,
        horizon=experiment.horizon,
        error_at_members=at_members,
        by_size=[point for point in points if point.error < inf],
        history=experiment.history(int(shown or centre)),
    )


class _SizeSearch:
    def __init__(self, experiment: Simulation, settings: Settings) -> None:
        self.experiment, self.tolerance = experiment, settings.tolerance
        self.outcomes: dict[int, WorstErrors] = {}
        self.ranks = quantile_ranks(experiment.trials, settings.delta)

    def outcome(self, members: int) -> WorstErrors:
        if members not in self.outcomes:
            self.outcomes[members] = self.experiment.run(members)
        return self.outcomes[members]

    def error(self, members: int, rank: int) -> float:
        """The upper end of an interval is taken from the bounds, and the rest from errors that were attained."""
        found = self.outcome(members)
        worst = np.sort(np.nan_to_num(found.bound if rank == self.ranks.high else found.attained, nan=inf, posinf=inf))
        return max(float(worst[rank]), self.experiment.floor) if rank >= 0 else self.experiment.floor

    def confirmed(self, members: float) -> float:
        """This size or one a little larger, at which the trials themselves keep the promise."""
        step = 0.01
        while members <= MOST_MEMBERS:
            error = self.error(int(members), self.ranks.high)
            if error <= self.tolerance:
                return members
            members, step = ceil(self._extrapolated(int(members), error) * (1 + step)), 3 * step
        return inf

    def least_members(self, rank: int) -> float:
        """Where this order statistic crosses the tolerance: exactly for small sizes, by interpolation for large."""
        least = self.experiment.least
        if not self.outcomes:
            first = 1000 * least
            self.outcome(self._extrapolated(first, self.experiment.typical_error(first)))
        while True:
            failing = max((N for N in self.outcomes if self.error(N, rank) > self.tolerance), default=least - 1)
            passing = min((N for N in self.outcomes if failing < N), default=None)
            if passing == failing + 1 or failing >= MOST_MEMBERS or len(self.outcomes) > _MOST_EVALUATIONS:
                return passing or inf
            if passing and failing in self.outcomes:
                guess, close = self._interpolated(failing, passing, rank), passing < 3 * failing
            else:
                known = passing or failing
                guess = self._extrapolated(known, self.error(known, rank))
                close = abs(log(guess / known)) < 0.2 and not self.experiment.floor
                if self.experiment.floor:  # above a floor the error falls more slowly, so aim beyond the crossing
                    guess = guess // 2 if passing else guess * 2
            if close and guess > (100 if self.experiment.is_cheap else 2 * least + 10):
                return guess
            self.outcome(min(max(guess, failing + 1), (passing or MOST_MEMBERS + 1) - 1))

    def _extrapolated(self, members: int, error: float) -> int:
        """The error falls like (N - 1)^(-1/2)."""
        ratio = error / self.tolerance if error < inf else 10
        return int(np.clip(1 + ceil((members - 1) * min(ratio, 1e6) ** 2), self.experiment.least, MOST_MEMBERS))

    def _interpolated(self, failing: int, passing: int, rank: int) -> int:
        above, below = (np.log(self.error(N, rank) / self.tolerance) for N in (failing, passing))
        share = above / (above - below) if np.isfinite(above - below) else 1 / 2
        if passing >= 3 * failing:  # a wide bracket must shrink even where the curve is far from straight
            share = np.clip(share, 0.1, 0.9)
        return ceil(float(failing * (passing / failing) ** share))
