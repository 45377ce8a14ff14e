"""Entries at the rounding level of their row, such as a computed sin π, may stand for zeros.

Other units could make such an entry large, so the proofs take it as real. A verdict stands only if it is also that
of the model with zeros in their place.
"""

from dataclasses import replace

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.assumptions import Assumptions
from riccati_verify.diagnosis.balls import absolute_norm
from riccati_verify.diagnosis.model import Model
from riccati_verify.diagnosis.modes import Modes
from riccati_verify.diagnosis.records import AssumptionFinding
from riccati_verify.diagnosis.units import rescaled
from riccati_verify.errors import InputError

_MOST_NAMED = 4
# The matrices that a verdict depends on, the likeliest cause first; by default those of the dynamics.
_DEPENDS_ON = {
    "detectable": ("H", "A", "E"),
    "initial_covariance": ("P0", "A", "E"),
    "local_observations": ("H", "R"),
    "uncorrelated_start": ("P0",),
}


class FaintEntries:
    """`first_state` and `first_sensor` are where the model starts, if it is a block of a larger one."""

    def __init__(self, model: Model, names: tuple[str, ...], first_state: int = 0, first_sensor: int = 0) -> None:
        self.model, self.corner = model, (first_state, first_sensor)
        self.masks: dict[str, Array] = {}
        for name in names:
            if (M := getattr(model, name)) is not None:
                mask = (M != 0) & (abs(M) <= model.noise_level * abs(M).max(axis=1, keepdims=True, initial=0))
                if mask.any():
                    self.masks[name] = mask | mask.T if name in ("P0", "R") else mask

    @property
    def zeroed(self) -> Model:
        zeroed = {name: np.where(mask, 0, getattr(self.model, name)) for name, mask in self.masks.items()}
        return replace(self.model, **zeroed)  # type: ignore[arg-type]

    def compare(self, name: str, stored: AssumptionFinding, zeroed: AssumptionFinding) -> AssumptionFinding:
        """The finding for the stored numbers, unless it holds for just one of the two models."""
        if stored.verdict == "undecided" or (stored.verdict == "holds") == (zeroed.verdict == "holds"):
            return stored
        return self.doubted(name, zeroed)

    def doubted(self, name: str, zeroed: AssumptionFinding) -> AssumptionFinding:
        entries = self._listed(_DEPENDS_ON.get(name, ("A", "E")), [s - 1 for mode in zeroed.modes for s in mode.states])
        return AssumptionFinding(
            "undecided",
            f"It rests on entries at the rounding level of their row: {entries}. With zeros there: {zeroed.reason}",
            "Write zeros if they are meant. If these entries are real, pass --exact.",
            zeroed.modes,
        )

    def _listed(self, names: tuple[str, ...], suspects: list[int]) -> str:
        """Those in the states of the offending modes come first."""
        places = [(name, np.argwhere(self.masks[name])) for name in names if name in self.masks]
        shown = []
        for wanted in (True, False):
            for name, where in places:
                involved = np.isin(where[:, 1:] if name == "H" else where, suspects).any(axis=1)
                shown += [self._entry(name, i, j) for i, j in where[involved == wanted][:_MOST_NAMED]]
        shown, total = shown[:_MOST_NAMED], sum(len(where) for _, where in places)
        return ", ".join(shown) + f" and {total - len(shown):,} more" * (total > len(shown))

    def _entry(self, name: str, i: int, j: int) -> str:
        row, column = self.corner[name in ("H", "R")], self.corner[name == "R"]
        return f"{name}({row + i + 1}, {column + j + 1}) = {getattr(self.model, name)[i, j]:.2g}"


def robust_findings(
    assumptions: Assumptions, first_state: int = 0, first_sensor: int = 0
) -> dict[str, AssumptionFinding]:
    """The findings on Assumption 1, with `undecided` for those that rest on faint entries."""
    model, modes, stored = assumptions.model, assumptions.modes, assumptions.findings()
    faint = FaintEntries(model, ("A", "E", "H", "P0"), first_state, first_sensor)
    if "A" in faint.masks and _proofs_cover(model, modes, faint.masks["A"]):
        del faint.masks["A"]
    if not faint.masks:
        return stored
    try:
        zeroed = Assumptions(faint.zeroed, None if faint.masks.keys() & {"A", "E"} else modes)
    except InputError:
        singular = AssumptionFinding("undecided", "The mass matrix is singular.")
        return {name: faint.doubted(name, singular) for name in stored}
    findings = {name: faint.compare(name, stored[name], found) for name, found in zeroed.findings().items()}
    if findings["hyperbolic"].verdict == "holds" and zeroed.modes.r_u != modes.r_u:
        moved = AssumptionFinding("undecided", f"r_u is {zeroed.modes.r_u}, not {modes.r_u}.")
        findings["hyperbolic"] = faint.doubted("hyperbolic", moved)
    return findings


def _proofs_cover(model: Model, modes: Modes, mask: Array) -> bool:
    """Whether A with zeros is inside the ball that the proofs were made for, as the exponential of a band often is."""
    if model.E is not None or len(modes.parts) > 1:
        return False
    return absolute_norm(rescaled(model.A * mask, modes.scale)) <= modes.parts[0].spectrum.A.radius
