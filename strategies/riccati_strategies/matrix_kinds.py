"""Plain matrices of each kind, whose structure is exact by construction."""

import numpy as np

from riccati_strategies.covariance import draw_covariance
from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import scaled_to, times
from riccati_strategies.exactness import exact
from riccati_strategies.factors import draw_factor
from riccati_strategies.system import draw_system

_PATTERNS = ("dense", "dense", "dense", "diagonal", "triangular", "flat", "rank one")


def draw_entries(draw: Draw, rows: int, columns: int) -> Array:
    """Entries of order 1. A wide case may have a pattern at which inequalities tend to be tight."""
    pattern = draw.choice(_PATTERNS) if draw.wide else "dense"
    draw.note(f"{pattern} matrix", pattern != "dense")
    if pattern == "flat":
        return draw.zeros(rows, columns) + (np.eye(rows, columns) if draw.sometimes() else 1)
    if pattern == "rank one":
        return draw.reals(rows, 1) @ draw.reals(1, columns)
    M = draw.reals(rows, columns)
    return M * np.eye(rows, columns) if pattern == "diagonal" else np.triu(M) if pattern == "triangular" else M


def with_parity(draw: Draw, M: Array, odd: Array, even: Array) -> Array:
    """M on the grid of the case's entries, with odd and even numbers of grid steps where the masks say.

    A determinant that is odd is not zero. So a few parities give a full rank, and move no entry by more than a step.
    """
    steps = 2**draw.reach.grain
    whole = np.trunc(M * steps)
    lowered = 2 * np.trunc(whole / 2)
    return np.asarray(np.where(odd, lowered + np.where(whole < 0, -1, 1), np.where(even, lowered, whole)) / steps + 0.0)


def invertible_entries(draw: Draw, d: int) -> Array:
    """Triangular modulo 2, before its rows are rotated."""
    M = with_parity(draw, draw_entries(draw, d, d), odd=np.eye(d), even=np.tri(d, k=-1))
    return np.roll(M, draw.size(0, d - 1), axis=-2)


def _rescaled(draw: Draw, M: Array) -> Array:
    rows, columns = M.shape[-2:]
    return times(draw.scale(), draw.units(rows)[..., :, None] * M * draw.units(columns)[..., None, :])


@exact
def draw_matrix(draw: Draw, rows: int, columns: int) -> Array:
    """Any matrix."""
    return _rescaled(draw, draw_entries(draw, rows, columns))


@exact
def draw_invertible(draw: Draw, d: int) -> Array:
    return _rescaled(draw, invertible_entries(draw, d))


@exact
def draw_symmetric(draw: Draw, d: int) -> Array:
    """With eigenvalues of any signs."""
    M, units = draw_entries(draw, d, d), draw.units(d)
    return times(draw.scale(), units[..., :, None] * (np.triu(M) + np.triu(M, 1).mT) * units[..., None, :])


@exact
def draw_correlation(draw: Draw, d: int) -> Array:
    """Positive semidefinite with a unit diagonal, as a taper is."""
    Z, steps = draw_factor(draw, d), 2 ** (2 + 2 * draw.reach.grain)
    lengths = np.linalg.norm(Z, axis=-1, keepdims=True)
    Z = np.trunc(Z / np.where(lengths > 0, lengths, 1) * steps) / steps  # no row is longer than 1
    return np.where(np.eye(d), 1.0, Z @ Z.mT)


@exact
def draw_above(draw: Draw, X: Array) -> Array:
    """A symmetric Y ⪰ X. The difference has any rank, and a scale of its own."""
    increment = draw_covariance(draw, X.shape[-1])
    Y = X + increment
    added = Y - X
    lost = (X - (Y - added)) + (increment - added)  # exactly the rounding error of the sum
    # A diagonal that dominates this error keeps the order.
    margin = 2 * abs(lost).sum(axis=-1, keepdims=True) * np.eye(X.shape[-1])
    return np.where(margin > 0, np.nextafter(Y + margin, np.inf), Y)


@exact
def draw_stable(draw: Draw, d: int) -> Array:
    """All eigenvalues are inside the unit circle: any contraction, or modes that may be near it or defective."""
    if draw.sometimes():
        return _draw_contraction(draw, d)
    return draw_system(draw, d=d, breaks="has_unstable_part").A


@exact
def draw_hurwitz(draw: Draw, d: int) -> Array:
    """All eigenvalues have negative real parts."""
    if draw.sometimes():
        return draw_stable(draw, d) - np.eye(d)
    M, damping = np.triu(draw.reals(d, d), 1), 2 ** -abs(np.round(draw.exponents(draw.reach.scales)))
    draw.note("damped oscillators", M != 0)
    return np.asarray(M - M.mT - times(damping, draw.positive(d, 1) * np.eye(d)))


def _draw_contraction(draw: Draw, d: int) -> Array:
    return scaled_to(draw_entries(draw, d, d), draw.pick([1 / 2, 3 / 4, 1 / 8, 15 / 16, 255 / 256]))
