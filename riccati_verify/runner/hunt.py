"""The moves of a search for a counterexample, which the audit, `stress` and `sharpest` combine in their own ways."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from riccati_strategies import Case, Reach, Tape
from riccati_verify.arithmetic import Arithmetic, Array, Float64, Verdict
from riccati_verify.arithmetic.jitter import wary
from riccati_verify.errors import Unfinished
from riccati_verify.runner.building import build, is_spoilt_by_rounding, reaching
from riccati_verify.runner.climb import Summit, climb
from riccati_verify.runner.findings import describe
from riccati_verify.runner.inputs import dimension
from riccati_verify.runner.patterns import Pattern
from riccati_verify.runner.reduction import Reduction
from riccati_verify.runner.screen import FLOOR, Screen, Screened, suited
from riccati_verify.runner.tally import Tally
from riccati_verify.runner.trial import Trial

_LARGEST_CONFIRMED_AT_ONCE = 16
_SUSPECTS_OF_A_STACK = 2
_MOST_SPOILT_REDUCED = 3
_SURVEYED_FOR_ONE = 3  # random cases for each one that starts a climb
_FEW_GENERATIONS = 10
_LEVEL = 2.0**-20  # heights this close are equal
_NEAR_A_TIE = -1 / 16
_SPOILT = "its family's own sums rounded"


class Hunt:
    """`arithmetic` judges the cases that are counted. float64 may guide the hunt even where it may not decide."""

    def __init__(self, tally: Tally, arithmetic: Arithmetic, rng: np.random.Generator, reducing_seconds: float) -> None:
        self.tally, self.claim, self.arithmetic, self.rng = tally, tally.claim, arithmetic, rng
        self.screen, self.reducing_seconds = Screen(tally.claim, rng), reducing_seconds
        self.confirming = False  # stays True if the time runs out on an apparent violation
        self.has_grown = False  # whether the latest template is larger than usual

    def template(self, reach: Reach, sizes: Tape | None = None) -> Tape:
        self.has_grown = reach.is_large
        return reaching(self.claim, reach, sizes)

    def examine(
        self, case: Case, tape: Tape, arithmetic: Arithmetic | None = None, key: int | None = None
    ) -> Trial | None:
        """Judge and count one case. A violation or a crash is shrunk and kept. None if it was not decided.

        `key` is its fingerprint, if that is known.
        """
        trial, arithmetic = Trial(self.claim, case), suited(arithmetic or self.arithmetic, tape)
        try:
            judgement = self.tally.settle(trial, arithmetic)
        except (Exception, SystemExit) as error:
            self.report_crash(tape, arithmetic, error)
            return None
        if judgement.verdict == Verdict.VIOLATED and not self._convict(tape, trial, arithmetic):
            return None
        self.tally.count(trial, judgement, key=key)
        return trial if judgement.verdict in (Verdict.HOLDS, Verdict.VIOLATED) else None

    def survey(self, tape: Tape, *, verify: bool = True) -> Screened:
        """Screen a stack in float64, count what it may decide, and follow up its suspects."""
        screened = self.screen.judge(tape, verify=verify)
        if screened.trusted and self.arithmetic.rough:
            self.tally.count_stack(screened)
        self._pursue(screened)
        return screened

    def _pursue(self, screened: Screened) -> None:
        """Settle the gravest suspects of a stack."""
        suspects = np.flatnonzero(screened.verdicts >= Verdict.SUSPECT)
        gravest = suspects[np.argsort(-screened.heights.max(axis=0)[suspects], kind="stable")]
        # At small scales an artefact is rare, so every suspect is settled.
        for index in gravest[: _SUSPECTS_OF_A_STACK if screened.tape.reach.wide or not self.arithmetic.rough else None]:
            if not self.tally.is_violated:
                self.confirm(screened.tape.member(int(index)))

    def confirm(self, tape: Tape) -> None:
        """Settle an apparent violation."""
        self.confirming = True
        case, arithmetics = build(self.claim, tape)[0], self.claim.arithmetics
        rough = wary(Float64()) if arithmetics.ordered else arithmetics.bulk(self.rng)
        if dimension(case) > _LARGEST_CONFIRMED_AT_ONCE:
            # The rationals and mpmath may never finish at this size; a smaller relative would do.
            smaller = self._reduction(tape, lambda trial: trial.judge(rough).verdict >= Verdict.SUSPECT, most_edits=100)
            if smaller.run(self.reducing_seconds).tape is not tape:
                self.examine(smaller.case, smaller.tape)
        if not self.tally.is_violated:
            self.examine(case, tape)
        self.confirming = False

    def ascend(
        self,
        template: Tape,
        shapes: int,
        population: int,
        generations: int,
        stop: Callable[[], bool],
        *,
        patterned: bool = False,
    ) -> None:
        """Survey some shapes, choose one of the claim's bounds at random, and climb it from the best shape."""
        # Free scales often run off to a limit where the bound is a tie, past the cases that break it.
        surveyed, patterns, same_scales = [], dict[Tape, Pattern](), bool(self.rng.random() < 1 / 3)
        for _ in range(shapes):
            count = population * _SURVEYED_FOR_ONE // (1 if self.screen.takes_stacks else 4)
            if patterned:
                tape, patterns[tape] = self.screen.patterned(template, count)
            else:
                tape = self.screen.fresh(template, count, same_scales=same_scales)
            surveyed.append(self.survey(tape))
            if self.tally.is_violated or stop():
                return
        if patterned:  # a pattern can leave the ratio nothing to depend on
            surveyed = [screened for screened in surveyed if np.ptp(screened.heights, axis=1).max() > _LEVEL]
        if not (start := choose_start(surveyed, self.rng)):
            return
        first, bound = start
        fittest = np.argsort(-first.heights[bound], kind="stable")[: max(5, len(first.verdicts) // _SURVEYED_FOR_ONE)]

        def objective(tape: Tape) -> Array:
            screened = self.survey(tape, verify=False)
            if (screened.verdicts >= Verdict.SUSPECT).any() or stop():
                raise Summit
            return height_of(screened, bound)

        best, height = climb(
            replace(first.tape, entries=first.tape.entries[fittest]),
            first.heights[bound, fittest],
            objective,
            generations,
            self.rng,
            pattern=patterns.get(first.tape),
            has_stacks=self.screen.takes_stacks,
        )
        # From near a tie, the way over it is often a change in what the climb found not to matter.
        if not self.tally.is_violated and generations > _FEW_GENERATIONS and height > _NEAR_A_TIE:
            for share in (1 / 8, 1 / 3):
                if not (self.tally.is_violated or stop()):
                    self.survey(self._relatives(best, share, 2 * len(first.verdicts)), verify=False)
        case = build(self.claim, best)[0]
        if not self.tally.is_violated and (self.arithmetic.rough or dimension(case) <= _LARGEST_CONFIRMED_AT_ONCE):
            self.examine(case, best)

    def _relatives(self, tape: Tape, share: float, count: int) -> Tape:
        """A stack of cases, each with about this share of the tape's entries drawn again."""
        size = count, len(tape.entries)
        fresh = self.rng.integers(2**16, size=size, dtype=np.uint16)
        return replace(tape, entries=np.where(self.rng.random(size) < share, fresh, tape.entries))

    def _convict(self, tape: Tape, trial: Trial, arithmetic: Arithmetic) -> bool:
        """Keep a confirmed violation, and then its shrunk form; the first stays if the run is stopped."""
        hidden = trial.judge(arithmetic).verdict < Verdict.SUSPECT  # only the final arithmetic sees it
        least = Verdict.PLAUSIBLE if hidden else Verdict.SUSPECT

        def fails(trial: Trial) -> bool:
            return trial.judge(wary(arithmetic)).verdict >= least and self.tally.is_counterexample(trial)

        if not (genuine := self._unspoilt(tape, fails)):
            return False
        reduction, others = self._reduction(genuine, fails, exactly=True), self.tally.findings
        for seconds in 0, self.reducing_seconds:
            trial = Trial(self.claim, reduction.run(seconds).case)
            self.tally.findings = [describe(trial, trial.confirm()), *others]
        return True

    def report_crash(self, tape: Tape, arithmetic: Arithmetic, error: BaseException) -> None:
        """Keep the case, shrunk, and raise the error again, unless the family's own rounding is to blame."""

        def crashes(trial: Trial) -> bool:
            with suppress(type(error)):
                if trial.judge(arithmetic).verdict > Verdict.HOLDS:
                    trial.confirm()
                return False
            return True

        if isinstance(error, Unfinished):
            self.tally.crashed = build(self.claim, tape)[0]
        elif genuine := self._unspoilt(tape, crashes):
            self.tally.crashed = self._reduction(genuine, crashes, exactly=True).run(2).case
        else:
            return
        raise error

    def _unspoilt(self, tape: Tape, fails: Callable[[Trial], bool]) -> Tape | None:
        """This failing case or a simpler one, if its family built it without rounding."""
        if not is_spoilt_by_rounding(self.claim, tape):
            return tape
        if self.tally.skipped[_SPOILT] < _MOST_SPOILT_REDUCED:
            tape = self._reduction(tape, fails, most_edits=200).run(self.reducing_seconds).tape
            if not is_spoilt_by_rounding(self.claim, tape):
                return tape
        self.tally.skipped[_SPOILT] += 1
        return None

    def _reduction(
        self, tape: Tape, fails: Callable[[Trial], bool], *, exactly: bool = False, most_edits: int = 2000
    ) -> Reduction[Case]:
        def still_fails(case: Case) -> bool:
            try:
                failed = fails(Trial(self.claim, case))
            except Unfinished:
                raise
            except (Exception, SystemExit):
                return False  # another failure is no smaller form of this one
            return failed and not (exactly and is_spoilt_by_rounding(self.claim, reduction.trying))

        reduction = Reduction(partial(build, self.claim), tape, still_fails, most_edits=most_edits)
        return reduction


def choose_start(surveyed: list[Screened], rng: np.random.Generator) -> tuple[Screened, int] | None:
    """A random one of the claim's bounds, so that a tight one hides no other, and a stack in which it is high.

    Simple shapes are often near a tie from the start, and lead nowhere. Mostly they are passed over.
    """
    bounds = [k for screened in surveyed for k in np.flatnonzero(screened.heights.max(axis=1) > FLOOR).tolist()]
    if not bounds:
        return None
    bound = int(rng.choice(bounds))
    ceiling = _NEAR_A_TIE if rng.random() < 3 / 4 else np.inf
    ranks = [(FLOOR < (top := height_of(screened, bound).max()) < ceiling, top) for screened in surveyed]
    return surveyed[ranks.index(max(ranks))], bound


def height_of(screened: Screened, bound: int) -> Array:
    return screened.heights[bound] if bound < len(screened.heights) else np.full(len(screened.verdicts), FLOOR)
