"""A named thing in a file or in memory. Its shape is known first, so that nothing too large is ever allocated."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from riccati_verify.errors import InputError

LARGEST = 3000  # states, and observations


class ModelVariable(NamedTuple):
    shape: tuple[int, ...]
    load: Callable[[], Any]
    origin: str
    fields: Callable[[], dict[str, "ModelVariable"]] = dict  # of a struct, a mapping or a state-space system
    file: Path | None = None  # if it has one of its own, in a folder

    @classmethod
    def of(cls, value: Any, origin: str) -> "ModelVariable":
        if (fields := _fields(value)) is not None:
            return cls.struct(origin, lambda: {name: cls.of(x, within(origin, name)) for name, x in fields.items()})
        is_table = isinstance(value, list | tuple)
        return cls((len(value),) if is_table else tuple(getattr(value, "shape", ())), lambda: value, origin)

    @classmethod
    def struct(cls, origin: str, fields: Callable[[], dict[str, "ModelVariable"]]) -> "ModelVariable":
        return cls.refused(origin, "a struct, not a matrix of numbers")._replace(fields=fields)

    @classmethod
    def refused(cls, origin: str, what: str) -> "ModelVariable":
        """Something that does no harm unless the model needs it."""

        def load() -> Any:
            raise InputError(f"{origin} is {what}")

        return cls((), load, origin)

    def value(self) -> Any:
        if max(self.shape, default=0) > LARGEST or prod(self.shape) > LARGEST**2:
            size = "×".join(map(str, self.shape))
            raise InputError(f"{self.origin} has size {size}; the limit is {LARGEST} states and {LARGEST} observations")
        with reading(self.origin):
            return self.load()

    def members(self) -> dict[str, "ModelVariable"]:
        with reading(self.origin):
            return self.fields()


def within(origin: str, field: str) -> str:
    """The origin of a field, from that of its struct.

    >>> within("sys in model.mat", "A")
    'sys.A in model.mat'
    """
    name, separator, file = origin.partition(" in ")
    return f"{name}.{field}{separator}{file}" if origin else field


def _fields(value: Any) -> dict[str, Any] | None:
    """A system of python-control or scipy.signal gives its time step as MATLAB's Ts, which is 0 in continuous time."""
    if isinstance(value, Mapping):
        return {str(name): field for name, field in value.items() if field is not None}
    if not all(hasattr(type(value), name) or name in getattr(value, "__dict__", ()) for name in ("A", "C", "dt")):
        return None
    if value.dt is None and hasattr(value, "isctime"):  # python-control leaves the choice open
        return {"A": value.A, "C": value.C}
    return {"A": value.A, "C": value.C, "Ts": float(value.dt or 0)}


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an InputError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {what}: {error.strerror or f'it is truncated or damaged ({error})'}") from error
    except Exception as error:
        raise InputError(f"cannot read {what}: it is truncated, damaged or in another format ({error})") from error
