"""A user's model: finding each matrix among the variables, and checking it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, matrix, solve
from riccati_verify.diagnosis import exact
from riccati_verify.diagnosis.balls import rounding
from riccati_verify.diagnosis.files import LARGEST, Variable, read_variables
from riccati_verify.diagnosis.spectrum import Dynamics
from riccati_verify.diagnosis.tables import Table, refuse_other_order
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import real, short_rounding
from riccati_verify.filters.covariances import semidefinite, whitener
from riccati_verify.theory.solvers.schur import balancing_scale
from riccati_verify.theory.system import System

Source: TypeAlias = str | PathLike[str] | Mapping[str, Any]

# The names under which each part of a model is looked for, in order; then the same in any letter case.
NAMES = {
    "A": ("A",),
    "H": ("H", "C"),
    "R": ("R",),
    "P0": ("P0", "P_0"),
    "Q": ("Q",),
    "E": ("E",),
    "blocks": ("blocks",),
    "obs_blocks": ("obs_blocks",),
}
# The least relative error allowed in each entry: a few thousand roundings of float64, or a few of a shorter type.
UNCERTAINTY = 2.0**-40
_LARGEST_ENTRY = 1e120  # so that sums of squares stay finite


@dataclass(frozen=True)
class Model:
    """E x' = A x or E x_(t+1) = A x_t, as stored. `dynamics` has E divided out, and `system` is one step of it."""

    A: Array
    H: Array
    R: Array
    P0: Array
    dt: float | None
    uncertainty: float
    E: Array | None = None
    Q: Array | None = None
    blocks: list[int] | None = None
    obs_blocks: list[int] | None = None

    @cached_property
    def dynamics(self) -> Dynamics:
        A, slack = self.A, self.uncertainty * abs(self.A)
        if self.E is not None:
            inverse = _inverse_of_mass(self.E, self.uncertainty)
            A = _in_range("E^-1 A", np.linalg.solve(self.E, self.A))
            # Twice the first-order bound, which `_inverse_of_mass` makes sufficient.
            data = (self.uncertainty + rounding(len(A))) * (abs(self.A) + abs(self.E) @ abs(A))
            slack = 2 * abs(inverse) @ (abs(self.A - self.E @ A) + data)
        if self.dt is not None:
            slack = slack + np.eye(len(A)) * self.uncertainty / self.dt  # the rounding of I + dt A
        return Dynamics(A, slack, self.dt)

    @cached_property
    def system(self) -> System:
        A = self.dynamics.one_step(self.dynamics.A)
        self.refuse_overflow(A)
        return System(matrix(A), matrix(self.H), matrix(self.R))

    def refuse_overflow(self, step: Array) -> None:
        """Given the entries or the eigenvalues of one step."""
        if self.dt is not None and not abs(step).max() <= _LARGEST_ENTRY:
            raise InputError(f"exp(dt A) overflows at dt = {self.dt:g}; choose a smaller step")

    def rational(self, states: Array) -> Matrix | None:
        """The dynamics among some states in exact numbers, unless that would be slow."""
        among = np.ix_(states, states)
        if self.E is None:
            return exact.rational(self.A[among]) if len(states) <= exact.LARGEST else None
        if len(self.A) > exact.LARGEST_SUBSPACE:
            return None
        return exact.rational(solve(exact.rational(self.E), exact.rational(self.A)).entries[among])


def _in_range(name: str, M: Array) -> Array:
    if not abs(M).max() <= _LARGEST_ENTRY:
        raise InputError(f"{name} has an entry above the limit of {_LARGEST_ENTRY:g}; change its units")
    return M


def _inverse_of_mass(E: Array, uncertainty: float) -> Array:
    advice = "Eliminate the algebraic constraints first, or pass --use E=none if E is not a mass matrix"
    try:
        inverse = np.linalg.inv(E)
    except np.linalg.LinAlgError as error:
        raise InputError(f"the mass matrix E cannot be inverted: it is singular. {advice}") from error
    sensitivity = abs(inverse) @ abs(E)
    units = balancing_scale(sensitivity) if np.isfinite(sensitivity).all() else np.nan
    if not (uncertainty + rounding(len(E))) * np.max(sensitivity @ units / units) < 1 / 4:
        raise InputError(f"the mass matrix E cannot be inverted: it is singular within rounding. {advice}")
    return inverse


class Reader:
    """Builds a model, and remembers where each part came from and which variables were left."""

    def __init__(self, source: Source, use: Mapping[str, Any]) -> None:
        if isinstance(source, Mapping):
            self.variables = {str(k): Variable.of(v, str(k)) for k, v in source.items() if v is not None}
        else:
            self.variables = read_variables(Path(source))
        roles = {name.lower(): role for role, names in NAMES.items() for name in names}
        if unknown := [name for name in use if name.lower() not in roles]:
            raise InputError(f"--use cannot set {unknown[0]!r}; it sets {', '.join(NAMES)}")
        self.use = {roles[name.lower()]: value for name, value in use.items()}
        self.origins: dict[str, str] = {}
        self.unused = [name for name in self.variables if name not in [v for v in use.values() if isinstance(v, str)]]
        self.state_names: list[str] = []
        self.roundings: dict[str, float] = {}

    def model(self, dt: float | None, uncertainty: float | None = None) -> Model:
        A = self._array("A")
        if A is None:
            raise InputError(f"the model has no matrix A{self._others}. Name it with --use A=VARIABLE")
        A = np.atleast_2d(A)
        d = len(A)
        if A.shape != (d, d):
            raise InputError(f"A must be square, but {self.origins['A']} has shape {A.shape}")
        E = self._square("E", d, "A")
        H = self._array("H", d)
        if H is None:
            self._refuse_without_sensors(E)
        H = real("H", np.atleast_2d(H), ("d_y", "d"))
        if H.shape[1] != d:
            raise InputError(
                f"H needs a column for each of the {d} states, but {self.origins['H']} has shape {H.shape}"
            )
        R, P0, Q = self._square("R", len(H), "the rows of H"), self._square("P0", d, "A"), self._square("Q", d, "A")
        R, P0 = (
            np.eye(len(H)) if R is None else R,
            np.eye(d) if P0 is None else semidefinite("P0", P0, self.roundings["P0"]),
        )
        whitener("R", R, (len(H),), self.roundings.get("R", 0))
        Q = semidefinite("Q", Q, self.roundings["Q"]) if Q is not None and Q.any() else None
        blocks = self._sizes("blocks", d, "states")
        obs_blocks = self._sizes("obs_blocks", len(H), "observations")
        # A discrete A may be the exponential of a stiff matrix, whose error grows with the grid.
        uncertainty = uncertainty or max(self.uncertainty, d * UNCERTAINTY if dt is None else 0)
        return Model(A, H, (R + R.T) / 2, P0, dt, uncertainty, E, Q, blocks, _paired(blocks, obs_blocks))

    @property
    def uncertainty(self) -> float:
        return max(UNCERTAINTY, *(self.roundings.get(role, 0) for role in ("A", "H", "P0", "E")))

    @property
    def _others(self) -> str:
        return f" (it has {', '.join(self.unused[:20])})" if self.unused else ""

    def _refuse_without_sensors(self, E: Array | None) -> NoReturn:
        missing = (
            f"the model has no observation matrix H or C{self._others}. "
            "Supply it with --use H=VARIABLE, --use H=FILE or --use H=identity"
        )
        try:
            if E is not None:
                _inverse_of_mass(E, self.uncertainty)
        except InputError as error:
            missing = f"{error}. Also, {missing}"
        raise InputError(missing)

    def _find(self, role: str, size: int) -> Variable | None:
        if role in self.use:
            return self._supplied(role, self.use[role], size)
        wanted = [[name for name in self.unused if name == spelling] for spelling in NAMES[role]]
        wanted += [[name for name in self.unused if name.strip().lower() == s.lower()] for s in NAMES[role]]
        names = next((names for names in wanted if names), None)
        if names is None:
            return None
        if len(names) > 1:
            raise InputError(f"{' and '.join(names)} could each be {role}; choose with --use {role}=VARIABLE")
        self.unused.remove(names[0])
        return self.variables[names[0]]

    def _supplied(self, role: str, value: Any, size: int) -> Variable | None:
        """A variable's name, a word, numbers, a file or, from Python, the matrix itself."""
        if not isinstance(value, str | PathLike):
            return None if value is None else Variable.of(value, "as given")
        if value in self.variables:
            return self.variables[str(value)]
        if value == "none":
            return None
        if value == "identity":
            return Variable.of(np.eye(size), "the identity, as asked")
        try:
            return Variable.of([float(number) for number in str(value).split(",")], "as given")
        except ValueError:
            if not Path(value).is_file():
                raise InputError(f"--use {role}={value}: there is no such file or variable{self._others}") from None
        found = read_variables(Path(value), role)
        names = list(found) if len(found) == 1 else [name for name in NAMES[role] if name in found]
        if not names:
            raise InputError(f"{value} holds {', '.join(found) or 'nothing'}, and no {role}")
        return found[names[0]]

    def _array(self, role: str, size: int = 0) -> Array | None:
        variable = self._find(role, size)
        if variable is None:
            return None
        value, name = variable.value(), role if variable.origin == role else f"{role} ({variable.origin})"
        self.origins[role] = variable.origin
        if isinstance(value, Table):
            value, names = value
            if names and role in ("A", "H", "P0", "Q", "E"):
                refuse_other_order(names, f"the columns of {name}", self.state_names, "those of an earlier file")
                self.state_names = names
        try:
            array = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
        except ValueError as error:
            raise InputError(f"the rows of {name} differ in length") from error
        if array.size == 0 and role in ("A", "H"):
            raise InputError(f"{name} is empty")
        if array.size == 0:  # MATLAB's [] for "not given"
            del self.origins[role]
            return None
        if max(array.shape, default=0) > LARGEST:
            raise InputError(f"{name} has shape {array.shape}; the limit is {LARGEST} states and observations")
        self.roundings[role] = short_rounding(array)
        if array.dtype.kind == "U":
            raise InputError(f"{name} holds text where numbers belong")
        try:
            return _in_range(name, real(name, array, (), ("n",), ("rows", "columns")))
        except OverflowError as error:
            raise InputError(f"{name} has an entry beyond the range of float64") from error

    def _square(self, role: str, size: int, match: str) -> Array | None:
        """A scalar stands for a multiple of the identity, and a vector for a diagonal."""
        M = self._array(role, size)
        if M is None or M.shape == (size, size):
            return M
        if M.size == 1 or (M.size == size and size in M.shape):
            return np.asarray(np.eye(size) * M.ravel())
        raise InputError(
            f"{role} must be a scalar, a vector of length {size} or a {size}×{size} matrix, to match {match}, but "
            f"{self.origins[role]} has shape {M.shape}. If that is something else, pass --use {role}=none"
        )

    def _sizes(self, role: str, total: int, what: str) -> list[int] | None:
        """One size stands for equal blocks."""
        array = self._array(role)
        if array is None:
            return None
        if (array != np.rint(array)).any() or (array < (role == "blocks")).any() or array.size not in (1, *array.shape):
            raise InputError(f"{role} must be a list of block sizes, as positive whole numbers")
        sizes = [int(size) for size in array.ravel()]
        if len(sizes) == 1 and sizes[0]:
            sizes *= max(total // sizes[0], 1)
        if sum(sizes) != total:
            raise InputError(f"the sizes in {role} add up to {sum(sizes)}, but the model has {total} {what}")
        return sizes


def _paired(blocks: list[int] | None, obs_blocks: list[int] | None) -> list[int] | None:
    if blocks is None and obs_blocks is not None:
        raise InputError("obs_blocks is given without blocks; add --blocks")
    if blocks is not None and obs_blocks is None:
        raise InputError("blocks is given without obs_blocks; add --obs-blocks")
    if blocks and obs_blocks and len(blocks) != len(obs_blocks):
        raise InputError(f"blocks has {len(blocks)} sizes, but obs_blocks has {len(obs_blocks)}")
    return obs_blocks
