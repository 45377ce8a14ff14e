"""Building a model from its variables, and checking each matrix."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.model import UNCERTAINTY, Model, in_range, inverse_of_mass
from riccati_verify.diagnosis.reading.sources import Sources
from riccati_verify.diagnosis.reading.variables import LARGEST
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import has_gaps, real, short_rounding
from riccati_verify.filters.covariances import semidefinite, whitener
from riccati_verify.filters.labels import AXES, Labelled, LabelOrder

_NOISE_LEVEL = 2.0**-43  # the computed sin(k π) is below this for k up to some hundreds


class Reader:
    """Builds a model from a user's variables, and remembers where each part came from."""

    def __init__(self, source: Any, use: Mapping[str, Any]) -> None:
        self.sources, self.labels = Sources(source, use), LabelOrder()
        self.origins: dict[str, str] = {}
        self.roundings: dict[str, float] = {}

    def check_time(self, discrete: bool, dt: float | None) -> None:
        """The user says whether A is one step, or a system does by its time step Ts. The two must agree."""
        if discrete and dt is not None:
            raise InputError("A is one step (--discrete) or the generator of x' = A x (--dt STEP): give only one")
        Ts = self._array("Ts")
        if Ts is not None and Ts.size != 1:
            raise InputError(f"Ts must be one number, but {self.origins['Ts']} has shape {Ts.shape}")
        step = None if Ts is None else Ts.item()
        says = f"{self.origins.get('Ts')} is {step or 0:g}, which marks a model in"
        otherwise = "If that time step is not A's own, add --use Ts=none"
        if step and dt is not None:
            raise InputError(f"{says} discrete time, so A must not be exponentiated: pass --discrete. {otherwise}")
        if step == 0 and dt is None:
            raise InputError(f"{says} continuous time: pass --dt with the step between observations. {otherwise}")
        if not (discrete or dt is not None or (step and self.sources.is_system)):
            raise InputError(
                "say whether A is one step (--discrete) or the generator of x' = A x (--dt STEP). "
                "A matrix alone does not tell, and the two have different unstable modes"
            )

    def model(self, dt: float | None, uncertainty: float | None = None, exact: bool = False) -> Model:
        A = self._array("A")
        if A is None:
            raise InputError(
                f"the model has no matrix A{self.sources.others}. Name it with --use A=VARIABLE; "
                "from a MATLAB ss object, save the results of ssdata"
            )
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
        noise = 0 if exact else max(_NOISE_LEVEL, self._short_rounding)
        return Model(A, H, (R + R.T) / 2, P0, dt, uncertainty, E, Q, blocks, _paired(blocks, obs_blocks), noise)

    @property
    def uncertainty(self) -> float:
        return max(UNCERTAINTY, self._short_rounding)

    @property
    def _short_rounding(self) -> float:
        return max(self.roundings.get(role, 0) for role in ("A", "H", "P0", "E"))

    @property
    def state_names(self) -> list[str]:
        named = [labels for _, labels in self.labels.seen["states"] if not all(map(str.isdigit, labels))]
        return named[0] if named else []

    def remarks(self, dt: float | None) -> Iterator[str]:
        """On variables that were left out, though their names suggest a part in the model."""
        for role in ("R", "P0", "Q", "E"):
            if role not in self.origins:
                for name in self.sources.overlooked(role):
                    yield f"{name} is not taken as {role}. If that is what it is, pass --use {role}={name}."
        if "M" in self.sources.unused and "E" not in self.origins:
            yield "M is not used. If it is a mass matrix, pass --use E=M."
        if dt is not None and "dt" in self.sources.unused:
            yield "The variable dt is not used. If it means that A is one step already, pass --discrete."

    def _refuse_without_sensors(self, E: Array | None) -> NoReturn:
        missing = (
            f"the model has no observation matrix H or C{self.sources.others}. "
            "Supply it with --use H=VARIABLE, --use H=FILE or --use H=identity"
        )
        try:
            if E is not None:
                inverse_of_mass(E, self.uncertainty)
        except InputError as error:
            missing = f"{error}. Also, {missing}"
        raise InputError(missing)

    def _array(self, role: str, size: int = 0) -> Array | None:
        variable = self.sources.find(role, size)
        if variable is None:
            return None
        value, name = variable.value(), role if variable.origin == role else f"{role} ({variable.origin})"
        self.origins[role] = variable.origin
        if role in AXES:
            self.labels.add(name, value, AXES[role])
        if has_gaps(value):
            raise InputError(f"{name} has masked entries, and every entry is needed")
        value = value.entries if isinstance(value, Labelled) else value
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
        return in_range(name, real(name, array, (), ("n",), ("rows", "columns")))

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
