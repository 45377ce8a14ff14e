"""The block covariance error (61) of Algorithm 2. It has no closed form, so it is followed step by step."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, pairwise, repeat

import numpy as np

from riccati_verify.arithmetic import Array, matrix, to_float64
from riccati_verify.diagnosis.records import Settings
from riccati_verify.diagnosis.simulation import OVERHEAD, WORK, sampled_starts, symmetric_norm
from riccati_verify.diagnosis.sizing import Outcome, trials_within
from riccati_verify.theory.blocks import Partition
from riccati_verify.theory.localized import left_transform
from riccati_verify.theory.riccati import analysis, flow
from riccati_verify.theory.system import System

# A sequence counts as settled once as many steps again, at its present pace, would change it by this share.
_STEADY, _DRIFT = 1e-7, 1e-2
_LEAST_STEPS, _MOST_STEPS = 64, 4000


class Blocks:
    """The diagonal blocks of stacks of matrices. Blocks of one shape form a group, and are handled at once."""

    def __init__(self, system: System, states: Partition, sensors: Partition) -> None:
        by_shape = defaultdict(list)
        for j, k in zip(states, sensors, strict=True):
            by_shape[j.stop - j.start, k.stop - k.start].append((np.r_[j], np.r_[k]))
        self.groups: list[tuple[Array, System]] = []
        for members in by_shape.values():
            x, y = (np.array(indices)[:, :, None] for indices in zip(*members, strict=True))
            parts = ((system.A, x, x), (system.H, y, x), (system.R, y, y))
            self.groups.append((x, System(*(matrix(to_float64(M)[rows, columns.mT]) for M, rows, columns in parts))))

    def of(self, P: Array) -> list[Array]:
        return [P[..., x, x.mT] for x, _ in self.groups]

    def largest(self, P: Array) -> Array:
        return _largest(self.of(P))

    def analyse(self, P: Array) -> tuple[list[Array], Array]:
        """The analysed diagonal blocks, and the block-diagonal M that analyses the anomalies."""
        analysed, M = [], np.zeros_like(P)
        for (x, local), P_j in zip(self.groups, self.of(P), strict=True):
            M[..., x, x.mT] = M_j = left_transform(local, matrix(P_j)).entries
            analysed.append(M_j @ P_j @ M_j.mT)
        return analysed, M


def _largest(groups: list[Array]) -> Array:
    return np.asarray(np.max([symmetric_norm(blocks).max(axis=-1) for blocks in groups], axis=0))


def _distance(ours: list[Array], exact: list[Array]) -> Array:
    return _largest([P - Q for P, Q in zip(ours, exact, strict=True)])


class LocalExperiment:
    """Algorithm 2. Its `floor` is the localization bias: the error of an infinite ensemble."""

    def __init__(self, system: System, P0: Array, blocks: Blocks, least: int, settings: Settings) -> None:
        self.A, self.P0, self.blocks, self.least, self.seed = to_float64(system.A), P0, blocks, least, settings.seed
        d = len(P0)
        self.cost = 6 * d**3 + OVERHEAD * sum(len(x) for x, _ in blocks.groups)
        self.work = WORK / 2 * (1 + d / 50) * (10 if settings.full else 1)
        self.trials = trials_within(self.work, 32 * self.cost, settings.delta)
        self.is_cheap = d <= 20

        most = int(np.clip(self.work / 4 / self.cost, _LEAST_STEPS, _MOST_STEPS * (10 if settings.full else 1)))
        self.exact = list(islice(self._until_steady(system), most))
        self.times = list(range(len(self.exact)))
        self.scale = float(max(_largest(forecast) + _largest(analysed) for forecast, analysed in self.exact))
        self.pilots = int(np.clip(self.work / 4 / self.cost / len(self.times), 2, 32))

        # Correlations between blocks are never damped, so the bias takes about 1/ε steps more to build up.
        biases: list[float] = []
        for bias in islice(self._errors(P0), most):
            biases.append(float(bias) / self.scale)
            drift = len(biases) * np.ptp(biases[-8:]) / 8
            self.settled = len(biases) > len(self.exact) and drift <= _DRIFT * max(biases) + 1e-12
            if self.settled:
                break
        self.floor, self.bias_steps = float(np.max(biases)), len(biases)
        if self.floor < 10 * _STEADY:  # no more than the exact filter's distance from its steady state
            self.floor = 0

    def _until_steady(self, system: System) -> Iterator[tuple[list[Array], list[Array]]]:
        """The blocks of the Kalman filter's forecast and analysis covariances."""
        peak = 0.0
        for t, (P, following) in enumerate(pairwise(flow(system, matrix(self.P0))), 1):
            yield self.blocks.of(P.entries), self.blocks.of(analysis(system, P).entries)
            peak = max(peak, abs(P.entries).max())
            if t * abs((following - P).entries).max() <= _STEADY * peak:
                return

    def _errors(self, P: Array) -> Iterator[Array]:
        for forecast, analysed in chain(self.exact, repeat(self.exact[-1])):
            local, M = self.blocks.analyse(P)
            yield _distance(self.blocks.of(P), forecast) + _distance(local, analysed)
            step = self.A @ M
            P = step @ P @ step.mT
            P = (P + P.mT) / 2

    def _runs(self, members: int, trials: int, steps: int) -> Array:
        starts = sampled_starts(self.P0, members, trials, self.seed)
        return np.asarray(np.hstack([list(islice(self._errors(P), steps)) for P in starts]).T / self.scale)

    def pilot(self, members: int) -> Array:
        return self._runs(members, self.pilots, len(self.times))

    def run(self, members: int) -> Outcome:
        """The trials run well past the pilot's latest peak above the bias, and further if the work allows."""
        runs = self.pilot(members)
        peak = runs.argmax(axis=1)[runs.max(axis=1) > 1.05 * self.floor].max(initial=0)
        steps = min(max(3 * peak // 2 + 3, int(self.work / self.cost / self.trials)), len(self.times))
        return Outcome(self._runs(members, self.trials, steps).max(axis=1), runs)
