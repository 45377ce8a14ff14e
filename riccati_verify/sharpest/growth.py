"""The axes along which a ratio may grow, and whether it seems to do so without limit."""

from typing import Literal

import numpy as np

from riccati_strategies import Case
from riccati_verify.arithmetic import Array
from riccati_verify.runner.scope import matrices, scalars, sizes, systems
from riccati_verify.sharpest.records import Growth, Row

SIZES = ("d", "J", "t", "N")
SPREAD = "the spread within a matrix"
_OCTAVES = {"gap": 4, "|A|": 4, SPREAD: 8}  # from one row to the next; 8 for a scale, and 1 for a size
_LEAST_ROWS = 5


def octaves(axis: str) -> int:
    return 1 if axis in SIZES else _OCTAVES.get(axis, 8)


def positions(stack: Case, count: int) -> dict[str, Array]:
    """log2 of each size and scale, for each of the `count` cases. Zero has no position, and gives -inf."""
    found = {name: np.array(float(size)) for name, size in sizes(stack).items() if name in SIZES}
    spreads = [np.ones(())]
    for name, M in matrices(stack):
        if M.size:
            norms = np.linalg.svd(M, compute_uv=False)[..., 0]
            found[f"|{name}|"] = np.maximum(found.get(f"|{name}|", 0), norms)
            spreads.append(abs(M).max(axis=(-2, -1)) / np.where(M == 0, np.inf, abs(M)).min(axis=(-2, -1)))
    found |= {name: abs(values) for name, values in scalars(stack)}
    for system in systems(stack):
        found["gap"] = np.minimum(found.get("gap", np.inf), abs(abs(np.linalg.eigvals(system.A)) - 1).min(axis=-1))
    found[SPREAD] = np.max(np.broadcast_arrays(*spreads), axis=0)
    with np.errstate(divide="ignore"):
        return {axis: np.broadcast_to(np.log2(values), count) for axis, values in found.items()}


def rows_of(axis: str, position: Array) -> Array:
    """The row of each case: a size goes to the next power of two, and a scale to the nearest row within 2^±24."""
    if axis in SIZES:
        return np.asarray(np.ceil(position))
    rounded = np.round(position / octaves(axis)) * octaves(axis)
    return np.where(
        np.isfinite(position), np.clip(rounded, -20 if axis == "gap" else -24, 24 + 24 * (axis == SPREAD)), position
    )


def growth(axis: str, ratios: dict[int, float], largest: float) -> Growth:
    """`ratios` are by row, and `largest` is the largest of all."""
    rows = [Row(2.0**row, ratio) for row, ratio in sorted(ratios.items())]
    values = [row.ratio for row in rows]
    way: Literal["up", "down"] | None = None
    if _keeps_rising(values, largest) and axis != "gap":
        way = "up"
    elif _keeps_rising(values[::-1], largest) and axis not in (*SIZES, SPREAD):
        way = "down"
    return Growth(axis, rows, way)


def _keeps_rising(ratios: list[float], largest: float) -> bool:
    """Whether the last rows rise, to near the largest ratio, by steps that do not shrink as a convergent series' do.

    The rows are geometric, so a logarithm has equal steps. A last row that the search barely reached is left out.
    """
    if len(ratios) > _LEAST_ROWS and ratios[-1] < ratios[-2] / 2:
        ratios = ratios[:-1]
    if len(ratios) < _LEAST_ROWS or ratios[-1] < largest / 2:
        return False
    steps = np.diff(ratios[-4:])
    return bool((steps > 0).all() and steps[-1] > 0.7 * steps[-2] and ratios[-1] > 1.05 * ratios[-2])
