"""The variables of a .mat file. Each is read by itself, so that an object beside the matrices does no harm."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from struct import unpack_from
from typing import Any

import numpy as np
from scipy import io, sparse

from riccati_verify.diagnosis.reading.tables import SAVE_FROM_OCTAVE
from riccati_verify.diagnosis.reading.variables import ModelVariable, within
from riccati_verify.errors import InputError

_NUMERIC = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
# Codes of the version 5 format, from MathWorks' "MAT-File Format".
_INT32, _COMPRESSED = 5, 15
_STRUCT, _SPARSE, _OPAQUE, _LOGICAL = 2, 5, 17, 0x200
_NOT_NUMBERS = {1: "cell", 2: "struct array", 3: "object", 4: "char", 16: "function"}
_HEADER, _PREVIEW, _MOST_BYTES = 128, 1024, 2**30


def read_mat(path: Path) -> dict[str, ModelVariable]:
    with path.open("rb") as file:
        header = file.read(_HEADER)
    if header.startswith((b"#", b"Octave-1", b"\x1f\x8b", b"\x89HDF")):
        raise InputError(f"{path} is in one of Octave's own formats. {SAVE_FROM_OCTAVE}")
    version = io.matlab.matfile_version(path)[0]
    if version == 1:
        return _Version5(path, header).variables()
    if version == 2:
        return _hdf5_group(path, "/", lambda name: f"{name} in {path.name}")
    return {
        name: _not_numbers(f"{name} in {path.name}", kind)
        if kind == "char"
        else ModelVariable(shape, partial(_loaded, path, name), f"{name} in {path.name}")
        for name, shape, kind in io.whosmat(path)
    }


def _not_numbers(origin: str, kind: str) -> ModelVariable:
    advice = {"table": ": save table2array of it", "ss": ": save the results of ssdata"}.get(kind, "")
    return ModelVariable.refused(origin, f"a MATLAB {kind}, not a matrix of numbers{advice}")


def _loaded(file: Path | BytesIO, name: str) -> Any:
    name = name or "__function_workspace__"  # SciPy's name for an array that has none, as a field has not
    return _checked(io.loadmat(file, variable_names=[name])[name])


def _checked(value: Any) -> Any:
    if sparse.issparse(value):
        value = value.tocsc()
        value.check_format(full_check=True)
    return value


class _Version5:
    """Versions 5 to 7 are a row of tagged elements. This finds the names and shapes, and SciPy reads the numbers."""

    def __init__(self, path: Path, header: bytes) -> None:
        self.path, self.header, self.order = path, header, "<" if header.endswith(b"IM") else ">"

    def variables(self) -> dict[str, ModelVariable]:
        found, start, end = {}, _HEADER, self.path.stat().st_size
        with self.path.open("rb") as file:
            while start < end:
                file.seek(start)
                size = 8 + self._words(file.read(8))[1]
                if start + size > end:
                    raise EOFError("its last variable is cut short")
                name, variable = self._variable(partial(self._read, start, size), lambda x: f"{x} in {self.path.name}")
                found[name], start = variable, start + size
        found.pop("", None)  # the contents of the objects
        return found

    def _words(self, content: bytes, start: int = 0) -> tuple[int, ...]:
        return unpack_from(f"{self.order}II", content, start)

    def _read(self, start: int, size: int, most: int) -> bytes:
        """The first bytes of an element, decompressed."""
        with self.path.open("rb") as file:
            file.seek(start)
            content = file.read(min(size, 2 * most))
        if self._words(content)[0] != _COMPRESSED:
            return content
        stream = zlib.decompressobj()
        content = stream.decompress(content[8:], most)
        if len(content) < most and not stream.eof:
            raise EOFError("a variable is cut short")
        return content

    def _parts(self, element: bytes) -> Iterator[tuple[int, bytes, bytes]]:
        """The type and the data of each element inside one, and that element with its tag."""
        start = 8
        while start + 8 <= len(element):
            kind, size = self._words(element, start)
            if kind >> 16:  # up to four bytes share the tag
                kind, data, stop = kind & 0xFFFF, slice(start + 4, start + 4 + (kind >> 16)), start + 8
            else:
                data, stop = slice(start + 8, start + 8 + size), start + 8 + size + -size % 8
            yield kind, element[data], element[start:stop]
            start = stop

    def _variable(self, read: Callable[[int], bytes], origin_of: Callable[[str], str]) -> tuple[str, ModelVariable]:
        preview = read(_PREVIEW)
        parts = list(islice(self._parts(preview), 4))
        if not parts:  # a field that is []
            return "", ModelVariable.of([], origin_of(""))
        flags = self._words(parts[0][1])[0]
        kind, name = flags & 0xFF, parts[1 if flags & 0xFF == _OPAQUE else 2][1].decode("latin-1")
        origin = origin_of(name)
        if kind == _OPAQUE:
            return name, _not_numbers(origin, parts[3][1].decode("latin-1"))
        shape = tuple(np.frombuffer(parts[1][1], f"{self.order}i4").tolist())
        if kind == _STRUCT and shape == (1, 1):
            if self._words(preview)[1] >= _MOST_BYTES:
                return name, ModelVariable.refused(origin, f"a struct of over {_MOST_BYTES >> 20} MB")
            return name, ModelVariable.struct(origin, lambda: self._fields(read(_MOST_BYTES), origin))
        if kind in _NOT_NUMBERS:
            return name, _not_numbers(origin, _NOT_NUMBERS[kind])

        def load() -> Any:
            element = bytearray(read(_MOST_BYTES))
            if flags & _LOGICAL and parts[3][0] == _INT32:  # row indices: Octave marks a sparse logical as dense
                element[16 if self.order == "<" else 19] = _SPARSE
            return _loaded(BytesIO(self.header + element), name)

        return name, ModelVariable(shape, load, origin)

    def _fields(self, element: bytes, origin: str) -> dict[str, ModelVariable]:
        _, _, _, length, names, *values = self._parts(element)
        width = unpack_from(f"{self.order}i", length[1])[0]
        fields = [names[1][k * width : (k + 1) * width].split(b"\0")[0].decode("latin-1") for k in range(len(values))]

        def field(name: str, content: bytes) -> ModelVariable:
            return self._variable(lambda most: content[:most], lambda _: within(origin, name))[1]

        return {name: field(name, value[2]) for name, value in zip(fields, values, strict=True)}


def _hdf5_group(path: Path, group: str, origin_of: Callable[[str], str]) -> dict[str, ModelVariable]:
    """Version 7.3 is HDF5, with each array transposed and its class in an attribute."""
    import h5py  # type: ignore[import-untyped, unused-ignore]

    def load(place: str) -> Any:
        with h5py.File(path) as file:
            node = file[place]
            if "MATLAB_sparse" not in node.attrs:
                return node[()].T
            entries, rows = (node[key][()] if key in node else np.zeros(0) for key in ("data", "ir"))
            starts, height = node["jc"][()].astype(int), int(node.attrs["MATLAB_sparse"])
            return _checked(sparse.csc_array((entries, np.asarray(rows, int), starts), (height, len(starts) - 1)))

    def variable(node: Any, origin: str) -> ModelVariable:
        kind = np.bytes_(node.attrs.get("MATLAB_class", "object")).decode()
        if kind == "struct" and isinstance(node, h5py.Group):
            return ModelVariable.struct(origin, partial(_hdf5_group, path, node.name, partial(within, origin)))
        if kind not in _NUMERIC:
            return _not_numbers(origin, kind)
        if node.attrs.get("MATLAB_empty"):
            return ModelVariable.of([], origin)
        is_sparse = "MATLAB_sparse" in node.attrs
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1) if is_sparse else node.shape[::-1]
        return ModelVariable(shape, partial(load, node.name), origin)

    with h5py.File(path) as file:
        return {name: variable(node, origin_of(name)) for name, node in file[group].items() if name[0] != "#"}
