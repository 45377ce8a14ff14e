"""The covariance error (21) of Algorithm 1 at all times, from the initial sample alone.

With P0 = Z Z' and the sample covariance Z (I + D) Z', the error after any steps of the filter is exactly
B (D^-1 + G)^-1 B', where B and G are those of the `Leap` from P0, in the coordinates of Z.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.diagnosis.records import Settings
from riccati_verify.diagnosis.sizing import Outcome, trials_within
from riccati_verify.filters.covariances import factor
from riccati_verify.theory.sampling import sample_covariances
from riccati_verify.theory.solvers.doubling import Leap
from riccati_verify.theory.system import System

# Work is counted in operations of a matrix product, so that no result depends on the clock.
WORK, OVERHEAD = 1e10, 1e5
_STACK_ENTRIES = 2**21
_FORGOTTEN = 1e-4  # of the largest |B|², and of 1
_NEGLIGIBLE = 3e-3  # of the largest singular value of a B
_LONGEST = 2**45
_REFINEMENTS, _FLAT = 4, 0.97
_LEAST_TIMES = 4


def symmetric_norm(M: Array) -> Array:
    return np.asarray(abs(np.linalg.eigvalsh(M)).max(axis=-1, initial=0))


def sampled_starts(P0: Array, members: int, trials: int, seed: int) -> Iterator[Array]:
    """Sample covariances in stacks of a bounded size."""
    rng, size = RandomState(seed), max(_STACK_ENTRIES // P0.size, 1)
    for done in range(0, trials, size):
        yield sample_covariances(matrix(P0), members, min(size, trials - done), rng)


class Response(NamedTuple):
    B: Array
    G: Array

    @property
    def work(self) -> float:
        rows, k = self.B.shape
        return float(OVERHEAD + 1000 * (k**2 + 2 * rows**2) + 2 * k * rows * (k + rows))

    def error(self, D_inv: Array) -> Array:
        return np.asarray(self.B @ np.linalg.solve(D_inv + self.G, self.B.T))


class Moment(NamedTuple):
    """The forecast and the analysis at one time."""

    responses: list[Response]
    covariances: Array
    gain: float  # the largest factor by which they carry a small initial error


class Flow:
    """The Kalman filter until it has forgotten its start, on a geometric grid of times that is refined at its peaks."""

    def __init__(self, system: System, P0: Array) -> None:
        Z = factor("P0", P0)
        self.P0, self.Z = P0, Z[:, Z.any(axis=0)]
        start, none = matrix(P0), 0 * system.identity
        self._observe = Leap.one_step(System(system.identity, system.H, system.R), none, start)
        self._leaps = {0: Leap(system.identity, none, none), 1: Leap.one_step(system, none, start)}
        found = self._until_forgotten(32 if system.d <= 30 else 8 if system.d <= 100 else 2)
        for _ in range(_REFINEMENTS):
            found |= {t: self._moment(t) for t in _beside_sharp_peaks(found)}
        self.times = sorted(found)
        self.moments = [found[t] for t in self.times]

    def _leap(self, t: int) -> Leap:
        if t not in self._leaps:
            last = min(t & -t, t // 2)  # the lowest binary digit, or half of a power of two
            self._leaps[t] = self._leap(t - last).then(self._leap(last))
        return self._leaps[t]

    def _moment(self, t: int) -> Moment:
        pair = self._leap(t), self._leap(t).then(self._observe)
        responses = [Response(B.entries @ self.Z, self.Z.T @ G.entries @ self.Z) for B, G, _ in pair]
        # In exact arithmetic G ⪯ I.
        if not all(np.isfinite(B).all() and G.diagonal().max() < 1.001 for B, G in responses):
            raise ArithmeticError("the closed forms lose their accuracy in float64")
        gain = sum(float(symmetric_norm(B.T @ B)) for B, _ in responses)
        return Moment(responses, np.stack([self.P0 + leap.Delta.entries for leap in pair]), gain)

    def _until_forgotten(self, per_octave: int) -> dict[int, Moment]:
        found, t, stride, peak = {}, 0, 1, 0.0
        while t < _LONGEST:
            found[t] = self._moment(t)
            peak = max(peak, found[t].gain)
            # A direction with little variance is small in B Z while it grows, but not in B.
            if found[t].gain <= _FORGOTTEN * peak and abs(self._leap(t).B.entries).max() ** 2 <= _FORGOTTEN:
                return found
            stride *= 2 if t >= 2 * per_octave * stride else 1
            t += stride
        raise ArithmeticError(f"the filter has not forgotten its start after {_LONGEST:.0e} steps")


def _peaks(values: Array) -> Array:
    """The local maxima that reach half of the largest value."""
    around = np.pad(values, 1)
    return np.asarray((values >= np.maximum(around[:-2], around[2:])) & (values >= values.max() / 2))


def _beside_sharp_peaks(found: dict[int, Moment]) -> set[int]:
    """New times, halfway from the highest few peaks to their neighbours."""
    times = np.array(sorted(found))
    gains = np.array([found[t].gain for t in times])
    middles = set()
    for i in sorted(np.flatnonzero(_peaks(gains)), key=lambda i: -gains[i])[:2]:
        near = slice(max(i - 1, 0), i + 2)
        if gains[near].min() < _FLAT * gains[i]:
            middles |= set(((times[near] + times[i]) // 2).tolist())
    return middles - found.keys()


class GlobalExperiment:
    """Algorithm 1. `measure` takes a stack of symmetric matrices to their sizes."""

    floor = 0.0

    def __init__(
        self, flow: Flow, least: int, settings: Settings, measure: Callable[[Array], Array] = symmetric_norm
    ) -> None:
        self.times, self.least, self.seed, self.measure = flow.times, least, settings.seed, measure
        self.scale = float(max(measure(moment.covariances).sum() for moment in flow.moments))
        shorten = _shortened if measure is symmetric_norm else lambda response: response
        self.responses = [tuple(map(shorten, moment.responses)) for moment in flow.moments]
        self.gains = np.array([moment.gain for moment in flow.moments])
        self.k = flow.Z.shape[1]
        self.costs = np.array([forecast.work + analysed.work for forecast, analysed in self.responses])
        self.work = WORK * (1 + self.k / 50) * (10 if settings.full else 1)
        self.trials = trials_within(self.work, 16 * self.costs.mean(), settings.delta)
        self.pilots = int(np.clip(self.work / 4 / self.costs.sum(), 2, 64))
        self.is_cheap = self.k <= 60

    def _errors(self, members: int, trials: int, times: Array) -> Array:
        stacks = []
        for S in sampled_starts(np.eye(self.k), members, trials, self.seed):
            D_inv = np.linalg.inv(S - np.eye(self.k))
            parts = [[self.measure(part.error(D_inv)) for part in self.responses[i]] for i in times]
            stacks.append(np.sum(parts, axis=1))
        return np.asarray(np.hstack(stacks).T / self.scale)

    def pilot(self, members: int) -> Array:
        return self._errors(members, self.pilots, np.arange(len(self.times)))

    def run(self, members: int) -> Outcome:
        """The pilot finds the times at which the error peaks, and the trials take as many as the work allows."""
        runs = self.pilot(members)
        # A few trials miss the tail, so add two standard deviations of the error along the leading direction.
        reach = runs + 2 * self.gains * np.sqrt(2 / members) / self.scale
        shares, typical = (reach / reach.max(axis=1, keepdims=True)).max(axis=0), reach.mean(axis=0)
        peaks = _peaks(typical) | _peaks(runs.mean(axis=0))
        order = np.lexsort((-typical, -shares, ~peaks))
        count = np.searchsorted(np.cumsum(self.costs[order]), self.work / self.trials)
        times = order[: max(count, min(np.sum(peaks | (shares > 3 / 4)), _LEAST_TIMES))]
        return Outcome(self._errors(members, self.trials, times).max(axis=1), runs)


def _shortened(response: Response) -> Response:
    """B with as few rows as its singular values need; the operator norm of the error is the same."""
    B = response.B
    squares, U = np.linalg.eigh(B @ B.T)
    return response._replace(B=U[:, squares >= _NEGLIGIBLE**2 * squares[-1]].T @ B)
