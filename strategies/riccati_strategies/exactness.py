"""Noticing when a family's own arithmetic rounds.

A family may add two drawn matrices, to make an ordered pair, say. That is exact for small integers, but not for
scales that are 2^48 apart, and a rounded sum can leave the hypotheses. So a counterexample is built once more,
from arrays that count the sums and products that rounded.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np

_fractions = np.frompyfunc(Fraction, 1, 1)


class Watcher(Protocol):
    rounded: list[np.ufunc] | None  # the operations that rounded; None while nothing is watched


Options = ParamSpec("Options")
Built = TypeVar("Built")
Source = TypeVar("Source", bound=Watcher)


def exact(builder: Callable[Concatenate[Source, Options], Built]) -> Callable[Concatenate[Source, Options], Built]:
    """Marks a builder of ours, whose result is right by construction. Only what is done with it is watched."""

    @wraps(builder)
    def building(draw: Source, /, *arguments: Options.args, **options: Options.kwargs) -> Built:
        if (rounded := draw.rounded) is None:
            return builder(draw, *arguments, **options)
        draw.rounded = None
        try:
            built: Built = _watched(builder(draw, *_watched(arguments, None), **options), rounded)
        finally:
            draw.rounded = rounded
        return built

    return building


class _Watched(np.ndarray[Any, Any]):
    rounded: list[np.ufunc]

    def __array_finalize__(self, source: Any) -> None:
        self.rounded = getattr(source, "rounded", [])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        inputs = _watched(inputs, None)
        checked = method == "__call__" and ufunc in (np.add, np.subtract, np.matmul)
        exactly = ufunc(*(_fractions(np.asarray(x, object)) for x in inputs)) if checked else None
        result = getattr(ufunc, method)(*inputs, **{name: _watched(x, None) for name, x in options.items()})
        if checked and np.any(exactly != np.asarray(result, object)):
            self.rounded.append(ufunc)
        return _watched(result, self.rounded)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _watched(super().__array_function__(function, types, arguments, options), self.rounded)


def _watched(value: Any, rounded: list[np.ufunc] | None) -> Any:
    """The value with each of its arrays reporting to `rounded`, or with plain arrays again."""
    if isinstance(value, np.ndarray):
        if rounded is None:
            return value.view(np.ndarray)
        array = value.view(_Watched)
        array.rounded = rounded
        return array
    if type(value) is tuple:
        return tuple(_watched(item, rounded) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{part.name: _watched(getattr(value, part.name), rounded) for part in fields(value)})
    return value
