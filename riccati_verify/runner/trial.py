"""One claim on one case, in whichever arithmetics it takes to reach a verdict."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Arithmetic, OutOfReach, Verdict, using
from riccati_verify.arithmetic.balls import Balls
from riccati_verify.arithmetic.literals import Nudge, nudging
from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence import Claim, Evidence, Skipped, Unresolved
from riccati_verify.evidence.judge import Judgement, Reading
from riccati_verify.evidence.replicates import count_replicates, evaluate_replicates
from riccati_verify.evidence.statistics import Statistical
from riccati_verify.runner.inputs import lift, lost_bits
from riccati_verify.runner.time_limit import time_limit

BREAKDOWNS = (ArithmeticError, np.linalg.LinAlgError)


class Trial:
    """Each method judges the claim itself, or the false variant that it is given by name."""

    def __init__(self, claim: Claim, case: Case, nudge: Nudge | None = None) -> None:
        self.claim, self.case, self.nudge = claim, case, nudge
        self._evidence: dict[Arithmetic, Sequence[Evidence]] = {}
        self._unmet: dict[Arithmetic, str] = {}  # the reason of a `require` that failed

    @property
    def evidence(self) -> Sequence[Evidence]:
        """From the first evaluation that succeeded, if any."""
        return next(iter(self._evidence.values()), [])

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(name for piece in self.evidence for name in piece.unlike))

    @property
    def arithmetics(self) -> set[str]:
        return {arithmetic.name for arithmetic in self._evidence}

    def read(self, arithmetic: Arithmetic, variant: str | None = None) -> Reading:
        limit = time_limit(f"a case of {self.claim.id}", at_least=count_replicates(self.case.values) - 1)
        with limit, using(arithmetic), np.errstate(all="ignore"):
            if arithmetic not in self._evidence:
                self._evaluate(arithmetic)
            evidence = self._evidence[arithmetic]
            if variant is None:
                with self._around():
                    return Reading(evidence)
            try:
                return Reading(piece.variant(variant) for piece in evidence if variant in piece.unlike)
            except (ValueError, *BREAKDOWNS) as error:
                # A wrong formula may not even fit the shapes. That refutes nothing.
                raise Skipped(str(error)) from error

    def _around(self) -> AbstractContextManager[None]:
        return nudging(self.nudge) if self.nudge else nullcontext()

    def _evaluate(self, arithmetic: Arithmetic) -> None:
        inputs = {name: lift(value) for name, value in self.case.values.items()}
        try:
            with self._around():
                self._evidence[arithmetic] = evaluate_replicates(self.claim.evaluate, inputs)
        except Skipped as skipped:
            if not skipped.evidence or arithmetic.batch:
                raise
            self._evidence[arithmetic], self._unmet[arithmetic] = skipped.evidence, str(skipped)

    def judge(self, arithmetic: Arithmetic, variant: str | None = None) -> Judgement:
        """A case that fails a late `require` is skipped, unless the evidence before it fails."""
        arithmetic = arithmetic.allowing_for(lambda: lost_bits(self.case))
        try:
            with np.errstate(all="ignore"):
                marks = arithmetic.judge(lambda relative: self.read(relative, variant))
        except Skipped as reason:
            return Judgement(Verdict.SKIPPED, reason=str(reason))
        except (Unresolved, OutOfReach) as reason:
            return Judgement(Verdict.UNRESOLVED, reason=str(reason), is_final=True)
        except (InputError, Unfinished):
            raise
        except Exception as error:
            verdict, cause = arithmetic.on_failure(error)
            return Judgement(verdict, reason=cause)
        judgement = Judgement.of(marks)
        if judgement.verdict < Verdict.SUSPECT and marks.points.arithmetic in self._unmet:
            return Judgement(Verdict.SKIPPED, reason=self._unmet[marks.points.arithmetic])
        return judgement

    def confirm(self, variant: str | None = None) -> Judgement:
        """The verdict that counts: exact where the claim is rational, and otherwise from mpmath."""
        return self.judge(self.claim.arithmetics.final, variant)

    def dismissal(self) -> Judgement | None:
        """That an apparent violation is only rounding, if balls show it. They are rigorous, and faster than mpmath."""
        if self.claim.kind != "bound" or not self.claim.arithmetics.rounds:
            return None
        judgement = self.judge(Balls())
        return judgement if judgement.verdict == Verdict.HOLDS else None

    def certification(self, variant: str | None = None) -> Arithmetic | None:
        """The balls that show this case to be a violation, if any do."""
        if self.claim.kind in ("probability", "rate") or not self.claim.arithmetics.rounds:
            return None
        judgements = (self.judge(Balls(bits), variant) for bits in (Balls.bits, 8 * Balls.bits))
        return next((j.reading.arithmetic for j in judgements if j.reading and j.verdict == Verdict.VIOLATED), None)

    def floats_behind(self, violation: Judgement, share: float = 2.0**-42) -> list[float]:
        """The Python floats inside the claim, if nudging them by this share of their size accounts for every gap."""
        marks, nudge = violation.marks, Nudge(share)
        if not marks or any(isinstance(piece, Statistical) for piece in self.evidence):
            return []
        before = marks.points
        try:
            after = Trial(self.claim, self.case, nudge).read(before.arithmetic)
        except (Skipped, Unresolved, *BREAKDOWNS):
            return []
        if not nudge.floats or before.shapes != after.shapes:
            return []
        with using(before.arithmetic):
            for span in before.spans:
                gaps = before.gap[span][marks.verdicts[span] == Verdict.VIOLATED]
                if gaps.size and abs(gaps).max() > 2 * abs(after.gap[span] - before.gap[span]).max():
                    return []
        return nudge.floats
