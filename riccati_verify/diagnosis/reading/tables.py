"""One matrix in a CSV file. A title, a header, row labels and empty rows are dropped; what is ambiguous is refused."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from riccati_verify.errors import InputError
from riccati_verify.filters.labels import Labelled, refuse_other_order

SAVE_FROM_OCTAVE = "Save it again with: save -v7 model.mat"
NUMBER = re.compile(
    r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)([de][-+−]?\d+)?|\d?\.\d{4,}[-+]\d{3}|nan|inf|infinity)", re.IGNORECASE | re.ASCII
)
_BARE_EXPONENT = re.compile(r"[-+](?<=\d{4}.)\d{3}\b")
# A row with such a cell is data, even if faulty, and is never dropped as a heading.
_LIKE_DATA = re.compile(r"[-+−(]*[\d.][-+\d\s.,/%()deij]*|#?n/?a|#\S+[!?]|null|none", re.IGNORECASE)
_LIKE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_WORD = re.compile(r"[a-cf-z]", re.IGNORECASE)
_COMMENT = re.compile(r"\s*[#%]+(\s|$)")
_ROOM_FOR_HEADINGS = 100


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    # The other types of Octave's text format look like a table too, but of indices or of a diagonal.
    if re.findall(r"^# type: (.*)", text, re.MULTILINE) not in ([], ["matrix"], ["scalar"]) or "\n# ndims:" in text:
        raise InputError(f"{path} is in Octave's own text format. {SAVE_FROM_OCTAVE}")
    return enumerate(text.split("\n"), 1)


def plain_exponents(numbers: str) -> str:
    """Fortran writes a D for the E, and no letter at all before three digits.

    >>> plain_exponents("5.0D-01 0.2500-100")
    '5.0e-01 0.2500e-100'
    """
    return _BARE_EXPONENT.sub(r"e\g<0>", numbers.replace("D", "e").replace("d", "e").replace("−", "-"))


def read_table(path: Path, largest: int) -> Labelled:
    rows, commented = _rows(path, largest + _ROOM_FOR_HEADINGS)
    header: list[str] = []
    while rows and (_is_heading(first := rows[min(rows)]) or first == ["", *_count(0, len(first) - 1)]):
        header = rows.pop(min(rows))
    if not rows:
        raise InputError(f"{path} holds no numbers")

    width = max(map(len, rows.values()))
    rows = {number: row + [""] * (width - len(row)) for number, row in rows.items()}
    filled = [k for k in range(width) if any(row[k] for row in rows.values())]
    start, stop = filled[0], filled[-1] + 1
    labels = [row[start] for row in rows.values()]
    numbered = header[start : start + 1] == [""] and sorted(labels) in (sorted(_count(k, len(rows))) for k in (0, 1))
    has_labels = len(filled) > 1 and (numbered or _is_heading(labels))
    start += has_labels
    table = {number: row[start:stop] for number, row in rows.items()}
    names = header or commented
    # R writes no cell above the row labels.
    names = names[start:stop] if len(names) >= stop else names if len(names) == stop - start else []

    _refuse_non_numbers(path, table, start)
    _refuse_doubtful_commas(path, table)
    if not header:
        _refuse_doubtful_header(path, table)
    refuse_other_order(names, f"the columns of {path}", _by_number(names), "their numbers")
    entries = [plain_exponents(" ".join(row)).replace(",", ".").split() for row in table.values()]
    return Labelled(np.array(entries, float), labels if has_labels else [], names)


def _rows(path: Path, largest: int) -> tuple[dict[int, list[str]], list[str]]:
    """The cells of each line that has any, by line number; and those of a header in a comment, as NumPy writes it."""
    lines = {n: line for n, line in numbered_lines(path) if line.strip(' \t,;"')}
    comments = {n: _COMMENT.sub("", lines.pop(n), count=1) for n, line in list(lines.items()) if _COMMENT.match(line)}
    last = next(reversed(lines.values()), "")
    numeric = [last, *(line for line in lines.values() if not _WORD.search(line))]
    separator = next((mark for mark in ";\t," if any(mark in line for line in numeric)), " ")

    def cells(line: str) -> list[str]:
        reader = csv.reader([line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]

    if max(len(lines), len(cells(last))) > largest:
        raise InputError(f"{path} is too large: the limit is {largest - _ROOM_FOR_HEADINGS} rows and columns")
    above = comments.get(min(lines, default=0) - 1, "") if separator != " " else ""
    return {number: cells(line) for number, line in lines.items()}, cells(above) if separator in above else []


def _is_heading(cells: list[str]) -> bool:
    return not any(NUMBER.fullmatch(cell) or _LIKE_DATA.fullmatch(cell) for cell in cells)


def _count(start: int, length: int) -> list[str]:
    return [str(k) for k in range(start, start + length)]


def _by_number(names: list[str]) -> list[str]:
    """Sorted, if they are one word with different numbers."""
    if len({name.rstrip("0123456789") for name in names}) > 1:
        return names
    return sorted(names, key=lambda name: (len(name), name))


def _refuse_non_numbers(path: Path, table: dict[int, list[str]], skipped: int) -> None:
    for number, row in table.items():
        for column, cell in enumerate(row, skipped + 1):
            if not NUMBER.fullmatch(cell):
                found = repr(cell[:40]) if cell else "nothing"
                raise InputError(f"{path}, line {number}, column {column}: expected a number and found {found}")


def _refuse_doubtful_commas(path: Path, table: dict[int, list[str]]) -> None:
    commas = [(number, cell) for number, row in table.items() for cell in row if "," in cell]
    has_points = bool(commas) and any("." in cell for row in table.values() for cell in row)
    if commas and (has_points or all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in commas)):
        raise InputError(
            f"{path}, line {commas[0][0]}: the comma in {commas[0][1]} may mark decimals or thousands. "
            "Write decimal points, and no thousands marks"
        )


def _refuse_doubtful_header(path: Path, table: dict[int, list[str]]) -> None:
    """pandas names columns 0, 1, ... A row 0, 1 is common among whole numbers, and suspect only among decimals."""
    (number, first), *rest = table.items()
    stands_out = len(first) > 2 or not any(cell.lstrip("-").isdigit() for _, row in rest for cell in row)
    if rest and len(first) > 1 and first == _count(0, len(first)) and stands_out:
        raise InputError(
            f"{path}, line {number}: 0, 1, ... may be a header or a row. Delete the line, or write 0.0 for its 0"
        )
