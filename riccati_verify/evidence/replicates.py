"""One case under many seeds, as a case of its own: it is judged, confirmed, saved and replayed like any other.

In such a case a seed is the sequence ("replicates", first, count), which stands for `count` seeds drawn from `first`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.evidence.declaration import Inputs
from riccati_verify.evidence.relations import Evidence, Skipped
from riccati_verify.evidence.statistics import Sampled

MOST_REPLICATES = 2**17
_MOST_WITH_VARIANTS = 128  # a false variant may keep large arrays alive
_MARK = "replicates"


def replicated(first: int, count: int) -> tuple[str, int, int]:
    return _MARK, first, count


def count_replicates(inputs: Inputs) -> int:
    return max((value[2] for value in inputs.values() if _is_replicated(value)), default=1)


def evaluate_replicates(evaluate: Callable[[Inputs], list[Evidence]], inputs: Inputs) -> list[Evidence]:
    """The evidence on a case; on a replicated one, its sampled evidence with the trials of all the seeds."""
    seeds = {name: _seeds(*value[1:]) for name, value in inputs.items() if _is_replicated(value)}
    if not seeds:
        return evaluate(inputs)
    replicates: defaultdict[tuple[type, str, int], list[Sampled]] = defaultdict(list)
    few = count_replicates(inputs) <= _MOST_WITH_VARIANTS
    for values in zip(*seeds.values(), strict=True):
        with suppress(Skipped):
            evidence = evaluate({**inputs, **dict(zip(seeds, values, strict=True))})
            for place, piece in enumerate(evidence):
                if isinstance(piece, Sampled):
                    replicates[type(piece), piece.label, place].append(piece if few else replace(piece, unlike={}))
    for pieces in replicates.values():
        if any(map(_share_noise, zip(*(piece.draws for piece in pieces), strict=False))):
            raise Skipped("its trials do not all depend on its seed")
    return list(map(_join, replicates.values()))


def _join(pieces: list[Sampled]) -> Evidence:
    def variant(name: str) -> Evidence:
        others = [piece.variant(name) for piece in pieces if name in piece.unlike]
        alike = [other for other in others if isinstance(other, Sampled)]
        return alike[0].joined(alike) if alike else others[0]

    return replace(pieces[0].joined(pieces), unlike={name: partial(variant, name) for name in pieces[0].unlike})


def _is_replicated(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 3 and isinstance(value[0], str) and value[0] == _MARK


def _seeds(first: int, count: int) -> list[int]:
    """A longer list starts with the shorter one."""
    if not 0 < count <= MOST_REPLICATES:
        raise ValueError(f"a case has from 1 to {MOST_REPLICATES} replicates, not {count}")
    return list(map(int, np.random.RandomState(first).randint(2**32, size=count, dtype=np.uint32)))


def _share_noise(replicates: Iterable[Array]) -> bool:
    """Whether the i-th trials of the replicates resemble each other, as they do if a fixed seed is behind them.

    The variance of their averages is then larger than independence allows, by the factor that would mislead a test.
    """
    rows = list(replicates)
    trials = min(map(len, rows))
    if trials < 2 or len(rows) < 2:
        return False
    table = np.array([row[:trials] for row in rows])
    high = table > table.mean()
    inflation = len(rows) * high.mean(axis=0).var(ddof=1) / (high.var() or 1)
    return bool(inflation > 1 + max(1 / 4, 8 * np.sqrt(2 / trials)))
