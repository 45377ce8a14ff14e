"""Judging many cases of one shape in float64: all at once if the claim allows it, and otherwise one by one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from riccati_strategies import Case, Tape, TapeDraw
from riccati_strategies.reach import PLAIN
from riccati_verify.arithmetic import Arithmetic, Array, Float64, Verdict
from riccati_verify.arithmetic.comparisons import NO_RATIO, Marks
from riccati_verify.arithmetic.jitter import wary
from riccati_verify.errors import Unfinished
from riccati_verify.evidence import Claim, Skipped, Unresolved
from riccati_verify.evidence.judge import Reading
from riccati_verify.evidence.relations import SIEVE, Sieve
from riccati_verify.runner.building import build, build_from
from riccati_verify.runner.inputs import fingerprint
from riccati_verify.runner.patterns import Pattern
from riccati_verify.runner.trial import BREAKDOWNS, Trial

FLOOR = -1e4  # the height of a case that says nothing about a bound
_STACK_NUMBERS = 2**19  # in one matrix at all times, over the stack; this bounds the memory
_LEAST_HALVED = 16
_UNSIGNED = -100.0  # a bound whose sides differ in sign is lower than any that has a ratio


def suited(arithmetic: Arithmetic, tape: Tape) -> Arithmetic:
    """Only a plain case may be judged with no measure of its rounding errors."""
    return arithmetic if tape.reach == PLAIN else wary(arithmetic)


@dataclass
class Screened:
    """A stack of cases, each with a verdict and a ratio, and with a height for each comparison of the claim."""

    tape: Tape
    stack: Case | None  # None if the family builds only one case at a time
    verdicts: Array
    ratios: Array
    sure_ratios: Array
    heights: Array  # (comparisons, cases)
    ratios_by_label: list[tuple[str, Array]]
    trusted: bool  # whether these are certainly the verdicts that the cases would get alone

    @classmethod
    def of(cls, tape: Tape, stack: Case, marks: Marks[Reading], inside: Array, *, trusted: bool) -> "Screened":
        """`inside` tells the cases that meet the claim's hypotheses."""
        verdicts = np.where(inside, marks.case_verdicts, Verdict.SKIPPED)
        ratios, sure = np.where(inside, marks.case_ratios, NO_RATIO), np.where(inside, sure_ratios(marks), 0)
        table = np.where(inside, heights(marks).reshape(-1, len(inside)), FLOOR)
        by_label = [(label, np.atleast_1d(row)) for label, row in marks.ratios_by_label()]
        return cls(tape, stack, verdicts, ratios, sure, table, by_label, trusted)

    @classmethod
    def blank(cls, tape: Tape, stack: Case, verdict: Verdict, count: int = 1) -> "Screened":
        """Cases that gave no numbers."""
        ratios, table = np.full(count, NO_RATIO), np.full((1, count), FLOOR)
        return cls(tape, stack, np.full(count, verdict), ratios, np.zeros(count), table, [], trusted=True)

    @property
    def has_bounds(self) -> bool:
        return bool((self.heights > FLOOR).any())


def sure_ratios(marks: Marks[Reading]) -> Array:
    """For each case, its largest actual / bound less the rounding errors. Unlike a verdict, a tie has one."""
    points = marks.points
    ratios = (points.left - marks.noise) / points.right
    return np.asarray(
        np.where(points.ranked & (points.right > 0) & np.isfinite(ratios), ratios, 0).max(axis=0, initial=0)
    )


def heights(marks: Marks[Reading]) -> Array:
    """For each comparison and case, how near it surely is to failing: log(actual / bound), less the rounding errors.

    Where there is no such ratio, it rises as the gap between the sides closes.
    """
    points = marks.points
    left, right = points.left - marks.noise, points.right
    yardstick = np.where(points.terms > 0, points.terms, np.where(points.left * right < 0, right, 1))
    closing = _UNSIGNED - np.log(np.maximum(right - left, 1e-300) / yardstick) / 8
    height = np.where(left * right > 0, np.sign(right) * np.log(left / right), np.where(left > right, 0, closing))
    telling = ~points.equality & ~points.trivial & (abs(points.gap) > marks.noise) & np.isfinite(height)
    height = np.where(telling, height, FLOOR)
    return np.array([height[span].max(axis=0, initial=FLOOR) for span in points.spans] or [height.sum(axis=0) + FLOOR])


class Screen:
    """A user's claim is tried on stacks even if it is not declared `stacked`; its verdicts are then only a guide."""

    def __init__(self, claim: Claim, rng: np.random.Generator) -> None:
        self.claim, self.rng, self.is_users = claim, rng, claim.place.role == "user"
        self.builds_stacks, self.reads_stacks = True, claim.stacked or self.is_users
        self.divides = True  # whether a stack that breaks down is worth judging again in parts

    @property
    def takes_stacks(self) -> bool:
        return self.builds_stacks and self.reads_stacks

    def build(self, tape: Tape, *, verify: bool = True) -> Case | None:
        """The stack of a tape's cases, unless the builder does not allow for the leading axis of a stack."""
        if self.builds_stacks:
            with _whatever_fails():
                stack, played = build(self.claim, tape)
                if not verify or fingerprint(stack.member(-1)) == fingerprint(build(self.claim, played.member(-1))[0]):
                    return stack
            self.builds_stacks = False
        return None

    def members(self, tape: Tape, stack: Case | None) -> Iterator[Case]:
        for index in range(len(tape.entries)):
            yield stack.member(index) if stack else build(self.claim, tape.member(index))[0]

    def judge(self, tape: Tape, *, verify: bool = True) -> Screened:
        """Without `verify`, the stack is not compared with one of its cases, and a user's is not trusted."""
        stack = self.build(tape, verify=verify)
        with np.errstate(all="ignore"):
            if stack and self.reads_stacks and (screened := self._judge_together(tape, stack, verify)):
                return screened
            if stack and self.reads_stacks and not self.divides:
                return Screened.blank(tape, stack, Verdict.UNRESOLVED, len(tape.entries))
            if stack and self.reads_stacks and len(tape.entries) >= _LEAST_HALVED:
                # One case that breaks down stops its whole stack.
                halves = (replace(tape, entries=entries) for entries in np.array_split(tape.entries, 2))
                return _joined(tape, stack, [self.judge(half, verify=verify) for half in halves])
            return _joined(tape, stack, [self._judge_alone(case, tape) for case in self.members(tape, stack)])

    def _judge_together(self, tape: Tape, stack: Case, verify: bool) -> Screened | None:
        count, token = len(tape.entries), SIEVE.set(sieve := Sieve(len(tape.entries)))
        with _whatever_fails():
            try:
                marks = suited(Float64(count), tape).judge(Trial(self.claim, stack).read)
                # Ours may differ rightly from the case alone: a stack shares one horizon for its tail bounds.
                agrees = not (verify and self.is_users) or self._agrees(marks, stack, ~sieve.outside)
            except (*BREAKDOWNS, Skipped, Unresolved):
                return None
            finally:
                SIEVE.reset(token)
            if agrees:
                trusted = self.claim.stacked and (verify or not self.is_users)
                return Screened.of(tape, stack, marks, ~sieve.outside, trusted=trusted)
        self.reads_stacks = False
        return None

    def _agrees(self, marks: Marks[Reading], stack: Case, inside: Array) -> bool:
        """A claim may mix the cases of a stack, as `np.max` does. Then a case gives other numbers when it is alone."""
        together, index = marks.points, int(self.rng.choice(np.flatnonzero(inside)))
        alone = Trial(self.claim, stack.member(index)).read(Float64())
        if len(together.left) != len(alone.left):
            return False
        gaps = abs(together.left[:, index] - alone.left) + abs(together.right[:, index] - alone.right)
        return not (gaps > alone.size / 2**30 + marks.noise[:, index]).any()

    def _judge_alone(self, case: Case, tape: Tape) -> Screened:
        with _whatever_fails():
            judgement = Trial(self.claim, case).judge(suited(Float64(), tape))
            if judgement.marks:
                return Screened.of(tape, case, judgement.marks, np.ones(1, bool), trusted=True)
            return Screened.blank(tape, case, judgement.verdict)
        return Screened.blank(tape, case, Verdict.SUSPECT)  # it is judged again, and its error is reported there

    def fresh(self, template: Tape, count: int, *, same_scales: bool = False) -> Tape:
        """`count` random cases of one random shape, or fewer if they are large."""
        return self._fresh(template, count, same_scales)[0]

    def patterned(self, template: Tape, count: int) -> tuple[Tape, Pattern]:
        """The same, with the entries in a random pattern."""
        tape, draw = self._fresh(template, count, same_scales=False)
        pattern = Pattern.at_random(draw, self.rng)
        return pattern.expanded(pattern.reduced(tape)), pattern

    def _fresh(self, template: Tape, count: int, same_scales: bool) -> tuple[Tape, TapeDraw]:
        build_from(self.claim, draw := TapeDraw(template.blank(), self.rng))
        played = draw.played
        size = played.dimension or played.reach.dimension or 5
        numbers = (1 + size) ** 2 * (1 + (played.horizon or played.reach.horizon or 8)) + len(played.entries)
        shape = max(1, min(count, _STACK_NUMBERS // numbers)), len(played.entries)
        entries = self.rng.integers(2**16, size=shape, dtype=np.uint16)
        if same_scales:
            entries[:, draw.scale_words] = played.entries[draw.scale_words]
        return replace(played, entries=entries), draw


def _joined(tape: Tape, stack: Case | None, parts: list[Screened]) -> Screened:
    """The results of consecutive parts of a stack, as one."""
    verdicts, ratios = np.concatenate([p.verdicts for p in parts]), np.concatenate([p.ratios for p in parts])
    table, start = np.full((max(len(part.heights) for part in parts), len(verdicts)), FLOOR), 0
    by_label: dict[str, Array] = {}
    for part in parts:
        span = slice(start, start := start + len(part.verdicts))
        table[: len(part.heights), span] = part.heights
        for label, row in part.ratios_by_label:
            whole = by_label.setdefault(label, np.full(len(verdicts), NO_RATIO))
            whole[span] = np.maximum(whole[span], row)
    sure = np.concatenate([part.sure_ratios for part in parts])
    return Screened(
        tape, stack, verdicts, ratios, sure, table, list(by_label.items()), all(part.trusted for part in parts)
    )


@contextmanager
def _whatever_fails() -> Iterator[None]:
    """Leave the block on any error of the user's code, but not when a time limit passes."""
    try:
        yield
    except Unfinished:
        raise
    except (Exception, SystemExit):
        return
