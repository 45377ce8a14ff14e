"""One shard of a stress campaign: a timed random search on one claim, then a climb from its tightest case."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from riccati_strategies import Case, Tape
from riccati_verify.arithmetic import Array, Float64
from riccati_verify.evidence import Claim, Skipped, Unresolved
from riccati_verify.evidence.judge import Reading, Verdict
from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.runner.inputs import dimension, fingerprint
from riccati_verify.runner.profiles import STRESS
from riccati_verify.runner.reduction import Reduction, build
from riccati_verify.runner.search import noting_crashes
from riccati_verify.runner.tally import Tally
from riccati_verify.runner.trial import BREAKDOWNS, Trial

_CLIMBING_SHARE = 0.25
_POOLING_SHARE = 0.75  # of the time of a statistical claim
_STACK_SECONDS = 0.04  # stacks grow to about this much work
_LARGEST_STACK = 1024
_STACK_NUMBERS = 2**19  # in one matrix at all times, over the stack; this bounds the memory
_LARGEST_CONFIRMED_AT_ONCE = 8
_REDUCING_SECONDS = 3
_PATIENCE_SECONDS = 30  # past its time, a shard abandons the case that it is working on


def stress_claim(claim: Claim, seed: int, seconds: float, sizes: Tape, *, ours: bool = False) -> ClaimRecord:
    """`sizes` is an empty tape, which may fix the dimension and the horizon."""
    start, problems = time.process_time(), list[str]()
    search = _Shard(claim, np.random.default_rng(seed), ours)
    with noting_crashes(problems), suppress(_OutOfTime), _time_limit(seconds + _PATIENCE_SECONDS):
        search.run(sizes, seconds)
    record = search.tally.record()
    record.seconds, record.status = time.process_time() - start, "holds"
    if record.findings:
        record.status = "violated"
    elif problems:
        record.status, record.reason = "error", problems[0]
    elif search.unconfirmed:
        record.status, record.reason = "undecided", "an apparent violation was too large to confirm or dismiss"
    return record


class _Shard:
    def __init__(self, claim: Claim, rng: np.random.Generator, ours: bool) -> None:
        self.claim, self.rng, self.ours, self.stacked = claim, rng, ours, claim.stacked
        self.arithmetic = claim.arithmetics.bulk(rng)
        self.tally = Tally(claim, STRESS)
        self.count, self.largest_stack = 1, _LARGEST_STACK
        self.tightest: tuple[float, Tape] | None = None
        self.climbed = 0  # cases; the stacks of a climb start small, since each artefact is costly
        self.unconfirmed = False
        self.deadline = 0.0

    def run(self, sizes: Tape, seconds: float) -> None:
        self.deadline, pooling = time.monotonic() + seconds, self.tally.pooling
        while not self.tally.findings:
            start = time.monotonic()
            if self.tightest and start > self.deadline - _CLIMBING_SHARE * seconds:
                count = self._climb(self.tightest[1])
            else:
                count = self._examine(self._relatives(sizes, np.inf))
            if (now := time.monotonic()) > self.deadline - _POOLING_SHARE * seconds * bool(pooling.candidates):
                break
            self.count = max(
                1, min(int(count * _STACK_SECONDS / (now - start + 1e-6)), 2 * self.count, self.largest_stack)
            )
        if not self.tally.findings:
            self.tally.findings += pooling.run_for(self.rng, self.deadline - time.monotonic())
        if self.tightest and not self.tally.findings:
            case = build(self.claim, self.tightest[1])[0]
            if dimension(case) <= self.tally.small:
                self.tally.cross_check(Trial(self.claim, case))

    def _climb(self, tape: Tape) -> int:
        """Rounding artefacts among its relatives show that a case is tight only by rounding. It is then given up."""
        self.count, artefacts = min(self.count, self.climbed + 1), self.tally.artefacts
        count = self._examine(self._relatives(tape, self.rng.choice([2, 4, 8])))
        self.climbed += count
        if self.tally.artefacts > artefacts:
            self.tightest, self.climbed = None, 0
        return count

    def _relatives(self, tape: Tape, changes: float) -> Tape:
        """A stack of cases of one shape, each with about so many of the tape's entries drawn again."""
        case, tape = build(self.claim, tape, self.rng)
        numbers = (1 + dimension(case)) ** 2 * (1 + case.values.get("t", 0))
        shape = (max(1, min(self.count, _STACK_NUMBERS // numbers)), len(tape.entries))
        redrawn = self.rng.random(shape) * shape[1] < changes
        entries = np.where(redrawn, self.rng.integers(256, size=shape, dtype=np.uint8), tape.entries)
        return replace(tape, entries=entries if len(entries) > 1 else entries[0])

    def _build_stack(self, tape: Tape) -> tuple[Case, Tape]:
        """A user's builder may not expect the leading axis of a stack. Then cases are built one by one."""
        if tape.entries.ndim > 1:
            with suppress(Exception):
                stack, played = build(self.claim, tape, self.rng)
                if fingerprint(stack.member(-1)) == fingerprint(build(self.claim, played.member(-1))[0]):
                    return stack, played
            self.largest_stack = 1
        return build(self.claim, tape.member(0), self.rng)

    def _examine(self, tape: Tape) -> int:
        """Judge and count the cases of a stack, and say how many there were."""
        stack, tape = self._build_stack(tape)
        verdicts, ratios = self._screen(stack, len(tape.entries) if tape.entries.ndim > 1 else None)
        holds = verdicts == Verdict.HOLDS
        self.tally.count_decided(ratios[holds], stack.regimes)
        self.tally.arithmetics.add(self.arithmetic.name)
        best = int(np.where(holds, ratios, -1).argmax())
        if holds[best] and ratios[best] >= (self.tightest[0] if self.tightest else 0):
            self.tightest = ratios[best], tape.member(best)
        if skipped := int(np.sum(verdicts == Verdict.SKIPPED)):
            self.tally.skipped["trivial, outside the hypotheses, or a zero pivot"] += skipped
        unresolved = np.flatnonzero(verdicts == Verdict.UNRESOLVED)
        if len(unresolved) and self.tally.rechecks and dimension(stack) <= self.tally.small:
            self._confirm(tape.member(int(unresolved[0])))
            unresolved = unresolved[1:]
        self.tally.unresolved += len(unresolved)
        for index in sorted(np.flatnonzero(verdicts >= Verdict.SUSPECT).tolist(), key=lambda index: -ratios[index]):
            if not self.tally.findings:
                self.unconfirmed = True  # and stays so if the time runs out
                self._confirm(tape.member(index))
                self.unconfirmed = False
        return len(verdicts)

    def _screen(self, stack: Case, count: int | None) -> tuple[Array, Array]:
        """A verdict and a ratio for each case."""
        if count and self.stacked and self.arithmetic.rough:
            # One singular matrix stops the whole stack; its cases are then judged one by one.
            with suppress(*BREAKDOWNS, Skipped, Unresolved), np.errstate(all="ignore"):
                if reading := self._read_stack(stack, count):
                    marks = reading.arithmetic.judge(lambda _: reading)
                    return marks.case_verdicts, marks.case_ratios
        cases = [stack] if count is None else map(stack.member, range(count))
        judgements = []
        for case in cases:
            judgement = (trial := Trial(self.claim, case)).judge(self.arithmetic)
            self.tally.pooling.watch(trial, judgement)
            judgements.append(judgement[:2])
        return np.array([v for v, _ in judgements]), np.array([-1 if r is None else r for _, r in judgements])

    def _read_stack(self, stack: Case, count: int) -> Reading | None:
        """A user's claim may mix the cases of a stack, as `np.max` does. So one case is also run alone, and if the
        two differ, stacks are given up. Ours may differ rightly: a stack shares one horizon for its tail bounds."""
        if self.ours:
            return Trial(self.claim, stack).read(Float64(count))
        index = int(self.rng.integers(count))
        alone = Trial(self.claim, stack.member(index)).read(Float64())
        with suppress(TypeError, ValueError, IndexError):
            together = Trial(self.claim, stack).read(Float64(count))
            gaps = abs(together.left[:, index] - alone.left) + abs(together.right[:, index] - alone.right)
            if len(together.left) == len(alone.left) and not (gaps > alone.size / 2**30).any():
                return together
        self.stacked = False
        return None

    def _confirm(self, tape: Tape) -> None:
        """Settle a doubtful case, and reduce it if it is a violation."""
        case = build(self.claim, tape)[0]
        if dimension(case) > _LARGEST_CONFIRMED_AT_ONCE:
            # The rationals and mpmath may never finish at this size; a smaller relative would do.
            relative = Reduction(partial(build, self.claim), tape, self._is_suspect).run(_REDUCING_SECONDS)
            if Trial(self.claim, relative.case).is_violation(self.arithmetic):
                case, tape = relative.case, relative.tape
        if self.tally.examine(Trial(self.claim, case), self.arithmetic).verdict == Verdict.VIOLATED:
            self.tally.convict(tape, self.arithmetic, _REDUCING_SECONDS)

    def _is_suspect(self, case: Case) -> bool:
        return Trial(self.claim, case).judge(self.arithmetic).verdict >= Verdict.SUSPECT


class _OutOfTime(BaseException):
    pass


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Where the platform has alarms."""
    if not hasattr(signal, "setitimer"):
        yield
        return

    def expire(*_: object) -> None:
        raise _OutOfTime

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
