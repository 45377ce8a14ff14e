"""The report.json of `sharpest`. docs/sharpest.md describes it."""

from typing import Literal

from msgspec import Struct

from riccati_verify.evidence.records import CaseFile


class Row(Struct):
    """The largest ratio among the cases whose size or scale is nearest to `at`."""

    at: float
    ratio: float


class Growth(Struct):
    along: str
    rows: list[Row]
    unbounded: Literal["up", "down"] | None = None  # the way in which the ratio seems to grow without limit


class Sharpest(Struct, kw_only=True):
    id: str
    statement: str
    ratio: float | None = None
    reason: str = ""  # why there is no ratio
    violated: bool = False
    unbounded: bool = False
    confirmed_in: str = ""
    label: str = ""  # of the bound that has the ratio, if the claim has several
    case: CaseFile | None = None
    file: str | None = None
    cases: int = 0
    growth: list[Growth] = []


class SharpestReport(Struct, kw_only=True):
    schema_version: Literal[1] = 1
    mode: Literal["sharpest"] = "sharpest"
    command: str
    started: str
    versions: dict[str, str]
    seed: int
    claims_file: str | None
    complete: bool
    claims: list[Sharpest]

    @property
    def exit_code(self) -> int:
        if any(claim.violated for claim in self.claims):
            return 1
        return 0 if self.complete and all(claim.ratio is not None for claim in self.claims) else 3
