"""Climbing actual / bound for a given time: at each size, at each scale, and around the best case so far."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from riccati_strategies import Case, Reach, Tape
from riccati_strategies.reach import CLIMBED, PLAIN, WIDE
from riccati_verify.arithmetic import Array, Float64, Verdict
from riccati_verify.arithmetic.jitter import wary
from riccati_verify.evidence import Claim
from riccati_verify.evidence.judge import Judgement
from riccati_verify.runner.building import adjustable_sizes, build, is_spoilt_by_rounding, reaching
from riccati_verify.runner.case_files import file_name, to_case_file
from riccati_verify.runner.climb import Summit, climb
from riccati_verify.runner.errors import noting_crashes
from riccati_verify.runner.inputs import dimension
from riccati_verify.runner.reduction import Reduction
from riccati_verify.runner.screen import FLOOR, Screen, sure_ratios
from riccati_verify.runner.trial import Trial
from riccati_verify.sharpest.growth import SIZES, growth, octaves, positions, rows_of
from riccati_verify.sharpest.records import Sharpest

_GROWN = [("dimension", 2**k) for k in range(6)] + [("horizon", 2**k) for k in range(8)]
_POPULATION, _GENERATIONS = 48, 150
_LARGEST_CONFIRMED = 8  # the table's larger cases keep float64's ratio, less its rounding errors


class _Best(NamedTuple):
    ratio: float
    tape: Tape


def sharpest(claim: Claim, seconds: float, rng: np.random.Generator) -> tuple[Sharpest, bool]:
    """The result, and whether the search ran to its end. An interrupted one gives what it has."""
    result, problems, complete = Sharpest(id=claim.id, statement=claim.statement), list[str](), True
    search = _Ascent(claim, rng)
    with noting_crashes(problems):
        try:
            search.run(seconds)
        except KeyboardInterrupt:
            complete = False
        search.conclude(result)
    if result.ratio is None:
        result.reason = problems[0] if problems else "no case gave a ratio: the claim needs a bound that is positive"
    return result, complete and not problems


class _Ascent:
    def __init__(self, claim: Claim, rng: np.random.Generator) -> None:
        self.claim, self.rng, self.screen = claim, rng, Screen(claim, rng)
        self.table: dict[str, dict[int, _Best]] = {}  # by axis and row
        self.best: _Best | None = None
        self.cases, self.deadline = 0, 0.0

    def run(self, seconds: float) -> None:
        """Each move gets an equal share of the time, and so does each size within its move."""
        if not self.claim.family:
            return
        Trial(self.claim, build(self.claim, Tape())[0]).confirm()  # a claim that cannot run fails here, with its cause
        self.deadline, adjustable = time.monotonic() + seconds, adjustable_sizes(self.claim)
        grown = [partial(self._at_size, name, size) for name, size in _GROWN if name in adjustable]
        shares: dict[Callable[[], None], float] = {
            self._anywhere: 1.0,
            self._at_a_scale: 1.0,
            self._around_the_best: 0.5,
            **dict.fromkeys(grown, 2 / (len(grown) or 1)),
        }
        spent = dict.fromkeys(shares, 0.0)
        while not self.cases or time.monotonic() < self.deadline:
            move, start = min(shares, key=lambda move: spent[move] / shares[move]), time.monotonic()
            move()
            spent[move] += time.monotonic() - start

    def _anywhere(self) -> None:
        self._climb_from(self._fresh(self._any_reach(), 3 * _POPULATION), _GENERATIONS)

    def _at_size(self, name: str, size: int) -> None:
        """At large sizes the shape matters most, such as a flat spectrum, so many are tried before one is climbed."""
        reaches = (WIDE[0], WIDE[0], PLAIN, self._any_reach(), WIDE[0], self._any_reach())
        tapes = [self._fresh(reach.at(name, size), 12) for reach in reaches]
        self._climb_from(max(tapes, key=lambda tape: self._heights(tape).max()), 2 + 40 // size)

    def _at_a_scale(self) -> None:
        """Climb with a penalty for leaving one row of the table."""
        if axes := [axis for axis in self.table if axis not in SIZES]:
            axis = axes[self.rng.integers(len(axes))]
            row = int(self.rng.choice(list(self.table[axis])))
            reach = (WIDE[-1], replace(WIDE[-1], units=10))[self.rng.integers(2)]
            self._climb_from(
                self._fresh(replace(reach, dimension=int(self.rng.integers(1, 4))), 3 * _POPULATION), 20, (axis, row)
            )

    def _around_the_best(self) -> None:
        if self.best and self.best.tape.entries.size:
            entries = self.best.tape.entries.astype(int)
            steps = self.rng.normal(size=(_POPULATION, len(entries))) * 2 ** self.rng.uniform(4, 12)
            steps[0] = 0
            self._climb_from(
                replace(self.best.tape, entries=(entries + steps.astype(int)).astype(np.uint16)), _GENERATIONS
            )

    def _any_reach(self) -> Reach:
        return (*CLIMBED, *WIDE)[self.rng.integers(len(CLIMBED) + len(WIDE))]

    def _fresh(self, reach: Reach, count: int) -> Tape:
        return self.screen.fresh(reaching(self.claim, reach), count if self.screen.takes_stacks else max(5, count // 4))

    def _climb_from(self, tape: Tape, generations: int, within: tuple[str, int] | None = None) -> None:
        def objective(tape: Tape) -> Array:
            if time.monotonic() > self.deadline:
                raise Summit
            return self._heights(tape, within)

        heights = self._heights(tape, within, verify=True)
        fittest = np.argsort(-heights, kind="stable")[:_POPULATION]
        climb(
            replace(tape, entries=tape.entries[fittest]),
            heights[fittest],
            objective,
            generations,
            self.rng,
            past_ties=True,
        )

    def _heights(self, tape: Tape, within: tuple[str, int] | None = None, *, verify: bool = False) -> Array:
        """log(actual / bound) for a stack, which is entered in the table."""
        if time.monotonic() > self.deadline and self.cases:
            return np.full(len(tape.entries), FLOOR)
        screened = self.screen.judge(tape, verify=verify)
        ratios, self.cases = screened.sure_ratios, self.cases + len(tape.entries)
        if screened.stack:
            where = positions(screened.stack, len(ratios))
        else:
            each = [positions(case, 1) for case in self.screen.members(tape, None)]
            where = {axis: np.concatenate([one[axis] for one in each]) for axis in each[0]}
        self._enter(tape, ratios, where)
        with np.errstate(all="ignore"):
            heights = np.log(ratios)
            if within and (axis := within[0]) in where:
                heights -= 4 * np.maximum(abs(where[axis] - within[1]) - octaves(axis) / 2, 0)
        return np.where(np.isfinite(heights), heights, FLOOR)

    def _enter(self, tape: Tape, ratios: Array, where: dict[str, Array]) -> None:
        def higher(known: _Best | None, index: int) -> _Best | None:
            is_higher = ratios[index] > (known.ratio if known else 0)
            return _Best(float(ratios[index]), tape.member(index)) if is_higher else known

        self.best = higher(self.best, int(ratios.argmax()))
        for axis, position in where.items():
            rows, column = rows_of(axis, position), self.table.setdefault(axis, {})
            for row in np.unique(rows[np.isfinite(rows)]):
                if best := higher(column.get(int(row)), int(np.where(rows == row, ratios, -1).argmax())):
                    column[int(row)] = best
            if not column:
                del self.table[axis]

    def conclude(self, result: Sharpest) -> None:
        """Recompute the table and the best case exactly or in mpmath, since float64 only guides."""
        # One case may lead several rows, and its ratio tells it from the others.
        leaders = {best.ratio: best for column in self.table.values() for best in column.values()}
        ratios, confirmed = dict[float, float](), list[tuple[Trial, Judgement]]()
        for estimate in sorted(leaders, reverse=True):
            tape = leaders[estimate].tape
            if confirmed and dimension(build(self.claim, tape)[0]) > _LARGEST_CONFIRMED:
                ratios[estimate] = estimate
            elif pair := self._confirmed(tape):
                ratios[estimate] = pair[1].ratio or 0
                simpler = self._confirmed(self._simplified(leaders[estimate])) if not confirmed else None
                confirmed.append(simpler or pair)
        pinned = [Trial(self.claim, self.claim.case(inputs)) for inputs in self.claim.named_cases]
        candidates = [*((trial, trial.confirm()) for trial in pinned), *confirmed]
        result.cases = self.cases + len(pinned)
        if not (ranked := [pair for pair in candidates if pair[1].ratio is not None]):
            return
        trial, judgement = max(ranked, key=lambda pair: pair[1].ratio or 0)
        assert judgement.reading and judgement.ratio is not None
        result.ratio, result.confirmed_in = judgement.ratio, judgement.reading.arithmetic.description
        result.violated = judgement.verdict == Verdict.VIOLATED and not trial.floats_behind(judgement)
        result.label = judgement.reading.locate(judgement.point)[0].label.strip()
        result.case = to_case_file(self.claim.id, trial.case)
        result.file = file_name(result.case)
        for axis, column in self.table.items():
            rows = {row: ratios[best.ratio] for row, best in column.items() if best.ratio in ratios}
            if len(rows) > 1:
                result.growth.append(growth(axis, rows, max(ratios.values())))
        result.unbounded = any(axis.unbounded for axis in result.growth)

    def _confirmed(self, tape: Tape) -> tuple[Trial, Judgement] | None:
        trial = Trial(self.claim, build(self.claim, tape)[0])
        judgement = trial.confirm()
        return (trial, judgement) if judgement.ratio and not is_spoilt_by_rounding(self.claim, tape) else None

    def _simplified(self, best: _Best) -> Tape:
        """A simpler case with the same ratio to six digits."""

        def is_as_high(case: Case) -> bool:
            with suppress(ArithmeticError), np.errstate(all="ignore"):
                marks = Trial(self.claim, case).judge(wary(Float64())).marks
                return bool(marks and abs(sure_ratios(marks) / best.ratio - 1) < 1e-7)
            return False

        return (
            Reduction(partial(build, self.claim), best.tape, is_as_high, fresh_attempts=4, most_edits=400).run(1).tape
        )
