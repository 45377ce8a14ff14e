"""An arithmetic that notes each operation as a line of Python for mpmath, and computes by evaluating that line."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partialmethod
from typing import Any, NoReturn, Self

import mpmath
import numpy as np
from numpy.typing import ArrayLike

from riccati_verify.arithmetic import Arithmetic, Array, Matrix, Scalar, current
from riccati_verify.arithmetic.comparisons import Sides
from riccati_verify.arithmetic.interface import Elementary
from riccati_verify.runner import script_library

LIBRARY = dict(inspect.getmembers(script_library, inspect.isfunction))
_MOST_STEPS = 2000
_MOST_ENTRIES = 150


class NoScript(Exception):
    """The claim leaves the arithmetic, as for a random draw, or its script would be long."""


class ScriptStep:
    """A value, and the expression that gives it. `form` has a {} for each operand."""

    def __init__(self, form: str, operands: tuple["ScriptStep", ...], value: Any) -> None:
        self.form, self.operands, self.value = form, operands, value
        self.name = ""  # of the input that it is, if any


def _step(form: str, *operands: Any) -> ScriptStep:
    arithmetic: Any = current()
    step: ScriptStep = arithmetic.step(
        form, tuple((arithmetic.number(x) if _is_plain(x) else x).data for x in operands)
    )
    return step


def _is_plain(value: Any) -> bool:
    return not isinstance(value, TracedScalar | TracedMatrix)


class TracedScalar:
    """Comparisons are answered from the value, so a script follows the branches that its own case takes."""

    def __init__(self, step: ScriptStep) -> None:
        self.data = step

    def _combine(self, form: str, other: Any) -> Any:
        return NotImplemented if isinstance(other, Matrix | np.ndarray) else TracedScalar(_step(form, self, other))

    def _compare(self, method: str, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return getattr(mpmath.mpf(self.data.value), method)(current().number(other).data.value)

    __add__, __radd__ = partialmethod(_combine, "{0} + {1}"), partialmethod(_combine, "{1} + {0}")
    __sub__, __rsub__ = partialmethod(_combine, "{0} - {1}"), partialmethod(_combine, "{1} - {0}")
    __mul__, __rmul__ = partialmethod(_combine, "{0} * {1}"), partialmethod(_combine, "{1} * {0}")
    __truediv__, __rtruediv__ = (
        partialmethod(_combine, "mp.mpf({0}) / {1}"),
        partialmethod(_combine, "mp.mpf({1}) / {0}"),
    )
    __pow__, __rpow__ = partialmethod(_combine, "mp.power({0}, {1})"), partialmethod(_combine, "mp.power({1}, {0})")
    __lt__, __le__ = partialmethod(_compare, "__lt__"), partialmethod(_compare, "__le__")
    __gt__, __ge__ = partialmethod(_compare, "__gt__"), partialmethod(_compare, "__ge__")
    __eq__, __ne__ = partialmethod(_compare, "__eq__"), partialmethod(_compare, "__ne__")
    __hash__ = object.__hash__

    def __neg__(self) -> "TracedScalar":
        return TracedScalar(_step("-{0}", self))

    def __abs__(self) -> "TracedScalar":
        return TracedScalar(_step("abs({0})", self))

    def __bool__(self) -> bool:
        return bool(self.data.value)

    def __index__(self) -> int:
        if not isinstance(self.data.value, int):
            raise NoScript
        return self.data.value


class TracedMatrix(Matrix):
    __slots__ = ()

    @property
    def arithmetic(self) -> Arithmetic:
        return current()

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.value.rows, self.data.value.cols

    @property
    def entries(self) -> Array:
        return np.fromiter((self.entry(*index) for index in np.ndindex(self.shape)), object).reshape(self.shape)

    def _matrix(self, form: str, *others: Any) -> Self:
        return type(self)(_step(form, self, *others))

    def _scalar(self, form: str) -> Any:
        return TracedScalar(_step(form, self))

    def _list(self, form: str, length: int) -> Array:
        values = self._scalar(form)
        return np.fromiter((TracedScalar(_step(f"{{0}}[{k}]", values)) for k in range(length)), object)

    @property
    def T(self) -> Self:
        return self._matrix("{0}.T")

    def __matmul__(self, other: Matrix) -> Self:
        return self._matrix("{0} * {1}", other)

    def __add__(self, other: Matrix) -> Self:
        return self._matrix("{0} + {1}", other)

    def __sub__(self, other: Matrix) -> Self:
        return self._matrix("{0} - {1}", other)

    def __mul__(self, scalar: Scalar) -> Self:
        return self._matrix("{1} * {0}", scalar)

    def __truediv__(self, scalar: Scalar) -> Self:
        return self._matrix("{0} / {1}", scalar)

    def __getitem__(self, index: tuple[slice, slice]) -> Matrix:
        rows, columns = (range(size)[part] for size, part in zip(self.shape, index, strict=True))
        return self._matrix(f"part({{0}}, {list(rows)}, {list(columns)})")

    def solve(self, right: Matrix) -> Self:
        return self._matrix("mp.inverse({0})") @ right

    def symmetrized(self) -> Self:
        return self

    def as_symmetric(self) -> Self:
        return self

    def entry(self, row: int, column: int) -> Scalar:
        return self._scalar(f"{{0}}[{row % self.shape[0]}, {column % self.shape[1]}]")

    def rank(self) -> Any:
        return self._scalar("rank({0})")

    def trace(self) -> Scalar:
        return self._scalar("trace({0})")

    def determinant(self) -> Scalar:
        return self._scalar("mp.det({0})")

    def log_determinant(self) -> Scalar:
        return self._scalar("mp.log(mp.det({0}))")

    def norm(self) -> Scalar:
        return self._scalar("norm({0})")

    def eigenvalues(self) -> Array:
        return self._list("eigenvalues({0})", self.shape[0])

    def moduli(self) -> Array:
        return self._list("moduli({0})", self.shape[0])

    def svd(self) -> tuple[Self, Array, Self]:
        values = self._list("mp.svd_r({0})[1]", min(self.shape))
        return self._matrix("mp.svd_r({0})[0]"), values, self._matrix("mp.svd_r({0})[2].T")

    def exponential(self) -> Self:
        return self._matrix("mp.expm({0})")

    def cholesky(self) -> Self:
        return self._matrix("mp.cholesky({0})")

    def square_root(self) -> Self:
        return self._matrix("square_root({0})")

    def inverse_square_root(self) -> Self:
        return self._matrix("mp.inverse(square_root({0}))")

    def spectral_function(self, function: Callable[[Array], Array]) -> Matrix:
        vectors = self._matrix("eigenvectors({0})")
        return vectors @ self.arithmetic.diagonal(function(self.eigenvalues())) @ vectors.T


class Tracing(Arithmetic):
    """For one case. It judges nothing: its steps are written out as a script."""

    name = "tracing"
    description = "a script for mpmath"

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.steps: dict[tuple[object, ...], ScriptStep] = {}  # in the order of their making; none is made twice

    def precision(self) -> Any:
        return mpmath.workprec(self.bits)

    def step(self, form: str, operands: tuple[ScriptStep, ...]) -> ScriptStep:
        if (key := (form, *operands)) not in self.steps:
            values = {f"x{k}": operand.value for k, operand in enumerate(operands)}
            # Every form is written in this file, from numbers alone.
            value = eval(form.format(*values), {"mp": mpmath.mp, **LIBRARY}, values)
            if len(self.steps) > _MOST_STEPS or getattr(value, "rows", 0) * getattr(value, "cols", 0) > _MOST_ENTRIES:
                raise NoScript
            self.steps[key] = ScriptStep(form, operands, value)
        return self.steps[key]

    def number(self, value: Any) -> Scalar:
        if isinstance(value, np.ndarray | list):
            return np.frompyfunc(self.number, 1, 1)(np.asarray(value, object))
        if isinstance(value, TracedScalar):
            return value
        exact = _exact(value)
        return TracedScalar(self.step(str(exact) if exact.denominator == 1 else f'mp.mpf("{exact}")', ()))

    def apply(self, function: Elementary, *arguments: Scalar) -> Scalar:
        if function.name not in ("sqrt", "log", "exp", "zeta"):
            raise NoScript
        return np.frompyfunc(lambda x: TracedScalar(_step(f"mp.{function.name}({{0}})", x)), 1, 1)(*arguments)

    def maximum(self, values: Iterable[Scalar]) -> Scalar:
        operands = list(values)
        return TracedScalar(_step(f"max([{', '.join(f'{{{k}}}' for k in range(len(operands)))}])", *operands))

    def matrix(self, values: ArrayLike) -> Matrix:
        array, operands = np.asarray(values, object), list[TracedScalar]()
        if array.ndim != 2 or array.size > _MOST_ENTRIES:
            raise NoScript
        if not array.size:
            return self.zeros(*array.shape)

        def written(entry: Any) -> str:
            if _is_plain(entry):
                return str(exact) if (exact := _exact(entry)).denominator == 1 else f'"{exact}"'
            operands.append(entry)
            return f"{{{len(operands) - 1}}}"

        rows = ", ".join(f"[{', '.join(map(written, row))}]" for row in array)
        return TracedMatrix(_step(f"mp.matrix([{rows}])", *operands))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def identity(self, size: int) -> Matrix:
        return TracedMatrix(_step(f"mp.eye({size})"))

    def zeros(self, rows: int, columns: int) -> Matrix:
        return TracedMatrix(_step(f"mp.zeros({rows}, {columns})"))

    def scan(self, directly: Any, guided: Any) -> NoReturn:
        raise NoScript

    def order(self, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Iterator[Sides]:
        largest = (lower - upper).eigenvalues()[-1:]
        yield Sides(label, "≤", largest, self.numbers(0), matrices=(lower, upper))

    def judge(self, read: Any) -> NoReturn:
        raise NoScript


def _exact(value: Any) -> Fraction:
    return Fraction(value.item() if isinstance(value, np.generic) else value)
