"""The largest covariance error (21) of Algorithm 1 over all time, in many trials, by branch and bound.

Each period of time has a bound on its errors, and is split only for the trials in which that bound could still matter.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy.special import chdtri

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.diagnosis.flow import SKIPPED, Flow
from riccati_verify.diagnosis.periods import OVERHEAD, Period
from riccati_verify.diagnosis.records import History, Settings
from riccati_verify.diagnosis.sizing import RUNS_SHOWN, WorstErrors, quantile_ranks, trials_within
from riccati_verify.theory.sampling import sample_covariances

# Work is counted in operations of a matrix product, so that no result depends on the clock.
WORK = 1e10
_STACK_ENTRIES = 2**22
_SLACK = 0.005  # a bound this near to an error that was attained is not refined
_PROBES, _OVERTIME = 6, 4
_MOST_TIMES_SHOWN = 300


class _SmoothDraws(RandomState):
    """For Bartlett's method in d states. One seed gives errors that vary smoothly with the ensemble size.

    So χ² is drawn by inversion, and all d columns are drawn even if a small ensemble needs fewer.
    """

    def __init__(self, seed: int, d: int) -> None:
        super().__init__(seed)
        self.d = d

    def chisquare(self, df: Any, size: Any = None) -> Any:
        return chdtri(df, 1 - self.random_sample((*size[:-1], self.d))[..., : size[-1]])

    def standard_normal(self, size: Any = None) -> Any:
        return super().standard_normal((*size[:-1], self.d))[..., : size[-1]]


def sampled_starts(P0: Array, members: int, trials: int, seed: int) -> Iterator[Array]:
    """Sample covariances in stacks of a bounded size."""
    rng, size = _SmoothDraws(seed, len(P0)), max(_STACK_ENTRIES // P0.size, 1)
    for done in range(0, trials, size):
        yield sample_covariances(matrix(P0), members, min(size, trials - done), rng)


class GlobalExperiment:
    """Algorithm 1, on the times of a flow."""

    floor = 0.0

    def __init__(self, flow: Flow, least: int, settings: Settings) -> None:
        self.flow, self.least, self.seed, self.scale = flow, least, settings.seed, flow.scale
        self.horizon, self.k = flow.times[-1], flow.Z.shape[1]
        self.whole = Period(flow, flow.responses)
        peak = int(
            np.argmax([sum(float(np.linalg.norm(part.B @ part.B.T)) for part in pair) for pair in flow.responses])
        )
        self.peak = Period.at(flow, peak)
        self.work = WORK * (1 + self.k / 50) * settings.effort
        self.trials = trials_within(self.work, 8 * self.peak.work + 4 * self.whole.work, settings.delta)
        self.ranks = quantile_ranks(self.trials, settings.delta)
        self.is_cheap = self.k <= 60

    def _inverses(self, members: int, trials: int) -> Iterator[Array]:
        """Stacks of D^-1."""
        for S in sampled_starts(np.eye(self.k), members, trials, self.seed):
            yield np.linalg.inv(S - np.eye(self.k))

    def typical_error(self, members: int) -> float:
        return float(max(self.peak.bound(D_inv).max() for D_inv in self._inverses(members, RUNS_SHOWN)) / self.scale)

    def history(self, members: int) -> History:
        runs, times = RUNS_SHOWN if self.is_cheap else 2, len(self.flow.times)
        most = int(np.clip(self.work / 8 / runs / self.peak.work, 16, _MOST_TIMES_SHOWN))
        shown = np.arange(times) if times <= most else np.unique(np.geomspace(1, times, most).round().astype(int) - 1)
        D_inv = np.concatenate(list(self._inverses(members, runs)))
        errors = np.transpose([Period.at(self.flow, i).bound(D_inv) for i in shown.tolist()]) / self.scale
        return History(members, [self.flow.times[i] for i in shown], errors[np.isfinite(errors).all(axis=1)].tolist())

    def run(self, members: int) -> WorstErrors:
        search = _WorstErrorSearch(self)
        for D_inv in self._inverses(members, self.trials):
            search.add(D_inv)
        skipped = SKIPPED * (self.horizon >= len(self.flow.times))
        bounds = np.maximum(search.attained, search.bounds) * (1 + skipped)
        return WorstErrors(search.attained / self.scale, bounds / self.scale)


class _WorstErrorSearch:
    """For each trial, the worst error `attained` at a time that was examined, and `bounds` on those at all others.

    If the work runs out, the bounds are wider, and still true.
    """

    def __init__(self, experiment: GlobalExperiment) -> None:
        self.experiment, self.done = experiment, 0
        self.attained, self.bounds = np.zeros((2, experiment.trials))

    def add(self, D_inv: Array) -> None:
        """Search in the next stack of trials."""
        experiment, trials = self.experiment, self.done + np.arange(len(D_inv))
        self.work, self.spent = experiment.work * len(D_inv) / experiment.trials, 0.0
        self.attained[trials] = experiment.peak.bound(D_inv)
        self._examine(experiment.whole, trials, D_inv)
        self.done += len(D_inv)

    def _bound(self, period: Period, D_inv: Array) -> Array:
        self.spent += 30 * OVERHEAD + len(D_inv) * period.work
        return period.bound(D_inv)

    def _matters(self, bounds: Array, trials: Array) -> Array:
        """An error below an order statistic leaves it as it is. Once work is short, only the highest one is served."""
        ranks = self.experiment.ranks
        rank = ranks.low if self.spent < self.work else ranks.high
        level = np.partition(self.attained, rank)[rank] if rank >= 0 else 0
        return np.asarray(bounds > (1 + _SLACK) * np.maximum(self.attained[trials], level))

    def _examine(self, period: Period, trials: Array, D_inv: Array) -> None:
        if not period.halves:
            if period.first != self.experiment.peak.first:
                self.attained[trials] = np.maximum(self.attained[trials], self._bound(period, D_inv))
            return
        if narrowed := period.narrowed:
            self.spent += len(trials) * period.work / 2
            period, D_inv = narrowed.period, narrowed.inverses(D_inv)
        # A bound that settles hardly any of a few trials is not worth computing for the rest.
        may_split = self.spent < _OVERTIME * self.work
        is_futile = may_split and len(trials) > 4 * _PROBES
        is_futile = is_futile and self._matters(self._bound(period, D_inv[:_PROBES]), trials[:_PROBES]).mean() > 0.6
        if not is_futile:
            bounds = self._bound(period, D_inv)
            split = self._matters(bounds, trials) & may_split
            self.bounds[trials[~split]] = np.maximum(self.bounds[trials[~split]], bounds[~split])
            trials, D_inv = trials[split], D_inv[split]
        for half in period.halves if len(trials) else ():
            self._examine(half, trials, D_inv)
