"""A guard against variables that change after a claim is declared.

A function reads its outer variables when it runs, so every claim of a loop would check the loop's last value.
While a claim runs, each variable that has changed since its declaration holds a trap, which any use springs.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from riccati_verify.errors import InputError

_LARGEST_CONTAINER = 10_000


class LateBinding(InputError):
    """A claim used a variable that changes later in its file."""


class OuterVariable(NamedTuple):
    """A place that holds a value: a global, a closure's cell, an attribute, or an item of a list or dictionary."""

    name: str  # of the outer variable that leads to it
    get: Callable[[], Any]
    set: Callable[[Any], None]
    value: Any
    content: bytes | None  # of an array, which can change in place

    @property
    def changed(self) -> bool:
        try:
            now = self.get()
        except (LookupError, AttributeError, ValueError):
            return False  # it is gone, so reading it fails anyway
        if type(now) is type(self.value) and isinstance(now, int | float | str):
            return bool(now != self.value) and now is not self.value
        return now is not self.value or _content(now) != self.content


def _content(value: Any) -> bytes | None:
    return value.tobytes() if isinstance(value, np.ndarray) else None


def reachable_variables(check: Callable[..., Any], modules: Collection[str]) -> list[OuterVariable]:
    """Every variable that this function could read, through helpers and containers, within the user's `modules`."""
    found, seen, waiting = list[OuterVariable](), set[int](), list[tuple[str, Any]]([("", check)])
    while waiting:
        name, holder = waiting.pop()
        if id(holder) not in seen:
            seen.add(id(holder))
            variables, constants = _contents(name, holder, modules)
            found += variables
            waiting += [(variable.name, variable.value) for variable in variables] + constants
    return found


def _contents(name: str, holder: Any, modules: Collection[str]) -> tuple[list[OuterVariable], list[tuple[str, Any]]]:
    """The variables directly inside an object, and the objects that it holds for good."""
    if isinstance(holder, FunctionType) and holder.__globals__.get("__name__") in modules:
        variables = _items("", holder.__globals__)
        for inner, cell in zip(holder.__code__.co_freevars, holder.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                variables.append(_attribute(inner, cell, "cell_contents"))
        return variables, [(name or "a default", (*(holder.__defaults__ or ()), holder.__kwdefaults__))]
    if isinstance(holder, partial):
        return [], [(name, (holder.func, holder.args, holder.keywords))]
    if isinstance(holder, tuple):
        return [], [(name, item) for item in holder[:_LARGEST_CONTAINER]]
    if isinstance(holder, dict | list) and len(holder) <= _LARGEST_CONTAINER:
        return _items(name, holder), []
    if isinstance(holder, type) and holder.__module__ in modules:
        return [_attribute(name, holder, key) for key in vars(holder) if not key.startswith("_")], []
    owner = holder.__name__ if isinstance(holder, ModuleType) else type(holder).__module__
    if isinstance(holder, SimpleNamespace) or owner in modules:
        return _items(name, getattr(holder, "__dict__", {})), []
    return [], [(name, holder.__wrapped__)] if callable(holder) and hasattr(holder, "__wrapped__") else []


def _items(name: str, holder: Any) -> list[OuterVariable]:
    keys = range(len(holder)) if isinstance(holder, list) else [k for k in holder if not str(k).startswith("__")]
    get, put = holder.__getitem__, holder.__setitem__
    return [OuterVariable(name or str(k), partial(get, k), partial(put, k), get(k), _content(get(k))) for k in keys]


def _attribute(name: str, holder: Any, key: str) -> OuterVariable:
    get = partial(vars(holder).get, key) if isinstance(holder, type) else partial(getattr, holder, key)
    return OuterVariable(name, get, partial(setattr, holder, key), get(), _content(get()))


class _Trap:
    def __init__(self, name: str) -> None:
        self._name = name

    def _spring(self, *_: object, **__: object) -> NoReturn:
        name = self._name
        raise LateBinding(
            f"it reads {name}, which changes later in the file: add the parameter {name}={name}, and pass it to helpers"
        )

    __getattr__ = _spring


_BINARY = "add sub mul matmul truediv floordiv mod pow and or"
_USES = "bool int float index len iter call getitem contains hash str format neg abs eq ne lt le gt ge array"
for _method in (*_USES.split(), *_BINARY.split(), *(f"r{operator}" for operator in _BINARY.split())):
    setattr(_Trap, f"__{_method}__", _Trap._spring)


@contextmanager
def trapped(variables: Sequence[OuterVariable]) -> Iterator[None]:
    """Inside the block, using any of these variables raises LateBinding."""
    values = [variable.get() for variable in variables]
    for variable in variables:
        variable.set(_Trap(variable.name))
    try:
        yield
    finally:
        for variable, value in zip(variables, values, strict=True):
            variable.set(value)
