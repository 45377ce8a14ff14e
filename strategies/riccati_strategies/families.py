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
    draw_states,
    draw_towards,
)
from riccati_strategies.draw import Array, Draw
from riccati_strategies.hypotheses import (
    COVARIANCE,
    AnyBlockModel,
    AnyMatrix,
    AnyNumber,
    AnySystem,
    AnyTime,
    EachTime,
    Hypothesis,
    InClass,
    stating,
)
from riccati_strategies.system import draw_system


def draw_time(draw: Draw, min_t: int, max_t: int | None, usual: int = 8) -> int:
    t = draw.horizon(min_t, max_t, usual=usual)
    draw.note("t = 0", t == 0)
    return t


def draw_observations(draw: Draw, d_y: int, t: int) -> tuple[Array, ...]:
    """Arbitrary data y_0, ..., y_t."""
    data = draw_states(draw, d_y, t + 1)
    return tuple(data[..., s : s + 1] for s in range(t + 1))


def _of_trajectories(*, min_t: int = 0, admissible: bool = False, **options: Any) -> dict[str, Hypothesis]:
    P = AnyMatrix(kind="admissible") if admissible else COVARIANCE
    return {"system": _of_system(**options), "P": P, "t": AnyTime(min_t)}


def _of_pairs(**options: Any) -> dict[str, Hypothesis]:
    stated = _of_trajectories(**options)
    return stated | {"Q": stated["P"]}


def _of_class_members(*, min_t: int = 0, **options: Any) -> dict[str, Hypothesis]:
    system, end = _of_system(**options, skewed=False), AnyNumber("positive")
    return {"system": system, "p": end, "p_bar": end, "P": InClass(), "Q": InClass(), "t": AnyTime(min_t)}


def _of_runs(*, min_t: int = 0, **_: Any) -> dict[str, Hypothesis]:
    members, m, y = AnyMatrix("d", "N"), AnyMatrix("d", 1), AnyMatrix("d_y", 1)
    return {"members": members, "m": m, "P": COVARIANCE, "observations": EachTime(y), "t": AnyTime(min_t)}


def _of_system(*, skewed: bool | None = None, max_stable: int | None = None, **options: Any) -> AnySystem:
    none_stable = max_stable == 0 and not (options.get("min_stable") or options.get("breaks"))
    return AnySystem(adapted=skewed is False, has_stable_part=not none_stable)


@family
@stating(_of_trajectories)
def trajectories(
    draw: Draw, /, *, min_t: int = 0, max_t: int | None = None, admissible: bool = False, **options: Any
) -> dict[str, Any]:
    """`system`, `P` and `t`. P has any rank; an admissible one has P_uu ≻ 0."""
    system = draw_system(draw, **options)
    P = draw_admissible(draw, system) if admissible else draw_covariance(draw, system.d)
    return {"system": system, "P": P, "t": draw_time(draw, min_t, max_t)}


@family
@stating(_of_pairs)
def trajectory_pairs(draw: Draw, /, **options: Any) -> dict[str, Any]:
    """`system`, `P`, `Q` and `t`, with the options of `trajectories`. At least a quarter of the pairs are close."""
    case = trajectories(**options).builder(draw)
    system = case["system"]
    if draw.sometimes(2 if draw.wide else 4):
        Q = draw_nearby(draw, case["P"])
    else:
        Q = draw_admissible(draw, system) if options.get("admissible") else draw_covariance(draw, system.d)
    return {**case, "Q": Q}


@family
@stating(_of_class_members)
def class_members(draw: Draw, /, *, min_t: int = 0, max_t: int | None = None, **options: Any) -> dict[str, Any]:
    """An adapted `system`, endpoints `p` ≤ `p_bar`, two members `P` and `Q` of that class, and `t`."""
    system = draw_system(draw, skewed=False, **options)
    p, p_bar = draw_class(draw)
    P, Q = (draw_member(draw, system, p, p_bar) for _ in range(2))
    if draw.sometimes(3):
        Q = draw_towards(draw, P, Q)
    return {"system": system, "p": p, "p_bar": p_bar, "P": P, "Q": Q, "t": draw_time(draw, min_t, max_t, 20)}


@family
@stating(lambda **options: {"system": _of_system(**options), **_of_runs(**options)})
def ensemble_runs(
    draw: Draw, /, *, min_t: int = 0, max_t: int | None = None, max_N: int | None = None, **options: Any
) -> dict[str, Any]:
    """`system`, forecast `members` in columns, a prior `m` and `P`, and `observations` up to time `t`."""
    system = draw_system(draw, **options)
    return {"system": system, **_draw_run(draw, system.d, system.d_y, min_t, max_t, max_N)}


@family
@stating(lambda min_J=1, **options: {"model": AnyBlockModel(min_J), **_of_runs(**options)})
def localized_runs(
    draw: Draw, /, *, min_t: int = 0, max_t: int | None = None, max_N: int | None = None, **options: Any
) -> dict[str, Any]:
    """As `ensemble_runs`, with a block `model`; other keywords go to `draw_block_model`."""
    model = draw_block_model(draw, **options)
    return {"model": model, **_draw_run(draw, model.d, model.d_y, min_t, max_t, max_N)}


def _draw_run(draw: Draw, d: int, d_y: int, min_t: int, max_t: int | None, max_N: int | None) -> dict[str, Any]:
    t = draw_time(draw, min_t, max_t, usual=2)
    return {
        "members": draw_ensemble(draw, d, max_N=max_N),
        "m": draw_states(draw, d, 1, bound=3),
        "P": draw_covariance(draw, d),
        "observations": draw_observations(draw, d_y, t),
        "t": t,
    }
