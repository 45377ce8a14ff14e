"""Judging many cases of one shape in float64: all at once if the claim allows it, and otherwise one by one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from riccati_strategies import Case, Tape
from riccati_strategies.reach import PLAIN
from riccati_verify.arithmetic import Arithmetic, Array, Float64, Verdict
from riccati_verify.arithmetic.comparisons import NO_RATIO, Marks
from riccati_verify.arithmetic.jitter import wary
from riccati_verify.errors import Unfinished
from riccati_verify.evidence import Claim, Skipped, Unresolved
from riccati_verify.evidence.judge import Reading
from riccati_verify.runner.building import build
from riccati_verify.runner.inputs import fingerprint
from riccati_verify.runner.trial import BREAKDOWNS, Trial

FLOOR = -1e4  # the height of a case that says nothing about a bound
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
    heights: Array  # (comparisons, cases)
    ratios_by_label: list[tuple[str, Array]]
    trusted: bool  # whether these are certainly the verdicts that the cases would get alone

    @property
    def has_bounds(self) -> bool:
        return bool((self.heights > FLOOR).any())


def heights(marks: Marks[Reading]) -> Array:
    """For each comparison and case, how near it surely is to failing: log(actual / bound), less the rounding errors.

    Where there is no such ratio, it rises as the gap between the sides closes.
    """
    points = marks.points
    left, right = points.left - marks.noise, points.right
    closing = _UNSIGNED - np.log(np.maximum(right - left, 1e-300) / np.where(points.terms > 0, points.terms, 1)) / 8
    height = np.where(left * right > 0, np.sign(right) * np.log(left / right), np.where(left > right, 0, closing))
    telling = ~points.equality & ~points.trivial & (abs(points.gap) > marks.noise) & np.isfinite(height)
    height = np.where(telling, height, FLOOR)
    return np.array([height[span].max(axis=0, initial=FLOOR) for span in points.spans] or [height.sum(axis=0) + FLOOR])


class Screen:
    """A user's claim is tried on stacks even if it is not declared `stacked`; its verdicts are then only a guide."""

    def __init__(self, claim: Claim, rng: np.random.Generator) -> None:
        self.claim, self.rng, self.is_users = claim, rng, claim.place.role == "user"
        self.builds_stacks, self.reads_stacks = True, claim.stacked or self.is_users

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
        """Without `verify`, the stack is not compared with one of its cases, and nothing is trusted."""
        stack = self.build(tape, verify=verify)
        with np.errstate(all="ignore"):
            if stack and self.reads_stacks and (marks := self._judge_together(tape, stack, verify)):
                found = marks.case_verdicts, marks.case_ratios, heights(marks), marks.ratios_by_label()
                return Screened(tape, stack, *found, trusted=verify and self.claim.stacked)
            return self._judge_apart(tape, stack)

    def _judge_together(self, tape: Tape, stack: Case, verify: bool) -> Marks[Reading] | None:
        with _whatever_fails():
            try:
                marks = suited(Float64(len(tape.entries)), tape).judge(Trial(self.claim, stack).read)
                # Ours may differ rightly from the case alone: a stack shares one horizon for its tail bounds.
                if not (verify and self.is_users) or self._agrees(marks, stack):
                    return marks
            except (*BREAKDOWNS, Skipped, Unresolved):
                return None  # one such case stops the whole stack
        self.reads_stacks = False
        return None

    def _agrees(self, marks: Marks[Reading], stack: Case) -> bool:
        """A claim may mix the cases of a stack, as `np.max` does. Then a case gives other numbers when it is alone."""
        together, index = marks.points, int(self.rng.integers(marks.verdicts.shape[-1]))
        alone = Trial(self.claim, stack.member(index)).read(Float64())
        if len(together.left) != len(alone.left):
            return False
        gaps = abs(together.left[:, index] - alone.left) + abs(together.right[:, index] - alone.right)
        return not (gaps > alone.size / 2**30 + marks.noise[:, index]).any()

    def _judge_apart(self, tape: Tape, stack: Case | None) -> Screened:
        count, arithmetic = len(tape.entries), suited(Float64(), tape)
        verdicts, ratios, columns = np.zeros(count, int), np.full(count, NO_RATIO), list[Array]()
        by_label: dict[str, Array] = {}
        for index, case in enumerate(self.members(tape, stack)):
            verdicts[index], column = Verdict.SUSPECT, np.zeros(0)
            with _whatever_fails():  # the case is then judged again, where its error is reported
                judgement = Trial(self.claim, case).judge(arithmetic)
                verdicts[index], ratios[index] = judgement.verdict, judgement.ratio or NO_RATIO
                if judgement.marks:
                    column = heights(judgement.marks)
                    for label, ratio in judgement.marks.ratios_by_label():
                        row = by_label.setdefault(label, np.full(count, NO_RATIO))
                        row[index] = max(row[index], ratio)
            columns.append(column)
        table = np.full((max(1, *map(len, columns)), count), FLOOR)
        for index, column in enumerate(columns):
            table[: len(column), index] = column
        return Screened(tape, stack, verdicts, ratios, table, list(by_label.items()), trusted=True)

    def fresh(self, template: Tape, count: int) -> Tape:
        """`count` random cases of one random shape, or fewer if they are large."""
        played = build(self.claim, template.blank(), self.rng)[1]
        size = played.dimension or played.reach.dimension or 5
        numbers = (1 + size) ** 2 * (1 + (played.horizon or played.reach.horizon or 8)) + len(played.entries)
        shape = max(1, min(count, _STACK_NUMBERS // numbers)), len(played.entries)
        return replace(played, entries=self.rng.integers(2**16, size=shape, dtype=np.uint16))


_STACK_NUMBERS = 2**19  # in one matrix at all times, over the stack; this bounds the memory


@contextmanager
def _whatever_fails() -> Iterator[None]:
    """Leave the block on any error of the user's code, but not when a time limit passes."""
    try:
        yield
    except Unfinished:
        raise
    except (Exception, SystemExit):
        return
