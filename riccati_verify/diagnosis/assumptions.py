"""The four parts of Assumption 1.

`holds` is proved for every model whose entries are within the stated uncertainty of the given ones.
`fails` is proved for the numbers as stored. Whatever is neither is `undecided`.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, to_float64
from riccati_verify.diagnosis import exact
from riccati_verify.diagnosis.balls import NormBall, TooWide, absolute_norm
from riccati_verify.diagnosis.model import Model
from riccati_verify.diagnosis.modes import IrreduciblePart, Modes, View
from riccati_verify.diagnosis.records import AssumptionFinding
from riccati_verify.diagnosis.spectrum import Dynamics
from riccati_verify.diagnosis.visibility import doubtful_modes

_NEUTRAL = (
    "An observed neutral mode is forgotten like 1/t, not geometrically, and its variance and gain tend to 0, "
    "so no steady state is stabilizing."
)
_UNSEEN = (
    "The filter never corrects an unseen mode: its error does not decay, at any ensemble size. Add a sensor there."
)
_MISSED = (
    "The filter takes a direction without initial variance as known, and an error along it grows. Add variance there."
)
_STABLE = "If the model is detectable, its covariance tends to 0, and so does the sampling error."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


class Assumptions:
    def __init__(self, model: Model, modes: Modes | None = None) -> None:
        self.model, self.modes = model, modes or Modes(model.dynamics)
        self.continuous = model.dt is not None

    def findings(self) -> dict[str, AssumptionFinding]:
        return {
            "hyperbolic": self.hyperbolic(),
            "detectable": self.detectable(),
            "has_unstable_part": self.has_unstable_part(),
            "initial_covariance": self.initial_covariance(),
        }

    def _neutral_in(self, parts: list[IrreduciblePart]) -> int:
        """How many of their modes are proved to lie exactly on the circle."""
        blocks = (self.model.rational(part.states) for part in parts if part.spectrum.sides.near.any())
        return sum(exact.neutral_count(A, self.continuous) for A in blocks if A is not None)

    @cached_property
    def _neutral(self) -> int:
        return self._neutral_in(self.modes.parts)

    @property
    def _none_grows(self) -> bool:
        return self.modes.r_u == 0 and self._neutral == self.modes.near.sum()

    def hyperbolic(self) -> AssumptionFinding:
        near = self.modes.eigenvalues[self.modes.near]
        if len(near) == 0:
            return AssumptionFinding("holds", "No eigenvalue lies on the unit circle.")
        modes = self.modes.describe(near)
        if self._neutral:
            return AssumptionFinding(
                "fails", f"A has {_counted(self._neutral, 'eigenvalue')} exactly on the unit circle.", _NEUTRAL, modes
            )
        reason = (
            f"Rounding could move {_counted(len(near), 'eigenvalue')} onto the unit circle, or the bounds are too wide."
        )
        return AssumptionFinding("undecided", reason, f"Treat such a mode as neutral. {_NEUTRAL}", modes)

    def has_unstable_part(self) -> AssumptionFinding:
        if self.modes.r_u:
            return AssumptionFinding(
                "holds", f"A has {_counted(self.modes.r_u, 'eigenvalue')} outside the unit circle."
            )
        if self._none_grows:
            return AssumptionFinding("fails", "No eigenvalue lies outside the unit circle.", _STABLE)
        return AssumptionFinding(
            "undecided", "No eigenvalue is certainly outside the unit circle, but those near it may be."
        )

    def detectable(self) -> AssumptionFinding:
        H = self.model.H
        view = self.modes.view(abs(H).max(axis=0, initial=0))
        unreached = _lasting(view.unreached)
        if any(part.spectrum.sides.unstable.any() for part in view.unreached) or self._neutral_in(view.unreached):
            reason = "A mode that does not decay lives in states that never reach a sensor."
            return AssumptionFinding("fails", reason, _UNSEEN, self.modes.describe(unreached, H))
        H_seen = _unit_rows(H[:, view.states], view.scale)
        doubtful = np.append(unreached, self._doubtful(view, H_seen))
        if len(doubtful) == 0:
            return AssumptionFinding("holds", "The sensors see every mode that does not decay.")
        if len(hidden := self._hidden(self.model.rational(view.states), H, view, neutral_too=True)):
            reason = "The sensors are exactly blind to a mode that does not decay."
            return AssumptionFinding("fails", reason, _UNSEEN, self.modes.describe(hidden, H))
        reason = "A mode that may not decay is unseen, or seen too faintly to tell from rounding."
        if self.continuous:
            reason += " Sampling can hide a mode too: try another step."
        return AssumptionFinding("undecided", reason, _UNSEEN, self.modes.describe(doubtful, H))

    def _doubtful(self, view: View, H: Array) -> Array:
        """The eigenvalues, in the units of A, of the lasting modes that are not proved visible."""
        U, A_u = view.lasting
        if len(A_u) == 0:
            return np.zeros(0)
        doubtful = None
        with suppress(TooWide):
            step = A_u if self.model.dt is None else (A_u * self.model.dt).exp()
            if len(doubtful := doubtful_modes(step, self._ball(H) @ U)) == 0:
                return np.zeros(0)
        values = np.linalg.eigvals(A_u.centre)
        if doubtful is None:
            return values
        # Several eigenvalues of A can share one multiplier.
        distances = abs(self.modes.dynamics.multipliers(values)[:, None] - doubtful)
        return np.asarray(values[(distances <= distances.min(axis=0) + 1e-9).any(axis=1)])

    def initial_covariance(self) -> AssumptionFinding:
        P0, r_u = self.model.P0, self.modes.r_u
        if self._none_grows:
            return AssumptionFinding("holds", "There is no unstable subspace for P0 to cover.")
        halves = -(-np.frexp(P0.diagonal())[1] // 2)
        if self._ball(np.ldexp(P0, -halves - halves[:, None])).least_eigenvalue() > 0:
            return AssumptionFinding("holds", "P0 is positive definite.")

        # The components along the unstable subspace are measured by the unstable subspace of A'.
        dual = Modes(self.model.dynamics.T)
        view = dual.view(np.ldexp(1.0 * (P0.diagonal() > 0), halves))
        unreached = _lasting(view.unreached)
        if any(part.spectrum.sides.unstable.any() for part in view.unreached):
            reason = "A growing mode depends only on states that have no initial variance."
            return AssumptionFinding("fails", reason, _MISSED, dual.describe(unreached, P0))
        W = view.lasting.U
        with suppress(TooWide):
            P = self._ball(np.ldexp(P0[np.ix_(view.states, view.states)], view.scale + view.scale[:, None]))
            if len(unreached) == 0 and (W.centre.size == 0 or (W.T @ P @ W).least_eigenvalue() > 0):
                return AssumptionFinding("holds", "P0 is singular, but positive definite on the unstable subspace.")

        A = self.model.rational(view.states)
        if len(hidden := self._hidden(None if A is None else A.T, P0, view, neutral_too=False)):
            return AssumptionFinding(
                "fails", "P0 gives a growing mode no variance.", _MISSED, dual.describe(hidden, P0)
            )
        growing = dual.describe(dual.eigenvalues[~dual.stable])
        if (rank := exact.rank_at_most(P0)) < r_u:
            return AssumptionFinding("fails", f"P0 has rank at most {rank}, less than r_u = {r_u}.", _MISSED, growing)
        if A is not None and exact.hides_unstable_combination(A.T, P0[:, view.states], self.continuous):
            return AssumptionFinding("fails", "P0 gives a combination of growing modes no variance.", _MISSED, growing)
        return AssumptionFinding(
            "undecided", "P0 is within rounding of singular on the modes that do not decay.", _MISSED, growing
        )

    def _hidden(self, A: Matrix | None, H: Array, view: View, neutral_too: bool) -> Array:
        """The lasting eigenvalues of a subspace that H exactly never sees, if one of them is proved not to decay."""
        restricted = None if A is None else exact.hidden_dynamics(A, H[:, view.states], view.scale)
        if restricted is not None:
            B = to_float64(restricted)
            modes = Modes(Dynamics(B, self.model.uncertainty * abs(B), self.model.dt))
            if modes.r_u or (neutral_too and exact.neutral_count(restricted, self.continuous)):
                return np.asarray(modes.eigenvalues[~modes.stable])
        return np.zeros(0)

    def _ball(self, M: Array) -> NormBall:
        return NormBall(M).widened(self.model.uncertainty * absolute_norm(M))


def _lasting(parts: list[IrreduciblePart]) -> Array:
    return np.concatenate([[], *(part.spectrum.eigenvalues[~part.spectrum.sides.stable] for part in parts)])


def _unit_rows(H: Array, scale: Array) -> Array:
    """H in the rescaled states, with the largest entry of each row near 1."""
    exponents = np.where(H != 0, np.frexp(H)[1] + scale, -(2**20))
    return np.asarray(np.ldexp(H, scale - exponents.max(axis=1, keepdims=True, initial=-(2**20))))
