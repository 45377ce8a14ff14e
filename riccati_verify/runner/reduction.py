"""Shrinking a failing case, by editing the tape of its choices."""

import time
from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import Any, Generic, TypeVar

import numpy as np

from riccati_strategies import Tape
from riccati_verify.runner.inputs import bulk

Built = TypeVar("Built")


class Reduction(Generic[Built]):
    """Keeps each edit that gives a simpler case which still fails, until none does or `most_edits` have been tried.

    Hypothesis's own shrinker stalls on these cases: a smaller dimension reads the old bytes in other places.
    Here a smaller shape is also tried with new entries.
    """

    def __init__(
        self,
        build: Callable[[Tape, np.random.Generator | None], tuple[Built, Tape]],
        tape: Tape,
        fails: Callable[[Built], bool],
        fresh_attempts: int = 32,
        *,
        size: Callable[[Any], Any] = bulk,
        most_edits: int = 4000,
    ) -> None:
        self.build, self.fails, self.fresh_attempts, self.rng = build, fails, fresh_attempts, np.random.default_rng(0)
        self.size, self.edits_left, self.deadline = size, most_edits, inf
        self.case, self.tape = build(tape, None)
        self.trying = self.tape  # what `fails` is being asked about
        self._least = size(self.case)

    def run(self, seconds: float = inf) -> "Reduction[Built]":
        """`seconds` of processor time matter only where one case is slow."""
        self.deadline = time.process_time() + seconds
        before = None
        while self.case is not before and self._may_go_on():
            before = self.case
            self._lower_sizes()
            self._lower_reach()
            self._lower_shape()
            self._lower_entries()
        return self

    def _lower_sizes(self) -> None:
        """Those that were fixed or grown."""
        while any(self._try(replace(self.tape, horizon=t)) for t in _below(self.tape.horizon)):
            pass
        while any(self._try(self._grown("horizon", t)) for t in _below(self.tape.reach.horizon)):
            pass
        while any(self._try_shapes(replace(self.tape, dimension=d)) for d in _below(self.tape.dimension)):
            pass
        while any(self._try_shapes(self._grown("dimension", d)) for d in _below(self.tape.reach.dimension)):
            pass
        while any(self._try_shapes(self._grown("members", N)) for N in _below(self.tape.reach.members) if N):
            pass

    def _grown(self, name: str, size: int) -> Tape:
        return replace(self.tape, reach=self.tape.reach.at(name, size))

    def _try_shapes(self, tape: Tape) -> bool:
        return self._try(tape) or self._try_afresh(replace(tape, shape=()), self.fresh_attempts)

    def _lower_reach(self) -> None:
        reach = self.tape.reach
        plain = replace(reach, wide=False, scales=0, units=0, grain=0)
        if not reach.wide or self._try_afresh(replace(self.tape, reach=plain, shape=()), 2 * self.fresh_attempts):
            return
        for name in "units", "grain", "scales":
            for value in _below(getattr(self.tape.reach, name)):
                lowered = replace(self.tape, reach=replace(self.tape.reach, **{name: value}))  # type: ignore[arg-type]
                if self._try(lowered) or self._try_afresh(lowered, self.fresh_attempts // 8):
                    break

    def _lower_shape(self) -> None:
        for i, choice in enumerate(self.tape.shape):
            for value in _below(choice):
                lowered = replace(self.tape, shape=(*self.tape.shape[:i], value, *self.tape.shape[i + 1 :]))
                # The first choices are the sizes, and deserve the most attempts.
                begun = replace(lowered, shape=lowered.shape[: i + 1])
                if self._try(lowered) or self._try_afresh(begun, self.fresh_attempts >> i):
                    break

    def _lower_entries(self) -> None:
        """Runs of words become zero. Then each one is halved, as a signed number or not, or loses its last bits."""
        length = len(self.tape.entries)
        for width in sorted({max(1, length >> k) for k in range(0, 24, 2)}, reverse=True):
            for start in range(0, length, width):
                self._try_words(slice(start, start + width), lambda words: 0 * words)
        for edit in _WORD_EDITS if self.tape.reach.wide else _WORD_EDITS[:2]:
            for start in range(length):
                self._try_words(slice(start, start + 1), edit)

    def _try_words(self, span: slice, edit: Callable[[Any], Any]) -> None:
        if self.tape.entries[span].any() and self._may_go_on():
            entries = self.tape.entries.astype(int)
            entries[span] = edit(entries[span])
            self._try(replace(self.tape, entries=entries.astype(np.uint16)))

    def _try_afresh(self, tape: Tape, attempts: int) -> bool:
        return any(self._try(tape.blank(), self.rng) for _ in range(attempts))

    def _try(self, tape: Tape, rng: np.random.Generator | None = None) -> bool:
        if not self._may_go_on():
            return False
        self.edits_left -= 1
        case, self.trying = self.build(tape, rng)
        if simpler := (size := self.size(case)) < self._least and self.fails(case):
            self.case, self.tape, self._least = case, self.trying, size
        return bool(simpler)

    def _may_go_on(self) -> bool:
        return self.edits_left > 0 and time.process_time() < self.deadline


_WORD_EDITS: list[Callable[[Any], Any]] = [
    lambda word: word // 2,
    lambda word: word.astype(np.int16) // 2,
    lambda word: word.astype(np.int16).astype(int) * 7 // 8,
    lambda word: np.round(word / 2**12) * 2**12,
]


def _below(value: int | None) -> list[int]:
    value = value or 0
    return sorted(smaller for smaller in {0, 1, 2, 3, value // 2, value * 3 // 4, value - 1} if 0 <= smaller < value)
