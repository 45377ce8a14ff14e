"""Choosing the cases that take a scope to its far ends: each norm to 2^-20 and to 2^20, and the gap to 2^-20."""

from collections import Counter
from math import inf

import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Array
from riccati_verify.runner.scope import Ranges, frobenius_norms, matrices, rough_gaps, systems

_FAR = 2.0**20


class FarEnds:
    """At first it takes as many ends at once as it can. Once such a case is undecided, it takes each end in turn."""

    def __init__(self) -> None:
        self.one_at_a_time = False
        self._tries: Counter[tuple[str, str]] = Counter()

    def choose(self, stack: Case, covered: Ranges) -> int | None:
        """The place in the stack of the case to decide next, unless none has an end that is not yet covered."""
        measures = [(name, frobenius_norms(M)) for name, M in matrices(stack)]
        measures += [("gap", rough_gaps(np.asarray(system.A, float))) for system in systems(stack)]
        ends: dict[tuple[str, str], Array] = {}  # for each, the cases that reach it
        for name, values in measures:
            least, greatest = covered.get(name, (inf, 0))
            low = (least > 1 / _FAR) & (values > 0) & (values <= 1 / _FAR)
            high = (greatest < _FAR) & (values >= 2 * _FAR)  # the scope has the operator norm, which is smaller
            for end, reached in ((name, "low"), low), ((name, "high"), high):
                if reached.any():
                    ends[end] = ends.get(end, False) | reached
        if not ends:
            return None
        if not self.one_at_a_time:
            return int(np.argmax(sum(ends.values())))
        self._tries[end := min(ends, key=self._tries.__getitem__)] += 1
        octaves = sum(abs(np.log2(np.where(values > 0, values, 1))) for _, values in measures)
        return int(np.argmin(np.where(ends[end], octaves, inf)))
