"""What the search of one claim has seen so far, and the status that it justifies."""

from bisect import insort
from collections import Counter
from functools import partial
from math import isfinite
from typing import NamedTuple

import numpy as np

from riccati_strategies import Tape
from riccati_verify.arithmetic import Arithmetic, Array, Float64, Mpmath
from riccati_verify.evidence import Claim
from riccati_verify.evidence.judge import Judgement, Verdict
from riccati_verify.evidence.rates import Rate
from riccati_verify.evidence.records import RATIO_BINS, ClaimRecord, CrossCheck, Curve, Finding, Variant
from riccati_verify.runner.findings import describe
from riccati_verify.runner.inputs import dimension
from riccati_verify.runner.pooling import Pooling
from riccati_verify.runner.profiles import Profile
from riccati_verify.runner.reduction import Reduction, build
from riccati_verify.runner.summary import MOST_POINTS, blank_record
from riccati_verify.runner.trial import Trial

_WITNESSES = 3  # suspects kept for each false variant, until one is confirmed


class Decided(NamedTuple):
    ratio: float | None
    dimension: int
    trial: Trial


class Tally:
    def __init__(self, claim: Claim, profile: Profile) -> None:
        self.claim, self.rechecks = claim, profile.rechecks
        # A statistical case repeats one computation many times, so the smallest is large enough.
        self.small = 0 if claim.kind in ("probability", "rate") else profile.small
        self.decided = self.unresolved = self.artefacts = 0
        self.skipped: Counter[str] = Counter()
        self.regimes: Counter[str] = Counter()
        self.arithmetics: set[str] = set()
        self.histogram = np.zeros(RATIO_BINS + 1, int)
        self.points: list[tuple[float, float]] = []
        self.worst_pinned = self.worst_searched = -1.0
        self.tightest: dict[int, Decided] = {}  # by dimension
        self.refuted: dict[str, bool] = {}
        self.witnesses: dict[str, list[tuple[int, Trial]]] = {}
        self.findings: list[Finding] = []
        self.checked: CrossCheck | None = None
        self.ratios: dict[str, float] = {}
        self.rate: Curve | None = None
        self.pooling = Pooling(claim)

    def examine(self, trial: Trial, arithmetic: Arithmetic, *, pinned: bool = False) -> Judgement:
        """Judge one case, confirm it where the rules ask for that, and count it."""
        judgement = trial.judge(arithmetic)
        if judgement.verdict == Verdict.SUSPECT:
            judgement = trial.confirm()
            self.artefacts += judgement.verdict != Verdict.VIOLATED
        elif judgement.verdict == Verdict.UNRESOLVED and arithmetic.rough and (pinned or self.rechecks):
            self.rechecks -= not pinned
            judgement = trial.confirm()
        self._count(trial, judgement, pinned)
        self.pooling.watch(trial, judgement)
        self.arithmetics |= trial.arithmetics
        return judgement

    def _count(self, trial: Trial, judgement: Judgement, pinned: bool) -> None:
        verdict, ratio, reading, point, reason, ratios = judgement
        if verdict == Verdict.SKIPPED:
            self.skipped[reason] += 1
        elif verdict == Verdict.UNRESOLVED or reading is None:
            self.unresolved += 1
        else:
            self.count_decided(np.array([-1 if ratio is None else ratio]), trial.case.regimes, pinned=pinned)
            for label, largest in ratios:
                if largest >= self.ratios.get(label, 0):
                    self.ratios[label] = largest
            if ratio is not None and (len(self.points) < MOST_POINTS or ratio > 1):
                sides = float(reading.left[point]), float(reading.right[point])
                self.points += [sides] if all(map(isfinite, sides)) else []
            size = dimension(trial.case)
            if verdict == Verdict.HOLDS and isinstance(reading.arithmetic, Mpmath):
                check = CrossCheck(reading.arithmetic.bits, size, ratio)
                self.checked = max(self.checked or check, check, key=_tightness)
            elif verdict == Verdict.HOLDS:
                seen = Decided(ratio, size, trial)
                self.tightest[size] = max(seen, self.tightest.get(size, seen), key=_tightness)
            self.rate = self.rate or _rate_curve(trial)

    def count_decided(self, ratios: Array, regimes: frozenset[str], *, pinned: bool = False) -> None:
        """One ratio for each case; -1 where it has none."""
        self.decided += len(ratios)
        self.regimes += Counter(dict.fromkeys(regimes, len(ratios)))
        worst = float(ratios.max(initial=-1))
        if worst >= 0:
            ranked = ratios[ratios >= 0]
            bins = np.where(ranked > 1, RATIO_BINS, np.minimum(ranked * RATIO_BINS, RATIO_BINS - 1))
            self.histogram += np.bincount(bins.astype(int), minlength=RATIO_BINS + 1)
            if pinned:
                self.worst_pinned = max(self.worst_pinned, worst)
            else:
                self.worst_searched = max(self.worst_searched, worst)

    def convict(self, tape: Tape, arithmetic: Arithmetic, seconds: float) -> None:
        """Keep a confirmed violation, and then its shrunk form; the first stays if the time runs out."""
        reduction = Reduction(
            partial(build, self.claim), tape, lambda case: Trial(self.claim, case).is_violation(arithmetic)
        )
        others = self.findings
        for budget in (0, seconds):
            trial = Trial(self.claim, reduction.run(budget).case)
            self.findings = [describe(trial, trial.confirm()), *others]

    def look_for_witnesses(self, trial: Trial, arithmetic: Arithmetic) -> None:
        """Try the false variants that still stand on this case."""
        for name in trial.variants:
            kept = self.witnesses.setdefault(name, [])
            if self.refuted.setdefault(name, False):
                continue
            if len(kept) == _WITNESSES and dimension(trial.case) >= kept[-1][0]:
                continue
            verdict = trial.judge(arithmetic, name).verdict
            self.refuted[name] = verdict == Verdict.VIOLATED
            if verdict == Verdict.SUSPECT:
                # Confirming is costly, so it waits for the smallest suspects.
                insort(kept, (dimension(trial.case), trial), key=lambda pair: pair[0])
                del kept[_WITNESSES:]

    def refute_variants(self) -> None:
        """Confirm the suspects of each false variant until one stands."""
        seen = self._to_cross_check()
        for name, kept in self.witnesses.items():
            suspects = [trial for _, trial in kept]
            # That case is recomputed in any event, so it is the cheapest witness.
            if suspects and seen and seen.trial.judge(Float64(), name).verdict == Verdict.SUSPECT:
                suspects.insert(0, seen.trial)
            self.refuted[name] |= any(trial.confirm(name).verdict == Verdict.VIOLATED for trial in suspects)
            kept.clear()

    def _to_cross_check(self) -> Decided | None:
        """The tightest small case, or else the smallest case."""
        largest = max(self.small, min(self.tightest, default=0))
        return max((seen for size, seen in self.tightest.items() if size <= largest), key=_tightness, default=None)

    def cross_check(self, trial: Trial | None = None) -> None:
        """Recompute a case that held in mpmath: by default, the tightest small one."""
        if trial is None:
            if not (seen := self._to_cross_check()):
                return
            trial = seen.trial
        judgement = trial.judge(Mpmath())
        self.arithmetics |= trial.arithmetics
        if judgement.verdict == Verdict.HOLDS and judgement.reading:
            self.checked = CrossCheck(judgement.reading.arithmetic.bits, dimension(trial.case), judgement.ratio)
        elif judgement.verdict != Verdict.VIOLATED:
            self.checked = None
        elif self.claim.arithmetics.final.exact:
            raise ArithmeticError("mpmath contradicts exact arithmetic")
        else:
            self.findings.append(describe(trial, judgement))

    def record(self) -> ClaimRecord:
        record = blank_record(self.claim)
        record.cases, record.unresolved, record.rounding_artefacts = (self.decided, self.unresolved, self.artefacts)
        record.skipped, record.regimes = dict(self.skipped), dict(sorted(self.regimes.items()))
        record.arithmetics = sorted(self.arithmetics)
        # Shrinking may have led to a worse violation than the one that was drawn.
        shrunk = [f.ratio for f in self.findings if f.ratio and f.relation == "≤" and f.case.variant is None]
        worst = max(self.worst_pinned, self.worst_searched, *(shrunk if self.worst_searched > 1 else ()))
        record.worst_ratio = worst if worst >= 0 else None
        record.worst_searched_ratio = self.worst_searched if self.worst_searched >= 0 else None
        record.ratio_histogram = self.histogram.tolist() if worst >= 0 else []
        record.tightest_points = self.points[-MOST_POINTS:] if self.findings else []
        record.cross_check, record.rate, record.findings = self.checked, self.rate, self.findings
        record.ratios = self.ratios
        record.estimates = self.pooling.estimates if all(f.case.variant for f in self.findings) else []
        record.case_files = [finding.file for finding in self.findings]
        record.false_variants = [Variant(*pair) for pair in self.refuted.items()]
        return record


def _tightness(seen: Decided | CrossCheck) -> tuple[float, int]:
    return seen.ratio or 0, seen.dimension


def _rate_curve(trial: Trial) -> Curve | None:
    rates = (piece for piece in trial.evidence if isinstance(piece, Rate))
    return next(
        (Curve([float(x) for x in r.x], r.curve(), slope=float(r.expected), along=r.along) for r in rates), None
    )
