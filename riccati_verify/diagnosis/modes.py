"""The modes of a whole model: each irreducible part is balanced and examined by itself."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.eigenbasis import Subspace
from riccati_verify.diagnosis.records import Mode
from riccati_verify.diagnosis.spectrum import Dynamics, Spectrum
from riccati_verify.diagnosis.units import balance, irreducible_parts, rescaled, seen_from
from riccati_verify.theory.solvers.schur import reordered

_MOST_MODES, _MOST_MODES_IF_LARGE, _LARGE = 8, 2, 500
_NEIGHBOURS, _ALIKE = 16, 1e-6  # an eigenvector is sought among so many nearest modes, and all that are this near


class IrreduciblePart(NamedTuple):
    states: Array
    scale: Array
    spectrum: Spectrum


class View(NamedTuple):
    """What some sensors can reach: those states, their scale, and the subspace in them that does not decay."""

    states: Array
    scale: Array
    lasting: Subspace
    unreached: list[IrreduciblePart]


class Modes:
    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.parts = [self._part(states) for states in irreducible_parts(dynamics.sizes)]
        self.eigenvalues = np.concatenate([part.spectrum.eigenvalues for part in self.parts])
        self.stable = np.concatenate([part.spectrum.sides.stable for part in self.parts])
        self.unstable = np.concatenate([part.spectrum.sides.unstable for part in self.parts])
        self.near = ~(self.stable | self.unstable)
        self.r_u = int(self.unstable.sum())

    def _part(self, states: Array) -> IrreduciblePart:
        local = self.dynamics.on(states)
        scale = balance(local.sizes * (local.dt or 1))
        return IrreduciblePart(states, scale, Spectrum(local.rescaled(scale)))

    @cached_property
    def scale(self) -> Array:
        """Balances each part, and leaves its typical state in the user's units."""
        scale = np.zeros(len(self.eigenvalues), int)
        for part in self.parts:
            scale[part.states] = part.scale - int(np.median(part.scale))
        return scale

    @cached_property
    def schur(self) -> tuple[Array, Array]:
        """T and Z of the whole, in the units of `scale`, put together from those of the parts."""
        A, start = rescaled(self.dynamics.A, self.scale), 0
        T, Z = np.zeros_like(A, order="F"), np.zeros_like(A, order="F")
        for states, _, spectrum in self.parts:
            own = slice(start, start + len(states))
            driven = np.flatnonzero(A[:, states].any(axis=1))
            T[:start, own] = Z[driven, :start].T @ A[np.ix_(driven, states)] @ spectrum.Z
            T[own, own], Z[states, own], start = spectrum.T, spectrum.Z, own.stop
        return T, Z

    def view(self, sensed: Array) -> View:
        """The states that reach a sensor. `sensed` says how strongly each state is sensed directly."""
        parts = [(part.states, part.scale, self._allowed(part.spectrum)) for part in self.parts]
        states, scale = seen_from(self.dynamics.sizes, sensed, parts)
        reached = [part for part in self.parts if part.states[0] in states]
        unreached = [part for part in self.parts if part.states[0] not in states]
        if all(part.spectrum.sides.stable.all() for part in reached):
            return View(states, scale, Subspace.empty(len(states)), unreached)
        spectrum = reached[0].spectrum if len(reached) == 1 else Spectrum(self.dynamics.on(states).rescaled(scale))
        return View(states, scale, spectrum.sides.lasting, unreached)

    def _allowed(self, spectrum: Spectrum) -> float:
        """How large to make a part's links to others: the distance from its modes to the other side of the circle.

        Larger links would make the stable and the unstable subspace of the whole hard to tell apart.
        """
        stable, unit = spectrum.sides.stable, 1 / (self.dynamics.dt or 1)
        if stable.all():
            return float(max(-self.dynamics.excess(spectrum.eigenvalues).max(), 1e-16 * unit))
        distances = abs(spectrum.eigenvalues[~stable, None] - self.eigenvalues[self.stable])
        return float(max(distances.min(initial=unit), 1e-16 * unit))

    def describe(self, eigenvalues: Array, unseen_by: Array | None = None) -> list[Mode]:
        """The largest few of these modes. With sensors, the direction of each that they see least."""
        modes: list[Mode] = []
        most = _MOST_MODES if len(self.eigenvalues) <= _LARGE else _MOST_MODES_IF_LARGE
        for value in eigenvalues[np.argsort(-self.dynamics.excess(eigenvalues), kind="stable")]:
            z = complex(self.dynamics.multipliers(value))
            is_new = all(abs(complex(m.real, m.imaginary) - complex(z.real, abs(z.imag))) > 1e-7 for m in modes)
            if is_new and len(modes) < most:
                modes.append(Mode(z.real, abs(z.imag), abs(z), self._states(value, unseen_by)))
        return modes

    def _states(self, value: complex, H: Array | None) -> list[int]:
        """Those that hold nine tenths of the eigenvector, found by inverse iteration on [A - λ; H]."""
        T, Z = self.schur
        size, distances = abs(T).max() or 1, abs(self.eigenvalues - value)
        nearest = distances <= max(np.sort(distances)[:_NEIGHBOURS][-1], _ALIKE * size)
        with suppress(np.linalg.LinAlgError):  # then the search is among all modes
            T, Z, count = reordered(T, Z, nearest)
            T, Z = T[:count, :count], Z[:, :count]
        I = np.eye(len(T))
        rows = [(T - (value if value.imag else value.real) * I) / size, 1e-13 * I]
        if H is not None:
            H = np.ldexp(H, self.scale)
            rows.append(H / np.maximum(abs(H).max(axis=1, keepdims=True), 1e-300) @ Z)
        R = np.linalg.qr(np.vstack(rows), mode="r")
        v = Z.T @ (2 + np.cos(np.arange(len(Z))))
        for _ in range(3):
            v = solve_triangular(R, solve_triangular(R, v, trans="C"))
            v /= abs(v).max()
        v = abs(Z @ v)
        sizes = np.ldexp(v * (v > 1e-7 * v.max()), self.scale)
        shares = (sizes / sizes.max()) ** 2
        order = np.argsort(-shares, kind="stable")
        count = np.searchsorted(np.cumsum(shares[order]), 0.9 * shares.sum()) + 1
        return sorted((order[:count] + 1).tolist())
