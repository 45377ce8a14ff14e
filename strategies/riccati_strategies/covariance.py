"""Covariances of known rank, members of the class (76), and ensembles."""

import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import draw_shears, scaled_to, times
from riccati_strategies.system import GivenSystem


def draw_factor(draw: Draw, d: int, rank: int | None = None) -> Array:
    """An integer d × rank matrix Z of full column rank; by default any rank, and d most often."""
    if rank is None:
        rank = d - draw.size(0, d) if draw.sometimes() else d
    if not 0 <= rank <= d:
        raise InvalidArgument(f"rank={rank} must be between 0 and the dimension, {d}")
    draw.note("singular P", rank < d)
    draw.note("P = 0", rank == 0 < d)
    Z = _draw_echelon(draw, d, rank)
    return np.roll(draw_shears(draw, d)[0] @ Z, draw.size(0, d - 1), axis=-2) if d and draw.sometimes() else Z


def _draw_echelon(draw: Draw, d: int, rank: int) -> Array:
    """The leading rank × rank block is triangular with a nonzero diagonal."""
    return np.tril(draw.integers(d, rank, bound=2), -1) + draw.pick([1, 2, 3], 1, rank) * np.eye(d, rank)


def draw_covariance(draw: Draw, d: int, rank: int | None = None) -> Array:
    """A positive semidefinite Z Z', times a power of two."""
    Z = draw_factor(draw, d, rank)
    return times(draw.pick([1, 1, 1, 1 / 4, 4, 1 / 16]), Z @ Z.mT)


def draw_admissible_factor(draw: Draw, system: GivenSystem) -> Array:
    """Z such that P = Z Z' has P_uu ≻ 0, as Assumption 1 asks; its rank is from r_u to d."""
    rank = system.d - draw.size(0, system.d - system.r_u)
    draw.note("singular P", rank < system.d)
    return system.T @ _draw_echelon(draw, system.d, rank)


def draw_admissible(draw: Draw, system: GivenSystem) -> Array:
    Z = draw_admissible_factor(draw, system)
    return Z @ Z.mT


def draw_nearby(draw: Draw, P: Array) -> Array:
    """P plus a small positive semidefinite matrix of rank one."""
    v = draw_factor(draw, P.shape[-1], 1)
    draw.note("close pair")
    return P + times(2.0 ** -draw.pick([4, 8, 12, 16]), v @ v.mT)


def draw_class(draw: Draw) -> tuple[Array, Array]:
    """Endpoints p ≤ p̄ whose largest tilt √(p̄/p - 1) is dyadic, so that members can attain it."""
    p = draw.pick([1, 1 / 4, 4, 1 / 16, 2, 1 / 2])
    return p, p * (1 + draw.pick([1, 2, 1 / 2, 3, 0, 3 / 2, 5, 8]) ** 2)


def draw_member(draw: Draw, system: GivenSystem, p: Array, p_bar: Array) -> Array:
    """A member of C(p, p̄) in adapted coordinates; half of them are extreme.

    Every member is p [I; F][I; F]' plus a positive semidefinite matrix, with |F|² ≤ p̄/p - 1.
    """
    d, r_u = system.d, system.r_u
    form = draw.choice(["p̄ I", "diag(p I, 0)", "tilted", "tilted with kernel", *["interior"] * 4])
    draw.note(f"member: {form}")
    if form == "p̄ I":
        return times(p_bar, draw.eye(d))
    share = {"diag(p I, 0)": 0, "interior": draw.pick([0, 1 / 2, 1 / 4, 3 / 4])}.get(form, 1)
    tilt = share * np.sqrt(p_bar / p - 1)
    F = draw.integers(d - r_u, r_u, bound=2)
    F[..., :1, :1] = draw.nonzero(1, 1)
    F = scaled_to(F, tilt)
    graph = np.concatenate([draw.eye(r_u), F], axis=-2)
    P = times(p, graph @ graph.mT)
    if form == "tilted with kernel":
        kernel = np.concatenate([-F.mT, draw.eye(d - r_u)], axis=-2)
        return P + times(p, kernel @ kernel.mT)
    if form == "interior":
        Z = draw.integers(d, draw.size(1, d), bound=2)
        return P + scaled_to(Z @ Z.mT, (p_bar - p * (1 + tilt**2)) * draw.pick([1, 1 / 2, 1 / 8]))
    return P


def draw_ensemble(draw: Draw, d: int, N: int | None = None, *, max_N: int = 6) -> Array:
    """Integer members in the columns of a d × N matrix."""
    N = draw.size(2, max_N) if N is None else N
    if N < 2:
        raise InvalidArgument(f"an ensemble needs at least two members, not N={N}")
    draw.note("N = 2", N == 2)
    draw.note("N ≤ d", d >= N)
    return draw.integers(d, N, bound=4)
