"""How a claim is declared."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from riccati_strategies import Case, Family
from riccati_verify.errors import InputError
from riccati_verify.evidence.arithmetics import EXACT, HIGH_PRECISION, RATIONAL, ROUNDED, Arithmetics
from riccati_verify.evidence.gathering import gather
from riccati_verify.evidence.late_binding import OuterVariable, trapped
from riccati_verify.evidence.records import Role, Weight
from riccati_verify.evidence.registry import registry
from riccati_verify.evidence.relations import Evidence
from riccati_verify.signatures import parameters

Kind: TypeAlias = Literal["identity", "bound", "probability", "rate", "necessity"]
Check: TypeAlias = Callable[..., Evidence | Iterable[Evidence]]
Inputs: TypeAlias = Mapping[str, Any]

_PACKAGE = Path(__file__).resolve().parents[1]


class Place(NamedTuple):
    """Where a claim is declared."""

    file: Path
    line: int

    @classmethod
    def of_caller(cls, depth: int) -> "Place":
        frame = sys._getframe(depth + 1)
        return cls(Path(frame.f_code.co_filename).resolve(), frame.f_lineno)

    @property
    def role(self) -> Role:
        if not self.file.is_relative_to(_PACKAGE / "claims"):
            return "user"
        return "ours" if self.file.is_relative_to(_PACKAGE / "claims" / "ours") else "paper"

    def __str__(self) -> str:
        """Relative to the package, or to the folder of the user's claims."""
        return f"{self.file.name if self.role == 'user' else self.file.relative_to(_PACKAGE).as_posix()}:{self.line}"


@dataclass(frozen=True)
class Correction:
    """The text fails as worded. The false variant `reading` is that wording, and fails on the case `on`.

    `note` says which reading fails, what the repair is, and whether any theorem depends on it. Corrections with
    one `topic` are one item of the report. `figures` names the left and the right number of the counterexample.
    """

    reading: str
    on: Inputs
    note: str
    weight: Weight = "finding"
    topic: str = ""
    figures: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Claim:
    id: str
    statement: str
    equations: tuple[int, ...]
    kind: Kind
    check: Check
    family: Family | None
    pinned: tuple[Inputs, ...]
    attained: tuple[Inputs, ...]
    arithmetics: Arithmetics
    stacked: bool
    constant: Literal["paper", "ours"] | None
    correction: Correction | None
    gap: str | None
    place: Place
    outdated: list[OuterVariable] = field(default_factory=list)  # variables that changed after its declaration

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return parameters(self.check)

    @property
    def named_cases(self) -> tuple[Inputs, ...]:
        """The cases that run every time."""
        return *self.pinned, *self.attained, *((self.correction.on,) if self.correction else ())

    def evaluate(self, inputs: Inputs) -> list[Evidence]:
        """Its evidence on inputs of the current arithmetic."""
        if not self.outdated:
            return gather(self.check, inputs)
        with trapped(self.outdated):
            return gather(self.check, inputs)

    def case(self, source: Case | Inputs) -> Case:
        """The part of a case that the check reads."""
        case = source if isinstance(source, Case) else Case(source, frozenset({"pinned"}))
        names = [name for name, p in self.parameters.items() if name in case.values or p.default is p.empty]
        if missing := [name for name in names if name not in case.values]:
            raise InputError(f"{self.id} takes {missing[0]!r}, but the case has {', '.join(case.values)}")
        return Case({name: _as_input(case[name]) for name in names}, case.regimes)


@dataclass(frozen=True)
class Restatement:
    """Says nothing beyond the claims that the patterns `of` match, and inherits their results."""

    id: str
    statement: str
    of: tuple[str, ...]
    equations: tuple[int, ...] = ()
    place: Place = field(init=False, default_factory=lambda: Place.of_caller(2))

    def __post_init__(self) -> None:
        _check_id(self.id)
        registry().add(self)


Declaration: TypeAlias = Claim | Restatement


def _as_input(value: Any) -> Any:
    """A list of numbers or of rows is a matrix. A list of matrices or systems is a sequence, as a tuple is."""
    if isinstance(value, list) and all(is_dataclass(item) or np.ndim(item) >= 2 for item in value):
        value = tuple(value)
    return tuple(map(_as_input, value)) if type(value) is tuple else value


def _check_id(id: object) -> None:
    if not (isinstance(id, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", id, re.ASCII)):
        raise InputError(f"a claim's id is up to 100 letters, digits, dots and dashes, not {id!r}")


def claim(
    id: str,
    *,
    equations: Sequence[int] = (),
    kind: Kind = "identity",
    cases: Family | None = None,
    pinned: Iterable[Inputs] = (),
    attained: Iterable[Inputs] = (),
    arithmetics: Arithmetics | None = None,
    stacked: bool = False,
    constant: Literal["paper", "ours"] | None = None,
    correction: Correction | None = None,
    gap: str | None = None,
) -> Callable[[Check], Claim]:
    """Declare a claim. The function takes inputs by name, and returns or yields evidence.

    Its docstring is the statement. `pinned` cases run every time; on `attained` ones a bound must also
    be an equality. `arithmetics` defaults to EXACT for an identity, RATIONAL for a necessity and ROUNDED
    otherwise. A `stacked` claim does not branch on its data, so it can run on many cases at once. `gap` is a
    note on a step that a published proof omits.

        @claim("trace-bound", kind="bound", cases=trajectories())
        def trace_bound(system, P):
            "tr P ≤ d |P|."
            return AtMost(trace(P), system.d * norm(P))
    """
    _check_id(id)
    if kind not in get_args(Kind):
        raise InputError(f"{id}: kind must be one of {', '.join(get_args(Kind))}, not {kind!r}")
    if not isinstance(cases, Family | None):
        raise InputError(f"{id}: cases must be a family, such as trajectories(), not {cases!r}")
    pinned, attained = tuple(pinned), tuple(attained)
    if not (cases or pinned or attained or correction):
        raise InputError(f"{id} has no cases: give cases= or pinned=")
    chosen = arithmetics or {"identity": EXACT, "necessity": RATIONAL}.get(kind, ROUNDED)
    if chosen not in (EXACT, RATIONAL, HIGH_PRECISION, ROUNDED) or (kind, chosen) == ("identity", ROUNDED):
        raise InputError(f"{id}: arithmetics must be EXACT, RATIONAL, HIGH_PRECISION or, for a bound, ROUNDED")
    place = Place.of_caller(1)
    registry().announced.append(id)

    def declare(check: Check) -> Claim:
        statement, numbers = " ".join((check.__doc__ or id).split()), tuple(map(int, equations))
        options = pinned, attained, chosen, stacked, constant, correction, gap
        declared = Claim(id, statement, numbers, kind, check, cases, *options, place)
        registry().add(declared, check)
        return declared

    return declare
