"""Lemmas 46 and 47: the filter's maps in a tube around the reference flow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import riccati_strategies as given
from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, inv, matrix, maximum, norm
from riccati_verify.claims.localized.block_cases import coupled_pairs
from riccati_verify.claims.localized.weak_coupling import (
    NON_NORMAL,
    Starts,
    chain,
    draw_direction,
    perturbed_starts,
    scaled,
)
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.closed_forms.coupled import coupling_defect, deviation_history
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant
from riccati_verify.theory.constants.reference import reference_constants
from riccati_verify.theory.constants.tubes import Tube
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, closed_loop, gain, innovation_covariance, iterate, riccati


@family
def tube_points(draw: Draw, /, **options: Any) -> dict[str, Any]:
    """Two points near the reference flow at time `t`: `direction` and `other`, at shares of the radius."""
    case = perturbed_starts(always=True, min_t=0, max_t=3, **options).builder(draw)
    model, close = case["model"], draw.sometimes(3)
    draw.note("close pair", close)
    other = case["direction"] if close else draw_direction(draw, model.sizes, model.alpha)
    return {**case, "other": other, "share": draw.pick([255 / 256, 255 / 256, 1 / 2, 1 / 16])}


class Near:
    """The tube of a model, with its centre at time t."""

    def __init__(self, model: BlockModel, starts: Starts, sharp: str, t: int) -> None:
        self.model, self.reference = model, reference_constants(model.blocks, starts)
        self.tube = Tube(self.reference, BlockNorm(sharp, model.alpha))
        self.centre = iterate(model.uncoupled, self.reference.P0, t)

    def size(self, M: Matrix) -> Scalar:
        return self.tube.norm(M, self.model.states)

    def offset(self, direction: Matrix, size: Scalar) -> Matrix:
        return scaled(direction, self.size(direction), size)


def on_the_boundary(J: int, sign: int, **others: Any) -> dict[str, Any]:
    return chain(J, **{"direction": sign * np.eye(J), "other": sign * np.eye(J), "share": 1.0, "t": 0, **others})


@claim(
    "lem46.bounds",
    equations=(203, 204, 205, 207, 208),
    kind="bound",
    constant="ours",
    cases=tube_points(),
    attained=[on_the_boundary(1, -1), on_the_boundary(1, 1)],
    stacked=True,
)
def regularity(
    model: BlockModel, starts: Starts, sharp: str, direction: Matrix, other: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """Within 1 / (2 c w) of the reference flow, in either norm, P, S^-1, K, B_D and the derivative of Φ_D are
    bounded, and the last three are Lipschitz, with constants that do not depend on J."""
    near, D, x, y = Near(model, starts, sharp, t), model.uncoupled, model.states, model.sensors
    tube, r, size = near.tube, near.reference, near.tube.norm
    Z, Z_Q = near.offset(direction, share * tube.radius), near.offset(other, tube.radius * 31 / 32)
    P, Q, apart, X = near.centre + Z, near.centre + Z_Q, size(Z - Z_Q, x), near.offset(other, 1)
    K, B, B_Q = gain(D, P), closed_loop(D, P), closed_loop(D, Q)
    noise = maximum(norm(inv(block.R)) for block in model.blocks)
    # The last column is what the bound would be at the centre of the tube.
    for label, actual, bound, at_centre in [
        ("P", size(P, x), r.p + tube.radius, r.p),
        ("S^-1", size(inv(innovation_covariance(D, P)), y), noise + r.k**2 * tube.n, r.k**2 * tube.n),
        ("K", size(K, x, y), r.p * r.k + r.f * r.k * tube.n, r.p * r.k),
        ("B_D", size(B, x), 2 * r.b, r.b),
        ("L_K", size(K - gain(D, Q), x, y), tube.L_K * apart, tube.L_K * apart / 4),
        ("L_B", size(B - B_Q, x), tube.L_B * apart, tube.L_B * apart / 4),
        ("L_0", size(B @ X @ B.T, x), tube.L_0, tube.L_0 / 4),
        ("L_1", size(B @ X @ B.T - B_Q @ X @ B_Q.T, x), tube.L_1 * apart, tube.L_1 * apart / 8),
    ]:
        yield AtMost(
            actual, bound, terms=bound, label=label, unlike={f"{label} with no factor for the tube": at_centre}
        )


@claim("lem46.defect", equations=(209,), cases=coupled_pairs(min_J=2, max_t=0))
def defect(model: BlockModel, P: Matrix) -> Equal:
    """Φ(P) - Φ_D(P) = E Ψ(P) D' + D Ψ(P) E' + E Ψ(P) E'."""
    Psi, D, E = analysis(model, P), model.D, model.E
    return Equal(
        riccati(model, P) - riccati(model.uncoupled, P),
        coupling_defect(model, Psi),
        terms=P,
        unlike={"E Ψ E' dropped": lambda: E @ Psi @ D.T + D @ Psi @ E.T},
    )


@claim(
    "lem46.consistency",
    equations=(28, 209),
    kind="bound",
    constant="ours",
    cases=tube_points(),
    pinned=[on_the_boundary(9, 1)],
    stacked=True,
)
def consistency(
    model: BlockModel, starts: Starts, fraction: Scalar, sharp: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """In the tube, |Φ(P) - Φ_D(P)| ≤ c_E ε in either norm, for every ε ≤ 1."""
    near, coupled = Near(model, starts, sharp, t), model.with_epsilon(fraction)
    P = near.centre + near.offset(direction, share * near.tube.radius)
    P_next = riccati(coupled, P)
    return AtMost(
        near.size(P_next - riccati(model.uncoupled, P)),
        near.tube.c_E(fraction) * fraction,
        terms=P_next,
        unlike={"its value at the centre": lambda: Majorant.exact_filter(near.reference, near.tube.norm, fraction).g0},
    )


@claim(
    "lem47.contraction",
    equations=(210,),
    kind="bound",
    constant="ours",
    cases=tube_points(min_J=1),
    pinned=[on_the_boundary(2, -1), chain(1, block=NON_NORMAL, share=1.0, t=0)],
    stacked=True,
)
def contraction(
    model: BlockModel, starts: Starts, sharp: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """Within ϑ* of the reference flow, T* steps of Φ_D shrink the distance from it by θ* < 1, in either norm."""
    near = Near(model, starts, sharp, t)
    tube, z = near.tube, share * near.tube.inner_radius
    history = deviation_history(model.with_epsilon(0), near.centre, near.offset(direction, z), tube.T)
    Z, P = history.Z.entries, history.centre.P.entries

    def after(M: Any) -> Scalar:
        return near.size(matrix(M))

    yield AtMost(
        after(Z[-1]),
        tube.theta * z,
        unlike={
            "T* = 1": lambda: AtMost(after(Z[1]), z),
            "any radius": lambda: AtMost(after(P[-1]), tube.theta * after(P[0])),  # P = 0 is fixed
        },
    )
    yield AtMost(tube.theta, 1, label="θ* < 1", ranked=False)


@claim(
    "lem47.consistency",
    equations=(211,),
    kind="bound",
    constant="ours",
    cases=tube_points(max_J=3),
    pinned=[on_the_boundary(2, 1, sharp="decay", block=given.System.of(6, 1))],
    stacked=True,
)
def finite_step_consistency(
    model: BlockModel, starts: Starts, fraction: Scalar, sharp: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """From within ϑ* and for small ε, |Φ^n(P) - Φ_D^n(P)| ≤ c_E ε (1 + L_0 + ... + L_0^(n-1)) for all n ≤ T*."""
    near = Near(model, starts, sharp, t)
    tube, epsilon = near.tube, fraction * near.tube.largest_epsilon
    P = near.centre + near.offset(direction, share * tube.inner_radius)
    gaps = near.size(deviation_history(model.with_epsilon(epsilon), P, 0 * P, tube.T).Z)[1:]
    c = tube.c_E(tube.largest_epsilon) * np.cumsum([tube.L_0**n for n in range(tube.T)], axis=0)
    return AtMost(gaps, c * epsilon, unlike={"O(ε²)": lambda: c * epsilon**2})


@claim(
    "lem47.tube",
    kind="bound",
    constant="ours",
    cases=tube_points(max_J=3),
    pinned=[chain(1, block=NON_NORMAL, share=1.0, t=0), on_the_boundary(5, 1, fraction=1.0)],
    stacked=True,
)
def stays_in_the_tube(
    model: BlockModel, starts: Starts, fraction: Scalar, sharp: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """From within ϑ* and for small ε, the first T* iterates of Φ and of Φ_D stay in the tube of Lemma 46."""
    near = Near(model, starts, sharp, t)
    tube, Z = near.tube, near.offset(direction, share * near.tube.inner_radius)
    flows = (
        deviation_history(model.with_epsilon(x * tube.largest_epsilon), near.centre, Z, tube.T) for x in (0, fraction)
    )
    distances = maximum(near.size(flow.Z)[1:] for flow in flows)
    return AtMost(distances, tube.radius, unlike={"tube of radius ϑ*": tube.inner_radius})
