"""Matrix Market files. SciPy's reader stops at the first character that it does not know, so this one is strict."""

from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.reading.tables import NUMBER, numbered_lines, plain_exponents
from riccati_verify.diagnosis.reading.variables import ModelVariable
from riccati_verify.errors import InputError

_MIRRORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}  # the factor across the diagonal


class _Layout(NamedTuple):
    coordinates: bool
    field: str
    mirror: int
    sizes: list[int]


def read_market(path: Path) -> ModelVariable:
    lines = {number: line for number, line in numbered_lines(path) if line.strip()}
    words = next(iter(lines.values()), "").lower().split()
    if len(words) != 5 or words[:2] != ["%%matrixmarket", "matrix"] or words[2] not in ("coordinate", "array"):
        raise InputError(f"{path} must start with a line like %%MatrixMarket matrix coordinate real general")
    coordinates, field, symmetry = words[2] == "coordinate", *words[3:]
    if field not in ("real", "double", "integer", "unsigned-integer", *["pattern"] * coordinates):
        raise InputError(f"{path} must hold real numbers, but its header says {field}")
    if symmetry not in _MIRRORS:
        raise InputError(f"{path}: the header must end in one of {', '.join(_MIRRORS)}, not {symmetry}")
    lines = {number: line for number, line in lines.items() if not line.lstrip().startswith("%")}
    sizes = lines.pop(min(lines)).split() if lines else []
    if len(sizes) != 2 + coordinates or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{path}: the header must be followed by a line of {2 + coordinates} whole numbers, the sizes")
    layout = _Layout(coordinates, field, _MIRRORS[symmetry], list(map(int, sizes)))
    return ModelVariable(tuple(layout.sizes[:2]), partial(_matrix, path, layout, lines), path.name)


def _matrix(path: Path, layout: _Layout, lines: dict[int, str]) -> Array:
    def refuse(faulty: Array, cause: str) -> None:
        if faulty.any():
            _refuse(path, *list(lines.items())[int(faulty.argmax())], cause)

    (height, width), mirror = layout.sizes[:2], layout.mirror
    if mirror and height != width:
        raise InputError(f"{path} is said to be symmetric, but its size is {height}×{width}")
    table = _numbers(path, lines, 2 * layout.coordinates + (layout.field != "pattern"))
    expected = layout.sizes[2] if layout.coordinates else height * (height + mirror) // 2 if mirror else height * width
    if len(table) != expected:
        cause = "it is truncated" if len(table) < expected else "the header is wrong"
        raise InputError(f"{path} has {len(table)} entries where its header calls for {expected}: {cause}")
    values = np.ones(len(table)) if layout.field == "pattern" else table[:, -1]
    if "integer" in layout.field:
        refuse(values != np.rint(values), "the header says integer; make it say real")
    if layout.coordinates:
        places = table[:, :2]
        outside = (places != np.rint(places)) | (places < 1) | (places > [height, width])
        refuse(outside.any(axis=1), f"the row and the column must be whole numbers from 1 to {height} and {width}")
        rows, columns = places.T.astype(int) - 1
    else:  # column by column
        columns, rows = np.triu_indices(height, mirror < 0) if mirror else np.indices((width, height)).reshape(2, -1)
    M = np.zeros((height, width))
    np.add.at(M, (rows, columns), values)
    if not mirror:
        return M
    refuse((rows == columns) & (values != 0) & (mirror < 0), "a skew-symmetric matrix has zeros on its diagonal")
    refuse((rows < columns) & (M[columns, rows] != 0), "the header calls for one triangle, and both are given")
    return M + mirror * (M - np.diag(M.diagonal())).T


def _numbers(path: Path, lines: dict[int, str], count: int) -> Array:
    """So many on each line."""
    try:
        text = plain_exponents("\n".join(lines.values())).split("\n")
        return np.loadtxt(text, comments=None, ndmin=2).reshape(len(lines), count)
    except ValueError:
        for number, line in lines.items():
            if len(line.split()) != count or not all(
                "," not in cell and NUMBER.fullmatch(cell) for cell in line.split()
            ):
                _refuse(path, number, line, f"expected {count} number{'s' * (count > 1)}, with decimal points")
        raise


def _refuse(path: Path, number: int, line: str, cause: str) -> NoReturn:
    raise InputError(f"{path}, line {number}, {line.strip()[:60]!r}: {cause}")
