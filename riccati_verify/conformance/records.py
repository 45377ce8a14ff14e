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
    steps: int | None = None  # of a whole run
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
    points: list[tuple[float, float]] = []  # for each case, the error and the limit that decided its status
    point_statuses: list[Status] = []
    ordinary: bool = False
    detection_limit: float | None = None  # the least relative bias in a variance that it would have seen
    findings: list[ConformFinding] = []
    case_files: list[str] = []


class ShownRange(Struct, kw_only=True):
    """The widest range of one measure of hardness in which all the cases were good."""

    of: str
    accurate: tuple[float, float] | None = None
    usable: tuple[float, float] | None = None  # no error above 0.001
    tried: tuple[float, float]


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
    ranges: list[ShownRange] = []
    remarks: list[str] = []  # on habits of the subject that are risky but not wrong

    @property
    def exit_code(self) -> int:
        statuses = {check.status for check in self.checks}
        if statuses & set(failing(self.promise)):
            return 1
        return 0 if self.complete and "undecided" not in statuses and statuses & {"accurate", "lossy"} else 3


def failing(promise: Promise) -> tuple[Status, ...]:
    return ("wrong", "raised", "lossy") if promise.strict else ("wrong", "raised")
