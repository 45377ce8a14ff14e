"""Rerunning one saved case, exactly or in mpmath."""

from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence import Claim
from riccati_verify.evidence.judge import Verdict
from riccati_verify.evidence.records import CaseFile, ClaimRecord
from riccati_verify.runner.case_files import to_case
from riccati_verify.runner.findings import describe
from riccati_verify.runner.summary import blank_record
from riccati_verify.runner.trial import Trial

MOST_STEPS = 10_000


def replay(claim: Claim, saved: CaseFile) -> ClaimRecord:
    """`corrected` means that the reading named in the file fails on this case, and the claim holds."""
    trial, record = Trial(claim, claim.case(to_case(saved))), blank_record(claim)
    if not isinstance(t := trial.case.values.get("t", 0), int) or not 0 <= t <= MOST_STEPS:
        raise InputError(f"t must be a whole number from 0 to {MOST_STEPS}, not {t}")
    try:
        judgement = trial.confirm()
        refutation = trial.confirm(saved.variant) if saved.variant else None
    except Unfinished:
        raise
    except Exception as error:
        raise InputError(f"{claim.id} cannot be evaluated on this case: {type(error).__name__}: {error}") from error
    record.worst_ratio = judgement.ratio
    if judgement.verdict == Verdict.VIOLATED:
        record.status, record.findings = "violated", [describe(trial, judgement)]
    elif judgement.verdict != Verdict.HOLDS:
        record.status, record.reason = "undecided", judgement.reason or "mpmath does not resolve the sides"
    elif refutation and refutation.verdict == Verdict.VIOLATED:
        record.status, record.findings = "corrected", [describe(trial, refutation, saved.variant)]
    else:
        record.status = "holds"
    return record
