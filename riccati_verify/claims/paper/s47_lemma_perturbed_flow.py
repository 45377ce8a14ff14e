"""Lemma 47: stable flow under a uniformly small perturbation."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import GivenSystem
from riccati_verify.arithmetic import Matrix, Scalar, matrix, maximum
from riccati_verify.claims.cases.named import NON_NORMAL
from riccati_verify.claims.cases.tubes import Near, on_the_boundary, tube_points
from riccati_verify.claims.cases.weak_coupling import Starts, chain
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.closed_forms.coupled import deviation_history
from riccati_verify.theory.localized import BlockModel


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
    model: BlockModel, starts: Starts, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """Within ϑ* of the reference flow, T* steps of Φ_D shrink the distance from it by θ* < 1, in either norm."""
    near = Near(model, starts, norm_name, t)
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
    pinned=[on_the_boundary(2, 1, norm_name="decay", block=GivenSystem.of(6, 1))],
    stacked=True,
)
def finite_step_consistency(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """From within ϑ* and for small ε, |Φ^n(P) - Φ_D^n(P)| ≤ c_E ε (1 + L_0 + ... + L_0^(n-1)) for all n ≤ T*."""
    near = Near(model, starts, norm_name, t)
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
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """From within ϑ* and for small ε, the first T* iterates of Φ and of Φ_D stay in the tube of Lemma 46."""
    near = Near(model, starts, norm_name, t)
    tube, Z = near.tube, near.offset(direction, share * near.tube.inner_radius)
    flows = (
        deviation_history(model.with_epsilon(x * tube.largest_epsilon), near.centre, Z, tube.T) for x in (0, fraction)
    )
    distances = maximum(near.size(flow.Z)[1:] for flow in flows)
    return AtMost(distances, tube.radius, unlike={"tube of radius ϑ*": tube.inner_radius})
