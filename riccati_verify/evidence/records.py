"""What a run stores. docs/formats.md describes these files; a released field never changes its meaning."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from riccati_verify.evidence.estimates import Estimate

Status: TypeAlias = Literal["holds", "corrected", "violated", "undecided", "error", "not-run"]
Role: TypeAlias = Literal["paper", "ours", "user"]
Weight: TypeAlias = Literal["finding", "remark", "wording"]
ExactNumber: TypeAlias = Annotated[str, Meta(pattern=r"^-?[0-9]{1,400}(/[1-9][0-9]{0,399})?$")]
Count: TypeAlias = Annotated[int, Meta(ge=0)]
RATIO_BINS = 10


class SavedNumber(Struct, tag="number"):
    value: ExactNumber


class SavedMatrix(Struct, tag="matrix"):
    shape: tuple[Count, Count]
    rows: list[list[ExactNumber]]


class SavedSystem(Struct, tag="system"):
    A: SavedMatrix
    H: SavedMatrix
    R: SavedMatrix
    T: SavedMatrix
    T_inv: SavedMatrix
    r_u: Count


class SavedBlockModel(Struct, tag="block-model"):
    blocks: list[SavedSystem]
    coupling: SavedMatrix
    alpha: SavedNumber
    epsilon: SavedNumber


class SavedSequence(Struct, tag="sequence"):
    items: list["Saved"]


Saved: TypeAlias = bool | int | str | SavedNumber | SavedMatrix | SavedSystem | SavedBlockModel | SavedSequence


class CaseFile(Struct, kw_only=True):
    """The exact inputs of one case. `variant` names the false reading that it refutes, if not the claim."""

    schema_version: Literal[1] = 1
    claim: str
    variant: str | None = None
    regimes: list[str] = []
    values: dict[str, Saved]


class Curve(Struct):
    """Points to plot: the two sides of a bound along x, or a quantity beside its expected slope."""

    x: list[float]
    actual: list[float]
    bound: list[float] = []
    slope: float | None = None
    along: str = "x"


class Finding(Struct, kw_only=True):
    """A confirmed violation, of the claim or of the reading that a correction replaces."""

    where: str
    relation: Literal["=", "≤"]
    left: str
    right: str
    ratio: float | None
    matrices: tuple[list[list[str]], list[list[str]]] | None = None
    witness: list[str] | None = None  # for a Loewner order, a vector v with v' lower v = left and v' upper v = right
    script: str = ""  # recomputes it with Python and mpmath alone, where the claim can be traced
    confirmed_in: str
    curve: Curve | None = None
    case: CaseFile
    file: str


class Variant(Struct):
    name: str
    refuted: bool


class CrossCheck(Struct):
    bits: int
    dimension: int
    ratio: float | None


class Proof(Struct, kw_only=True):
    """What the prover showed. `text` is the certificate on its way to the file `certificate`."""

    status: Literal["proved", "bounded", "not-proved"]
    hypotheses: list[str] = []
    limits: list[str] = []
    reason: str = ""
    certificate: str | None = None
    text: str = ""


class Crash(Struct):
    """The case on which a claim raised an error."""

    case: CaseFile
    file: str


class ClaimRecord(Struct, kw_only=True):
    id: str
    source: str = ""
    role: Role | None = None
    defined_at: str = ""
    equations: list[int]
    statement: str
    kind: str
    constant: Literal["paper", "ours"] | None = None
    restates: list[str] = []
    correction: str | None = None
    weight: Weight | None = None
    topic: str = ""
    figures: tuple[str, str] | None = None
    gap: str | None = None
    status: Status = "not-run"
    reason: str = ""
    cases: int = 0
    skipped: dict[str, int] = {}
    unresolved: int = 0
    rounding_artefacts: int = 0
    arithmetics: list[str] = []
    regimes: dict[str, int] = {}
    worst_ratio: float | None = None
    worst_searched_ratio: float | None = None
    ratios: dict[str, float] = {}  # the largest of each labelled bound
    scope: dict[str, tuple[int | float, int | float]] = {}  # least and greatest over the decided cases
    proof: Proof | None = None
    ratio_histogram: list[int] = []  # tenths from 0 to 1, then above 1
    tightest_points: list[tuple[float, float]] = []  # actual and bound, for some of the cases
    cross_check: CrossCheck | None = None
    false_variants: list[Variant] = []
    rate: Curve | None = None
    estimates: list[Estimate] = []  # what its statistical tests exclude
    findings: list[Finding] = []
    crash: Crash | None = None
    case_files: list[str] = []
    seconds: float = 0


class Campaign(Struct, kw_only=True):
    """What a stress campaign searches; `--resume` reads it."""

    schema_version: Literal[1] = 1
    seed: int
    duration: float
    dimension: int | None = None
    horizon: int | None = None
    patterns: list[str] = []
    claims: list[str] = []  # the ids that are searched
    claims_digest: str | None = None  # of the user's claims file


class Shard(Struct, kw_only=True):
    """One finished part of a campaign. Round 0 is a quick audit of the claim; the others search."""

    schema_version: Literal[1] = 1
    round: int
    elapsed: float = 0  # on the campaign's clock, when it was stored
    record: ClaimRecord


class StatementRecord(Struct):
    """The verdict on one numbered statement or algorithm of the paper."""

    name: str
    summary: str
    verdict: str
    claims: list[str]


class Report(Struct, kw_only=True):
    schema_version: Literal[1] = 1
    mode: Literal["audit", "stress"]
    command: str
    started: str
    versions: dict[str, str]
    profile: str
    seed: int
    claims_file: str | None = None
    dimension: int | None = None
    horizon: int | None = None
    complete: bool
    seconds: float
    title: str = ""
    statements: list[StatementRecord] = []
    claims: list[ClaimRecord]

    @property
    def exit_code(self) -> int:
        statuses = {record.status for record in self.claims}
        if "violated" in statuses:
            return 1
        return 0 if self.complete and statuses and statuses <= {"holds", "corrected"} else 3
