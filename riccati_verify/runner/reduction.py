"""Shrinking a failing case, by editing the tape of its choices."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riccati_strategies import Case, Tape, TapeDraw
from riccati_verify.evidence import Claim
from riccati_verify.runner.inputs import bulk

Build = Callable[[Tape, np.random.Generator | None], tuple[Case, Tape]]


def build(claim: Claim, tape: Tape, rng: np.random.Generator | None = None) -> tuple[Case, Tape]:
    """The claim's case from these choices, and the choices that it took."""
    assert claim.family
    draw = TapeDraw(tape, rng)
    return claim.case(claim.family.build(draw)), draw.played


class Reduction:
    """Keeps each edit that gives a simpler case which still fails, until none does or the time is up.

    Hypothesis's own shrinker stalls on these cases: a smaller dimension reads the old bytes in other places.
    Here a smaller shape is also tried with new entries.
    """

    def __init__(self, build: Build, tape: Tape, fails: Callable[[Case], bool], fresh_attempts: int = 32) -> None:
        self.build, self.fails, self.fresh_attempts, self.rng = build, fails, fresh_attempts, np.random.default_rng(0)
        self.case, self.tape = build(tape, None)
        self.deadline = 0.0

    def run(self, seconds: float) -> "Reduction":
        self.deadline = time.process_time() + seconds
        before = None
        while self.case is not before:
            before = self.case
            self._lower_fixed_sizes()
            self._lower_shape()
            self._lower_entries()
        return self

    def _lower_fixed_sizes(self) -> None:
        for dimension in _below(self.tape.dimension or 0):
            self._try_afresh(replace(self.tape, dimension=dimension, shape=()), self.fresh_attempts)
        for horizon in _below(self.tape.horizon or 0):
            self._try(replace(self.tape, horizon=horizon))

    def _lower_shape(self) -> None:
        for i, choice in enumerate(self.tape.shape):
            for value in _below(choice):
                lowered = replace(self.tape, shape=(*self.tape.shape[:i], value, *self.tape.shape[i + 1 :]))
                # The first choices are the sizes, and deserve the most attempts.
                begun = replace(lowered, shape=lowered.shape[: i + 1])
                if self._try(lowered) or self._try_afresh(begun, self.fresh_attempts >> i):
                    break

    def _lower_entries(self) -> None:
        length = len(self.tape.entries)
        widths = sorted({max(1, length >> k) for k in range(0, 24, 2)}, reverse=True)
        for width, divisor in [*((width, 256) for width in widths), (1, 2)]:
            for start in range(0, length, width):
                entries, span = self.tape.entries.astype(int), slice(start, start + width)
                if entries[span].any():
                    entries[span] //= divisor
                    self._try(replace(self.tape, entries=entries.astype(np.uint8)))

    def _try_afresh(self, tape: Tape, attempts: int) -> bool:
        return any(self._try(tape.blank(), self.rng) for _ in range(attempts))

    def _try(self, tape: Tape, rng: np.random.Generator | None = None) -> bool:
        if time.process_time() > self.deadline:
            return False
        case, played = self.build(tape, rng)
        if simpler := bulk(case) < bulk(self.case) and self.fails(case):
            self.case, self.tape = case, played
        return simpler


def _below(value: int) -> list[int]:
    return sorted(smaller for smaller in {0, 1, 2, 3, value // 2, value - 1} if 0 <= smaller < value)
