"""Raising actual / bound over the entries and scales of cases of one shape, by differential evolution."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from riccati_strategies import Tape
from riccati_verify.arithmetic import Array
from riccati_verify.runner.screen import FLOOR

_HALF = 2**15  # the optimizer sees each word as a signed number, as the strategies do
_PATIENCE = 6  # generations
_LEAST_POPULATION = 5


class Summit(Exception):
    """Raised by the objective, to end a climb."""


def climb(
    start: Tape, heights: Array, objective: Callable[[Tape], Array], generations: int, rng: np.random.Generator
) -> Tape:
    """The highest case found from the stack `start`, whose cases have these heights.

    The objective gives the heights of another stack. The climb ends when the distance to a tie stops closing.
    """
    from scipy.optimize import differential_evolution  # slow to import

    best, history = start.member(int(heights.argmax())), [float(heights.max())]

    def depth(columns: Array) -> Array:
        nonlocal best
        tape = replace(start, entries=np.floor(columns.T).astype(int).astype(np.uint16))
        found = heights if np.array_equal(tape.entries, start.entries) else objective(tape)
        if found.max() > history[-1]:
            best = tape.member(int(found.argmax()))
        history.append(max(history[-1], float(found.max())))
        if len(history) > _PATIENCE + 1 and _has_stalled(history[-1 - _PATIENCE], history[-1]):
            raise Summit
        return -found

    if history[0] > FLOOR and len(start.entries) >= _LEAST_POPULATION and start.entries.shape[1]:
        with suppress(Summit):
            differential_evolution(
                depth,
                [(-_HALF, _HALF - 1 / 2)] * start.entries.shape[1],
                init=start.entries.astype(np.int16) + 1 / 2,
                maxiter=generations,
                strategy="best1bin",
                mutation=(0.4, 1),
                recombination=0.8,
                tol=0,
                polish=False,
                updating="deferred",
                vectorized=True,
                seed=rng,
            )
    return best


def _has_stalled(before: float, now: float) -> bool:
    """The height is log(actual / bound). Rising by 2% of the way to 0, or by a millionth, is no progress."""
    return now - before < max(min(abs(before), 1) / 50, 1e-6)
