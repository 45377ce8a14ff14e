"""The covariance error (21) of Algorithm 1 at all times, from the initial sample alone.

With P0 = Z Z' and the sample covariance Z (I + D) Z', the error after any steps of the filter is exactly
B (D^-1 + G)^-1 B', where B and G are those of the `Leap` from P0, in the coordinates of Z.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import Array, Matrix, eye, matrix, to_float64
from riccati_verify.diagnosis.records import Settings
from riccati_verify.diagnosis.sizing import Outcome, trials_within
from riccati_verify.filters.arguments import factor
from riccati_verify.theory.doubling import Leap
from riccati_verify.theory.sampling import sample_covariances
from riccati_verify.theory.system import System

# Work is counted in operations of a matrix product, so that no result depends on the clock.
WORK, OVERHEAD = 1e10, 1e5
_STACK_ENTRIES = 2**21
_FORGOTTEN = 1e-4  # of the largest |B|², and of 1
_NEGLIGIBLE = 3e-3  # of the largest singular value of a B
_LONGEST = 2**45
_LEAST_TIMES = 3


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


class Flow:
    """The Kalman filter on a geometric grid of times, until it has forgotten its start."""

    def __init__(self, system: System, P0: Array) -> None:
        Z = factor("P0", P0)
        self.Z = Z[:, Z.any(axis=0)]
        start, none = matrix(P0), 0 * system.identity
        observe = Leap.one_step(System(system.identity, system.H, system.R), none, start)
        self.times: list[int] = []
        self.responses: list[tuple[Response, Response]] = []
        self.covariances: list[tuple[Array, Array]] = []
        peak = 0.0
        for t, leap in _leaps(Leap.one_step(system, none, start)):
            pair = leap, leap.then(observe)
            forecast, analysed = (
                Response(to_float64(B) @ self.Z, self.Z.T @ to_float64(G) @ self.Z) for B, G, _ in pair
            )
            if not (np.isfinite(forecast.B).all() and np.trace(analysed.G) < 1.001 * len(analysed.G)):
                raise ArithmeticError("the closed forms lose their accuracy in float64")
            self.times.append(t)
            self.responses.append((forecast, analysed))
            self.covariances.append((P0 + to_float64(pair[0].Delta), P0 + to_float64(pair[1].Delta)))
            size = np.sum(forecast.B**2) + np.sum(analysed.B**2)
            peak = max(peak, size / len(forecast.G))
            # A direction with little variance is small in B Z while it grows, but not in B.
            if size <= _FORGOTTEN * peak and abs(to_float64(leap.B)).max() ** 2 <= _FORGOTTEN:
                return
        raise ArithmeticError(f"the filter has not forgotten its start after {_LONGEST:.0e} steps")


def _leaps(step: Leap) -> Iterator[tuple[int, Leap]]:
    """Every time at first, and then a fixed number of times in each octave."""
    d = step.B.shape[0]
    per_octave = 32 if d <= 30 else 8 if d <= 100 else 2
    none: Matrix = 0 * step.B
    t, leap, stride = 0, Leap(eye(d), none, none), 1
    while t < _LONGEST:
        yield t, leap
        if t >= 2 * per_octave * stride:
            step, stride = step.then(step), 2 * stride
        t, leap = t + stride, leap.then(step)


class GlobalExperiment:
    """Algorithm 1. `measure` takes a stack of symmetric matrices to their sizes."""

    floor = 0.0

    def __init__(
        self, flow: Flow, least: int, settings: Settings, measure: Callable[[Array], Array] = symmetric_norm
    ) -> None:
        self.times, self.least, self.seed, self.measure = flow.times, least, settings.seed, measure
        self.scale = float(max(measure(np.stack(pair)).sum() for pair in flow.covariances))
        shorten = _shortened if measure is symmetric_norm else lambda response: response
        self.responses = [tuple(map(shorten, pair)) for pair in flow.responses]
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
        shares = runs / runs.max(axis=1, keepdims=True)
        order = np.lexsort((-shares.mean(axis=0), -shares.max(axis=0)))
        count = np.searchsorted(np.cumsum(self.costs[order]), self.work / self.trials)
        times = order[: max(count, _LEAST_TIMES)]
        return Outcome(self._errors(members, self.trials, times).max(axis=1), runs)


def _shortened(response: Response) -> Response:
    """B with as few rows as its singular values need; the operator norm of the error is the same."""
    B = response.B
    squares, U = np.linalg.eigh(B @ B.T)
    return response._replace(B=U[:, squares >= _NEGLIGIBLE**2 * squares[-1]].T @ B)
