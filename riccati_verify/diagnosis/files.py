"""The variables in a model's files. Shapes are read first, so that nothing too large is ever allocated."""

import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from scipy import io, sparse

from riccati_verify.diagnosis.tables import read_table
from riccati_verify.errors import InputError

LARGEST = 3000  # states, and observations
_LARGEST_TEXT = 150 * 2**20


class Variable(NamedTuple):
    shape: tuple[int, ...]
    load: Callable[[], Any]
    origin: str

    @classmethod
    def of(cls, value: Any, origin: str) -> "Variable":
        is_table = isinstance(value, list | tuple)
        return cls((len(value),) if is_table else getattr(value, "shape", ()), lambda: value, origin)

    def value(self) -> Any:
        if max(self.shape, default=0) > LARGEST or prod(self.shape) > LARGEST**2:
            size = "×".join(map(str, self.shape))
            raise InputError(f"{self.origin} has size {size}; the limit is {LARGEST} states and {LARGEST} observations")
        with _reading(self.origin):
            return self.load()


def read_variables(path: Path, lone_name: str = "A") -> dict[str, Variable]:
    """A file of one matrix gives it `lone_name`; in a folder, each matrix is named after its file."""
    if path.is_dir():
        with _reading(str(path)):
            files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _ONE_MATRIX]
        _once_each([file.stem for file in files], str(path))
        return {file.stem: Variable((), partial(_lone_value, file), file.name) for file in files}
    suffix = path.suffix.lower()
    with _reading(str(path)):
        if path.stat().st_size > _LARGEST_TEXT and suffix not in (".npz", ".npy", ".mat"):
            raise InputError(f"{path} is over the limit of {_LARGEST_TEXT >> 20} MB for text; save it as .npz or .mat")
        if suffix in _ONE_MATRIX:
            return {lone_name: _ONE_MATRIX[suffix](path)}
        if suffix in _NAMED:
            return _NAMED[suffix](path, lone_name)
    raise InputError(f"cannot tell the format of {path}: its name must end in one of {', '.join(_NAMED | _ONE_MATRIX)}")


def _lone_value(path: Path) -> Any:
    return read_variables(path)["A"].value()


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {what}: {error.strerror or f'it is truncated or damaged ({error})'}") from error
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"cannot read {what}: it is truncated, damaged or in another format ({error})") from error


def _once_each(names: list[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{where} holds {repeated[0]} more than once")


def _array(open_file: Callable[[], IO[bytes]], origin: str) -> Variable:
    with open_file() as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)

    def load() -> Any:
        if dtype.hasobject:
            raise InputError(f"{origin} is a pickled array, which is never loaded; save it as a dense array of numbers")
        with open_file() as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    return Variable(shape, load, origin)


def _npz(path: Path, lone_name: str) -> dict[str, Variable]:
    archive = ZipFile(path)
    names = [member.removesuffix(".npy") for member in archive.namelist() if member.endswith(".npy")]
    variables = {name: _array(partial(archive.open, f"{name}.npy"), f"{name} in {path.name}") for name in names}
    if {"format", "shape", "data"} <= variables.keys():  # one matrix from scipy.sparse.save_npz
        return {lone_name: Variable(tuple(variables["shape"].value()), partial(sparse.load_npz, path), path.name)}
    return variables


def _mat(path: Path, _: str) -> dict[str, Variable]:
    from pymatreader import read_mat, whosmat

    def load(name: str, shape: tuple[int, ...], kind: str) -> Any:
        if kind in ("char", "cell", "struct", "object", "function", "opaque", "string"):
            raise InputError(f"{name} in {path.name} is a MATLAB {kind}, not a matrix of numbers")
        value = read_mat(path, [name])[name]
        if isinstance(value, sparse.csc_array):
            value.check_format(full_check=True)
            return value
        return np.reshape(value, shape)  # the library drops axes of length one

    return {
        name: Variable(shape, partial(load, name, shape, kind), f"{name} in {path.name}")
        for name, shape, kind in whosmat(path)
    }


def _json(path: Path, lone_name: str) -> dict[str, Variable]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _once_each([name for name, _ in pairs], str(path))
        return dict(pairs)

    content = json.loads(path.read_bytes(), object_pairs_hook=unique)
    if not isinstance(content, dict):
        return {lone_name: Variable.of(content, path.name)}
    return {name: Variable.of(value, f"{name} in {path.name}") for name, value in content.items() if value is not None}


def _table(path: Path) -> Variable:
    return Variable((), partial(read_table, path, LARGEST), path.name)


_NAMED = {".npz": _npz, ".mat": _mat, ".json": _json}
_ONE_MATRIX: dict[str, Callable[[Path], Variable]] = {
    ".npy": lambda path: _array(lambda: path.open("rb"), path.name),
    ".mtx": lambda path: Variable(io.mminfo(path)[:2], partial(io.mmread, path), path.name),
    ".csv": _table,
    ".tsv": _table,
    ".txt": _table,
}
