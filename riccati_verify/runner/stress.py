"""One shard of a stress campaign: a timed search on one claim, over plain, wide and ever larger cases, with climbs."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from riccati_strategies import Reach, Tape
from riccati_strategies.reach import CLIMBED, PLAIN, WIDE
from riccati_verify.arithmetic import Verdict
from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.runner.building import adjustable_sizes, build
from riccati_verify.runner.errors import noting_crashes
from riccati_verify.runner.hunt import Hunt
from riccati_verify.runner.inputs import dimension
from riccati_verify.runner.profiles import STRESS
from riccati_verify.runner.screen import suited
from riccati_verify.runner.tally import Tally
from riccati_verify.runner.trial import Trial

LARGEST = {"dimension": 64, "horizon": 200}
_FIRST = {"dimension": 8, "horizon": 25}
_POOLING_SHARE = 0.75  # of the time of a statistical claim
_STACK_SECONDS = 0.04  # stacks grow to about this much work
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
    def __init__(self, claim: Claim, rng: np.random.Generator, sizes: Tape, seconds: float) -> None:
        self.claim, self.rng, self.sizes, self.seconds = claim, rng, sizes, seconds
        self.tally, self.arithmetic = Tally(claim, STRESS), claim.arithmetics.bulk(rng)
        self.hunt = Hunt(self.tally, self.arithmetic, rng, _REDUCING_SECONDS)
        self.counts = {False: 1, True: 1}  # of a stack of plain cases, and of wide ones
        self.costs: dict[str, dict[int, float]] = {}  # seconds for a stack, by the size that has grown
        self.undecided: list[Tape] = []  # small cases that float64 left open
        self.tightest: tuple[float, Tape] | None = None
        self.deadline = time.monotonic() + seconds

    def run(self) -> None:
        free = adjustable_sizes(self.claim) - {name for name in LARGEST if getattr(self.sizes, name) is not None}
        self.costs = {name: {} for name in sorted(free)}
        recheck, ascend = _Activity(self._recheck, 0.05), _Activity(self._ascend, 0.2)
        activities = [_Activity(lambda: self._sample(PLAIN), 0.4), _Activity(lambda: self._sample(self._wide()), 0.15)]
        activities += [_Activity(self._grow, 0.25)] * bool(self.costs)
        steps = 0
        while not self.tally.is_violated:
            # float64 decides no equality, so then half of the time goes to mpmath.
            recheck.share = 0.05 if self.tally.decided > self.tally.unresolved / 8 else 1
            ready = activities + [recheck] * bool(self.undecided) + [ascend] * self.tally.can_climb
            activity, start = min(ready, key=lambda activity: activity.spent / activity.share), time.monotonic()
            activity.step()
            activity.spent += (now := time.monotonic()) - start
            # On a busy machine the first few stacks may all be trivial.
            steps, late = (
                steps + 1,
                now > self.deadline - _POOLING_SHARE * self.seconds * bool(self.tally.pooling.candidates),
            )
            if late and (self.tally.decided or steps >= _MOST_IDLE_STEPS):
                break
        if not self.tally.is_violated:
            self.tally.findings += self.tally.pooling.run_for(self.rng, self.deadline - time.monotonic())
        if self.tightest and not self.tally.is_violated:
            self.tally.cross_check(Trial(self.claim, build(self.claim, self.tightest[1])[0]))

    def _wide(self) -> Reach:
        return WIDE[self.rng.integers(len(WIDE))]

    def _sample(self, reach: Reach) -> None:
        start = time.monotonic()
        count = self._judge(self.hunt.screen.fresh(self.hunt.template(reach, self.sizes), self.counts[reach.wide]))
        affordable = int(count * _STACK_SECONDS / (time.monotonic() - start + 1e-6))
        self.counts[reach.wide] = max(1, min(affordable, 4 * self.counts[reach.wide], _LARGEST_STACK))

    def _grow(self) -> None:
        """Double a size while that is affordable, and then draw at the largest or below it."""
        name = min(self.costs, key=lambda name: sum(self.costs[name].values()))
        costs, start = self.costs[name], time.monotonic()
        size = max(costs, default=0)
        if size < LARGEST[name] and costs.get(size, 0) * (8 if name == "dimension" else 3) < self.seconds:
            size = max(2 * size, _FIRST[name])
        elif self.rng.random() < 1 / 2:
            size = int(self.rng.integers(_FIRST[name] // 2, size + 1))
        # Small scales most often, since float64 decides few cases that are both large and extreme.
        reach = replace((PLAIN, WIDE[0], WIDE[0], self._wide())[self.rng.integers(4)], **{name: size})  # type: ignore[arg-type]
        if name == "horizon" and "dimension" in self.costs and self.rng.random() < 1 / 4:
            reach = replace(reach, dimension=int(self.rng.integers(6, 13)))
        self._judge(self.hunt.screen.fresh(self.hunt.template(reach, self.sizes), min(4, self.counts[True])))
        size = size if size in costs or size > max(costs, default=0) else min(costs)
        costs[size] = costs.get(size, 0) + time.monotonic() - start

    def _ascend(self) -> None:
        reach = CLIMBED[self.rng.integers(len(CLIMBED))]
        if self.costs and self.rng.random() < 1 / 4:
            name = str(self.rng.choice(list(self.costs)))
            reach = replace(reach, **{name: int(self.rng.integers(4, max(self.costs[name], default=4) + 1))})  # type: ignore[arg-type]
        template = self.hunt.template(reach, self.sizes)
        self.hunt.ascend(
            template, shapes=2, population=48, generations=150, stop=lambda: time.monotonic() > self.deadline
        )

    def _recheck(self) -> None:
        trial = Trial(self.claim, build(self.claim, tape := self.undecided.pop())[0])
        self.tally.unresolved -= 1
        self.hunt.examine(trial.case, tape, self.claim.arithmetics.final)

    def _judge(self, tape: Tape) -> int:
        """Judge and count the cases of a stack, and say how many there were."""
        screen = self.hunt.screen
        if self.arithmetic.rough and self.claim.stacked and screen.reads_stacks and not self.tally.pooling.candidates:
            screened = self.hunt.survey(tape)
            if screened.stack:
                self._remember(tape, dimension(screened.stack), screened.verdicts, screened.ratios)
            return len(tape.entries)
        for index, case in enumerate(screen.members(tape, screen.build(tape))):
            judgement = (trial := Trial(self.claim, case)).judge(suited(self.arithmetic, tape))
            if judgement.verdict >= Verdict.SUSPECT:
                self.hunt.confirm(tape.member(index))
            else:
                self.tally.count(trial, judgement, measured=index < 4)
                verdict, ratio = np.array([judgement.verdict]), np.array([judgement.ratio or 0])
                self._remember(tape.member(index), dimension(case) if index == 0 else None, verdict, ratio)
            if self.tally.is_violated or time.monotonic() > self.deadline:
                return index + 1
        return len(tape.entries)

    def _remember(self, tape: Tape, size: int | None, verdicts: np.ndarray, ratios: np.ndarray) -> None:
        """Keep a case for a recheck in mpmath, and the tightest for the cross-check, if they are small."""
        if size is None or size > 2 * self.tally.small:
            return
        if (
            self.arithmetic.rough
            and (open := np.flatnonzero(np.isin(verdicts, (Verdict.PLAUSIBLE, Verdict.UNRESOLVED)))).size
        ):
            self.undecided = [*self.undecided[-64:], *(tape.member(int(index)) for index in open[:4])]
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
