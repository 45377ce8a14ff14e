"""A user's model, as it was stored and as one step of the filter sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, matrix, solve
from riccati_verify.diagnosis import exact
from riccati_verify.diagnosis.balls import rounding
from riccati_verify.diagnosis.spectrum import Dynamics
from riccati_verify.errors import InputError
from riccati_verify.theory.solvers.schur import balancing_scale
from riccati_verify.theory.system import System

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
    noise_level: float = 0  # of the largest entry in a row; a smaller one may be the rounding of a zero

    @cached_property
    def dynamics(self) -> Dynamics:
        A, slack = self.A, self.uncertainty * abs(self.A)
        if self.E is not None:
            inverse = inverse_of_mass(self.E, self.uncertainty)
            A = in_range("E^-1 A", np.linalg.solve(self.E, self.A))
            # Twice the first-order bound, which `inverse_of_mass` makes sufficient.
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


def in_range(name: str, M: Array) -> Array:
    if not abs(M).max() <= _LARGEST_ENTRY:
        raise InputError(f"{name} has an entry above the limit of {_LARGEST_ENTRY:g}; change its units")
    return M


def inverse_of_mass(E: Array, uncertainty: float) -> Array:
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
