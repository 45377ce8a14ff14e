"""One shard of a stress campaign: a timed search on one claim, over plain, wide and ever larger cases, with climbs."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from riccati_strategies import Case, Reach, Tape
from riccati_strategies.reach import CLIMBED, PLAIN, WIDE
from riccati_verify.arithmetic import Array, Verdict
from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.runner.building import adjustable_sizes, build
from riccati_verify.runner.errors import noting_crashes
from riccati_verify.runner.hunt import Hunt
from riccati_verify.runner.inputs import dimension, fingerprints
from riccati_verify.runner.profiles import STRESS
from riccati_verify.runner.screen import suited
from riccati_verify.runner.tally import Tally
from riccati_verify.runner.trial import Trial

LARGEST = {"dimension": 64, "horizon": 200}
_FIRST = {"dimension": 8, "horizon": 25}
_POOLING_SHARE = 0.75  # of the time of a statistical claim
_WIDE_SHARE, _CLIMBING_SHARE, _GROWING_SHARE = 0.12, 0.16, 0.2  # the rest of the time goes to plain cases
_MEASURED_OF_A_STACK = 2  # of cases that run one by one, so many of each shape enter the scope
_LARGEST_RECHECKED = 12
_STACK_SECONDS = 0.06  # stacks grow to about this much work
_LARGEST_STACK = 1024
_REDUCING_SECONDS = 3
_MOST_IDLE_STEPS = 8
_PATIENCE_SECONDS = 30  # past its time, a shard abandons the case that it is working on


def stress_claim(claim: Claim, seed: int, seconds: float, sizes: Tape) -> ClaimRecord:
    """`sizes` is an empty tape, which may fix the dimension and the horizon."""
    start, problems, doubt = time.process_time(), list[str](), ""
    shard = _Shard(claim, np.random.default_rng(seed), sizes, seconds)
    try:
        with noting_crashes(problems), _alarm(seconds + _PATIENCE_SECONDS):
            shard.run()
    except _OutOfTime:
        if shard.hunt.confirming:
            doubt = "an apparent violation was too large to confirm or dismiss"
        elif not shard.hunt.has_grown:  # a size that is out of reach is merely not in the scope
            doubt = f"a case was still running {_PATIENCE_SECONDS} s after the time of its shard"
    record = shard.tally.record()
    record.seconds, record.status = time.process_time() - start, "holds"
    if record.findings:
        record.status = "violated"
    elif problem := shard.tally.inexact or next(iter(problems), ""):
        record.status, record.reason = "error", problem
    elif doubt:
        record.status, record.reason = "undecided", doubt
    return record


@dataclass
class _Activity:
    """One way of searching, which gets its `share` of the time."""

    step: Callable[[], object]
    share: float
    spent: float = 0


class _Shard:
    """It ends by the wall clock. Shares and costs are in processor time, which a busy machine does not distort."""

    def __init__(self, claim: Claim, rng: np.random.Generator, sizes: Tape, seconds: float) -> None:
        self.claim, self.rng, self.sizes, self.seconds = claim, rng, sizes, seconds
        self.tally, self.arithmetic = Tally(claim, STRESS), claim.arithmetics.bulk(rng)
        self.hunt = Hunt(self.tally, self.arithmetic, rng, _REDUCING_SECONDS)
        self.counts = {False: 1, True: 1}  # of a stack of plain cases, and of wide ones
        self.costs: dict[
            str, dict[int, float]
        ] = {}  # for each size that may grow, the seconds of a stack at each value
        self.undecided: list[Tape] = []  # small cases that float64 left open
        self.tightest: tuple[float, Tape] | None = None
        self.deadline = time.monotonic() + seconds

    def run(self) -> None:
        tally = self.tally
        adjustable = adjustable_sizes(self.claim)
        self.costs = {name: {} for name in LARGEST if name in adjustable and getattr(self.sizes, name) is None}
        recheck, ascend = _Activity(self._recheck, 0), _Activity(self._ascend, _CLIMBING_SHARE)
        activities = [
            _Activity(
                lambda: self._sample(PLAIN), 1 - _WIDE_SHARE - _CLIMBING_SHARE - _GROWING_SHARE * len(self.costs)
            ),
            _Activity(lambda: self._sample(self._wide()), _WIDE_SHARE),
            *(_Activity(partial(self._grow, name), _GROWING_SHARE) for name in self.costs),
        ]
        for steps in count(1):
            # float64 decides no equality. For a claim that has one, half of the time goes to mpmath.
            recheck.share = 0.02 if tally.decided > tally.unresolved / 8 else 1
            ready = activities + [recheck] * bool(self.undecided) + [ascend] * tally.can_climb
            activity, start = min(ready, key=lambda activity: activity.spent / activity.share), time.process_time()
            activity.step()
            activity.spent += time.process_time() - start
            is_late = time.monotonic() > self.deadline - _POOLING_SHARE * self.seconds * bool(tally.pooling.candidates)
            # In a short shard the first few stacks may all be trivial.
            if tally.is_violated or (is_late and (tally.decided or steps >= _MOST_IDLE_STEPS)):
                break
        if not tally.is_violated:
            tally.findings += tally.pooling.run_for(self.rng, self.deadline - time.monotonic())
        if self.tightest and not tally.is_violated:
            tally.cross_check(Trial(self.claim, build(self.claim, self.tightest[1])[0]))

    def _wide(self) -> Reach:
        return WIDE[self.rng.integers(len(WIDE))]

    def _fresh(self, reach: Reach, cases: int) -> Tape:
        return self.hunt.screen.fresh(self.hunt.template(reach, self.sizes), cases)

    def _sample(self, reach: Reach) -> None:
        start = time.process_time()
        judged = self._judge(self._fresh(reach, self.counts[reach.wide]))
        affordable = int(judged * min(_STACK_SECONDS, self.seconds / 8) / (time.process_time() - start + 1e-6))
        self.counts[reach.wide] = max(1, min(affordable, 16 * judged, _LARGEST_STACK))

    def _grow(self, name: str) -> None:
        """Double a size while that is affordable, and then draw at the largest value or below it."""
        costs, start = self.costs[name], time.process_time()
        size = max(costs, default=0)
        if size < LARGEST[name] and costs.get(size, 0) * (8 if name == "dimension" else 3) <= self.seconds:
            size = max(2 * size, _FIRST[name])
        elif self.rng.random() < 1 / 2:
            size = int(self.rng.integers(_FIRST[name] // 2, size + 1))
        # Small scales most often, since float64 decides few cases that are both large and extreme.
        reach = (PLAIN, WIDE[0], WIDE[0], self._wide())[self.rng.integers(4)].at(name, size)
        if name == "horizon" and "dimension" in self.costs and self.rng.random() < 1 / 4:
            reach = reach.at("dimension", int(self.rng.integers(6, 13)))
        self._judge(self._fresh(reach, min(4, self.counts[True]) if self._stacks else 1))
        if size >= max(costs, default=0):
            costs[size] = time.process_time() - start

    def _ascend(self) -> None:
        reach = CLIMBED[self.rng.integers(len(CLIMBED))]
        if self.costs and self.rng.random() < 1 / 4:
            name = str(self.rng.choice(list(self.costs)))
            reach = reach.at(name, int(self.rng.integers(4, max(self.costs[name], default=4) + 1)))
        end = time.process_time() + _CLIMBING_SHARE * self.seconds

        def is_late() -> bool:
            return time.process_time() > end or time.monotonic() > self.deadline

        self.hunt.ascend(self.hunt.template(reach, self.sizes), 2, 48, 150, is_late, patterned=reach.is_large)

    def _recheck(self) -> None:
        self.tally.unresolved -= 1
        self.hunt.examine(*build(self.claim, self.undecided.pop()), self.claim.arithmetics.final)

    @property
    def _stacks(self) -> bool:
        """Whether float64 may decide the cases of a stack all at once."""
        return self.arithmetic.rough and self.claim.stacked and self.hunt.screen.takes_stacks and self.tally.can_screen

    def _judge(self, tape: Tape) -> int:
        """Judge and count the cases of a stack, and say how many there were."""
        screen = self.hunt.screen
        if self._stacks and len(tape.entries) > 1:
            screened = self.hunt.survey(tape)
            if screened.stack:
                self._remember(tape, screened.stack, screened.verdicts, screened.ratios)
            return len(tape.entries)
        stack, judged = screen.build(tape, verify=screen.is_users), 0
        keys = fingerprints(stack, len(tape.entries)) if stack else None
        for judged, case in enumerate(screen.members(tape, stack), 1):
            member, is_measured = tape.member(judged - 1), judged <= _MEASURED_OF_A_STACK
            try:
                judgement = (trial := Trial(self.claim, case)).judge(suited(self.arithmetic, tape))
            except Exception as error:
                self.hunt.report_crash(member, self.arithmetic, error)
                continue
            if judgement.verdict >= Verdict.SUSPECT:
                self.hunt.confirm(member)
            else:
                self.tally.count(trial, judgement, measured=is_measured, key=keys[judged - 1] if keys else None)
                if is_measured:
                    self._remember(member, case, np.array([judgement.verdict]), np.array([judgement.ratio or 0]))
            if self.tally.is_violated or time.monotonic() > self.deadline:
                break
        return judged

    def _remember(self, tape: Tape, stack: Case, verdicts: Array, ratios: Array) -> None:
        """Keep some cases for a recheck in mpmath, and the tightest for the cross-check, if they are small."""
        size = dimension(stack)
        if self.arithmetic.rough and size <= _LARGEST_RECHECKED:
            left_open = np.flatnonzero((verdicts == Verdict.PLAUSIBLE) | (verdicts == Verdict.UNRESOLVED))
            self.undecided = [*self.undecided[-64:], *map(tape.member, left_open[:_MEASURED_OF_A_STACK].tolist())]
        best = int(np.where(verdicts == Verdict.HOLDS, ratios, -2).argmax())
        if size <= self.tally.small and verdicts[best] == Verdict.HOLDS and ratios[best] >= (self.tightest or (0,))[0]:
            self.tightest = ratios[best], tape.member(best)


class _OutOfTime(BaseException):
    pass


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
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
