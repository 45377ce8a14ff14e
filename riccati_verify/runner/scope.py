"""The ranges that the decided cases of a claim covered: sizes, norms, and the distance from the unit circle."""

from collections.abc import Iterable, Iterator, Mapping
from math import inf
from typing import Any, TypeAlias

import numpy as np

from riccati_strategies import Case, GivenModel, GivenSystem
from riccati_verify.arithmetic import Array, Mpmath, matrix, using
from riccati_verify.runner.inputs import is_matrix

Ranges: TypeAlias = dict[str, tuple[float, float]]
_FIRST = ("d", "J", "t", "N", "gap")
_SPECTRA_OF_A_STACK = 4  # eigenvalues cost as much as many claims do, so a stack's gap is taken from its first cases


def sizes(case: Case) -> dict[str, int]:
    """d, J, t, N and any other whole number of the case, but its seeds."""
    found: dict[str, int] = {}
    for value in _flat(case.values.values()):
        if isinstance(value, GivenSystem | GivenModel):
            found.setdefault("d", value.d)
        if isinstance(value, GivenModel):
            found.setdefault("J", len(value.blocks))
    if rows := [M.shape[-2] for _, M in matrices(case)]:
        found.setdefault("d", max(rows))
    if is_matrix(members := case.values.get("members", ())):
        found["N"] = np.shape(members)[-1]
    return found | {name: x for name, x in case.values.items() if type(x) is int and "seed" not in name.lower()}


def matrices(case: Case) -> Iterator[tuple[str, Array]]:
    """Each matrix with its name. Those of a system are A, H and R, and a sequence gives its name to each item."""
    for name, value in case.values.items():
        for item in _flat([value]):
            if is_matrix(item):
                yield name, np.asarray(item, float)
            for system in _systems(item):
                for part in "AHR":
                    yield f"{name}.{part}" if part in case.values else part, np.asarray(getattr(system, part), float)


def scalars(case: Case) -> Iterator[tuple[str, Array]]:
    for name, value in case.values.items():
        if isinstance(value, GivenModel):
            yield "epsilon", np.asarray(value.epsilon, float)
        elif not (isinstance(value, int | str | tuple | GivenSystem) or is_matrix(value)):
            yield name, np.asarray(value, float)


def systems(case: Case) -> list[GivenSystem]:
    """Each system of the case, and each distinct block of a model."""
    return [system for value in _flat(case.values.values()) for system in _systems(value)]


def _flat(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, tuple) else (value,)


def _systems(value: Any) -> Iterable[GivenSystem]:
    return dict.fromkeys(value.blocks) if isinstance(value, GivenModel) else [value] * isinstance(value, GivenSystem)


class Scope:
    def __init__(self) -> None:
        self._ranges: Ranges = {}

    @property
    def ranges(self) -> Ranges:
        return join([self._ranges])

    def add(self, case: Case, chosen: Array | None = None) -> None:
        """Take in one case, or the `chosen` ones of a stack."""

        def of_chosen(values: Array, axes: int) -> Array:
            return values[chosen] if values.ndim > axes else values[None]

        for name, size in sizes(case).items():
            self._extend(name, [size])
        for name, values in scalars(case):
            self._extend(name, of_chosen(values, 0).tolist())
        for name, M in matrices(case):
            self._add_norms(name, of_chosen(M, 2))
        for system in systems(case):
            self._add_gaps(of_chosen(np.asarray(system.A, float), 2)[:_SPECTRA_OF_A_STACK])

    def _add_norms(self, name: str, stack: Array) -> None:
        """The Frobenius norm brackets the norm, so few of a stack need their singular values."""
        if not stack.size:
            return
        (least, greatest), rank = self._ranges.get(name, (inf, 0)), min(stack.shape[-2:])
        frobenius = frobenius_norms(stack)
        extreme = (frobenius > greatest) | (frobenius < least * rank**0.5)
        if extreme.any():
            self._extend(name, np.linalg.svd(stack[extreme], compute_uv=False)[:, 0].tolist())

    def _add_gaps(self, stack: Array) -> None:
        """float64 only nominates: it moves the eigenvalues of a Jordan block by far more than the least gaps."""
        least, greatest = self._ranges.get("gap", (inf, 0))
        estimates = rough_gaps(stack)
        for A in stack[(estimates < least * 0.99) | (estimates > greatest * 1.01)] if stack.size else ():
            with using(Mpmath()):
                self._extend("gap", [float(abs(matrix(A).moduli() - 1).min())])

    def _extend(self, name: str, values: list[float]) -> None:
        if values := [*self._ranges.get(name, ()), *(x for x in values if abs(x) < inf)]:
            self._ranges[name] = min(values), max(values)


def frobenius_norms(M: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(np.sqrt((M * M).sum(axis=(-2, -1))))


def rough_gaps(A: Array) -> Array:
    return np.asarray(abs(abs(np.linalg.eigvals(A)) - 1).min(axis=-1, initial=inf))


def join(scopes: Iterable[Mapping[str, tuple[float, float]]]) -> Ranges:
    """The least ranges that hold all of these, with the sizes first."""
    ends: dict[str, list[float]] = {name: [] for name in _FIRST}
    for scope in scopes:
        for name, pair in scope.items():
            ends.setdefault(name, []).extend(pair)
    return {name: (min(values), max(values)) for name, values in ends.items() if values}
