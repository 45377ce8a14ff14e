"""The audit of one claim: pinned cases, Hypothesis's cases, larger ones, climbs, false variants, the cross-check."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from itertools import cycle, islice
from math import inf

import numpy as np

from riccati_strategies import Case, Reach, Tape
from riccati_strategies.reach import CLIMBED, MODERATE, PATTERNED, PLAIN, WIDE, WIDEST
from riccati_verify.arithmetic import Verdict
from riccati_verify.arithmetic.jitter import METER
from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.runner.building import adjustable_sizes, build
from riccati_verify.runner.drawing import draw_cases
from riccati_verify.runner.errors import noting_crashes
from riccati_verify.runner.far_ends import FarEnds
from riccati_verify.runner.findings import describe
from riccati_verify.runner.hunt import Hunt
from riccati_verify.runner.inputs import fingerprint
from riccati_verify.runner.profiles import Effort, Profile, Sizes
from riccati_verify.runner.screen import suited
from riccati_verify.runner.summary import conclude
from riccati_verify.runner.tally import Tally
from riccati_verify.runner.time_limit import Overdue
from riccati_verify.runner.trial import Trial

_ROUNDS = 8  # of `cases` examples each, to make up for repeated, skipped and unresolved ones
_LEAST_ROUND = 50
_FIRST_CASES = 8
_SMALL_STACK = 12
_MOST_FRUITLESS = 2  # stacks of candidates with no new end
_CANDIDATES = 128  # from which one case is chosen to stretch the scope
_SHRINKING_SECONDS = 10
_ATTEMPTS_AT_A_SIZE = 6
_SURE_SIZES = 3
_LOOSE = 1 / 4  # a bound whose ratio stays below this gets only a third of the climbs


def derive_seed(*parts: object) -> int:
    """One seed for each claim and round; a shared one would give them all the same draws."""
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:8])


def audit_claim(claim: Claim, profile: Profile, seed: int, *, needs_variant: bool = True) -> ClaimRecord:
    start, effort = time.process_time(), profile.effort(claim.place.role)
    tally, rng = Tally(claim, effort), np.random.default_rng(derive_seed(seed, claim.id))
    needed, problems, unmet = 1, list[str](), ""
    with noting_crashes(problems):
        unmet = run_pinned(tally)
        if claim.family and not tally.is_violated:
            needed = tally.decided + effort.cases
            _Audit(tally, effort, seed, rng).run(needed)
        if not tally.is_violated:
            tally.findings += tally.pooling.run(rng, effort.cases)
            unmet = unmet or tally.pooling.doubt
            for trial in tally.pooling.witnesses:
                tally.look_for_witnesses(trial, claim.arithmetics.search)
        tally.refute_variants()
        if not tally.is_violated:
            tally.cross_check()
    record = tally.record()
    if problem := tally.inexact or next(iter(problems), ""):
        record.status, record.reason = "error", problem
    elif unmet:
        record.status, record.reason = "undecided", unmet
    record.seconds = time.process_time() - start
    return conclude(record, needed=needed, needs_variant=needs_variant, obstacle=tally.commonest_obstacle)


def run_pinned(tally: Tally) -> str:
    """Run the cases that the claim names. Returns what they failed to show, if anything."""
    claim, unmet = tally.claim, ""
    for inputs in claim.named_cases:
        trial = Trial(claim, claim.case(inputs))
        must_attain = any(inputs is case for case in claim.attained)
        arithmetic = claim.arithmetics.final if must_attain else claim.arithmetics.search
        try:
            judgement = tally.settle(trial, arithmetic, pinned=True)
        except (Exception, SystemExit):
            tally.crashed = trial.case
            raise
        tally.count(trial, judgement, pinned=True)
        tally.look_for_witnesses(trial, arithmetic)
        if judgement.verdict == Verdict.VIOLATED:
            tally.findings.append(describe(trial, judgement))
            break  # one is enough, and a larger case might take hours to confirm
        if judgement.verdict != Verdict.HOLDS:
            unmet = f"a pinned case is {judgement.verdict.name.lower()}: {judgement.reason or 'in mpmath'}"
        elif must_attain and judgement.ratio != 1:
            unmet = f"the bound is not attained where it should be: the ratio is {judgement.ratio}"
        if claim.correction and inputs is claim.correction.on:
            refutation = trial.confirm(claim.correction.reading)
            if refutation.verdict == Verdict.VIOLATED:
                tally.refuted[claim.correction.reading] = True
                tally.findings.append(describe(trial, refutation, claim.correction.reading))
    return unmet


class _Audit:
    """The drawn cases of one claim. The cheap moves come first, so that a false claim falls quickly."""

    def __init__(self, tally: Tally, effort: Effort, seed: int, rng: np.random.Generator) -> None:
        self.tally, self.claim, self.effort, self.seed, self.rng = tally, tally.claim, effort, seed, rng
        self.hunt = Hunt(tally, self.claim.arithmetics.search, rng, _SHRINKING_SECONDS)
        self.hunt.screen.divides = effort.surveys > 0  # one short climb cannot afford it
        self.visited: set[int] = set()
        self.drawn = 0  # Hypothesis's cases that were decided
        self.spent = self._since = 0.0  # on the other moves
        self.sizes: list[Sizes] = []
        self.climbs = self.rounds = 0

    def run(self, needed: int) -> None:
        effort, adjustable = self.effort, adjustable_sizes(self.claim) if self.effort.sizes else set()
        resized = (Sizes(**{name: getattr(sizes, name) for name in adjustable}) for sizes in effort.sizes)
        self.sizes = [sizes for sizes in dict.fromkeys(resized) if any(sizes)]
        if effort.surveys:
            self._draw(lambda: self.drawn >= _FIRST_CASES)
            self._survey(effort.surveys // 3)
            self._climb(effort.climbs // 8)
        self._draw(lambda: self.drawn >= effort.drawn)
        for rung, sizes in enumerate(self.sizes):
            before = self.spent
            self._grow(sizes)
            if rung >= _SURE_SIZES - 1 and self.spent - before > effort.seconds / 30:
                break  # the next could take all the time that is left for climbing
        self._stretch()
        self._survey(effort.surveys - effort.surveys // 3)
        self._climb(effort.climbs, effort.patterned)
        self._top_up(needed)
        self._draw(self._has_refuted_variants)

    def _top_up(self, needed: int) -> None:
        """Decide plain cases until there are enough: in small stacks while that works, and then one by one."""
        tally, screen, before = self.tally, self.hunt.screen, -1
        if self.claim.stacked and self.hunt.arithmetic.rough and tally.can_screen:
            while before < tally.decided < needed and not tally.is_violated:
                before = tally.decided
                self.hunt.survey(screen.fresh(self.hunt.template(PLAIN), _SMALL_STACK))
        self._draw(lambda: tally.decided >= needed, wide=False)

    def _has_refuted_variants(self) -> bool:
        self.tally.refute_variants()
        return all(self.tally.refuted.values())

    def _is_over(self) -> bool:
        return self.tally.is_violated or self.spent + time.process_time() - self._since > self.effort.seconds

    def _draw(self, is_enough: Callable[[], bool], *, wide: bool = True) -> None:
        def is_done() -> bool:
            return self.tally.is_violated or is_enough()

        def visit(case: Case, tape: Tape) -> bool:
            if (key := fingerprint(case)) not in self.visited:
                self.visited.add(key)
                before = self.tally.decided
                if trial := self.hunt.examine(case, tape, key=key):
                    self.drawn += self.tally.decided - before
                    self.tally.look_for_witnesses(trial, suited(self.hunt.arithmetic, tape))
            return is_done()

        for _ in range(_ROUNDS):
            if is_done():
                return
            self.rounds += 1
            seed = derive_seed(self.seed, self.claim.id, self.rounds)
            draw_cases(self.claim, max(self.effort.cases, _LEAST_ROUND), seed, visit, wide=wide)

    def _grow(self, sizes: Sizes) -> None:
        """Decide some cases of these sizes. One that takes too long is left out of the scope, with all larger ones."""
        arithmetics, effort, decided = self.claim.arithmetics, self.effort, 0
        arithmetic = arithmetics.search if arithmetics.ordered else arithmetics.bulk(self.rng)
        with self._timed():
            for reach in islice(cycle((WIDE[0], PLAIN)), _ATTEMPTS_AT_A_SIZE + effort.of_a_size - 1):
                is_slow = time.process_time() - self._since > effort.seconds / 80
                if self._is_over() or decided == effort.of_a_size or (decided and is_slow):
                    return
                case, tape = build(self.claim, self._template(reach, sizes), self.rng)
                decided += bool(self.hunt.examine(case, tape, arithmetic))

    def _stretch(self) -> None:
        """Decide cases at the far ends of the ranges, where the scope still lacks them."""
        screen, far_ends, fruitless = self.hunt.screen, FarEnds(), 0
        with self._timed():
            for _ in range(self.effort.stretches):
                if self._is_over() or fruitless == _MOST_FRUITLESS:
                    return
                tape = screen.fresh(self.hunt.template(WIDEST), _CANDIDATES)
                stack = screen.build(tape, verify=screen.is_users)
                if (index := far_ends.choose(stack, self.tally.scope.ranges) if stack else 0) is None:
                    fruitless += 1
                elif not self.hunt.examine(*build(self.claim, tape.member(index))):
                    far_ends.one_at_a_time = True

    def _survey(self, count: int) -> None:
        """Stacks of random cases over every reach; a third of them are larger than usual."""
        with self._timed():
            for k, reach in zip(range(count), cycle((PLAIN, *WIDE)), strict=False):
                if self._is_over() or not self.tally.can_screen:
                    return
                sizes = self.sizes[k // 3 % len(self.sizes)] if self.sizes and k % 3 == 2 else Sizes()
                reach = WIDE[0] if any(sizes) and k % 2 else reach
                population = (8 if self.hunt.screen.takes_stacks else 1) * (1 if any(sizes) else 8)
                self.hunt.survey(self.hunt.screen.fresh(self._template(reach, sizes), population))

    def _climb(self, until: int, patterned: int = 0) -> None:
        """Make climbs until there have been so many, and so many more in patterns, which get a third of the time."""
        effort, patterns, in_patterns = self.effort, list(islice(cycle(self.sizes), patterned)), 0.0
        with self._timed():
            while self.tally.can_climb and not self._is_over():
                is_loose = self.climbs > effort.climbs / 3 and 0 < self.tally.worst_searched < _LOOSE
                is_done, now = self.climbs >= until or is_loose, time.process_time()
                if patterns and (is_done or 3 * in_patterns < now - self._since):
                    self._ascend_in_pattern(patterns.pop(0))
                    in_patterns += time.process_time() - now
                elif is_done:
                    return
                else:
                    self._ascend()

    def _ascend_in_pattern(self, sizes: Sizes) -> None:
        """At large sizes, random entries are far from any worst case, and too many to optimize."""
        effort, template = self.effort, self._template(PATTERNED[self.rng.integers(len(PATTERNED))], sizes)
        self.hunt.ascend(template, 3, effort.population // 2, effort.generations, self._is_over, patterned=True)

    def _ascend(self) -> None:
        """One climb. Every eighth is larger than usual."""
        effort, limit = self.effort, METER.made + self.effort.work
        reach = MODERATE if effort.moderate else CLIMBED[self.climbs % len(CLIMBED)]
        self.climbs += 1
        grown = self.sizes and self.climbs % 8 == 0
        sizes = self.sizes[self.rng.integers(len(self.sizes[:3]))] if grown else Sizes(reach.dimension)

        def is_over() -> bool:
            return METER.made > limit or self._is_over()

        self.hunt.ascend(self._template(reach, sizes), effort.shapes, effort.population, effort.generations, is_over)

    def _template(self, reach: Reach, sizes: Sizes) -> Tape:
        return self.hunt.template(replace(reach, **sizes._asdict()))

    @contextmanager
    def _timed(self) -> Iterator[None]:
        """Count the block towards the seconds of the effort. A larger case that passes its time limit ends them."""
        self._since = time.process_time()
        try:
            yield
        except Overdue:
            if self.hunt.confirming or not self.hunt.has_grown:
                raise
            self.spent, self.tally.crashed = inf, None
            self.tally.skipped["a larger case passed the time limit"] += 1
        self.spent += time.process_time() - self._since
