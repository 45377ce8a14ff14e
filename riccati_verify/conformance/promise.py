"""What a subject says that it computes, and for which inputs."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from riccati_verify.errors import InputError

Kind: TypeAlias = Literal["ensemble", "localized", "kalman", "riccati"]
Contract: TypeAlias = Literal["exact", "mean", "denkf", "stochastic"]

PARAMETERS: dict[Kind, tuple[str, ...]] = {
    "ensemble": ("E", "H", "R", "y"),
    "localized": ("E", "H_blocks", "R_blocks", "y"),
    "kalman": ("m", "P", "H", "R", "y"),
    "riccati": ("A", "H", "R", "Q"),
}
CONTRACTS: tuple[Contract, ...] = get_args(Contract)


@dataclass(frozen=True)
class Promise:
    kind: Kind
    contract: Contract = "exact"
    members_in_rows: bool = False
    diagonal_r: bool = False
    definite_p: bool = False  # of Q, for a Riccati solver
    float32: bool = False
    tolerance: float = 0  # an error that the subject makes on purpose, such as an iteration's

    def __post_init__(self) -> None:
        for name, value, known in (("kind", self.kind, tuple(PARAMETERS)), ("contract", self.contract, CONTRACTS)):
            if value not in known:
                raise InputError(f"the {name} must be one of {', '.join(known)}, not {value!r}")
        if not self.has_members and (self.contract != "exact" or self.members_in_rows):
            raise InputError(f"contracts and members in rows are for ensembles, not for the kind {self.kind}")
        if not 0 <= self.tolerance <= 1e-3:
            raise InputError(f"the tolerance must be between 0 and 0.001, not {self.tolerance}")

    @property
    def has_members(self) -> bool:
        return self.kind in ("ensemble", "localized")

    @property
    def dtype(self) -> str:
        return "float32" if self.float32 else "float64"
