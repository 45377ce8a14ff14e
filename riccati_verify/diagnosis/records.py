"""What `check` reports. docs/check.md describes report.json; a released field never changes its meaning."""

from typing import Literal, TypeAlias

from msgspec import Struct

AssumptionVerdict: TypeAlias = Literal["holds", "fails", "undecided"]


class Mode(Struct):
    """An eigenvalue of one step, standing for its conjugate too, and the states that carry most of it, from 1."""

    real: float
    imaginary: float
    modulus: float
    states: list[int]


class AssumptionFinding(Struct):
    verdict: AssumptionVerdict
    reason: str
    consequence: str = ""
    modes: list[Mode] = []


class SteadySummary(Struct):
    """The steady forecast covariance. Its residual and its estimated error are relative."""

    trace: float
    norm: float
    residual: float
    error: float | None = None


class ProcessNoise(Struct):
    error_floor: float
    floor_at_members: float | None


class SimulatedFigure(Struct):
    """A simulated figure with its 95% confidence interval. An end that was not found is null."""

    estimate: float | None
    low: float | None
    high: float | None


class SizePoint(Struct):
    members: int
    error: float


class History(Struct):
    """The error against time in a few runs."""

    members: int
    times: list[int]
    runs: list[list[float]]


class Sizing(Struct):
    """Errors are relative to `scale`."""

    members: SimulatedFigure
    scale: float
    trials: int
    horizon: int
    error_at_members: SimulatedFigure | None
    by_size: list[SizePoint]
    history: History


class Localization(Struct, kw_only=True):
    J: int
    alpha: float
    epsilon: float
    assumptions: dict[str, AssumptionVerdict]
    findings: dict[str, AssumptionFinding]
    r_u: list[int]
    coupling_decay: list[float]
    steady_decay: list[float] = []
    certified_epsilon: float | None = None
    in_certified_range: bool | None = None
    bias: float | None = None
    with_localization: Sizing | None = None
    without_localization: Sizing | None = None


class Constant(Struct):
    name: str
    meaning: str
    value: float


class Settings(Struct):
    tolerance: float
    delta: float
    members: int | None
    alpha: float
    seed: int
    full: bool
    exact: bool = False

    @property
    def effort(self) -> int:
        """The factor on every budget of work."""
        return 10 if self.full else 1


class ModelSummary(Struct):
    source: str
    d: int
    d_y: int
    dt: float | None
    uncertainty: float
    origins: dict[str, str]
    unused: list[str]
    state_names: list[str]


class Diagnosis(Struct, kw_only=True):
    schema_version: Literal[1] = 1
    started: str
    versions: dict[str, str]
    seconds: float = 0
    model: ModelSummary
    settings: Settings
    assumptions: dict[str, AssumptionVerdict]
    findings: dict[str, AssumptionFinding]
    r_u: int
    modes_near_circle: int
    r_eff: float | None
    spectral_radius: float
    spectral_gap: float
    forgetting_rate: float | None
    half_life: float | None
    steady_covariance: SteadySummary | None = None
    process_noise: ProcessNoise | None = None
    members_by_theory: int | None = None
    ensemble: Sizing | None = None
    localization: Localization | None = None
    constants: list[Constant] = []
    notes: list[str] = []
    spectrum: list[tuple[float, float]]

    @property
    def exit_code(self) -> int:
        verdicts = {*self.assumptions.values(), *(self.localization.assumptions.values() if self.localization else ())}
        return 1 if "fails" in verdicts or self.process_noise else 3 if "undecided" in verdicts else 0
