"""Linear systems whose hyperbolicity and detectability are known by construction."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import block_diagonal, draw_fine_shear, draw_shears, times
from riccati_strategies.exactness import exact
from riccati_strategies.factors import draw_echelon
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


@exact
def draw_system(
    draw: Draw,
    *,
    d: int | None = None,
    max_d: int | None = None,
    max_d_y: int | None = None,
    min_unstable: int = 1,
    min_stable: int = 0,
    max_stable: int | None = None,
    skewed: bool | None = None,
    min_gap: float | None = None,
    breaks: Assumption | None = None,
) -> GivenSystem:
    """A system that meets Assumption 1, or breaks the one part named by `breaks`.

    `skewed=False` gives adapted coordinates, True never does (for d > 1), and None mixes both.
    A limit that is given is a hypothesis: no eigenvalue is nearer to the unit circle than `min_gap`, or than
    1/16 if that is less. Without limits, a plain system has d ≤ 5, d_y ≤ 3 and a gap of at least 2^-7.
    """
    if breaks not in (None, *get_args(Assumption)):
        raise InvalidArgument(f"breaks={breaks!r} must be None or one of {get_args(Assumption)}")
    min_stable = max(min_stable, breaks in ("hyperbolic", "has_unstable_part"))
    least = min_stable + (0 if breaks == "has_unstable_part" else min_unstable)
    largest = max_d if d is None else d
    if min_unstable < 1 or (max_d_y is not None and max_d_y < 1) or (largest is not None and largest < least):
        raise InvalidArgument(f"these options need min_unstable ≥ 1, max_d_y ≥ 1 and a dimension ≥ {least}")
    d = draw.dimension(least, max_d) if d is None else d
    if breaks == "has_unstable_part":
        r_u = 0
    else:
        fewest = max(min_unstable, 0 if max_stable is None else d - max_stable)
        most = d - min_stable if draw.wide and draw.sometimes(4) else min(d - min_stable, max(3, d // 2))
        r_u = draw.size(fewest, max(fewest, most))
    draw.note("no stable part", r_u == d)
    may_observe_all = draw.wide and not breaks and (max_d_y or d) >= d
    if max_d_y is None or draw.fixed["dimension"] or (draw.reach.past_limits and draw.reach.dimension):
        max_d_y = max(max_d_y or 3, d // 2)

    A_u, leads = draw_unstable_modes(draw, r_u, min_gap)
    A_s = draw_stable_modes(draw, d - r_u, min_gap, neutral=breaks == "hyperbolic")
    if may_observe_all and draw.sometimes(3):
        A_u, A_s, H = _draw_fully_observed(draw, A_u, A_s, min_gap)
    else:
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
        within_u = draw_fine_shear(draw, r_u, r_u // 2) if draw.reach.grain else draw_shears(draw, r_u)
        within_s = (draw.eye(d - r_u),) * 2 if draw.reach.grain else draw_shears(draw, d - r_u)
        S, S_inv = map(block_diagonal, zip(within_u, within_s, strict=True))
        A, H = S @ A @ S_inv, H @ S_inv
    H = times(draw.scale(), draw.units(H.shape[-2])[..., :, None] * H)
    system = GivenSystem(A, H, draw_noise(draw, H.shape[-2]), I, I, r_u)
    skewed = d > 1 and (draw.sometimes() if skewed is None else skewed)
    if skewed:
        system = system.in_basis(*_draw_skewing(draw, d, r_u))
    draw.note("skewed coordinates" if skewed else "adapted coordinates")
    if draw.wide:
        units = draw.units(d)[..., :, None]
        system = system.in_basis(I * units, I / units)
        system = system if skewed else replace(system, T=I, T_inv=I)
    draw.note("non-normal", system.A @ system.A.mT != system.A.mT @ system.A)
    return system


def _draw_skewing(draw: Draw, d: int, r_u: int) -> tuple[Array, Array]:
    """A basis in which the two spectral subspaces are not spanned by coordinates, if there are two."""
    if not draw.reach.grain or not 0 < r_u < d:
        return draw_shears(draw, d)
    T, T_inv = draw_fine_shear(draw, d, r_u)
    return np.roll(T, 1, axis=-2), np.roll(T_inv, 1, axis=-1)


def _draw_fully_observed(draw: Draw, A_u: Array, A_s: Array, min_gap: float | None) -> tuple[Array, Array, Array]:
    """With an invertible H any spectrum is detectable, even a flat one, where bounds in the dimension fail."""
    r_u, r_s = A_u.shape[-1], A_s.shape[-1]
    draw.note("fully observed")
    if draw.sometimes():
        A_u = draw_unstable_modes(draw, 1, min_gap)[0] * np.eye(r_u)
        A_s = draw_stable_modes(draw, 1, min_gap) * np.eye(r_s)
        draw.note("flat spectrum")
    return A_u, A_s, draw_echelon(draw, r_u + r_s, r_u + r_s, draw.choice(["flat", "diagonal", "general"]))


def _draw_sensors(draw: Draw, d: int, r_u: int, leads: list[int], max_d_y: int) -> Array:
    """The modes have distinct eigenvalues, so one nonzero entry at the lead of each makes it observable."""
    H = draw.reals(draw.size(1, max_d_y), d)
    for lead in leads:
        H[..., draw.size(0, H.shape[-2] - 1), lead] = draw.positive() * draw.pick([1, -1])
    if r_u < d and r_u not in leads and draw.sometimes(5):
        H[..., r_u:] = 0
        draw.note("unobserved stable modes")
    return H


def _can_repeat_an_eigenvalue(H: Array, leads: list[int], r_u: int) -> bool:
    return H.shape[-2] >= 2 and [*leads, r_u][:3] == [0, 1, 2]


@exact
def draw_noise(draw: Draw, d_y: int) -> Array:
    """A positive definite R: a multiple of the identity, diagonal or dense."""
    form = draw.choice(["identity", "diagonal", "dense", "dense"])
    if form == "identity":
        return times(draw.scale(), draw.eye(d_y))
    if draw.wide:
        Z = draw.units(d_y)[..., :, None] * draw_echelon(draw, d_y, d_y, "general" if form == "dense" else form)
        draw.note("dense R", np.tril(Z, -1) != 0)
        return times(draw.scale(), Z @ Z.mT)
    R = draw.pick([1, 2, 4, 1 / 2, 3, 1 / 4], d_y, 1) * np.eye(d_y)
    if form == "dense" and d_y > 1:
        L = draw_shears(draw, d_y)[0]
        R = L @ R @ L.mT
        draw.note("dense R", np.triu(R, 1) != 0)
    return R
