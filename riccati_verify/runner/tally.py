"""What the search of one claim has seen so far."""

from bisect import insort
from collections import Counter
from contextlib import suppress
from math import isfinite
from typing import NamedTuple

import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Arithmetic, Array, Mpmath, Verdict
from riccati_verify.arithmetic.comparisons import NO_RATIO, as_float
from riccati_verify.evidence import Claim
from riccati_verify.evidence.judge import Judgement
from riccati_verify.evidence.rates import Rate
from riccati_verify.evidence.records import RATIO_BINS, ClaimRecord, Crash, CrossCheck, Curve, Finding, Variant
from riccati_verify.evidence.statistics import Statistical
from riccati_verify.runner.case_files import file_name, to_case_file
from riccati_verify.runner.findings import describe
from riccati_verify.runner.inputs import dimension, fingerprint, fingerprints
from riccati_verify.runner.pooling import Pooling
from riccati_verify.runner.profiles import Effort
from riccati_verify.runner.scope import Scope, sizes
from riccati_verify.runner.screen import Screened
from riccati_verify.runner.summary import MOST_POINTS, blank_record
from riccati_verify.runner.trial import Trial

_WITNESSES = 3  # suspects kept for each false variant, until one is confirmed
_CROSS_CHECKS = 3  # cases tried, until mpmath resolves one
# Once a float is known to spoil a claim, only a gap that a far larger nudge cannot explain is a counterexample.
_LARGE_NUDGE = 2.0**-12


class Decided(NamedTuple):
    ratio: float | None
    dimension: int
    trial: Trial


class Tally:
    def __init__(self, claim: Claim, effort: Effort) -> None:
        self.claim, self.rechecks, self.small = claim, effort.rechecks, effort.small
        self.decided = self.unresolved = self.artefacts = 0
        self.skipped: Counter[str] = Counter()
        self.obstacles: Counter[str] = Counter()  # why cases were unresolved
        self.regimes: Counter[str] = Counter()
        self.arithmetics: set[str] = set()
        self.counted: set[int] = set()  # fingerprints, so that a repeated case counts once
        self.scope, self.pooling = Scope(), Pooling(claim)
        self.histogram = np.zeros(RATIO_BINS + 1, int)
        self.points: list[tuple[float, float]] = []
        self.worst_pinned = self.worst_searched = NO_RATIO
        self.ratios: dict[str, float] = {}  # by label
        self.tightest: dict[int, Decided] = {}  # by dimension
        self.has_bounds = self.is_statistical = False
        self.refuted: dict[str, bool] = {}
        self.witnesses: dict[str, list[tuple[int, Trial]]] = {}
        self.findings: list[Finding] = []
        self.crashed: Case | None = None
        self.floats: list[float] = []  # Python floats inside the claim that have opened a gap
        self.checked: CrossCheck | None = None
        self.rate: Curve | None = None

    @property
    def is_violated(self) -> bool:
        return any(finding.case.variant is None for finding in self.findings)

    @property
    def inexact(self) -> str:
        """The error to report if a Python float has opened a gap."""
        advice = "write number(1) / 3, and take sqrt and every solver from riccati_verify.arithmetic and .theory"
        return (
            f"a gap is only the rounding of a Python float, such as {self.floats[0]!r}: {advice}" if self.floats else ""
        )

    @property
    def can_screen(self) -> bool:
        """Whether float64 can point to failures. Among many samples of a statistic it would find only luck."""
        return self.claim.arithmetics.ordered and not self.is_statistical

    @property
    def can_climb(self) -> bool:
        return self.can_screen and self.has_bounds

    @property
    def commonest_obstacle(self) -> str:
        return next((reason for reason, _ in (self.skipped + self.obstacles).most_common(1)), "")

    def settle(self, trial: Trial, arithmetic: Arithmetic, *, pinned: bool = False) -> Judgement:
        """Judge one case, and confirm the verdict where the rules ask for that."""
        first = judgement = trial.judge(arithmetic)
        recheck = first.verdict == Verdict.UNRESOLVED and arithmetic.rough and not first.is_final
        recheck = recheck and (pinned or (self.rechecks > 0 and dimension(trial.case) <= self.small))
        if recheck or first.verdict in (Verdict.PLAUSIBLE, Verdict.SUSPECT):
            self.rechecks -= recheck and not pinned
            judgement = (first.verdict == Verdict.SUSPECT and trial.dismissal()) or trial.confirm()
            self.artefacts += first.verdict == Verdict.SUSPECT and judgement.verdict != Verdict.VIOLATED
        if judgement.verdict == Verdict.VIOLATED and (floats := self._floats_behind(trial, judgement)):
            self.crashed = self.crashed or trial.case
            self.floats = self.floats or floats
            return Judgement(Verdict.UNRESOLVED, reason="a Python float")
        return judgement

    def is_counterexample(self, trial: Trial) -> bool:
        judgement = trial.confirm()
        return judgement.verdict == Verdict.VIOLATED and not self._floats_behind(trial, judgement)

    def _floats_behind(self, trial: Trial, judgement: Judgement) -> list[float]:
        if self.floats and (reading := judgement.reading):
            # Now and then a rounded float is short by chance.
            gap, size = abs(reading.gap[judgement.point]), abs(reading.size[judgement.point])
            # On a wide case rounding can be amplified until it saturates, and then no nudge tells it from a real gap.
            is_unclear = gap * 2**24 < size or "wide" in trial.case.regimes
            return self.floats if is_unclear else trial.floats_behind(judgement, _LARGE_NUDGE)
        return trial.floats_behind(judgement)

    def count(
        self, trial: Trial, judgement: Judgement, *, pinned: bool = False, measured: bool = True, key: int | None = None
    ) -> None:
        """Count one case. Unless it is `measured`, it is left out of the scope, which saves time.

        `key` is its fingerprint, if that is known.
        """
        self.arithmetics |= trial.arithmetics
        if any(isinstance(piece, Statistical) for piece in trial.evidence):
            self.is_statistical = True
            self.pooling.watch(trial, judgement)
        if marks := judgement.marks:
            self.has_bounds = self.has_bounds or not marks.points.equality.all()
        if judgement.verdict == Verdict.SKIPPED:
            self.skipped[judgement.reason] += 1
        elif not marks or judgement.verdict not in (Verdict.HOLDS, Verdict.VIOLATED):
            self.unresolved += 1
            self.obstacles[judgement.reason or "the sides are within rounding of each other"] += 1
        else:
            if self._is_new(fingerprint(trial.case) if key is None else key) or pinned:
                ratio = NO_RATIO if judgement.ratio is None else judgement.ratio
                self._count_decided(np.array([ratio]), trial.case.regimes, pinned=pinned)
            self._keep_ratios(marks.ratios_by_label())
            if measured:
                self.scope.add(trial.case)
                self._keep(trial, judgement)

    def _keep(self, trial: Trial, judgement: Judgement) -> None:
        """What the plots and the cross-check need."""
        reading, ratio, size = judgement.reading, judgement.ratio, dimension(trial.case)
        assert reading
        if ratio is not None and (len(self.points) < MOST_POINTS or ratio > 1):
            sides = as_float(reading.left[judgement.point]), as_float(reading.right[judgement.point])
            self.points += [sides] if all(map(isfinite, sides)) else []
        if judgement.verdict == Verdict.HOLDS and reading.arithmetic.cross_checks:
            check = CrossCheck(reading.arithmetic.bits, size, ratio)
            self.checked = max(self.checked or check, check, key=_tightness)
        elif judgement.verdict == Verdict.HOLDS and not (ratio is None and self.tightest and _is_long(trial.case)):
            seen = Decided(ratio, size, trial)
            self.tightest[size] = max(self.tightest.get(size, seen), seen, key=_tightness)
        self.rate = self.rate or _rate_curve(trial)

    def count_stack(self, screened: Screened) -> None:
        """Count the cases of a stack that float64 has judged. Its suspects are counted when they are settled."""
        verdicts, stack = screened.verdicts, screened.stack
        if stack is None:
            return
        self.arithmetics.add("float64")
        self.has_bounds = self.has_bounds or screened.has_bounds
        if skipped := int(np.sum(verdicts == Verdict.SKIPPED)):
            self.skipped["trivial, or outside the hypotheses"] += skipped
        self.unresolved += int(np.isin(verdicts, (Verdict.PLAUSIBLE, Verdict.UNRESOLVED)).sum())
        keys = fingerprints(stack, len(verdicts))
        holds = np.array([k for k in np.flatnonzero(verdicts == Verdict.HOLDS).tolist() if self._is_new(keys[k])], int)
        if len(holds):
            self._count_decided(screened.ratios[holds], stack.regimes)
            self._keep_ratios([(label, ratios[holds]) for label, ratios in screened.ratios_by_label])
            self.scope.add(stack, holds)

    def _is_new(self, key: int) -> bool:
        known = len(self.counted)
        self.counted.add(key)
        return len(self.counted) > known

    def _keep_ratios(self, by_label: list[tuple[str, Array]]) -> None:
        for label, ratios in by_label:
            if (largest := float(np.max(ratios))) >= self.ratios.get(label, 0):
                self.ratios[label] = largest

    def _count_decided(self, ratios: Array, regimes: frozenset[str], *, pinned: bool = False) -> None:
        self.decided += len(ratios)
        self.regimes.update(dict.fromkeys(regimes, len(ratios)))
        worst = float(ratios.max())
        if worst >= 0:
            ranked = ratios[ratios >= 0]
            bins = np.where(ranked > 1, RATIO_BINS, np.minimum(ranked * RATIO_BINS, RATIO_BINS - 1))
            self.histogram += np.bincount(bins.astype(int), minlength=RATIO_BINS + 1)
            if pinned:
                self.worst_pinned = max(self.worst_pinned, worst)
            else:
                self.worst_searched = max(self.worst_searched, worst)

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
        for name, kept in self.witnesses.items():
            self.refuted[name] |= any(trial.confirm(name).verdict == Verdict.VIOLATED for _, trial in kept)
            kept.clear()

    def _to_cross_check(self) -> list[Trial]:
        """The tightest small cases, or else the smallest case. A statistical case is costly at any size."""
        largest = max(0 if self.is_statistical else self.small, min(self.tightest, default=0))
        small = [seen for size, seen in self.tightest.items() if size <= largest]
        return [seen.trial for seen in sorted(small, key=_tightness, reverse=True)[:_CROSS_CHECKS]]

    def cross_check(self, chosen: Trial | None = None) -> None:
        """Recompute in mpmath a case that held: by default, the tightest small one."""
        for trial in [chosen] if chosen else self._to_cross_check():
            judgement = self.settle(trial, Mpmath())
            self.arithmetics |= trial.arithmetics
            if judgement.verdict == Verdict.HOLDS and judgement.reading:
                self.checked = CrossCheck(judgement.reading.arithmetic.bits, dimension(trial.case), judgement.ratio)
                return
            if judgement.verdict == Verdict.VIOLATED:
                if trial.confirm().verdict != Verdict.VIOLATED:
                    self.crashed = trial.case
                    raise ArithmeticError("mpmath contradicts exact arithmetic")
                self.findings.append(describe(trial, judgement))
                return

    def record(self) -> ClaimRecord:
        record = blank_record(self.claim)
        record.cases, record.unresolved, record.rounding_artefacts = (self.decided, self.unresolved, self.artefacts)
        record.skipped, record.regimes = dict(+self.skipped), dict(sorted(self.regimes.items()))
        record.arithmetics, record.scope, record.ratios = sorted(self.arithmetics), self.scope.ranges, self.ratios
        # Shrinking may have led to a worse violation than the one that was drawn.
        shrunk = [f.ratio for f in self.findings if f.ratio and f.relation == "≤" and f.case.variant is None]
        worst = max(self.worst_pinned, self.worst_searched, *(shrunk if self.worst_searched > 1 else ()))
        record.worst_ratio = worst if worst >= 0 else None
        record.worst_searched_ratio = self.worst_searched if self.worst_searched >= 0 else None
        record.ratio_histogram = self.histogram.tolist() if worst >= 0 else []
        record.tightest_points = self.points[-MOST_POINTS:] if self.findings else []
        record.cross_check, record.rate, record.findings = self.checked, self.rate, self.findings
        record.estimates = [] if self.is_violated else self.pooling.estimates
        record.case_files = [finding.file for finding in self.findings]
        if self.crashed and not self.is_violated:
            with suppress(TypeError, ValueError):  # the error may be that the case holds something that no case can
                saved = to_case_file(self.claim.id, self.crashed)
                record.crash = Crash(saved, file_name(saved))
                record.case_files.append(record.crash.file)
        record.false_variants = [Variant(*pair) for pair in self.refuted.items()]
        return record


def _is_long(case: Case) -> bool:
    """Such a case is slow in mpmath and, unless it is tight, shows no more than a short one."""
    return sizes(case).get("t", 0) > 20


def _tightness(seen: Decided | CrossCheck) -> tuple[float, int]:
    return seen.ratio or 0, seen.dimension


def _rate_curve(trial: Trial) -> Curve | None:
    for rate in (piece for piece in trial.evidence if isinstance(piece, Rate)):
        curve = Curve(list(map(as_float, rate.x)), rate.curve(), slope=float(rate.expected), along=rate.along)
        if all(map(isfinite, curve.x + curve.actual)):
            return curve
    return None
