"""Covariances of known rank, members of the class (76), and ensembles."""

import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import SHEAR_BITS, power_of_two_below, scaled_to, times
from riccati_strategies.exactness import exact
from riccati_strategies.factors import FACTOR_BITS, draw_echelon, draw_factor, draw_spectrum
from riccati_strategies.system import GivenSystem


@exact
def draw_covariance(draw: Draw, d: int, rank: int | None = None) -> Array:
    """A positive semidefinite Z Z', times a scale."""
    Z = draw_factor(draw, d, rank)
    return times(draw.scale() if draw.wide else draw.pick([1, 1, 1, 1 / 4, 4, 1 / 16]), Z @ Z.mT)


@exact
def draw_admissible_factor(draw: Draw, system: GivenSystem) -> Array:
    """Z such that P = Z Z' has P_uu ≻ 0, as Assumption 1 asks; its rank is from r_u to d."""
    rank = system.d - draw.size(0, system.d - system.r_u)
    draw.note("singular P", rank < system.d)
    Z = draw_echelon(draw, system.d, rank, draw_spectrum(draw), FACTOR_BITS - SHEAR_BITS * bool(draw.reach.grain))
    # A basis other than the identity has the units in it already.
    adapted = (np.eye(system.d) == system.T).all(axis=(-2, -1))
    return np.asarray(np.where(adapted[..., None], draw.units(system.d), 1)[..., :, None] * (system.T @ Z))


@exact
def draw_admissible(draw: Draw, system: GivenSystem) -> Array:
    """A covariance with P_uu ≻ 0."""
    Z = draw_admissible_factor(draw, system)
    return times(draw.scale(), Z @ Z.mT)


@exact
def draw_nearby(draw: Draw, P: Array) -> Array:
    """P plus a small positive semidefinite matrix of rank one."""
    if draw.wide:  # in the units of P, or the sum would round
        sizes = np.sqrt(P.diagonal(axis1=-2, axis2=-1))
        sizes = power_of_two_below(np.where(sizes > 0, sizes, np.maximum(sizes.max(axis=-1, keepdims=True), 1)))
        v = draw_echelon(draw, P.shape[-1], 1, "general")
        if draw.sometimes():  # of one size in all the variables, as far as that stays exact
            v = np.ceil(v * (sizes.min(axis=-1, keepdims=True) / sizes)[..., None] * 2**10) / 2**10
        v = sizes[..., None] * v
    else:
        v = draw_factor(draw, P.shape[-1], 1)
    draw.note("close pair")
    return P + times(2.0 ** -draw.pick([4, 8, 12, 16]), v @ v.mT)


@exact
def draw_class(draw: Draw) -> tuple[Array, Array]:
    """Endpoints p ≤ p̄ whose largest tilt √(p̄/p - 1) is dyadic, so that members can attain it."""
    p = draw.scale(bits=0) if draw.wide else draw.pick([1, 1 / 4, 4, 1 / 16, 2, 1 / 2])
    tilts = [1, 2, 1 / 2, 3, 0, 3 / 2, 5, 8] + [1 / 32, 64, 1024] * (draw.reach.scales > 8)
    return p, p * (1 + draw.pick(tilts) ** 2)


@exact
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


@exact
def draw_towards(draw: Draw, P: Array, Q: Array) -> Array:
    """A matrix close to P on the way to Q, and so in any convex class that holds both. It is Q if that would round."""
    step = (Q - P) / 256
    close = P + step
    is_exact = (Q - step * 256 == P) & (P + step * 256 == Q) & (close - P == step) & (close - step == P)
    draw.note("close pair")
    return np.asarray(np.where(is_exact.all(axis=(-2, -1), keepdims=True), close, Q))


@exact
def draw_ensemble(draw: Draw, d: int, N: int | None = None, *, max_N: int | None = None) -> Array:
    """Members in the columns of a d × N matrix."""
    N = draw.members(max_N) if N is None else N
    if N < 2:
        raise InvalidArgument(f"an ensemble needs at least two members, not N={N}")
    draw.note("N = 2", N == 2)
    draw.note("N ≤ d", d >= N)
    return draw_states(draw, d, N)


@exact
def draw_states(draw: Draw, d: int, count: int, bound: int = 4) -> Array:
    """Vectors in the columns, of one scale and in the same units."""
    return times(draw.scale(), draw.units(d)[..., :, None] * draw.reals(d, count, bound=bound))
