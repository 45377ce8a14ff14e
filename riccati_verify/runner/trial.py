"""One claim on one case, in whichever arithmetics it takes to reach a verdict."""

from collections.abc import Iterator

import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Arithmetic, ArithmeticName, Float64, Modular, Mpmath, OutOfDomain, Rational, using
from riccati_verify.evidence import Claim, Evidence, Skipped, Unresolved
from riccati_verify.evidence.judge import Judgement, Reading, Verdict, judge_exactly, judge_in_float64, judge_in_mpmath
from riccati_verify.evidence.relations import gather
from riccati_verify.runner.inputs import lift

_DOUBLINGS = 4
_ARITHMETICS = {"float64": Float64(), "rational": Rational(), "modular": Modular(), "mpmath": Mpmath()}
BREAKDOWNS = (ArithmeticError, np.linalg.LinAlgError)


def search_arithmetic(claim: Claim) -> Arithmetic:
    return _ARITHMETICS[claim.arithmetics[0]]


class Trial:
    """Each method judges the claim itself, or the false variant that it is given by name."""

    def __init__(self, claim: Claim, case: Case) -> None:
        self.claim, self.case = claim, case
        self._evidence: dict[Arithmetic, list[Evidence]] = {}

    @property
    def evidence(self) -> list[Evidence]:
        """From the first evaluation that succeeded, if any."""
        return next(iter(self._evidence.values()), [])

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(name for piece in self.evidence for name in piece.unlike))

    @property
    def arithmetics(self) -> set[ArithmeticName]:
        return {arithmetic.name for arithmetic in self._evidence}

    def read(self, arithmetic: Arithmetic, variant: str | None = None) -> Reading:
        with using(arithmetic), np.errstate(all="ignore"):
            if arithmetic not in self._evidence:
                inputs = {name: lift(value) for name, value in self.case.values.items()}
                self._evidence[arithmetic] = gather(self.claim.check, inputs)
            evidence = self._evidence[arithmetic]
            if variant is None:
                return Reading(evidence)
            try:
                return Reading(piece.variant(variant) for piece in evidence if variant in piece.unlike)
            except (ValueError, *BREAKDOWNS) as error:
                # A wrong formula may not even fit the shapes. That refutes nothing.
                raise Skipped(str(error)) from error

    def judge(self, arithmetic: Arithmetic, variant: str | None = None) -> Judgement:
        try:
            if arithmetic.name == "mpmath":
                return judge_in_mpmath(self._ever_more_precisely(variant)).judgement()
            if arithmetic.exact:
                return judge_exactly(self.read(arithmetic, variant)).judgement()
            with np.errstate(all="ignore"):
                return judge_in_float64(self.read(arithmetic, variant)).judgement()
        except Skipped as reason:
            return Judgement(Verdict.SKIPPED, reason=str(reason))
        except Unresolved as reason:
            return Judgement(Verdict.UNRESOLVED, reason=str(reason))
        except BREAKDOWNS:
            if arithmetic.name == "modular":
                return Judgement(Verdict.SKIPPED, reason="zero pivot modulo the prime")
            if arithmetic.name == "float64":
                return Judgement(Verdict.SUSPECT)
            raise

    def confirm(self, variant: str | None = None) -> Judgement:
        """The verdict that counts: exact where the claim is rational, and otherwise from mpmath."""
        return self.judge(Rational() if "rational" in self.claim.arithmetics else Mpmath(), variant)

    def is_violation(self, screened_in: Arithmetic) -> bool:
        verdict = self.judge(screened_in).verdict
        return (self.confirm().verdict if verdict == Verdict.SUSPECT else verdict) == Verdict.VIOLATED

    def _ever_more_precisely(self, variant: str | None) -> Iterator[Reading]:
        # The closed forms (71) and (72) lose up to 4 log2|A| bits a step.
        bits = 128 + 8 * self.case.values.get("t", 0)
        for doubling in range(_DOUBLINGS + 1):
            try:
                yield self.read(Mpmath(bits << doubling), variant)
            except (ZeroDivisionError, OutOfDomain):
                if doubling == _DOUBLINGS:
                    raise
