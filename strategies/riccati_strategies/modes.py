"""Real Jordan forms with a chosen spectrum."""

from functools import cache

import numpy as np

from riccati_strategies.draw import SCALE_BITS, Array, Draw
from riccati_strategies.dyadic import power_of_two_below

_FORMS = ("real", "real", "real", "complex", "Jordan")
_USUAL_GAP = 2.0**-7
_NEAREST = 21  # wide eigenvalues come within 2^-21 of the circle


def draw_unstable_modes(draw: Draw, size: int, min_gap: float | None) -> tuple[Array, list[int]]:
    """A_u, whose modes have distinct eigenvalues outside the circle, and the first index of each mode."""
    if draw.wide:
        return _draw_wide_unstable_modes(draw, size, min_gap)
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


def draw_stable_modes(draw: Draw, size: int, min_gap: float | None, *, neutral: bool = False) -> Array:
    """A_s. With `neutral`, its first eigenvalue is 1 or -1 instead."""
    A = draw.zeros(size, size)
    if neutral:
        A[..., 0, 0] = draw.pick([1, -1])
        A[..., 1:, 1:] = draw_stable_modes(draw, size - 1, min_gap)
        return A
    if draw.wide:
        return _draw_wide_stable_modes(draw, size, min_gap)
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


def _draw_wide_unstable_modes(draw: Draw, size: int, min_gap: float | None) -> tuple[Array, list[int]]:
    """Each modulus is a step above the last, so they are distinct."""
    A, layout = draw.zeros(size, size), _draw_layout(draw, size)
    signed = draw.exponents(16, len(layout)) / 16
    steps = _gaps(draw, signed * np.where(signed < 0, _closeness(draw), 1 + draw.reach.scales // 12), min_gap)
    # Many modes share the room that few would take.
    steps[..., 1:] = np.maximum(steps[..., 1:] / power_of_two_below(max(1, size / 2)), 2.0**-_NEAREST)
    moduli, grid = 1 + steps.cumsum(axis=-1), _grid(draw, steps.min(axis=-1, initial=1))
    for k, (form, start, stop) in enumerate(layout):
        _fill_wide(draw, A[..., start:stop, start:stop], form, moduli[..., k], grid, np.ceil)
        draw.note(f"{form} unstable mode")
    draw.note("near the circle", steps[..., :1] <= 1 / 16)
    return A, [start for _, start, _ in layout]


def _draw_wide_stable_modes(draw: Draw, size: int, min_gap: float | None) -> Array:
    A = draw.zeros(size, size)
    for form, start, stop in _draw_layout(draw, size):
        gap = _gaps(draw, -((draw.exponents(16) / 16) ** 2) * _closeness(draw), min_gap)
        _fill_wide(draw, A[..., start:stop, start:stop], form, 1 - gap, _grid(draw, gap), np.floor)
        if draw.reach.grain:  # a triangular coupling moves no eigenvalue
            A[..., :start, start:stop] = draw.reals(start, stop - start, bits=SCALE_BITS)
        draw.note("singular A", gap == 1)
        draw.note("near the circle", gap <= 1 / 16)
        draw.note(f"{form} stable mode")
    return A


def _closeness(draw: Draw) -> int:
    return min(max(4, draw.reach.scales), _NEAREST)


def _gaps(draw: Draw, exponents: Array, min_gap: float | None) -> Array:
    """2^exponents, at least `min_gap`, and rounded up to few bits."""
    gaps = np.maximum(2 ** (exponents if draw.reach.grain else np.round(exponents)), min(min_gap or 0, 1 / 2))
    grid = _grid(draw, gaps)
    return np.asarray(np.ceil(gaps / grid) * grid)


def _grid(draw: Draw, gap: Array) -> Array:
    """A power of two well below the gap, and no finer than changes of basis leave room for."""
    return np.asarray(np.maximum(power_of_two_below(gap) / (2**9 if draw.reach.grain else 8), 2.0**-24))


def _fill_wide(draw: Draw, mode: Array, form: str, modulus: Array, grid: Array, away: np.ufunc) -> None:
    """A mode of about this modulus. `away` rounds to the grid, away from the unit circle."""
    if form == "complex":
        angle = np.pi / 2 * (1 + 0.99 * draw.signed())
        parts = np.round([np.cos(angle), np.sin(angle)], 15)
        real, imaginary = np.sign(parts) * away(abs(parts) * modulus / grid) * grid + 0.0
        _fill(mode, form, 0, 2, real, imaginary)
    else:
        _fill(mode, form, 0, mode.shape[-1], draw.pick([1, 1, -1]) * away(modulus / grid) * grid + 0.0, 1.0)


def _draw_layout(draw: Draw, size: int) -> list[tuple[str, int, int]]:
    layout, start = [], 0
    while start < size:
        form = draw.choice(_FORMS) if size - start > 1 else "real"
        length = {"real": 1, "complex": 2}.get(form) or draw.size(2, min(3, size - start))
        layout.append((form, start, start + length))
        start += length
    return layout


def _draw_gap(draw: Draw, min_gap: float | None) -> float:
    """Now and then a small distance from the unit circle, and otherwise 0."""
    gaps = [2.0**-k for k in range(4, 21) if 2.0**-k >= (min_gap or _USUAL_GAP)]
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
