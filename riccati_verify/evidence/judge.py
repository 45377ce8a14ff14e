"""From the evidence on one case to a verdict. Each arithmetic has its own rule, and docs/evidence.md states them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Verdict, current
from riccati_verify.arithmetic.comparisons import Marks, Points
from riccati_verify.evidence.relations import Evidence

__all__ = ["Judgement", "Reading", "Verdict"]


class Reading(Points):
    """The numbers that some evidence compares, in the current arithmetic."""

    def __init__(self, evidence: Iterable[Evidence]) -> None:
        self.arithmetic = current()
        parts = [sides for piece in evidence for sides in piece.sides()]
        super().__init__(parts, self.arithmetic.batch, self.arithmetic.dtype)


class Judgement(NamedTuple):
    """The verdict on one case. `point` is the worst violation in `reading`, or else the tightest bound."""

    verdict: Verdict
    ratio: float | None = None
    marks: Marks[Reading] | None = None
    point: int = 0
    reason: str = ""
    is_final: bool = False  # unresolved for a reason that more precision would not remove

    @property
    def reading(self) -> Reading | None:
        return self.marks.points if self.marks else None

    @classmethod
    def of(cls, marks: Marks[Reading]) -> "Judgement":
        verdict = Verdict(int(marks.case_verdicts))
        if verdict == Verdict.SKIPPED:
            return cls(verdict, reason="only trivial or empty comparisons")
        point = int(np.where(marks.verdicts == verdict, marks.ratios, -2).argmax())
        ratio = float(marks.ratios[point])
        return cls(verdict, ratio if ratio >= 0 else None, marks, point)
