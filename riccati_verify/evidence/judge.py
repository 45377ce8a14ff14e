"""The one place where evidence becomes a verdict. docs/evidence.md states the rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic import Arithmetic, Array, current
from riccati_verify.evidence.relations import Evidence, Sides

# In float64, a gap below this share of the terms may be rounding. It only sorts cases; it convicts none.
ROUNDING = 2.0**-40


class Verdict(IntEnum):
    """Ordered so that the verdict on a case is the largest among its points."""

    SKIPPED = 0
    HOLDS = 1
    UNRESOLVED = 2
    SUSPECT = 3  # an apparent violation in float64 or modulo a prime, which must be confirmed
    VIOLATED = 4


class Reading:
    """All the points of one evaluation, as arrays of shape (points, stack of cases)."""

    def __init__(self, evidence: Iterable[Evidence]) -> None:
        self.arithmetic: Arithmetic = current()
        self.parts = [sides for piece in evidence for sides in piece.sides()]
        batch = self.arithmetic.batch
        self.shapes = [np.broadcast(np.empty(batch), *sides[2:6]).shape for sides in self.parts]
        self.left, self.right, terms, trivial = (self._gather(s[k] for s in self.parts) for k in range(2, 6))
        self.terms, self.trivial = terms, trivial.astype(bool)
        self.equality = self._gather(sides.relation == "=" for sides in self.parts).astype(bool)
        self.ranked = self._gather(sides.ranked for sides in self.parts).astype(bool) & ~self.trivial

    def _gather(self, arrays: Iterable[object]) -> Array:
        batch = self.arithmetic.batch
        kind = float if self.arithmetic.name == "float64" else object
        spread = [np.full(shape, a, kind).reshape(-1, *batch) for a, shape in zip(arrays, self.shapes, strict=True)]
        return np.concatenate([np.empty((0, *batch), kind), *spread])

    @cached_property
    def gap(self) -> Array:
        return self.left - self.right

    @cached_property
    def size(self) -> Array:
        return abs(self.left) + abs(self.right) + self.terms

    def locate(self, point: int) -> tuple[Sides, tuple[int, ...], slice]:
        """For a single case: the part that holds this point, its index there, and the part's points."""
        start = 0
        for sides, shape in zip(self.parts, self.shapes, strict=True):
            stop = start + int(np.prod(shape))
            if point < stop:
                return sides, tuple(map(int, np.unravel_index(point - start, shape))), slice(start, stop)
            start = stop
        raise IndexError(point)


class Judgement(NamedTuple):
    """On one case. `point` is the worst violation in `reading`, or else the tightest bound."""

    verdict: Verdict
    ratio: float | None = None
    reading: Reading | None = None
    point: int = 0
    reason: str = ""


@dataclass(frozen=True)
class Marks:
    """A verdict and a ratio for each point of a reading; the ratio is -1 where there is none."""

    reading: Reading
    verdicts: Array
    ratios: Array

    @cached_property
    def case_verdicts(self) -> Array:
        ignored = self.reading.trivial & (self.verdicts <= Verdict.UNRESOLVED)
        return np.asarray(np.where(ignored, Verdict.SKIPPED, self.verdicts).max(axis=0, initial=Verdict.SKIPPED))

    @cached_property
    def case_ratios(self) -> Array:
        return np.asarray(self.ratios.max(axis=0, initial=-1))

    def judgement(self) -> Judgement:
        verdict = Verdict(int(self.case_verdicts))
        if verdict == Verdict.SKIPPED:
            return Judgement(verdict, reason="only trivial or empty comparisons")
        point = int(np.where(self.verdicts == verdict, self.ratios, -2).argmax())
        ratio = float(self.ratios[point])
        return Judgement(verdict, ratio if ratio >= 0 else None, self.reading, point)


def judge_exactly(reading: Reading) -> Marks:
    """No tolerance. A mismatch modulo a prime is only a suspect: the prime may divide a denominator."""
    differs = (reading.left != reading.right).astype(bool)
    if reading.arithmetic.name == "modular":
        if not reading.equality.all():
            raise TypeError("there is no order modulo a prime: declare arithmetics=RATIONAL")
        return Marks(reading, np.where(differs, Verdict.SUSPECT, Verdict.HOLDS), np.full(differs.shape, -1.0))
    violated = differs & (reading.equality | (reading.left > reading.right).astype(bool))
    return Marks(reading, np.where(violated, Verdict.VIOLATED, Verdict.HOLDS), _ratios(reading))


def judge_in_float64(reading: Reading) -> Marks:
    """Sort the points into those that clearly hold, those lost in rounding, and suspects."""
    gap, noise = reading.gap, ROUNDING * reading.size
    excess = np.where(reading.equality, abs(gap), gap)
    # A left side of exactly zero, from terms of unknown size, may be total cancellation.
    vanished = (reading.left == 0) & (reading.terms == 0)
    lost = ~reading.equality & ((abs(gap) <= noise) | vanished)
    suspect = (excess > noise) | ~np.isfinite(gap + noise)
    verdicts = np.where(suspect, Verdict.SUSPECT, np.where(lost, Verdict.UNRESOLVED, Verdict.HOLDS))
    return Marks(reading, verdicts, np.where(verdicts == Verdict.UNRESOLVED, -1, _ratios(reading)))


def judge_in_mpmath(readings: Iterable[Reading]) -> Marks:
    """Readings at p, 2p, 4p, ... bits, taken only until every point is settled.

    A gap that stays put is real, and its sign decides. One that falls with the precision is a tie.
    """
    coarse, marks = None, None
    for fine in readings:
        if marks is None or coarse is None or coarse.shapes != fine.shapes:
            marks = Marks(fine, np.full(fine.left.shape, Verdict.UNRESOLVED), np.full(fine.left.shape, -1.0))
        else:
            with fine.arithmetic.precision():
                marks = _settle(marks, coarse, fine)
            if (marks.verdicts != Verdict.UNRESOLVED).all():
                break
        coarse = fine
    if marks is None:
        raise ArithmeticError("the case cannot be evaluated at any precision")
    if any(mp.isnan(gap) for gap in marks.reading.gap):
        raise ArithmeticError("a side is NaN even in high precision")
    return marks


def _settle(marks: Marks, coarse: Reading, fine: Reading) -> Marks:
    p, gap = coarse.arithmetic.bits, abs(fine.gap)
    # Terms that swamp both precisions would cancel to the same wrong answer twice.
    resolved = (fine.terms <= np.maximum(abs(fine.left) + abs(fine.right), 1) * mp.ldexp(1, p // 2)).astype(bool)
    stays = resolved & (abs(fine.gap - coarse.gap) < gap / 2**20).astype(bool)
    # The coarse gap is a yardstick only if it is small: a huge one may hide a real gap behind it.
    yardstick = np.maximum(fine.size, np.minimum(abs(coarse.gap), mp.ldexp(1, -p // 2)))
    negligible = (gap <= yardstick * mp.ldexp(1, -3 * p // 4)) & (gap < mp.inf)
    falls = gap <= np.maximum(abs(coarse.gap), fine.size * mp.ldexp(1, -p)) * mp.ldexp(1, -p // 4)
    tie = resolved & (negligible & falls).astype(bool)
    violated = stays & (fine.equality | (fine.gap > 0).astype(bool))
    verdicts = np.where(violated, Verdict.VIOLATED, np.where(stays | tie, Verdict.HOLDS, Verdict.UNRESOLVED))
    attained = tie & fine.ranked & (gap * 2**20 < fine.right).astype(bool)
    ratios = np.where(stays, _ratios(fine), np.where(attained, 1, -1))
    pending = marks.verdicts == Verdict.UNRESOLVED
    return Marks(fine, np.where(pending, verdicts, marks.verdicts), np.where(pending, ratios, marks.ratios))


def _ratios(reading: Reading) -> Array:
    """actual / bound, where the bound is positive."""
    if not reading.ranked.any():
        return np.full(reading.left.shape, -1.0)
    defined = reading.ranked & (reading.right > 0).astype(bool)
    ratios = (reading.left / np.where(defined, reading.right, 1)).astype(float)
    return np.where(defined & np.isfinite(ratios), np.maximum(ratios, 0), -1)
