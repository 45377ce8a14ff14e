"""How a claim is declared."""

import inspect
import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import CellType, FunctionType
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from riccati_strategies import Case, Family
from riccati_verify.arithmetic import ArithmeticName
from riccati_verify.errors import InputError
from riccati_verify.evidence.relations import Evidence

Kind: TypeAlias = Literal["identity", "bound", "probability", "rate", "necessity"]
Check: TypeAlias = Callable[..., Evidence | Iterable[Evidence]]
Arithmetics: TypeAlias = tuple[ArithmeticName, ...]
Inputs: TypeAlias = Mapping[str, Any]

# The first arithmetic of each is the one that the audit searches in.
EXACT: Arithmetics = ("rational", "modular", "mpmath")  # field operations only
RATIONAL: Arithmetics = ("rational", "mpmath")  # also order and rank
HIGH_PRECISION: Arithmetics = ("mpmath", "float64")  # identities with roots or norms
ROUNDED: Arithmetics = ("float64", "mpmath")  # bounds, probabilities and rates


@dataclass(frozen=True)
class Correction:
    """The text fails as worded. The false variant `reading` is that wording, and fails on the case `on`.

    `note` says which reading fails, what the repair is, and whether any theorem depends on it.
    """

    reading: str
    on: Inputs
    note: str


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
    scope: Mapping[str, Any]  # the function's outer variables when it was declared

    def __post_init__(self) -> None:
        enrol(self)

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.check).parameters

    def case(self, source: Case | Inputs) -> Case:
        """The part of a case that the check reads."""
        case = source if isinstance(source, Case) else Case(source, frozenset({"pinned"}))
        names = [name for name, p in self.parameters.items() if name in case.values or p.default is p.empty]
        if missing := [name for name in names if name not in case.values]:
            raise InputError(f"{self.id} takes {missing[0]!r}, but the case has {', '.join(case.values)}")
        return Case({name: case[name] for name in names}, case.regimes)


@dataclass(frozen=True)
class Restatement:
    """Says nothing beyond the claims that the patterns `of` match, and inherits their results."""

    id: str
    statement: str
    of: tuple[str, ...]
    equations: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        enrol(self)


Declaration: TypeAlias = Claim | Restatement


class Heading(NamedTuple):
    """A call of `claim`, which has yet to be applied to a function."""

    id: str


def enrol(declared: Declaration | Heading) -> None:
    """Give it a name of its own in the file that is being run, so that a reused name or a loop loses no claim."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "<module>":
            frame.f_globals[f"claim {id(declared)}"] = declared
            return


def outer_variables(check: Check) -> dict[str, Any]:
    if not isinstance(check, FunctionType):
        return {}
    cells = zip(check.__code__.co_freevars, check.__closure__ or (), strict=True)
    return check.__globals__ | {name: cell.cell_contents for name, cell in cells if cell != CellType()}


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
) -> Callable[[Check], Claim]:
    """Declare a claim. The function takes inputs by name, and returns or yields evidence.

    Its docstring is the statement. `pinned` cases run every time; on `attained` ones a bound must also
    be an equality. `arithmetics` defaults to EXACT for an identity, RATIONAL for a necessity and ROUNDED
    otherwise. A `stacked` claim does not branch on its data, so it can run on many cases at once.
    """
    if not (isinstance(id, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", id, re.ASCII)):
        raise InputError(f"a claim's id is up to 100 letters, digits, dots and dashes, not {id!r}")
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
    enrol(Heading(id))

    def declare(check: Check) -> Claim:
        statement = " ".join((check.__doc__ or id).split())
        numbers, scope = tuple(map(int, equations)), outer_variables(check)
        return Claim(
            id, statement, numbers, kind, check, cases, pinned, attained, chosen, stacked, constant, correction, scope
        )

    return declare
