"""Matrices Z of full column rank, from which every covariance is made as Z Z'."""

import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import draw_shears
from riccati_strategies.exactness import exact

# Entries of Z are multiples of 2^-15 and below 2^5, before their units, so Z Z' times a scale fits in float64.
FACTOR_BITS = 15
_SPECTRA = ("general", "general", "general", "flat", "equicorrelated", "diagonal", "graded")


@exact
def draw_factor(draw: Draw, d: int, rank: int | None = None) -> Array:
    """A d × rank matrix Z of full column rank; by default any rank, and d most often. Plain ones are integer."""
    if rank is None and draw.reach.grain and draw.reach.is_large and draw.sometimes(3):
        rank = min(d, 1)  # where a bound that is linear in P is tight, and which is one of many ranks at this size
    elif rank is None:
        rank = d - draw.size(0, d) if draw.sometimes() else d
    if not 0 <= rank <= d:
        raise InvalidArgument(f"rank={rank} must be between 0 and the dimension, {d}")
    draw.note("singular P", rank < d)
    draw.note("P = 0", rank == 0 < d)
    spectrum = draw_spectrum(draw)
    Z = draw_echelon(draw, d, rank, spectrum)
    if d and spectrum in ("general", "graded") and draw.sometimes():
        Z = np.roll(draw_shears(draw, d)[0] @ Z, draw.size(0, d - 1), axis=-2)
    return Z if spectrum == "flat" else draw.units(d)[..., :, None] * Z


def draw_spectrum(draw: Draw) -> str:
    spectrum = draw.choice(_SPECTRA) if draw.wide else "general"
    draw.note(f"{spectrum} covariance", spectrum != "general")
    return spectrum


def draw_echelon(draw: Draw, d: int, rank: int, spectrum: str, bits: int = FACTOR_BITS) -> Array:
    """The leading rank × rank block is triangular with a positive diagonal. Entries are multiples of 2^-bits."""
    I = draw.zeros(d, rank) + np.eye(d, rank)
    if spectrum == "flat":
        return I
    if spectrum == "equicorrelated":
        return np.asarray(np.maximum(I, np.arange(rank) == 0))
    Z = draw.positive(1, rank, bound=3) * I
    if spectrum != "diagonal":
        Z += np.tril(draw.reals(d, rank), -1)
    if spectrum == "graded":
        Z *= 2.0 ** -np.round(draw.pick([1, 2, 4, 8, 12], 1, 1) * np.linspace(0, 1, rank))
    return np.asarray(np.round(Z * 2**bits) + I * (abs(Z) * 2**bits <= 1 / 2)) / 2**bits if draw.wide else Z
