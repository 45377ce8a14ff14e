"""One claim on one case, in whichever arithmetics it takes to reach a verdict."""

from collections.abc import Sequence

import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Arithmetic, Verdict, using
from riccati_verify.evidence import Claim, Evidence, Skipped, Unresolved
from riccati_verify.evidence.judge import Judgement, Reading
from riccati_verify.evidence.replicates import count_replicates, evaluate_replicates
from riccati_verify.runner.inputs import lift
from riccati_verify.runner.time_limit import time_limit

BREAKDOWNS = (ArithmeticError, np.linalg.LinAlgError)


class Trial:
    """Each method judges the claim itself, or the false variant that it is given by name."""

    def __init__(self, claim: Claim, case: Case) -> None:
        self.claim, self.case = claim, case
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
                return Reading(evidence)
            try:
                return Reading(piece.variant(variant) for piece in evidence if variant in piece.unlike)
            except (ValueError, *BREAKDOWNS) as error:
                # A wrong formula may not even fit the shapes. That refutes nothing.
                raise Skipped(str(error)) from error

    def _evaluate(self, arithmetic: Arithmetic) -> None:
        inputs = {name: lift(value) for name, value in self.case.values.items()}
        try:
            self._evidence[arithmetic] = evaluate_replicates(self.claim.evaluate, inputs)
        except Skipped as skipped:
            if not skipped.evidence or arithmetic.batch:
                raise
            self._evidence[arithmetic], self._unmet[arithmetic] = skipped.evidence, str(skipped)

    def judge(self, arithmetic: Arithmetic, variant: str | None = None) -> Judgement:
        """A case that fails a late `require` is skipped, unless the evidence before it fails."""
        # The closed forms (71) and (72) lose up to 4 log2|A| bits a step.
        arithmetic = arithmetic.allowing_for(8 * self.case.values.get("t", 0))
        try:
            with np.errstate(all="ignore"):
                marks = arithmetic.judge(lambda relative: self.read(relative, variant))
        except Skipped as reason:
            return Judgement(Verdict.SKIPPED, reason=str(reason))
        except Unresolved as reason:
            return Judgement(Verdict.UNRESOLVED, reason=str(reason))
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

    def is_violation(self, screened_in: Arithmetic) -> bool:
        verdict = self.judge(screened_in).verdict
        return (self.confirm().verdict if verdict == Verdict.SUSPECT else verdict) == Verdict.VIOLATED
