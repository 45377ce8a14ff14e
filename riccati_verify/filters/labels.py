"""Rows and columns count by position, so arrays that label them must do so in one order."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.errors import InputError

# What the rows and the columns of each array stand for. A vector lies along the last of them.
AXES = {
    **dict.fromkeys(("A", "P", "P0", "Q", "E", "m"), ("states", "states")),
    **dict.fromkeys(("R", "y"), ("sensors", "sensors")),
    "H": ("sensors", "states"),
    "ensemble": ("states", "members"),
}


class Labelled(NamedTuple):
    """A table of numbers. A list of labels is empty if the table has none."""

    entries: Array
    rows: list[str]
    columns: list[str]


class LabelOrder:
    """Remembers the labels of the states and of the sensors, and refuses an array that puts one elsewhere."""

    def __init__(self) -> None:
        self.seen: dict[str, list[tuple[str, list[str]]]] = {"states": [], "sensors": [], "members": []}

    def add(self, name: str, value: Any, axes: tuple[str, str]) -> None:
        rows, columns = _labels(value)
        for axis, side, labels in zip(axes, ("rows", "columns"), (rows, columns), strict=True):
            if len(labels) > 1:
                for other, earlier in self.seen[axis]:
                    refuse_other_order(labels, f"the {side} of {name}", earlier, other)
                self.seen[axis].append((f"the {side} of {name}", labels))


def refuse_mixed_orders(arrays: Mapping[str, Any]) -> None:
    """For arrays under their names in AXES."""
    order = None
    for name, value in arrays.items():
        if type(value) is not np.ndarray and any(hasattr(value, mark) for mark in ("axes", "dims", "columns")):
            order = order or LabelOrder()
            order.add(name, value, AXES[name])


def refuse_other_order(labels: list[str], what: str, others: list[str], other: str) -> None:
    """Numbers may count from 0 in one list and from 1 in the other, so they conflict only as the same set."""
    ours, theirs = _places(labels), _places(others)
    shared = [label for label in ours if label in theirs and (not label.isdigit() or ours.keys() == theirs.keys())]
    if any(ours[label] != theirs[label] for label in shared):
        raise InputError(
            f"{what} ({', '.join(labels[:8])}) are in another order than {other} ({', '.join(others[:8])}); "
            "put them in one order"
        )


def _places(labels: list[str]) -> dict[str, int]:
    """Letter case is ignored, unless it tells two labels apart."""
    folded = [label.strip().lower() for label in labels]
    counts = Counter(folded)
    return {
        key if counts[key] == 1 else label: i for i, (key, label) in enumerate(zip(folded, labels, strict=True)) if key
    }


def _labels(value: Any) -> tuple[list[str], list[str]]:
    """Of the rows and the columns of a table, a pandas object or an xarray."""
    if isinstance(value, Labelled):
        return value.rows, value.columns
    if hasattr(value, "dims") and hasattr(value, "indexes"):
        axes = [value.indexes.get(dimension, ()) for dimension in value.dims]
    else:
        axes = getattr(value, "axes", None) or [getattr(value, "columns", ())]
    rows, columns = ([str(label) for label in axis] for axis in [(), (), *axes][-2:])
    return rows, columns
