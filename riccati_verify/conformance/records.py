"""What `conform` stores. docs/conform.md describes these files; a released field never changes its meaning."""

from typing import Literal, TypeAlias

from msgspec import Struct

from riccati_verify.conformance.promise import Promise
from riccati_verify.evidence.records import CaseFile

Status: TypeAlias = Literal["wrong", "raised", "undecided", "lossy", "accurate", "not-applicable"]


class ConformFinding(Struct, kw_only=True):
    """One case on which the subject was not accurate."""

    status: Status
    summary: str
    cause: str = ""
    dimension: int
    inputs: dict[str, list[list[str]]]
    got: list[list[str]] | None = None
    right: list[list[str]] | None = None
    error: float | None = None
    allowed: float | None = None
    script: str
    case: CaseFile
    file: str


class CheckRecord(Struct, kw_only=True):
    id: str
    summary: str
    status: Status = "undecided"
    reason: str = ""
    cases: int = 0  # decided
    verdicts: dict[str, int] = {}
    worst_error: float | None = None
    points: list[tuple[float, float]] = []  # the error and what rounding explains, for each case
    findings: list[ConformFinding] = []
    case_files: list[str] = []


class ConformReport(Struct, kw_only=True):
    schema_version: Literal[1] = 1
    mode: Literal["conform"] = "conform"
    subject: str
    promise: Promise
    started: str
    versions: dict[str, str]
    seed: int
    complete: bool
    seconds: float
    checks: list[CheckRecord]
    remarks: list[str] = []  # on habits of the subject that are risky but not wrong

    @property
    def exit_code(self) -> int:
        statuses = {check.status for check in self.checks}
        if statuses & {"wrong", "raised"}:
            return 1
        return 0 if self.complete and "undecided" not in statuses and statuses & {"accurate", "lossy"} else 3
