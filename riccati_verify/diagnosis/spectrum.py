"""Where the eigenvalues lie, and the invariant subspace of those that do not decay, with error bounds.

In continuous time the work is done on the Cayley transform (σ - A)^-1 (σ + A). It has the invariant subspaces
of exp(dt A) and the same modes on each side of the unit circle, and needs no exponential of a stiff matrix.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import schur
from scipy.linalg.lapack import dgecon, dgetrf, dtrsen, dtrsyl

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.diagnosis.balls import Ball, Uncertain, absolute_norm
from riccati_verify.diagnosis.units import rescaled
from riccati_verify.theory.solvers.schur import schur_eigenvalues
from riccati_verify.theory.steady import stein

# Half-widths of the bands about the unit circle that are tried in turn, until the rest is certainly off it.
_BANDS = (2.0**-44, 1e-10, 1e-7, 1e-4, 1e-2, 0.3, np.inf)


@dataclass(frozen=True)
class Dynamics:
    """x ↦ A x or, given dt, x' = A x sampled at that step. Each entry of A is known to within that of `slack`."""

    A: Array
    slack: Array
    dt: float | None

    def on(self, states: Array) -> "Dynamics":
        return Dynamics(self.A[np.ix_(states, states)], self.slack[np.ix_(states, states)], self.dt)

    def rescaled(self, scale: Array) -> "Dynamics":
        return Dynamics(rescaled(self.A, scale), rescaled(self.slack, scale), self.dt)

    @property
    def T(self) -> "Dynamics":
        return Dynamics(self.A.T, self.slack.T, self.dt)

    @cached_property
    def sizes(self) -> Array:
        """Zero only where A is certainly zero."""
        return np.asarray(abs(self.A) + self.slack)

    def multipliers(self, eigenvalues: Array) -> Array:
        """The eigenvalues of one step, from those of A."""
        return eigenvalues if self.dt is None else np.asarray(np.exp(self.dt * eigenvalues))

    def excess(self, eigenvalues: Array) -> Array:
        """Positive for growing modes and negative for decaying ones, in the units of A."""
        return np.asarray(abs(eigenvalues) - 1 if self.dt is None else eigenvalues.real)


class Subspace(NamedTuple):
    """A U = U A_u, where A is the matrix of the dynamics."""

    U: Ball
    A_u: Ball

    @classmethod
    def empty(cls, d: int) -> "Subspace":
        return cls(Ball(np.zeros((d, 0))), Ball.eye(0))


class Sides(NamedTuple):
    """Masks of eigenvalues. The counts of the first two are certain; the rest lie on or too near the circle."""

    stable: Array
    unstable: Array
    lasting: Subspace  # of all modes but the stable ones

    @property
    def near(self) -> Array:
        return np.asarray(~(self.stable | self.unstable))


class Spectrum:
    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.d = dynamics, len(dynamics.A)
        self.A = Ball(dynamics.A).widened(absolute_norm(dynamics.slack))
        self._T, self._Z = schur(dynamics.A)
        self.eigenvalues = schur_eigenvalues(self._T)

    @cached_property
    def _shift(self) -> float:
        """σ, midway between the slow and the fast modes, and away from every eigenvalue."""
        fast = absolute_norm(self.A.centre) + self.A.radius
        trials = np.sqrt(fast * max(abs(self.eigenvalues).min(), 1e-6 * fast)) * np.geomspace(1, 4, 9)
        return float(trials[np.argmax(abs(self.eigenvalues[:, None] / trials - 1).min(axis=0))])

    def _moduli(self, eigenvalues: Array) -> Array:
        if self.dynamics.dt is None:
            return np.asarray(abs(eigenvalues))
        return np.asarray(abs((self._shift + eigenvalues) / (self._shift - eigenvalues)))

    @cached_property
    def _map(self) -> Ball:
        if self.dynamics.dt is None:
            return self.A
        return (Ball.eye(self.d, self._shift) - self.A).inverse() * (2 * self._shift) - Ball.eye(self.d)

    @cached_property
    def sides(self) -> Sides:
        moduli, tried = self._moduli(self.eigenvalues), -1
        for width in _BANDS:
            near = abs(moduli - 1) <= width
            if near.sum() == tried:
                continue
            tried, stable, unstable = near.sum(), ~near & (moduli < 1), ~near & (moduli > 1)
            with suppress(Uncertain):
                if not near.any():
                    return Sides(stable, unstable, self._outside(1))
                inner, outer = min(moduli[near].min(), 1), max(moduli[near].max(), 1)
                if unstable.any():
                    self._outside((outer + moduli[unstable].min()) / 2)
                lasting = self._outside((2 * inner + moduli[stable].max()) / 3) if stable.any() else self._whole
                return Sides(stable, unstable, lasting)
        raise AssertionError("the widest band needs no proof")

    @property
    def _whole(self) -> Subspace:
        return Subspace(Ball.eye(self.d), self.A)

    def _outside(self, radius: float) -> Subspace:
        """Prove that no eigenvalue has this modulus and that as many lie outside as were computed."""
        r = int(np.sum(self._moduli(self.eigenvalues) > radius))
        # Eigenvectors give the tighter bounds unless they are nearly dependent, as in a Jordan block.
        bases = [self._eigenbasis, self._schur_basis]
        for basis in bases if self._eigenvectors_are_distinct else reversed(bases):
            with suppress(Uncertain):
                return self._graph(*basis(radius), r, radius)
        raise Uncertain("no basis splits the modes")

    def _graph(self, S: Ball, S_inv: Ball, r: int, radius: float) -> Subspace:
        """The subspace, in a basis S that all but splits the map into M11, of size r, and M22.

        It is the graph of the K with K = Σ M22^k M21 (M11 + M12 K)^-(k+1). By Cauchy-Schwarz the sum maps the
        ball |K| ≤ 1 into |K| ≤ tilt, so K exists by Brouwer's theorem. The spectrum is then that of
        M11 + M12 K and M22 - K M12.
        """
        M = self._map.in_basis(S, S_inv)
        if r in (0, self.d):
            _energy((M * (1 / radius)).inverse() if r else M * (1 / radius))
            return self._whole if r else Subspace.empty(self.d)
        u, s = slice(0, r), slice(r, self.d)
        leak = M[u, s].norm
        V = (M[u, u].widened(leak) * (1 / radius)).inverse()
        energies = _energy(M[s, s].widened(leak) * (1 / radius)) * _energy(V.T)
        tilt = np.sqrt(energies) * V.norm * M[s, u].norm / radius
        if not tilt < 1:
            raise Uncertain("the two subspaces cannot be told apart")
        A_u = M[u, u].widened(leak * tilt)
        if self.dynamics.dt is not None:
            A_u = Ball.eye(r, self._shift) - (A_u + Ball.eye(r)).inverse() * (2 * self._shift)
        return Subspace(S[:, u].widened(S.norm * tilt), A_u)

    @cached_property
    def _eigenvectors(self) -> tuple[Array, Array]:
        """Eigenvalues, and a real basis: a conjugate pair gives its real and its imaginary part."""
        values, V = np.linalg.eig(self._T)
        return values, self._Z @ np.where(values.imag < 0, V.imag, V.real)

    @property
    def _eigenvectors_are_distinct(self) -> bool:
        factors = dgetrf(V := self._eigenvectors[1])[0]
        return bool(dgecon(factors, np.linalg.norm(V, 1))[0] * self.d > 1e-4)

    def _eigenbasis(self, radius: float) -> tuple[Ball, Ball]:
        values, V = self._eigenvectors
        S = Ball(V[:, np.argsort(self._moduli(values) <= radius, kind="stable")])
        return S, S.inverse()

    def _schur_basis(self, radius: float) -> tuple[Ball, Ball]:
        """Reorder the Schur form, and remove its corner by a Sylvester equation."""
        T, Z, _, _, r, _, _, _ = dtrsen(self._moduli(self.eigenvalues) > radius, self._T, self._Z, job="N")
        if 0 < r < self.d:
            Y, shrunk, _ = dtrsyl(T[:r, :r], T[r:, r:], -T[:r, r:], isgn=-1)
            Z[:, r:] = np.linalg.qr(shrunk * Z[:, r:] + Z[:, :r] @ Y)[0]
        return Ball(Z), Ball(Z).inverse()


def _energy(M: Ball) -> float:
    """Prove M stable by an X ≻ 0 with X - M X M' ⪰ q I, and return |X| / q, which bounds the sum of M^k M'^k."""
    if M.norm < 1:
        return 1 / ((1 - M.norm) * (1 + M.norm))
    try:
        X = Ball(stein(matrix(M.centre), matrix(np.eye(len(M)))).symmetrized().entries)
    except ArithmeticError as error:
        raise Uncertain(error) from error
    q = (X - M @ X @ M.T).least_eigenvalue()
    if not (q > 0 and X.least_eigenvalue() > 0):
        raise Uncertain("a mode is too near the circle")
    return X.norm / q
