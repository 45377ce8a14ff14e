"""What a subject says that it computes, and for which inputs."""

from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from riccati_verify.errors import InputError

Contract: TypeAlias = Literal["exact", "mean", "denkf", "stochastic"]
Missing: TypeAlias = Literal["entries", "rows", "none"]
Inflation: TypeAlias = Literal["prior", "posterior"]
LARGEST_SIZE = 256


@dataclass(frozen=True)
class Promise:
    """Each field but the first is an option of `conform`, and a keyword of `parametrize_with_checks`."""

    kind: str
    contract: Contract = "exact"
    members_in_rows: bool = False
    diagonal_r: bool = False
    definite_p: bool = False  # and definite Q, where there is one
    float32: bool = False
    tolerance: float = 0  # an error that the subject makes on purpose, such as an iteration's
    missing: Missing = "entries"
    time_invariant: bool = False
    inflation: Inflation | None = None
    dimension: int | None = None
    observations: int | None = None
    members: int | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        for name, options in (("contract", Contract), ("missing", Missing), ("inflation", Inflation)):
            if name in self.declared and (value := getattr(self, name)) not in get_args(options):
                raise InputError(f"{name} must be one of {', '.join(get_args(options))}, not {value!r}")
        if not 0 <= self.tolerance <= 1e-3:
            raise InputError(f"the tolerance must be between 0 and 0.001, not {self.tolerance}")
        for name, least in (("dimension", 1), ("observations", 1), ("members", 2)):
            if name in self.declared and (size := getattr(self, name)) not in range(least, LARGEST_SIZE + 1):
                raise InputError(f"{name} must be a whole number from {least} to {LARGEST_SIZE}, not {size!r}")
        if self.definite_p and self.members and self.members <= (self.dimension or 1):
            raise InputError("a definite P needs more members than variables")

    @property
    def declared(self) -> list[str]:
        """The fields that are not at their defaults."""
        return [field.name for field in fields(self)[1:] if getattr(self, field.name) != field.default]

    @property
    def dtype(self) -> str:
        return "float32" if self.float32 else "float64"
