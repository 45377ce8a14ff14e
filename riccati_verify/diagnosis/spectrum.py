"""Where the eigenvalues lie, and the invariant subspace of those that do not decay, with error bounds.

In continuous time the work is done on the Cayley transform (σ - A)^-1 (σ + A). It has the invariant subspaces
of exp(dt A) and the same modes on each side of the unit circle, and needs no exponential of a stiff matrix.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm
from scipy.linalg.lapack import dtrsyl

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.diagnosis.balls import NormBall, TooWide, absolute_norm, rounding
from riccati_verify.diagnosis.eigenbasis import Eigenbasis, Subspace
from riccati_verify.diagnosis.units import rescaled
from riccati_verify.theory.solvers.schur import balancing_scale, real_schur, reordered, schur_eigenvalues
from riccati_verify.theory.steady import stein

# Half-widths of the bands about the unit circle that are tried in turn, until the rest is certainly off it.
_BANDS = (2.0**-44, 1e-10, 1e-7, 1e-4, 1e-2, 0.3, np.inf)
# Condition numbers of the eigenvectors, divided by d. A random matrix has about 10.
_INDEPENDENT, _NEARLY_DEPENDENT = 100, 1e4
_LARGE = 500  # states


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

    def one_step(self, A: Array) -> Array:
        """The matrix of one step, from A or from a block of its Schur form."""
        if self.dt is None or A.size == 0:
            return A
        units = balancing_scale(A)[:, None]
        return np.asarray(expm(self.dt * A * units.T / units) * units / units.T)

    def excess(self, eigenvalues: Array) -> Array:
        """Positive for growing modes and negative for decaying ones, in the units of A."""
        return np.asarray(abs(eigenvalues) - 1 if self.dt is None else eigenvalues.real)


class SpectralSides(NamedTuple):
    """Masks of eigenvalues. The counts of the first two are certain; the rest lie on or too near the circle."""

    stable: Array
    unstable: Array
    lasting: Subspace  # holds every mode that is not certainly stable

    @property
    def near(self) -> Array:
        return np.asarray(~(self.stable | self.unstable))


class Spectrum:
    """The eigenvalues of some dynamics, their real Schur form Z T Z', and what is proved of their `sides`."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.d = dynamics, len(dynamics.A)
        self.A = NormBall(dynamics.A).widened(absolute_norm(dynamics.slack))
        self.T, self.Z = real_schur(dynamics.A)
        self.eigenvalues = schur_eigenvalues(self.T)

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
    def _map(self) -> NormBall:
        if self.dynamics.dt is None:
            return self.A
        return (NormBall.eye(self.d, self._shift) - self.A).inverse() * (2 * self._shift) - NormBall.eye(self.d)

    @cached_property
    def sides(self) -> SpectralSides:
        """By the narrowest band that has a proof. The subspace may need a wider one."""
        moduli, tried = self._moduli(self.eigenvalues), -1
        proved: tuple[Array, Array] | None = None
        for width in _BANDS:
            near = abs(moduli - 1) <= width
            if near.sum() == tried:
                continue
            tried, stable, unstable = near.sum(), ~near & (moduli < 1), ~near & (moduli > 1)
            with suppress(TooWide):
                if not near.any():
                    lasting = self._outside(1)
                else:
                    inner, outer = min(moduli[near].min(), 1), max(moduli[near].max(), 1)
                    if unstable.any() and not proved:
                        self._outside((outer + moduli[unstable].min()) / 2)
                    lasting = self._outside((2 * inner + moduli[stable].max()) / 3) if stable.any() else self._whole
                proved = proved or (stable, unstable)
                if lasting is not None:
                    return SpectralSides(proved[0], proved[1], lasting)
        raise AssertionError("the widest band needs no proof")

    @property
    def _whole(self) -> Subspace:
        return Subspace(NormBall.eye(self.d), self.A)

    def _outside(self, radius: float) -> Subspace | None:
        """Prove that no eigenvalue has this modulus and that as many lie outside as were computed, or raise TooWide.

        The result is the subspace of those outside, if it can be enclosed too.
        """
        # Eigenvectors give the tighter bounds unless they are nearly dependent, as in a Jordan block.
        routes = [self._by_eigenvectors, self._by_schur_vectors]
        dependence = self._eigenbasis.condition / self.d if self._eigenbasis else np.inf
        if dependence > _NEARLY_DEPENDENT:
            routes.reverse()
        elif dependence < _INDEPENDENT and self.d > _LARGE:
            routes.pop()  # it would take many times as long, and prove no more
        counted = False
        for route in routes:
            with suppress(TooWide):
                if (subspace := route(radius)) is not None:
                    return subspace
                counted = True
        if not counted:
            raise TooWide("no basis splits the modes")
        return None

    @cached_property
    def _eigenbasis(self) -> Eigenbasis | None:
        with suppress(TooWide):
            return Eigenbasis(self.A, self.T, self.Z)
        return None

    def _by_eigenvectors(self, radius: float) -> Subspace | None:
        if (basis := self._eigenbasis) is None:
            raise TooWide("the eigenvectors are dependent")
        moduli = self._moduli(basis.values)
        outside = moduli > radius
        basis.leak(self._distances(basis.values, radius))
        if outside.all() or not outside.any():
            return self._whole if outside.any() else Subspace.empty(self.d)
        # Halfway between the two groups, a curve bounds the subspace best.
        for curve in ((moduli[outside].min() + moduli[~outside].max()) / 2, radius):
            with suppress(TooWide):
                return basis.subspace(outside, self._distances(basis.values, curve))
        return None

    def _distances(self, values: Array, radius: float) -> Array:
        """At most the distance of each value from the circle or line on which `_moduli` equals the radius."""
        if self.dynamics.dt is None:
            return np.asarray(abs(abs(values) - radius) - rounding(0) * (abs(values) + radius))
        shift, less, more = self._shift, (1 - radius) * (1 + radius), 1 + radius**2
        first, second = less * (shift**2 + abs(values) ** 2), 2 * shift * more * values.real
        power = abs(first + second) - rounding(4) * (abs(first) + abs(second))
        return np.asarray(power / (abs(less * values) + shift * more + 2 * shift * radius))

    def _by_schur_vectors(self, radius: float) -> Subspace:
        """Reorder the Schur form, and remove its corner by a Sylvester equation."""
        try:
            T, Z, r = reordered(self.T, self.Z, self._moduli(self.eigenvalues) > radius)
        except np.linalg.LinAlgError as error:
            raise TooWide(error) from error
        if 0 < r < self.d:
            Y, shrunk, _ = dtrsyl(T[:r, :r], T[r:, r:], -T[:r, r:], isgn=-1)
            Z[:, r:] = np.linalg.qr(shrunk * Z[:, r:] + Z[:, :r] @ Y)[0]
        return self._graph(NormBall(Z), NormBall(Z).inverse(), r, radius)

    def _graph(self, S: NormBall, S_inv: NormBall, r: int, radius: float) -> Subspace:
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
            raise TooWide("the two subspaces cannot be told apart")
        A_u = M[u, u].widened(leak * tilt)
        if self.dynamics.dt is not None:
            A_u = NormBall.eye(r, self._shift) - (A_u + NormBall.eye(r)).inverse() * (2 * self._shift)
        return Subspace(S[:, u].widened(S.norm * tilt), A_u)


def _energy(M: NormBall) -> float:
    """Prove M stable by an X ≻ 0 with X - M X M' ⪰ q I, and return |X| / q, which bounds the sum of M^k M'^k."""
    if M.norm < 1:
        return 1 / ((1 - M.norm) * (1 + M.norm))
    try:
        X = NormBall(stein(matrix(M.centre), matrix(np.eye(len(M)))).symmetrized().entries)
    except ArithmeticError as error:
        raise TooWide(error) from error
    q = (X - M @ X @ M.T).least_eigenvalue()
    if not (q > 0 and X.least_eigenvalue() > 0):
        raise TooWide("a mode is too near the circle")
    return X.norm / q
