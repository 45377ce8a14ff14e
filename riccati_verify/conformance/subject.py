"""Loading and calling the function under test. This is all that runs in the subject's own process."""

import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riccati_verify.conformance.promise import PARAMETERS, Kind
from riccati_verify.errors import InputError

Shapes: TypeAlias = Sequence[tuple[int, ...]]
Outputs: TypeAlias = list[NDArray[np.float64]]
_LONGEST_MESSAGE = 400


class Failure(Exception):
    """A call that gave no answer to judge."""


class Raised(Failure):
    pass


class Malformed(Failure):
    """The answer has the wrong shape or type."""


class NotFinite(Failure):
    pass


class Lost(Failure):
    """The call did not return in time, or ended its process."""


class Subject:
    """A function in this process."""

    def __init__(self, function: Callable[..., Any], kind: Kind, name: str) -> None:
        expected = f"a subject of the kind {kind} is called as f({', '.join(PARAMETERS[kind])})"
        if not callable(function):
            raise InputError(f"{name} is a {type(function).__name__}, not a function; {expected}")
        try:
            inspect.signature(function).bind(*PARAMETERS[kind])
        except TypeError as error:
            raise InputError(f"{name} has the wrong signature ({error}); {expected}") from error
        except ValueError:
            pass  # a compiled function may not show its signature
        self.function = function

    def call(self, arguments: Sequence[Any], shapes: Shapes, repeats: int) -> Outputs:
        """Each output of `repeats` calls, along a new first axis. Every call gets its own copy of the arguments."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            answers = [self._once(deepcopy(arguments), shapes) for _ in range(repeats)]
        outputs = [np.array(parts) for parts in zip(*answers, strict=True)]
        if not all(np.isfinite(output).all() for output in outputs):
            raise NotFinite("the answer has an entry that is NaN or infinite")
        return outputs

    def forget(self) -> None:
        """Lose what earlier calls left behind, which takes a process of its own."""

    def _once(self, arguments: Sequence[Any], shapes: Shapes) -> Outputs:
        try:
            answer = self.function(*arguments)
        except (Exception, SystemExit) as error:
            raise Raised(_describe(error)) from error
        if len(shapes) > 1 and not (isinstance(answer, tuple | list) and len(answer) == len(shapes)):
            raise Malformed(f"the answer must be the pair (m, P), not this {type(answer).__name__}")
        return list(map(_real_array, answer if len(shapes) > 1 else [answer], shapes))


def _real_array(answer: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    try:
        array = np.asarray(answer)
    except Exception as error:
        raise Malformed(f"the answer, a {type(answer).__name__}, is not an array") from error
    if array.dtype.kind not in "fiu":
        found = "complex" if array.dtype.kind == "c" else f"a {type(answer).__name__} of type {array.dtype}"
        raise Malformed(f"the answer must be an array of real numbers, but it is {found}")
    if array.shape != shape:
        raise Malformed(f"the answer must have shape {shape}, not {array.shape}")
    if np.ma.is_masked(answer):
        raise Malformed("the answer has masked entries")
    return array.astype(float)


def _describe(error: BaseException) -> str:
    """The exception, and the last line outside installed libraries that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = ("site-packages", "importlib", __file__)
    own = [frame for frame in frames if not any(part in frame.filename for part in libraries)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    message = " ".join("".join(traceback.format_exception_only(error)).split())
    return message[:_LONGEST_MESSAGE].encode(errors="replace").decode() + place


def split_target(target: str) -> tuple[str, str]:
    source, _, name = target.rpartition(":")
    if not (source and all(part.isidentifier() for part in name.split("."))):
        raise InputError(f"name the subject as FILE.py:NAME or MODULE:NAME, not {target!r}")
    return source, name


def is_file(source: str) -> bool:
    return source.endswith(".py") or Path(source).name != source


def load(target: str, kind: Kind) -> Subject:
    source, name = split_target(target)
    if is_file(source) and not Path(source).is_file():
        raise InputError(f"there is no file {source}")
    sys.path.insert(0, str(Path(source).resolve().parent if is_file(source) else Path.cwd()))
    try:
        module = _run_file(source) if is_file(source) else import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {source}: {_describe(error)}") from error
    try:
        return Subject(attrgetter(name)(module), kind, target)
    except AttributeError as error:
        functions = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{source} has no {name}; its functions are: {', '.join(functions) or 'none'}") from error


def _run_file(path: str) -> ModuleType:
    loader = SourceFileLoader("conform_subject", path)
    module = sys.modules[loader.name] = module_from_spec(spec_from_loader(loader.name, loader))  # type: ignore[arg-type]
    loader.exec_module(module)
    return module
