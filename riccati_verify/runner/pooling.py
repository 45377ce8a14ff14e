"""More power for statistical evidence: the most suspicious case is run again under fresh seeds, and its trials pooled.

The drawn cases themselves are never pooled. They may share a seed, and a slack case would hide a false one.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from math import inf, isfinite, log
from typing import NamedTuple

import numpy as np

from riccati_strategies import Case, Tape, TapeDraw
from riccati_verify.arithmetic import Mpmath, Verdict, using
from riccati_verify.evidence import Claim, Unresolved
from riccati_verify.evidence.estimates import Estimate, pool
from riccati_verify.evidence.judge import Judgement
from riccati_verify.evidence.records import Finding
from riccati_verify.evidence.replicates import MOST_REPLICATES, count_replicates, replicated
from riccati_verify.evidence.statistics import Sampled, Statistical
from riccati_verify.runner.findings import describe
from riccati_verify.runner.inputs import dimension, fingerprint
from riccati_verify.runner.trial import Trial

_CANDIDATES = 8
_FIRST_COUNT, _GROWTH = 8, 4  # of seeds, from one look to the next
_MOST_IN_AN_AUDIT = 8192
_MOST_TRIALS = 2**22
_LARGEST_CONFIRMED = 12
# Evidence that a true claim shows with less than the first chance is followed up. If at the end the chance is
# below the second, the claim is undecided.
_LEANING, _DOUBTFUL = 1 / 40, 1 / 200


class _Look(NamedTuple):
    trial: Trial
    judgement: Judgement
    suspicion: float  # -log of the chance that one of its tests would look this bad for a true claim

    @classmethod
    def at(cls, trial: Trial, judgement: Judgement) -> "_Look":
        pieces, suspicion = _sampled(trial), -inf
        if pieces:
            with suppress(Unresolved):
                suspicion = max(piece.suspicion() for piece in pieces) - log(len(pieces))
        return cls(trial, judgement, suspicion)

    @property
    def trials(self) -> int:
        return max(len(draws) for piece in _sampled(self.trial) for draws in piece.draws)

    def is_less_likely_than(self, chance: float) -> bool:
        return self.suspicion > -log(chance)


def _sampled(trial: Trial) -> list[Sampled]:
    return [piece for piece in trial.evidence if isinstance(piece, Sampled)]


def _most_suspicious(looks: list[_Look], count: int) -> list[_Look]:
    return sorted(looks, key=lambda look: (-look.suspicion, dimension(look.trial.case)))[:count]


class Pooling:
    """Is shown the cases of one claim, and then says what its statistics exclude."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.candidates: list[_Look] = []
        self.seen = 0
        self.samples: set[int] = set()  # hashes, since cases with a fixed seed may all repeat one test
        self.witnesses: list[Trial] = []  # pooled cases, which may refute a false variant that no single case does
        self.estimates: list[Estimate] = []
        self.doubt = ""  # why the claim can be neither refuted nor said to hold

    def watch(self, trial: Trial, judgement: Judgement) -> None:
        if judgement.verdict not in (Verdict.HOLDS, Verdict.UNRESOLVED):
            return
        if not self.estimates and judgement.verdict == Verdict.HOLDS:
            self.estimates = _estimates(trial)
        if (look := _Look.at(trial, judgement)).suspicion > -inf:
            self.seen += 1
            self.samples.add(hash(b"".join(draws.tobytes() for piece in _sampled(trial) for draws in piece.draws)))
            self.candidates = _most_suspicious([*self.candidates, look], _CANDIDATES)

    def run(self, rng: np.random.Generator, cases: int) -> list[Finding]:
        """For an audit: about as many seeds as it has `cases`, and more while the evidence leans against the claim."""

        def wants_more(look: _Look) -> bool:
            count = count_replicates(look.trial.case.values)
            if look.is_less_likely_than(_LEANING):
                return count < max(_MOST_IN_AN_AUDIT, 32 * cases)
            sharp = all(piece.is_sharp() for piece in _sampled(look.trial))
            # A claim with few cases may have made each of them costly.
            return count < min(cases, 32 * self.seen) and look.trials < 500 * cases and not sharp

        return self._run(rng, wants_more)

    def run_for(self, rng: np.random.Generator, seconds: float) -> list[Finding]:
        """For a shard of a campaign, which leaves its `doubt` to the sum of all the shards."""
        if self.seen * _GROWTH < _FIRST_COUNT:  # the shard is too short for this claim
            return []
        deadline, total = time.monotonic() + seconds, list[Estimate]()

        def has_time(_: _Look) -> bool:
            return (now := time.monotonic()) + (now - start) * (_GROWTH - 1) < deadline

        while True:
            start = time.monotonic()
            findings = self._run(rng, has_time)
            adds_up = any(estimate.excess for estimate in self.estimates)
            total = self.estimates = pool(total + self.estimates)
            self.witnesses.clear()
            if findings or not adds_up or 2 * time.monotonic() - start > deadline:
                return findings

    def _run(self, rng: np.random.Generator, wants_more: Callable[[_Look], bool]) -> list[Finding]:
        if not self.candidates:
            return []
        case = self._choose(rng)
        # Fresh seeds again: the trials that chose this case are biased against it.
        look, count, firsts = None, _FIRST_COUNT, self._fresh_seeds(case, rng)
        while firsts and (look := self._look(case, firsts, count)):
            count *= _GROWTH
            self.witnesses += [look.trial] if look.trial.variants else []
            if look.judgement.verdict > Verdict.UNRESOLVED:
                if (judgement := look.trial.confirm()).verdict == Verdict.VIOLATED:
                    return [describe(look.trial, judgement)]
                self.doubt = "its pooled trials fail in float64 and not in mpmath"
                self.estimates = []
                return []
            if count > MOST_REPLICATES or look.trials * _GROWTH > _MOST_TRIALS or not wants_more(look):
                break
        if look:
            self._conclude(look, Trial(self.claim, case))
        else:
            self._conclude_unpooled()
        return []

    def _choose(self, rng: np.random.Generator) -> Case:
        """The worse half of the candidates goes on to more seeds, until one is left."""
        distinct: dict[int, _Look] = {}
        for look in self.candidates[: 1 + self.seen // 12]:
            seedless = {**look.trial.case.values, **dict.fromkeys(self._seed_names(look.trial.case), 0)}
            if not distinct or look.suspicion > 0:
                distinct.setdefault(fingerprint(Case(seedless)), look)
        cases, count = [look.trial.case for look in distinct.values()], 2
        while len(cases) > 1:
            looks = [self._look(case, self._fresh_seeds(case, rng), count) for case in cases]
            worst_first = np.argsort([-look.suspicion if look else inf for look in looks], kind="stable")
            cases, count = [cases[i] for i in worst_first[: len(cases) // 2]], 2 * count
        return cases[0]

    def _seed_names(self, case: Case) -> list[str]:
        """The inputs that are named as seeds, or that the family fills with `draw.seed()`."""
        marked = self.claim.family.build(_MarkingSeeds(Tape())).values if self.claim.family else {}
        whole = [name for name, value in case.values.items() if isinstance(value, int)]
        return [name for name in whole if "seed" in name.lower() or marked.get(name) is _MarkingSeeds.MARK]

    def _fresh_seeds(self, case: Case, rng: np.random.Generator) -> dict[str, int]:
        return {name: int(rng.integers(2**32)) for name in self._seed_names(case)}

    def _look(self, case: Case, firsts: dict[str, int], count: int) -> _Look | None:
        """None if the trials cannot be pooled."""
        seeds = {name: replicated(first, count) for name, first in firsts.items()}
        trial = Trial(self.claim, Case({**case.values, **seeds}, case.regimes))
        look = _Look.at(trial, trial.judge(self.claim.arithmetics.search))
        return look if look.suspicion > -inf else None

    def _conclude(self, look: _Look, single: Trial) -> None:
        # Among few seeds, noise that they partly share could pass unseen, and would build up over the shards.
        self.estimates = _estimates(look.trial, independent=count_replicates(look.trial.case.values) > _FIRST_COUNT)
        leans = any(estimate.excess and estimate.excess.total > 0 for estimate in self.estimates)
        if leans and not self._survives_precision(single):
            self.estimates = _estimates(look.trial)
        if look.judgement.verdict == Verdict.UNRESOLVED and look.judgement.reason:
            self.doubt = f"in {look.trials:,} pooled trials, {look.judgement.reason}"
        elif look.is_less_likely_than(_DOUBTFUL):
            self.doubt = f"{look.trials:,} pooled trials lean against it, but do not refute it: run `stress` on it"

    def _conclude_unpooled(self) -> None:
        look = self.candidates[0]
        self.estimates = _estimates(look.trial)
        if look.is_less_likely_than(_DOUBTFUL / len(self.samples)):
            self.doubt = (
                "its trials lean against it, and are too few to refute it: "
                "draw them all from an input named `seed`, so that they can be repeated and pooled"
            )

    def _survives_precision(self, single: Trial) -> bool:
        """A sum over shards may convict, so rounding in float64 must not be what tilts its terms."""
        if dimension(single.case) > _LARGEST_CONFIRMED:
            return False
        rough, fine = single.judge(self.claim.arithmetics.search), single.confirm()
        if not (rough.reading and fine.reading and rough.reading.shapes == fine.reading.shapes):
            return False
        return bool(np.allclose(rough.reading.gap.astype(float), fine.reading.gap.astype(float), atol=0))


class _MarkingSeeds(TapeDraw):
    MARK = 2**32 - 1

    def seed(self) -> int:
        return self.MARK


def _estimates(trial: Trial, *, independent: bool = False) -> list[Estimate]:
    """One for each statistical test of a case. Only those from `independent` trials keep the sums that add up."""
    estimates: dict[str, Estimate] = {}
    for piece in trial.evidence:
        if isinstance(piece, Statistical):
            with suppress(Unresolved), using(Mpmath()):
                estimate = piece.estimate()
                # The tests of one case share their trials, so they must never be added to each other.
                if estimate.label in estimates:
                    estimate.label = f"{estimate.label} ({len(estimates) + 1})".strip()
                estimate.excess = estimate.excess if independent else None
                estimates[estimate.label] = estimate
    return [estimate for estimate in estimates.values() if isfinite(estimate.high - estimate.low)]
