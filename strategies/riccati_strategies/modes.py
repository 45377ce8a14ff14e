"""Real Jordan forms with a chosen spectrum."""

from functools import cache

import numpy as np

from riccati_strategies.draw import Array, Draw

_FORMS = ("real", "real", "real", "complex", "Jordan")


def draw_unstable_modes(draw: Draw, size: int, min_gap: float) -> tuple[Array, list[int]]:
    """A_u, whose modes have distinct eigenvalues outside the circle, and the first index of each mode."""
    A, leads = draw.zeros(size, size), list[int]()
    moduli = _moduli(max(8, 2 * size))
    strides = draw.pick([1, 2], size)
    places = (draw.pick(range(8))[..., None] + strides.cumsum(axis=-1) - 1).astype(int) % len(moduli)
    for form, start, stop in _draw_layout(draw, size):
        modulus = moduli[places[..., len(leads)]]
        if not leads and form != "complex" and (gap := _draw_gap(draw, min_gap)):
            modulus = np.full_like(modulus, 1 + gap)
        if form == "complex":
            _fill(A, form, start, stop, draw.integers(bound=2) / 2, modulus)
        else:
            _fill(A, form, start, stop, draw.pick([1, 1, -1]) * modulus, 1.0)
        draw.note(f"{form} unstable mode")
        leads.append(start)
    return A, leads


def draw_stable_modes(draw: Draw, size: int, min_gap: float, *, neutral: bool = False) -> Array:
    """A_s. With `neutral`, its first eigenvalue is 1 or -1 instead."""
    A = draw.zeros(size, size)
    if neutral:
        A[..., 0, 0] = draw.pick([1, -1])
        A[..., 1:, 1:] = draw_stable_modes(draw, size - 1, min_gap)
        return A
    for form, start, stop in _draw_layout(draw, size):
        if form == "complex":
            _fill(A, form, start, stop, draw.integers(bound=2) / 4, draw.pick([1 / 2, 1 / 4, 3 / 4]))
        else:
            value = draw.pick(np.array([4, 0, -4, 2, -2, 6, -6, 1, 7, -7, 3, 5]) / 8)
            if start == 0 and (gap := _draw_gap(draw, min_gap)):
                value = np.full_like(value, 1 - gap)
            draw.note("singular A", value == 0)
            _fill(A, form, start, stop, value, 1.0)
        draw.note(f"{form} stable mode")
    return A


def _draw_layout(draw: Draw, size: int) -> list[tuple[str, int, int]]:
    layout, start = [], 0
    while start < size:
        form = draw.choice(_FORMS) if size - start > 1 else "real"
        length = {"real": 1, "complex": 2}.get(form) or draw.size(2, min(3, size - start))
        layout.append((form, start, start + length))
        start += length
    return layout


def _draw_gap(draw: Draw, min_gap: float) -> float:
    """Now and then a small distance from the unit circle, and otherwise 0."""
    gaps = [2.0**-k for k in range(4, 21) if 2.0**-k >= min_gap]
    if not (gaps and draw.sometimes(8)):
        return 0
    draw.note("near the circle")
    return draw.choice(gaps)


def _fill(A: Array, form: str, start: int, stop: int, diagonal: Array, above: Array | float) -> None:
    for i in range(start, stop):
        A[..., i, i] = diagonal
    for i in range(start, stop - 1):
        A[..., i, i + 1] = above
    if form == "complex":
        A[..., start + 1, start] = -above


@cache
def _moduli(count: int) -> Array:
    """Distinct numbers from 9/8 to 3, those with short binary expansions first."""
    grid = (k / 256 for k in range(288, 769))
    return np.array(sorted(grid, key=lambda x: (x.as_integer_ratio()[1], x))[:count])
