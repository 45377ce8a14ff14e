"""The audit of one claim: pinned cases, a Hypothesis search, false variants, the mpmath cross-check."""

import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import pairwise

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity

from riccati_strategies import Case, Family, Tape, from_builder
from riccati_verify.evidence import Claim
from riccati_verify.evidence.gathering import gather
from riccati_verify.evidence.judge import Verdict
from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.runner.findings import describe
from riccati_verify.runner.inputs import fingerprint
from riccati_verify.runner.profiles import Profile
from riccati_verify.runner.summary import conclude
from riccati_verify.runner.tally import Tally
from riccati_verify.runner.trial import Trial

_ROUNDS = 8  # of `profile.cases` examples each, to make up for repeated, skipped and unresolved ones
_LEAST_ROUND = 50
_SHRINKING_SECONDS = 10
_ADVICE = {  # for errors that come from FLINT
    "unsupported operand.*flint": "in exact arithmetic write number(0.5) or number(1) / 3",
    "nmods cannot be ordered": "declare arithmetics=RATIONAL",
}


def derive_seed(*parts: object) -> int:
    """One seed for each claim and round; a shared one would give them all the same draws."""
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:8])


def audit_claim(claim: Claim, profile: Profile, seed: int, *, needs_variant: bool = True) -> ClaimRecord:
    start = time.process_time()
    tally = Tally(claim, profile)
    needed, problems = 1, list[str]()
    with noting_crashes(problems):
        unmet = run_pinned(tally)
        if claim.family:
            needed = tally.decided + profile.cases
            _Search(tally, claim.family, seed).run(profile, needed)
        if not any(finding.case.variant is None for finding in tally.findings):
            tally.findings += tally.pooling.run(np.random.default_rng(derive_seed(seed, claim.id)), profile.cases)
            unmet = unmet or tally.pooling.doubt
            for trial in tally.pooling.witnesses:
                tally.look_for_witnesses(trial, claim.arithmetics.search)
        tally.refute_variants()
        tally.cross_check()
    record = tally.record()
    if problems or unmet:
        record.status, record.reason = ("error", problems[0]) if problems else ("undecided", unmet)
    record.seconds = time.process_time() - start
    return conclude(record, needed=needed, needs_variant=needs_variant)


@contextmanager
def noting_crashes(problems: list[str]) -> Iterator[None]:
    """A claim that raises gets the status `error`, with the place in its own code where it did."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [after for before, after in pairwise(frames) if before.name == gather.__name__]
        place = f" (in {own[-1].name}, line {own[-1].lineno})" if own else ""
        advice = "".join(f"; {remedy}" for symptom, remedy in _ADVICE.items() if re.search(symptom, str(error)))
        problems.append(f"{type(error).__name__}: {error}{place}{advice}")


def run_pinned(tally: Tally) -> str:
    """Run the cases that the claim names. Returns what they failed to show, if anything."""
    claim, arithmetic, unmet = tally.claim, tally.claim.arithmetics.search, ""
    for inputs in claim.named_cases:
        trial = Trial(claim, claim.case(inputs))
        must_attain = any(inputs is case for case in claim.attained)
        precise = claim.arithmetics.final if must_attain else arithmetic
        judgement = tally.examine(trial, precise, pinned=True)
        tally.look_for_witnesses(trial, precise)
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


class _Enough(BaseException):
    """Ends a Hypothesis run early; it would treat an ordinary exception as a failure, and run the case again."""


class _Search:
    def __init__(self, tally: Tally, family: Family, seed: int) -> None:
        self.tally, self.seed = tally, seed
        self.strategy = from_builder(lambda draw: (family.build(draw), draw.played))
        self.arithmetic = tally.claim.arithmetics.search
        self.ratios: dict[int, float | None] = {}  # of the cases seen, by fingerprint
        self.violation: Tape | None = None
        self.crash: Exception | None = None

    def run(self, profile: Profile, needed: int) -> None:
        for attempt in range(_ROUNDS):
            if not self.violation and not self._satisfied(needed):
                self._explore(max(profile.cases, _LEAST_ROUND), attempt, needed)
        if profile.climb and not self.violation and self.tally.worst_searched >= 0:
            self._explore(profile.climb, _ROUNDS, None)
        if self.violation:
            self.tally.convict(self.violation, self.arithmetic, _SHRINKING_SECONDS)

    def _satisfied(self, needed: int) -> bool:
        """Enough cases are decided and each false variant is refuted, or else it is worth drawing more."""
        if self.tally.decided < needed:
            return False
        self.tally.refute_variants()
        return all(self.tally.refuted.values())

    def _explore(self, examples: int, attempt: int, needed: int | None) -> None:
        """Draw until `needed` cases are decided; with None, climb towards a violation instead."""
        # Every setting is explicit, since Hypothesis loads another profile when CI is set.
        settings = hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=examples,
            phases=[Phase.generate] + [Phase.target] * (needed is None),
            database=None,
            deadline=None,
            derandomize=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )

        @hypothesis.seed(derive_seed(self.seed, self.tally.claim.id, attempt))
        @settings
        @hypothesis.given(self.strategy)
        def example(drawn: tuple[Case, Tape]) -> None:
            try:
                ratio = self._visit(*drawn)
                done = self.violation or (needed is not None and self._satisfied(needed))
            except Exception as error:
                self.crash, done = error, True
            if done:
                raise _Enough
            if needed is None and ratio is not None:
                hypothesis.target(ratio)

        with suppress(_Enough):
            example()
        if self.crash:
            raise self.crash

    def _visit(self, case: Case, tape: Tape) -> float | None:
        trial = Trial(self.tally.claim, self.tally.claim.case(case))
        key = fingerprint(trial.case)
        if key not in self.ratios:
            judgement = self.tally.examine(trial, self.arithmetic)
            self.tally.look_for_witnesses(trial, self.arithmetic)
            self.ratios[key] = judgement.ratio
            self.violation = tape if judgement.verdict == Verdict.VIOLATED else None
        return self.ratios[key]
