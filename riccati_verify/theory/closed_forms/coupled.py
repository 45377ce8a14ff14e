"""The exact filter of a coupled model, as a deviation from the uncoupled one.

The certified ε can be 1e-12, so nothing here subtracts one covariance from another.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from riccati_verify.arithmetic import Matrix, block_diagonal, eye, solve, stack
from riccati_verify.theory.constants.reference import Centre
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.solvers.doubling import Leap
from riccati_verify.theory.steady import steady_state, stein


@dataclass(frozen=True)
class Deviation:
    """P = P⁰ + Z, and the exact expansion of the filter's maps about the centre P⁰."""

    centre: Centre
    Z: Matrix

    @property
    def P(self) -> Matrix:
        return self.centre.P + self.Z

    @cached_property
    def FN(self) -> Matrix:
        """F N, with N = (I + Z G)^-1 Z."""
        return self.centre.F @ solve(eye(self.Z.shape[0]) + self.Z @ self.centre.G, self.Z)

    @property
    def analysis(self) -> Matrix:
        """Ψ(P) - Ψ(P⁰)."""
        return (self.FN @ self.centre.F.T).symmetrized()

    @property
    def gain(self) -> Matrix:
        """K(P) - K(P⁰)."""
        return self.FN @ self.centre.weight

    def closed_loop(self, model: BlockModel) -> Matrix:
        """A (I - K(P) H) - D (I - K(P⁰) H)."""
        return model.E @ self.centre.F - model.A @ self.gain @ model.H

    def forecast(self, model: BlockModel) -> Matrix:
        """Φ(P) - Φ_D(P⁰)."""
        return model.A @ self.analysis @ model.A.T + coupling_defect(model, self.centre.Psi)


def coupling_defect(model: BlockModel, Psi: Matrix) -> Matrix:
    """Φ(P) - Φ_D(P) = E Ψ D' + D Ψ E' + E Ψ E', where Ψ = Ψ(P), in the proof of (209)."""
    E_Psi = model.E @ Psi
    cross = E_Psi @ model.D.T
    return cross + cross.T + E_Psi @ model.E.T


def deviations(model: BlockModel, P0: Matrix, Z: Matrix) -> Iterator[Deviation]:
    """Φ^t(P0 + Z) about Φ_D^t(P0), for t = 0, 1, ... without end."""
    while True:
        now = Deviation(Centre.at(model, P0), Z)
        yield now
        P0, Z = model.D @ now.centre.Psi @ model.D.T, now.forecast(model)


def deviation_history(model: BlockModel, P0: Matrix, Z: Matrix, t: int) -> Deviation:
    """The deviations at times 0, ..., t as one stack."""
    steps = list(islice(deviations(model, P0, Z), t + 1))
    parts = zip(*(step.centre for step in steps), strict=True)
    return Deviation(Centre(*map(stack, parts)), stack(step.Z for step in steps))


def uncoupled_steady_state(model: BlockModel) -> Matrix:
    """P⁰∞."""
    return block_diagonal(map(steady_state, model.blocks))


def steady_deviation(model: BlockModel, P0: Matrix) -> Deviation:
    """The stabilizing fixed point P∞ of Φ, about P0 = P⁰∞."""
    centre = Centre.at(model, P0)
    return Deviation(centre, Leap(model.A @ centre.F, centre.G, coupling_defect(model, centre.Psi)).limit())


def first_order_forcing(model: BlockModel, centre: Centre) -> Matrix:
    """G^(1) = 𝓔 Ψ(P) D' + D Ψ(P) 𝓔', (46)."""
    half = model.coupling @ centre.Psi @ model.D.T
    return half + half.T


def first_order_response(model: BlockModel, centre: Centre) -> Matrix:
    """P^(1), the solution of (45), where the centre is P⁰∞."""
    return stein(model.D @ centre.F, first_order_forcing(model, centre))
