"""Ready families of cases. Keywords that a family does not name go to `draw_system`."""

from typing import Any

from riccati_strategies.blocks import draw_block_model
from riccati_strategies.cases import family
from riccati_strategies.covariance import (
    draw_admissible,
    draw_class,
    draw_covariance,
    draw_ensemble,
    draw_member,
    draw_nearby,
)
from riccati_strategies.draw import Array, Draw
from riccati_strategies.system import draw_system


def draw_time(draw: Draw, min_t: int, max_t: int) -> int:
    t = draw.horizon(min_t, max_t)
    draw.note("t = 0", t == 0)
    return t


def draw_observations(draw: Draw, d_y: int, t: int) -> tuple[Array, ...]:
    """Arbitrary data y_0, ..., y_t."""
    data = draw.integers(t + 1, d_y, 1, bound=4)
    return tuple(data[..., s, :, :] for s in range(t + 1))


@family
def trajectories(
    draw: Draw, /, *, min_t: int = 0, max_t: int = 8, admissible: bool = False, **options: Any
) -> dict[str, Any]:
    """`system`, `P` and `t`. P has any rank; an admissible one has P_uu ≻ 0."""
    system = draw_system(draw, **options)
    P = draw_admissible(draw, system) if admissible else draw_covariance(draw, system.d)
    return {"system": system, "P": P, "t": draw_time(draw, min_t, max_t)}


@family
def trajectory_pairs(draw: Draw, /, **options: Any) -> dict[str, Any]:
    """`system`, `P`, `Q` and `t`, with the options of `trajectories`. A quarter of the pairs are close."""
    case = trajectories(**options).builder(draw)
    system = case["system"]
    if draw.sometimes(4):
        Q = draw_nearby(draw, case["P"])
    else:
        Q = draw_admissible(draw, system) if options.get("admissible") else draw_covariance(draw, system.d)
    return {**case, "Q": Q}


@family
def class_members(draw: Draw, /, *, min_t: int = 0, max_t: int = 20, **options: Any) -> dict[str, Any]:
    """An adapted `system`, endpoints `p` ≤ `p_bar`, two members `P` and `Q` of that class, and `t`."""
    system = draw_system(draw, skewed=False, **options)
    p, p_bar = draw_class(draw)
    P, Q = (draw_member(draw, system, p, p_bar) for _ in range(2))
    if draw.sometimes(3):
        Q = P + (Q - P) / 256  # the class is convex
        draw.note("close pair")
    return {"system": system, "p": p, "p_bar": p_bar, "P": P, "Q": Q, "t": draw_time(draw, min_t, max_t)}


@family
def ensemble_runs(draw: Draw, /, *, min_t: int = 0, max_t: int = 2, max_N: int = 6, **options: Any) -> dict[str, Any]:
    """`system`, forecast `members` in columns, a prior `m` and `P`, and `observations` up to time `t`."""
    system = draw_system(draw, **options)
    return {"system": system, **_draw_run(draw, system.d, system.d_y, min_t, max_t, max_N)}


@family
def localized_runs(draw: Draw, /, *, min_t: int = 0, max_t: int = 2, max_N: int = 5, **options: Any) -> dict[str, Any]:
    """As `ensemble_runs`, with a block `model`; other keywords go to `draw_block_model`."""
    model = draw_block_model(draw, **options)
    return {"model": model, **_draw_run(draw, model.d, model.d_y, min_t, max_t, max_N)}


def _draw_run(draw: Draw, d: int, d_y: int, min_t: int, max_t: int, max_N: int) -> dict[str, Any]:
    t = draw_time(draw, min_t, max_t)
    return {
        "members": draw_ensemble(draw, d, max_N=max_N),
        "m": draw.integers(d, 1),
        "P": draw_covariance(draw, d),
        "observations": draw_observations(draw, d_y, t),
        "t": t,
    }
