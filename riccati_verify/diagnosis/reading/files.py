"""The variables in a model's file or folder, by the format that each name ends in."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from riccati_verify.diagnosis.reading.market import read_market
from riccati_verify.diagnosis.reading.matlab import read_mat
from riccati_verify.diagnosis.reading.tables import read_table
from riccati_verify.diagnosis.reading.variables import LARGEST, ModelVariable, reading
from riccati_verify.errors import InputError

_LARGEST_TEXT = 150 * 2**20


def read_variables(path: Path, lone_name: str = "A") -> dict[str, ModelVariable]:
    """A file of one matrix gives it `lone_name`; in a folder, each matrix is named after its file."""
    with reading(str(path)):
        if path.is_dir():
            return _folder(path)
        suffix = path.suffix.lower()
        if path.stat().st_size > _LARGEST_TEXT and suffix not in (".npz", ".npy", ".mat"):
            raise InputError(f"{path} is over the limit of {_LARGEST_TEXT >> 20} MB for text; save it as .npz or .mat")
        if suffix not in _FORMATS:
            raise InputError(f"cannot tell the format of {path}: its name must end in one of {', '.join(_FORMATS)}")
        found = _FORMATS[suffix](path)
    return {lone_name: found} if isinstance(found, ModelVariable) else found


def one_variable(path: Path, *names: str) -> ModelVariable:
    """The variable of a file that has one of these names, or else its only one."""
    found = read_variables(path, names[0])
    for name in (*names, *(found if len(found) == 1 else ())):
        if name in found:
            return found[name]
    raise InputError(f"{path} holds {', '.join(found) or 'nothing'}, and no {names[0]}")


def _folder(path: Path) -> dict[str, ModelVariable]:
    """Every file counts, so that one in an unknown format is refused if it is needed, and named if it is not."""
    by_name = defaultdict(list)
    for file in sorted(path.iterdir()):
        if file.is_file() and not file.name.startswith("."):
            by_name[file.stem if file.suffix.lower() in _FORMATS else file.name.partition(".")[0]].append(file)
    return {name: _in_folder(name, files) for name, files in by_name.items()}


def _in_folder(name: str, files: list[Path]) -> ModelVariable:
    file, *others = [file for file in files if file.suffix.lower() in _FORMATS] or files[:1]
    if others:
        return ModelVariable.refused(file.name, f"not the only file for {name}: there is also {others[0].name}")
    fields = partial(read_variables, file, name) if file.suffix.lower() in (".npz", ".mat", ".json") else dict
    return ModelVariable((), lambda: one_variable(file, name).value(), file.name, fields, file)


def _array(open_file: Callable[[], IO[bytes]], origin: str) -> ModelVariable:
    with open_file() as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
    if dtype.hasobject:
        return ModelVariable.refused(
            origin, "a pickled array, which is never loaded; save it as a dense array of numbers"
        )

    def load() -> Any:
        with open_file() as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    return ModelVariable(shape, load, origin)


def _npz(path: Path) -> ModelVariable | dict[str, ModelVariable]:
    archive = ZipFile(path)
    names = [member.removesuffix(".npy") for member in archive.namelist() if member.endswith(".npy")]
    variables = {name: _array(partial(archive.open, f"{name}.npy"), f"{name} in {path.name}") for name in names}
    if {"format", "shape", "data"} <= variables.keys():  # one matrix from scipy.sparse.save_npz
        return ModelVariable(tuple(variables["shape"].value()), partial(sparse.load_npz, path), path.name)
    return variables


def _json(path: Path) -> ModelVariable | dict[str, ModelVariable]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise InputError(f"{path} holds {repeated[0]} more than once")
        return dict(pairs)

    content = json.loads(path.read_bytes(), object_pairs_hook=unique)
    if not isinstance(content, dict):
        return ModelVariable.of(content, path.name)
    return {
        name: ModelVariable.of(value, f"{name} in {path.name}") for name, value in content.items() if value is not None
    }


def _table(path: Path) -> ModelVariable:
    return ModelVariable((), partial(read_table, path, LARGEST), path.name)


_FORMATS: dict[str, Callable[[Path], ModelVariable | dict[str, ModelVariable]]] = {
    ".npz": _npz,
    ".mat": read_mat,
    ".json": _json,
    ".npy": lambda path: _array(lambda: path.open("rb"), path.name),
    ".mtx": read_market,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), _table),
}
