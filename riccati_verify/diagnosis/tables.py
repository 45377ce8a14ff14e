"""One matrix in a CSV file. A title, a header, row labels and empty rows are dropped; what is ambiguous is refused."""

import csv
import re
from pathlib import Path

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.errors import InputError

_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
# A row with such a cell is data, even if faulty, and is never dropped as a heading.
_LIKE_DATA = re.compile(r"[-+−(]*[\d.][-+\d\s.,/%()deij]*|#?n/?a|null|none", re.IGNORECASE)
_WORD = re.compile(r"[a-df-z]", re.IGNORECASE)
_LIKE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def read_table(path: Path, largest: int) -> Array:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    if "\0" in lines[0]:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    filled = {
        number: line for number, line in enumerate(lines, 1) if line.strip(' \t,;"') and line.lstrip()[0] not in "#%"
    }
    last = next(reversed(filled.values()), "")
    numeric = [last, *(line for line in filled.values() if not _WORD.search(line))]
    separator = next((mark for mark in ";\t," if any(mark in line for line in numeric)), " ")
    if len(filled) > largest + 100 or len(_cells(last, separator)) > largest + 100:
        raise InputError(f"{path} has more rows or columns than the limit of {largest}")
    rows = {number: _cells(line, separator) for number, line in filled.items()}

    # The data begin at the first row that holds a number. Above it are the title and the header.
    header: list[str] = []
    while rows and (_is_heading(first := rows[min(rows)]) or (_counts_from_zero(first[1:]) and not first[0])):
        header = rows.pop(min(rows))
    if not rows:
        raise InputError(f"{path} holds no numbers")
    width = max(map(len, rows.values()))
    columns = [k for k in range(width) if any(k < len(row) and row[k] for row in rows.values())]
    labels = [row[columns[0]] if columns[0] < len(row) else "" for row in rows.values()]
    numbered = header[columns[0] : columns[0] + 1] == [""] and labels in (_count(0, len(rows)), _count(1, len(rows)))
    if len(columns) > 1 and (numbered or _is_heading(labels)):
        columns.pop(0)
    table = {number: [row[k] if k < len(row) else "" for k in columns] for number, row in rows.items()}
    _refuse_doubtful(path, table, columns, bool(header))
    return np.array([[float(cell.replace(",", ".").replace("−", "-")) for cell in row] for row in table.values()])


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_heading(cells: list[str]) -> bool:
    return not any(_NUMBER.fullmatch(cell) or _LIKE_DATA.fullmatch(cell) for cell in cells)


def _count(start: int, length: int) -> list[str]:
    return [str(k) for k in range(start, start + length)]


def _counts_from_zero(cells: list[str]) -> bool:
    """As pandas names columns that have no names."""
    return cells == _count(0, len(cells))


def _refuse_doubtful(path: Path, table: dict[int, list[str]], columns: list[int], has_header: bool) -> None:
    for number, row in table.items():
        for k, cell in zip(columns, row, strict=True):
            if not _NUMBER.fullmatch(cell):
                found = repr(cell[:40]) if cell else "nothing"
                raise InputError(f"{path}, line {number}, column {k + 1}: expected a number and found {found}")
    (number, first), *rest = table.items()
    # A row 0, 1 is common among whole numbers, and suspect only among decimals.
    stands_out = len(first) > 2 or not any(cell.lstrip("-").isdigit() for _, row in rest for cell in row)
    if rest and not has_header and len(first) > 1 and _counts_from_zero(first) and stands_out:
        raise InputError(
            f"{path}, line {number}: 0, 1, ... may be a header or a row. Delete the line, or write 0.0 for its 0"
        )
    commas = [(number, cell) for number, row in table.items() for cell in row if "," in cell]
    has_points = bool(commas) and any("." in cell for row in table.values() for cell in row)
    if commas and (has_points or all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in commas)):
        raise InputError(
            f"{path}, line {commas[0][0]}: the comma in {commas[0][1]} may mark decimals or thousands. "
            "Write decimal points, and no thousands marks"
        )
