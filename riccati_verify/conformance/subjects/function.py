"""A Python function as a subject."""

import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riccati_verify.conformance.subjects.protocol import Malformed, Outputs, Raised, Reply, Request, Signature, stacked
from riccati_verify.errors import InputError
from riccati_verify.signatures import parameters

_LONGEST_MESSAGE = 400
_SAME_BUFFER = "returns the same buffer twice, so a later call changes an earlier answer"


class FunctionSubject:
    """A function in this process. Every call gets its own copy of the arguments."""

    def __init__(self, function: Callable[..., Any], signature: Signature, name: str) -> None:
        expected = f"a subject of this kind is called as {signature}"
        if not callable(function):
            raise InputError(f"{name} is a {type(function).__name__}, not a function; {expected}")
        try:
            declared = inspect.Signature(list(parameters(function).values()))
            declared.bind(*signature.parameters, **dict.fromkeys(signature.keywords))
        except TypeError as error:
            raise InputError(f"{name} has the wrong signature ({error}); {expected}") from error
        except ValueError:
            pass  # a compiled function may not show its signature
        self.function, self.signature = function, signature
        self.remarks: set[str] = set()
        self.returned: list[NDArray[Any]] = []  # by the last call; held, so that their memory is not given out again

    def call(self, request: Request) -> Reply:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            answers = [self._once(request) for _ in range(request.repeats)]
        return Reply(stacked(answers), frozenset(self.remarks))

    def forget(self) -> None:
        """Only a new process could."""

    def _once(self, request: Request) -> Outputs:
        arguments = deepcopy(request.arguments)
        try:
            answer = self.function(*arguments.values(), **request.keywords)
        except ImportError as error:
            raise InputError(f"the subject cannot import what it needs: {_describe(error)}") from error
        except (Exception, SystemExit) as error:
            raise Raised(_describe(error)) from error
        parts = self._by_name(answer)
        outputs = {name: _real_array(name, part, request.shapes[name]) for name, part in parts.items()}
        self.remarks.update(f"overwrites its argument {name}" for name in self._overwritten(request, arguments))
        returned = [part for part in parts.values() if isinstance(part, np.ndarray)]
        if any(np.may_share_memory(new, old) for new in returned for old in self.returned):
            self.remarks.add(_SAME_BUFFER)
        self.returned = returned
        return outputs

    def _by_name(self, answer: Any) -> Mapping[str, Any]:
        names, found = self.signature.outputs, f"not this {type(answer).__name__}"
        if self.signature.returns == "array":
            return {names[0]: answer}
        if self.signature.returns == "tuple":
            if not (isinstance(answer, tuple | list) and len(answer) == len(names)):
                raise Malformed(f"the answer must be the tuple ({', '.join(names)}), {found}")
            return dict(zip(names, answer, strict=True))
        if not (isinstance(answer, Mapping) and answer):
            raise Malformed(f"the answer must be a dict with some of the keys {', '.join(names)}, {found}")
        if unknown := [key for key in answer if key not in names]:
            raise Malformed(f"the answer has the unknown key {unknown[0]!r}; the keys are {', '.join(names)}")
        return answer

    def _overwritten(self, request: Request, after: Mapping[str, Any]) -> Iterator[str]:
        """An argument that is also an output, such as E, may well be updated in place."""
        for name, before in request.arguments.items():
            if name not in self.signature.outputs and _content(before) != _content(after[name]):
                yield name


def _content(argument: Any) -> object:
    return list(map(_content, argument)) if isinstance(argument, list) else np.asarray(argument).tobytes()


def _real_array(name: str, answer: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    what = f"the answer's {name}"
    try:
        array = np.asarray(answer)
    except Exception as error:
        raise Malformed(f"{what}, a {type(answer).__name__}, is not an array") from error
    if array.dtype.kind not in "fiu":
        found = "complex" if array.dtype.kind == "c" else f"a {type(answer).__name__} of type {array.dtype}"
        raise Malformed(f"{what} must be an array of real numbers, but it is {found}")
    if array.shape != shape:
        raise Malformed(f"{what} must have shape {shape}, not {array.shape}")
    if np.ma.is_masked(answer):
        raise Malformed(f"{what} has masked entries")
    return array.astype(float)


def _describe(error: BaseException) -> str:
    """The exception, and the last line outside installed libraries that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = ("site-packages", "importlib", __file__)
    own = [frame for frame in frames if not any(part in frame.filename for part in libraries)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    message = " ".join("".join(traceback.format_exception_only(error)).split())
    return message[:_LONGEST_MESSAGE].encode(errors="replace").decode() + place


class FunctionName(str):
    """FILE.py:NAME or MODULE:NAME, as the user wrote it."""

    advice_on_silence = ""

    def __new__(cls, text: str) -> "FunctionName":
        source, _, name = text.rpartition(":")
        if not (source and all(part.isidentifier() for part in name.split("."))):
            raise InputError(f"name the subject as FILE.py:NAME or MODULE:NAME, not {text!r}")
        return super().__new__(cls, text)

    @property
    def source(self) -> str:
        return self.rpartition(":")[0]

    @property
    def name(self) -> str:
        return self.rpartition(":")[2]

    @property
    def file(self) -> Path | None:
        is_file = self.source.endswith(".py") or Path(self.source).name != self.source
        return Path(self.source) if is_file else None

    def home(self) -> tuple[Path, str]:
        """The folder and the module name under which the user's own programs import the function.

        No other name will do: numba's caches store it, and the workers of a process pool import it.
        """
        if not self.file:
            return Path(), self.source
        folder, names = self.file.absolute().parent, [self.file.stem] * (self.file.stem != "__init__")
        while (folder / "__init__.py").is_file() and folder.name.isidentifier():
            folder, names = folder.parent, [folder.name, *names]
        return folder, ".".join(names)

    def load(self, signature: Signature) -> FunctionSubject:
        if self.file and not self.file.is_file():
            raise InputError(f"there is no file {self.source}")
        try:
            module = self._import()
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot import {self.source}: {_describe(error)}") from error
        try:
            return FunctionSubject(attrgetter(self.name)(module), signature, self)
        except AttributeError as error:
            functions = ", ".join(key for key, value in vars(module).items() if inspect.isfunction(value))
            raise InputError(f"{self.source} has no {self.name}; its functions are: {functions or 'none'}") from error

    def _import(self) -> ModuleType:
        folder, name = self.home()
        sys.path.insert(0, str(folder.absolute()))
        if not self.file:
            return import_module(name)
        if folder == self.file.absolute().parent:
            # The file itself, even if a module of its name is loaded already or its suffix is not .py.
            loader = SourceFileLoader(name, str(self.file.absolute()))
            module = module_from_spec(spec_from_loader(name, loader))  # type: ignore[arg-type]
            sys.modules.setdefault(name, module)
            loader.exec_module(module)
            return module
        sys.path.append(str(self.file.absolute().parent))  # a file in a package may still import its neighbours
        return import_module(name)

    def options(self, place: Callable[[Path], str]) -> list[str]:
        return ["--subject", f"{place(self.file)}:{self.name}" if self.file else self]

    def script(self, place: Callable[[Path], str], request: Request, signature: Signature) -> list[str]:
        folder, module = self.home()
        if self.file and (self.file.suffix != ".py" or "." in self.file.stem or module in sys.stdlib_module_names):
            first, dot, rest = self.name.partition(".")
            imports, function = "import runpy, sys", f"runpy.run_path({place(self.file)})[{first!r}]{dot}{rest}"
        else:
            imports, function = (
                "import sys\nfrom importlib import import_module",
                f"import_module({module!r}).{self.name}",
            )
        folders = dict.fromkeys(map(place, [folder, self.file.absolute().parent if self.file else folder]))
        return [imports, f"sys.path[:0] = [{', '.join(folders)}]", f"subject = {function}"]
