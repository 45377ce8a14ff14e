"""Families for the ordinary filtering model, which has process noise and any dynamics, and for plain matrices.

Each takes further inputs by name and kind: `linear_models(Q="definite", P2="above P", w="weight")`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from hypothesis.errors import InvalidArgument

from riccati_strategies.cases import Family, family
from riccati_strategies.covariance import draw_covariance
from riccati_strategies.draw import Array, Draw
from riccati_strategies.dyadic import times
from riccati_strategies.exactness import exact
from riccati_strategies.families import draw_time
from riccati_strategies.hypotheses import (
    AnyMatrix,
    AnyNumber,
    AnySystem,
    AnyTime,
    EachTime,
    Hypothesis,
    stating,
)
from riccati_strategies.matrix_kinds import (
    draw_above,
    draw_correlation,
    draw_entries,
    draw_hurwitz,
    draw_invertible,
    draw_matrix,
    draw_stable,
    draw_symmetric,
    invertible_entries,
    with_parity,
)
from riccati_strategies.system import draw_system

_MOST_GROWTH = 4  # dynamics are scaled by up to 2^±4, since their powers must stay within float64


class _InputKind(NamedTuple):
    build: Callable[[Draw, int, int], Array]  # from d and d_y
    promise: Hypothesis  # what a proof may assume, which can be less than is true


@exact
def _draw_weight(draw: Draw) -> Array:
    steps = 2 ** (2 + draw.reach.grain)
    return np.asarray(1 / 2 + np.round(draw.signed() * (steps / 2 - 1)) / steps)


_KINDS = {
    "general": _InputKind(lambda draw, d, _: draw_matrix(draw, d, d), AnyMatrix()),
    "invertible": _InputKind(lambda draw, d, _: draw_invertible(draw, d), AnyMatrix(kind="invertible")),
    "stable": _InputKind(lambda draw, d, _: draw_stable(draw, d), AnyMatrix()),
    "hurwitz": _InputKind(lambda draw, d, _: draw_hurwitz(draw, d), AnyMatrix()),
    "symmetric": _InputKind(lambda draw, d, _: draw_symmetric(draw, d), AnyMatrix(kind="symmetric")),
    "semidefinite": _InputKind(lambda draw, d, _: draw_covariance(draw, d), AnyMatrix(kind="semidefinite")),
    "definite": _InputKind(lambda draw, d, _: draw_covariance(draw, d, d), AnyMatrix(kind="definite")),
    "correlation": _InputKind(lambda draw, d, _: draw_correlation(draw, d), AnyMatrix(kind="semidefinite")),
    "vector": _InputKind(lambda draw, d, _: draw_matrix(draw, d, 1), AnyMatrix("d", 1)),
    "sensors": _InputKind(lambda draw, d, d_y: draw_matrix(draw, d_y, d), AnyMatrix("d_y", "d")),
    "gain": _InputKind(lambda draw, d, d_y: draw_matrix(draw, d, d_y), AnyMatrix("d", "d_y")),
    "noise": _InputKind(lambda draw, _, d_y: draw_covariance(draw, d_y, d_y), AnyMatrix("d_y", "d_y", "definite")),
    "weight": _InputKind(lambda draw, *_: _draw_weight(draw), AnyNumber("weight")),
    "positive": _InputKind(lambda draw, *_: draw.positive() * draw.scale(), AnyNumber("positive")),
}
_SIZES = ("d", "max_d", "max_d_y", "min_t", "max_t")
_COVARIANCES = {"R": "noise", "Q": "semidefinite", "P": "semidefinite"}
_DYNAMICS = ("general", "invertible", "observable")
_SYMMETRIC = ("symmetric", "semidefinite", "definite")


def _promises(kinds: Mapping[str, Any]) -> dict[str, Hypothesis]:
    """Also refuses a kind that does not exist, as soon as the family is named."""
    promises: dict[str, Hypothesis] = {}
    for name, kind in kinds.items():
        if name in _SIZES:
            continue
        if kind in _KINDS:
            promises[name] = _KINDS[kind].promise
        elif str(kind).startswith("above "):
            lower = promises.get(kind.removeprefix("above "))
            if not (isinstance(lower, AnyMatrix) and lower.kind in _SYMMETRIC):
                raise InvalidArgument(f"{name}={kind!r} must name a symmetric input that comes before it")
            promises[name] = replace(lower, above=kind.removeprefix("above "))
        else:
            raise InvalidArgument(f"{name}={kind!r} is no kind of input: use {', '.join(_KINDS)} or 'above X'")
    return promises


def _with_inputs(draw: Draw, case: dict[str, Any], d: int, d_y: int, kinds: Mapping[str, str]) -> dict[str, Any]:
    for name, kind in kinds.items():
        lower = kind.removeprefix("above ")
        case[name] = _KINDS[kind].build(draw, d, d_y) if kind in _KINDS else draw_above(draw, case[lower])
    return case


def _draw_sizes(draw: Draw, d: int | None, max_d: int | None, max_d_y: int | None) -> tuple[int, int]:
    if any(size is not None and size < 1 for size in (d, max_d, max_d_y)):
        raise InvalidArgument("d, max_d and max_d_y must be at least 1")
    d = draw.dimension(1, max_d, usual=4) if d is None else d
    return d, draw.size(1, max_d_y or max(3, d + 1))


@family
@stating(lambda **kinds: _promises(kinds))
def matrices(
    draw: Draw, /, *, d: int | None = None, max_d: int | None = None, max_d_y: int | None = None, **kinds: str
) -> dict[str, Any]:
    """Inputs of one dimension, by name and kind: `matrices(X="symmetric", P="definite", v="vector")`."""
    return _with_inputs(draw, {}, *_draw_sizes(draw, d, max_d, max_d_y), kinds)


def ordered_pairs(kind: str = "definite", **options: Any) -> Family:
    """`X` ⪯ `Y`, both "symmetric", "semidefinite" or "definite", with the options of `matrices`."""
    return matrices(X=kind, Y="above X", **options)


@exact
def draw_dynamics(draw: Draw, d: int, d_y: int, kind: str = "general") -> tuple[Array, Array]:
    """A and H. A is "general", "invertible", "observable" through H, or another square kind of `matrices`."""
    if kind not in _DYNAMICS:
        return _KINDS[kind].build(draw, d, d_y), draw_matrix(draw, d_y, d)
    A, H = invertible_entries(draw, d) if kind == "invertible" else draw_entries(draw, d, d), draw_entries(draw, d_y, d)
    if kind == "observable":
        # Modulo 2 the first sensor sees the first variable, and each variable is driven by the next.
        A = with_parity(draw, A, odd=np.eye(d, k=1), even=np.tri(d, k=-2).T)
        H[..., :1, :] = with_parity(draw, H[..., :1, :], odd=np.eye(1, d), even=np.ones((1, d)))
    if draw.wide and kind != "invertible" and draw.sometimes(4):
        A = np.eye(d) + times(2 ** -abs(np.round(draw.exponents(draw.reach.scales))), A)
        draw.note("A near the identity")
    else:
        A = times(_draw_growth(draw) * draw.pick([1, 1 / 2]) / 2 ** (d.bit_length() // 3), A)
    units = draw.units(d)[..., None, :]
    return units.mT * A / units, times(draw.scale(), H / units)


def _draw_growth(draw: Draw) -> Array:
    return np.asarray(2 ** np.round(draw.exponents(min(draw.reach.scales, _MOST_GROWTH))))


def _draw_model(
    draw: Draw,
    /,
    *,
    A: str = "general",
    d: int | None = None,
    max_d: int | None = None,
    max_d_y: int | None = None,
    **kinds: str,
) -> dict[str, Any]:
    d, d_y = _draw_sizes(draw, d, max_d, max_d_y)
    case = dict(zip("AH", draw_dynamics(draw, d, d_y, A), strict=True))
    return _with_inputs(draw, case, d, d_y, _COVARIANCES | kinds)


def _of_models(*, A: str = "general", min_t: int = 0, **kinds: Any) -> dict[str, Hypothesis]:
    if A not in (*_DYNAMICS, *_SYMMETRIC, "stable", "hurwitz"):
        raise InvalidArgument(f"A={A!r} must be 'observable' or a square kind, such as 'general' or 'stable'")
    stated = {"A": "general" if A == "observable" else A, "H": "sensors"}
    return _promises(stated | _COVARIANCES | kinds) | {"t": AnyTime(min_t)}


@family
@stating(_of_models)
def linear_models(draw: Draw, /, *, min_t: int = 0, max_t: int | None = None, **options: Any) -> dict[str, Any]:
    """`A`, `H`, `R`, the process noise `Q`, a covariance `P` and `t`: `linear_models(A="observable", Q="definite")`."""
    return _draw_model(draw, **options) | {"t": draw_time(draw, min_t, max_t)}


def _of_varying_models(**options: Any) -> dict[str, Hypothesis]:
    stated = _of_models(**options)
    return stated | {name: EachTime(M) for name in "AHRQ" if isinstance(M := stated[name], AnyMatrix)}


@family
@stating(_of_varying_models)
def time_varying_models(
    draw: Draw, /, *, A: str = "general", Q: str = "semidefinite", **options: Any
) -> dict[str, Any]:
    """As `linear_models`, but `A`, `H`, `R` and `Q` are tuples, with a matrix for each time from 0 to `t`."""
    case = dict(linear_models(A=A, Q=Q, **options).builder(draw))
    steps, (d_y, d) = [[case[name] for name in "AHRQ"]], case["H"].shape[-2:]
    # Independent steps seldom all pull one way, so a wide case may repeat its first one or two.
    period = draw.choice([case["t"] + 1, 1, 2]) if draw.wide else case["t"] + 1
    draw.note("periodic", period <= case["t"])
    for _ in range(period - 1):
        steps.append([*draw_dynamics(draw, d, d_y, A), *(_KINDS[kind].build(draw, d, d_y) for kind in ("noise", Q))])
    return case | dict(zip("AHRQ", zip(*islice(cycle(steps), case["t"] + 1), strict=True), strict=True))


@family
@stating(lambda **options: {**_of_models(**options), "s": AnyNumber("positive")})
def continuous_models(draw: Draw, /, *, A: str = "observable", Q: str = "definite", **options: Any) -> dict[str, Any]:
    """As `linear_models`, with a length of time `s` > 0 in place of `t`. By default a steady state exists."""
    return _draw_model(draw, A=A, Q=Q, **options) | {"s": draw.positive() * _draw_growth(draw)}


def _of_noisy_trajectories(
    *, Q: str = "definite", P: str = "semidefinite", min_t: int = 0, **_: Any
) -> dict[str, Hypothesis]:
    return {"system": AnySystem(), **_promises({"Q": Q, "P": P}), "t": AnyTime(min_t)}


@family
@stating(_of_noisy_trajectories)
def noisy_trajectories(
    draw: Draw,
    /,
    *,
    Q: str = "definite",
    P: str = "semidefinite",
    min_t: int = 0,
    max_t: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """A detectable `system` with its splitting, the process noise `Q`, `P` and `t`; options go to `draw_system`."""
    system = draw_system(draw, **options)
    case = _with_inputs(draw, {"system": system}, system.d, system.d_y, {"Q": Q, "P": P})
    return case | {"t": draw_time(draw, min_t, max_t)}
