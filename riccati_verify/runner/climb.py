"""Raising actual / bound over the entries and scales of cases of one shape, by evolution or along the gradient."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from riccati_strategies import Tape
from riccati_verify.arithmetic import Array
from riccati_verify.runner.patterns import Pattern
from riccati_verify.runner.screen import FLOOR

Objective: TypeAlias = Callable[[Tape], Array]

_FOR_GRADIENTS = range(16, 200)  # free entries
_HALF = 2**15  # the optimizer sees each word as a signed number, as the strategies do
_GRADIENT_PATIENCE, _RESTARTS = 16, 4
_NUDGE = 32  # of a word, for a finite difference: two steps of a fine entry
_TIE = 2.0**-10
_PATIENCE = 8  # generations
_LEAST_POPULATION = 5


class Summit(Exception):
    """Raised by the objective, to end a climb."""


def climb(
    start: Tape,
    heights: Array,
    objective: Objective,
    generations: int,
    rng: np.random.Generator,
    *,
    past_ties: bool = False,
    pattern: Pattern | None = None,
    has_stacks: bool = False,
) -> tuple[Tape, float]:
    """The highest case found from the stack `start`, whose cases have these heights, and its height.

    The objective gives the heights of another stack. The climb ends when the distance to a tie stops closing or,
    if it is to go `past_ties`, when the ratio stops rising. It keeps to the `pattern`, if the cases have one, and
    there follows the gradient if that is affordable.
    """
    if pattern is None:
        return _evolve(start, heights, objective, generations, rng, past_ties)

    def in_pattern(free: Tape) -> Array:
        return objective(pattern.expanded(free))

    start = pattern.reduced(start)
    if has_stacks and start.entries.shape[1] in _FOR_GRADIENTS:
        best, height = _follow_gradient(start.member(int(heights.argmax())), in_pattern, generations)
    else:
        best, height = _evolve(start, heights, in_pattern, generations, rng, past_ties)
    return pattern.expanded(best), height


def _evolve(
    start: Tape, heights: Array, objective: Objective, generations: int, rng: np.random.Generator, past_ties: bool
) -> tuple[Tape, float]:
    from scipy.optimize import differential_evolution  # slow to import

    best, history = start.member(int(heights.argmax())), [float(heights.max())]

    def depth(columns: Array) -> Array:
        nonlocal best
        tape = replace(start, entries=np.floor(columns.T).astype(int).astype(np.uint16))
        found = heights if np.array_equal(tape.entries, start.entries) else objective(tape)
        if found.max() > history[-1]:
            best = tape.member(int(found.argmax()))
        history.append(max(history[-1], float(found.max())))
        if len(history) > _PATIENCE + 1 and (_has_peaked if past_ties else _has_stalled)(
            history[-1 - _PATIENCE], history[-1]
        ):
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
                mutation=(0.2, 0.7),
                recombination=0.9,
                tol=0,
                polish=False,
                updating="deferred",
                vectorized=True,
                seed=rng,
            )
    return best, history[-1]


def _follow_gradient(start: Tape, objective: Objective, steps: int) -> tuple[Tape, float]:
    """A quasi-Newton climb from one case. One stack gives a whole gradient.

    Among dozens of entries it converges where evolution crawls. A norm has kinks, at which SLSQP does far better than
    L-BFGS, and better still if it starts again each time that it stops.
    """
    from scipy.optimize import minimize  # slow to import

    best, highest, history = start, FLOOR, list[float]()

    def heights(words: Array) -> Array:
        nonlocal best, highest
        found = objective(tape := replace(start, entries=words.astype(int).astype(np.uint16)))
        if found.max() > highest:
            best, highest = tape.member(int(found.argmax())), float(found.max())
        return found

    def slopes(point: Array) -> Array:
        history.append(highest)
        earlier = history[-1 - _GRADIENT_PATIENCE] if len(history) > _GRADIENT_PATIENCE else FLOOR
        if len(history) > steps or _has_stalled(earlier, highest, 12):
            raise Summit
        words = np.rint(point * _HALF)
        nudges = np.where(words > 0, -_NUDGE, _NUDGE)
        found = heights(words + np.vstack([0 * words, np.diag(nudges)]))
        rises = found[1:] - found[0]
        return np.asarray(np.where(abs(rises) < 1, rises, 0) / nudges * _HALF)  # a cliff has no slope

    with suppress(Summit):
        for _ in range(_RESTARTS):
            minimize(
                lambda point: -heights(np.rint(point * _HALF)[None])[0],
                best.entries.astype(np.int16) / _HALF,
                jac=lambda point: -slopes(point),
                method="SLSQP",
                bounds=[(-1, 1 - 1 / _HALF)] * len(start.entries),
            )
    return best, highest


def _has_peaked(before: float, now: float) -> bool:
    return now - before < 1e-6


def _has_stalled(before: float, now: float, parts: int = 50) -> bool:
    """Whether less than one part in so many of the way to a tie was made good.

    The height is log(actual / bound). A climb that lingers just below 0 is only running into a tie.
    """
    return now - before < max(min(abs(before), 1) / parts, 1e-5) or -_TIE < before <= now < 0
