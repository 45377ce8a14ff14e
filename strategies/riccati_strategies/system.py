"""Linear systems whose hyperbolicity and detectability are known by construction."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import block_diagonal, draw_shears
from riccati_strategies.modes import draw_stable_modes, draw_unstable_modes

Assumption: TypeAlias = Literal["hyperbolic", "detectable", "has_unstable_part"]


@dataclass(frozen=True, eq=False)
class GivenSystem:
    """(A, H, R) with T_inv A T block diagonal: r_u unstable coordinates, then the others."""

    A: Array
    H: Array
    R: Array
    T: Array
    T_inv: Array
    r_u: int
    regimes: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, A: Any, H: Any, R: Any = None, *, r_u: int = 1) -> "GivenSystem":
        """A system written down in adapted coordinates; R defaults to the identity."""
        A, H = np.atleast_2d(np.asarray(A, float), np.asarray(H, float))
        R = np.eye(len(H)) if R is None else np.atleast_2d(np.asarray(R, float))
        return cls(A, H, R, np.eye(len(A)), np.eye(len(A)), r_u)

    def in_basis(self, T: Any, T_inv: Any) -> "GivenSystem":
        """The system for the state T u."""
        T, T_inv = np.asarray(T, float), np.asarray(T_inv, float)
        return GivenSystem(T @ self.A @ T_inv, self.H @ T_inv, self.R, T @ self.T, self.T_inv @ T_inv, self.r_u)

    @property
    def d(self) -> int:
        return int(self.A.shape[-1])

    @property
    def d_y(self) -> int:
        return int(self.H.shape[-2])


def draw_system(
    draw: Draw,
    *,
    d: int | None = None,
    max_d: int = 5,
    max_d_y: int = 3,
    min_unstable: int = 1,
    min_stable: int = 0,
    max_stable: int | None = None,
    skewed: bool | None = None,
    min_gap: float = 2.0**-7,
    breaks: Assumption | None = None,
) -> GivenSystem:
    """A system that meets Assumption 1, or breaks the one part named by `breaks`.

    `skewed=False` gives adapted coordinates, True never does (for d > 1), and None mixes both.
    No eigenvalue is nearer to the unit circle than `min_gap`, or than 1/16 if that is less.
    """
    if breaks not in (None, *get_args(Assumption)):
        raise InvalidArgument(f"breaks={breaks!r} must be None or one of {get_args(Assumption)}")
    min_stable = max(min_stable, breaks in ("hyperbolic", "has_unstable_part"))
    least = min_stable + (0 if breaks == "has_unstable_part" else min_unstable)
    if min_unstable < 1 or max_d_y < 1 or (max_d if d is None else d) < least:
        raise InvalidArgument(f"these options need min_unstable ≥ 1, max_d_y ≥ 1 and a dimension ≥ {least}")
    d = draw.dimension(least, max_d) if d is None else d
    if breaks == "has_unstable_part":
        r_u = 0
    else:
        fewest = max(min_unstable, 0 if max_stable is None else d - max_stable)
        r_u = draw.size(fewest, max(fewest, min(d - min_stable, max(3, d // 2))))
    draw.note("no stable part", r_u == d)

    A_u, leads = draw_unstable_modes(draw, r_u, min_gap)
    A_s = draw_stable_modes(draw, d - r_u, min_gap, neutral=breaks == "hyperbolic")
    H = _draw_sensors(draw, d, r_u, leads + [r_u] * (breaks == "hyperbolic"), max_d_y)
    if breaks == "detectable":
        H[..., : [*leads, r_u][1]] = 0
    elif _can_repeat_an_eigenvalue(H, leads, r_u) and draw.sometimes(4):
        A_u[..., 1, 1] = A_u[..., 0, 0]
        H[..., :2, :2] = np.eye(2)
        draw.note("repeated eigenvalue")
    draw.note("negative unstable mode", A_u.diagonal(axis1=-2, axis2=-1) < -1)  # complex ones have |Re| ≤ 1
    if H.shape[-2] < max_d_y and draw.sometimes(4):
        H = np.concatenate([H, draw.integers(1, H.shape[-2], bound=1) @ H], axis=-2)
        draw.note("rank-deficient H")
    draw.note("d_y > d", H.shape[-2] > d)
    draw.note(f"breaks {breaks}", breaks is not None)

    A, I = block_diagonal([A_u, A_s]), draw.eye(d)
    if draw.sometimes():
        parts = zip(draw_shears(draw, r_u), draw_shears(draw, d - r_u), strict=True)
        S, S_inv = map(block_diagonal, parts)
        A, H = S @ A @ S_inv, H @ S_inv
    system = GivenSystem(A, H, draw_noise(draw, H.shape[-2]), I, I, r_u)
    if d > 1 and (draw.sometimes() if skewed is None else skewed):
        system = system.in_basis(*draw_shears(draw, d))
        draw.note("skewed coordinates")
    else:
        draw.note("adapted coordinates")
    draw.note("non-normal", system.A @ system.A.mT != system.A.mT @ system.A)
    return system


def _draw_sensors(draw: Draw, d: int, r_u: int, leads: list[int], max_d_y: int) -> Array:
    """The modes have distinct eigenvalues, so one nonzero entry at the lead of each makes it observable."""
    H = draw.integers(draw.size(1, max(max_d_y, d // 2)), d, bound=2)
    for lead in leads:
        H[..., draw.size(0, H.shape[-2] - 1), lead] = draw.nonzero()
    if r_u < d and r_u not in leads and draw.sometimes(5):
        H[..., r_u:] = 0
        draw.note("unobserved stable modes")
    return H


def _can_repeat_an_eigenvalue(H: Array, leads: list[int], r_u: int) -> bool:
    return H.shape[-2] >= 2 and [*leads, r_u][:3] == [0, 1, 2]


def draw_noise(draw: Draw, d_y: int) -> Array:
    """A positive definite R: the identity, diagonal or dense."""
    form = draw.choice(["identity", "diagonal", "dense", "dense"])
    if form == "identity":
        return draw.eye(d_y)
    R = draw.pick([1, 2, 4, 1 / 2, 3, 1 / 4], d_y, 1) * np.eye(d_y)
    if form == "dense" and d_y > 1:
        L = draw_shears(draw, d_y)[0]
        R = L @ R @ L.mT
        draw.note("dense R", np.triu(R, 1) != 0)
    return R
