"""The block covariance error (61) of Algorithm 2. It has no closed form, so it is followed step by step."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, pairwise, repeat
from typing import TypeAlias

import numpy as np

from riccati_verify.arithmetic import Array, matrix, to_float64
from riccati_verify.diagnosis.flow import symmetric_norm
from riccati_verify.diagnosis.periods import OVERHEAD
from riccati_verify.diagnosis.records import History, Settings
from riccati_verify.diagnosis.simulation import WORK, sampled_starts
from riccati_verify.diagnosis.sizing import RUNS_SHOWN, WorstErrors, trials_within
from riccati_verify.theory.blocks import Partition
from riccati_verify.theory.localized import left_transform
from riccati_verify.theory.riccati import analysis, flow
from riccati_verify.theory.system import System

# A sequence counts as settled once as many steps again, at its present pace, would change it by this share.
_STEADY, _DRIFT = 1e-7, 1e-2
_LEAST_STEPS, _MOST_STEPS = 64, 4000
# A rare trial strays from the infinite ensemble by less than this over √n times the most of n pilot runs.
_CAUTION = 12
_OVERTIME = 2  # how far a run may exceed its work to reach a late peak

Covariances: TypeAlias = tuple[list[Array], list[Array]]  # the diagonal blocks of a forecast and its analysis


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


def _distance(ours: Covariances, others: Covariances) -> Array:
    """As in (61): the largest difference of a forecast block, plus that of an analysis block."""
    forecast, analysed = ([P - Q for P, Q in zip(*pair, strict=True)] for pair in zip(ours, others, strict=True))
    return np.asarray(_largest(forecast) + _largest(analysed))


class LocalExperiment:
    """Algorithm 2. Its `floor` is the localization bias: the error of an infinite ensemble.

    `forgotten` is a time by which the Kalman filter has forgotten its start, and `epsilon` the coupling of (27).
    """

    def __init__(
        self, system: System, P0: Array, blocks: Blocks, least: int, forgotten: int, epsilon: float, settings: Settings
    ) -> None:
        self.A, self.P0, self.blocks, self.least, self.seed = to_float64(system.A), P0, blocks, least, settings.seed
        d = len(P0)
        self.cost = 6 * d**3 + OVERHEAD * sum(len(x) for x, _ in blocks.groups)
        self.work = WORK / 2 * (1 + d / 50) * settings.effort
        self.trials = trials_within(self.work, 32 * self.cost, settings.delta)
        self.is_cheap, self.tolerance = d <= 20, settings.tolerance

        most = int(np.clip(2 * self.work / self.cost, _LEAST_STEPS, _MOST_STEPS * settings.effort))
        self.exact = list(islice(self._until_steady(system, forgotten), most))
        self.scale = float(max(_largest(forecast) + _largest(analysed) for forecast, analysed in self.exact))

        # Correlations between blocks are never damped, so the bias takes about 1/ε steps more to build up.
        self.infinite: list[Covariances] = []
        self.biases: list[float] = []
        for found, exact in islice(zip(self._covariances(P0), self._exact(), strict=False), most):
            self.infinite.append(found)
            self.biases.append(float(_distance(found, exact)) / self.scale)
            steps, pace = len(self.biases), float(np.ptp(self.biases[-8:]) / 8)
            self.settled = steps > len(self.exact) and steps * pace <= _DRIFT * max(self.biases) + 1e-12
            if self.settled:
                break
        self.floor, self.horizon = float(np.max(self.biases)), len(self.biases) - 1
        if self.floor < 10 * _STEADY:  # no more than the exact filter's distance from its steady state
            self.floor = 0
        # What the bias may yet gain: its last pace, kept up for several times as long as it takes to build up.
        self.to_come = 4 * pace * max(steps, 10 / epsilon if epsilon else 0) if len(self.exact) < most else np.inf
        self.infinite = self.infinite[: len(self.exact)]
        self.pilots = int(np.clip(self.work / 4 / self.cost / len(self.exact), 3, 16))

    def _until_steady(self, system: System, forgotten: int) -> Iterator[Covariances]:
        """Those of the Kalman filter."""
        peak = 0.0
        for t, (P, following) in enumerate(pairwise(flow(system, matrix(self.P0))), 1):
            yield self.blocks.of(P.entries), self.blocks.of(analysis(system, P).entries)
            peak = max(peak, abs(P.entries).max())
            if t > forgotten and t * abs((following - P).entries).max() <= _STEADY * peak:
                return

    def _exact(self) -> Iterator[Covariances]:
        return chain(self.exact, repeat(self.exact[-1]))

    def _covariances(self, P: Array) -> Iterator[Covariances]:
        """Those of Algorithm 2, from a start or a stack of starts."""
        while True:
            analysed, M = self.blocks.analyse(P)
            yield self.blocks.of(P), analysed
            step = self.A @ M
            P = step @ P @ step.mT
            P = (P + P.mT) / 2

    def _distances(self, members: int, trials: int, others: list[Covariances]) -> Array:
        """From each trial, in rows, to the others at each step."""
        stacks = [
            [_distance(found, other) for other, found in zip(others, self._covariances(P), strict=False)]
            for P in sampled_starts(self.P0, members, trials, self.seed)
        ]
        return np.asarray(np.hstack(stacks).T / self.scale)

    def _errors(self, members: int, trials: int, steps: int) -> Array:
        return self._distances(members, trials, list(islice(self._exact(), steps)))

    def typical_error(self, members: int) -> float:
        return float(self.floor + self._strays(members).max())

    def history(self, members: int) -> History:
        runs = self._errors(members, min(self.pilots, RUNS_SHOWN), len(self.exact))
        return History(members, list(range(len(self.exact))), runs[np.isfinite(runs).all(axis=1)].tolist())

    def _strays(self, members: int) -> Array:
        """How far a few ensembles get from the infinite one at each step."""
        return np.asarray(self._distances(members, self.pilots, self.infinite).max(axis=0))

    def run(self, members: int) -> WorstErrors:
        """The trials stop once the bias, with a multiple of what a few pilot runs add to it, cannot matter any more."""
        strays = np.nan_to_num(self._strays(members), nan=np.inf)
        biases = np.append(self.biases, self.biases[-1] + self.to_come)
        reach = biases + _CAUTION / self.pilots**0.5 * np.pad(strays, (0, len(biases) - len(strays)), "edge")
        later = np.maximum.accumulate(reach[::-1])[::-1]  # the most from each step on
        harmless = max(min(strays.max(), self.tolerance), later[-1] * (1 + _DRIFT))
        affordable = int(_OVERTIME * self.work / self.cost / self.trials)
        steps = int(np.clip(np.argmax(later <= harmless), 1, max(affordable, 2)))
        attained = self._errors(members, self.trials, steps).max(axis=1)
        return WorstErrors(attained, np.maximum(attained, later[steps]))
