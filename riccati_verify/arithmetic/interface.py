"""The interface that every formula is written against, and that every arithmetic fills in.

The methods that are not abstract work through a matrix's entries. An arithmetic with no entries replaces them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, reduce
from itertools import accumulate
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.comparisons import Array, Marks, Read, Scalar, Sides, Verdict

State = TypeVar("State")
common_shape = lru_cache(maxsize=1024)(np.broadcast_shapes)


class Irrational(TypeError):
    """An exact arithmetic was asked for a norm, a root or a logarithm."""

    def __init__(self) -> None:
        super().__init__(
            "norms, roots, eigenvalues, exp and log have no exact value: "
            "declare arithmetics=HIGH_PRECISION for an identity, or ROUNDED for a bound"
        )


class OutOfDomain(ArithmeticError):
    """A function of symmetric or of semidefinite matrices was given another, beyond rounding."""


class OutOfReach(ArithmeticError):
    """A computation gave up at its limit of work. No precision would help, so the case is unresolved."""


class Elementary(NamedTuple):
    """An irrational function of scalars, as NumPy or SciPy computes it and as mpmath does."""

    name: str
    in_float64: Callable[..., Any]
    in_mpmath: Callable[..., Any]


class Matrix(ABC):
    """An immutable matrix; vectors are columns. `*` and `/` take scalars, `**` is the matrix power."""

    __slots__ = ("data",)
    __array_ufunc__ = None  # so that `array_of_scalars * matrix` reaches __rmul__

    def __init__(self, data: Any) -> None:
        self.data = data

    @property
    @abstractmethod
    def arithmetic(self) -> "Arithmetic": ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """Rows and columns, without the leading axes of a stack."""

    @property
    @abstractmethod
    def entries(self) -> Array: ...

    @property
    @abstractmethod
    def T(self) -> Self: ...

    @abstractmethod
    def __matmul__(self, other: "Matrix") -> Self: ...

    @abstractmethod
    def __add__(self, other: "Matrix") -> Self: ...

    @abstractmethod
    def __sub__(self, other: "Matrix") -> Self: ...

    @abstractmethod
    def __mul__(self, scalar: Scalar) -> Self: ...

    @abstractmethod
    def __truediv__(self, scalar: Scalar) -> Self: ...

    @abstractmethod
    def solve(self, right: "Matrix") -> Self:
        """X with self @ X = right. A singular matrix raises ZeroDivisionError."""

    @abstractmethod
    def rank(self) -> int: ...

    def symmetrized(self) -> Self:
        """Remove the asymmetry that rounding leaves, which an unstable recursion would amplify."""
        return (self + self.T) / 2

    def entry(self, row: int, column: int) -> Scalar:
        return self.entries[..., row, column][()]

    def trace(self) -> Scalar:
        return self.arithmetic.number(0) + np.trace(self.entries, axis1=-2, axis2=-1)

    def characteristic_polynomial(self) -> list[Scalar]:
        """The coefficients of det(zI - M), from z^n down, by Faddeev and LeVerrier's recursion."""
        coefficients, power, I = [self.arithmetic.number(1)], self, self**0
        for k in range(1, self.shape[0] + 1):
            coefficients.append(-power.trace() / k)
            power = self @ (power + coefficients[-1] * I)
        return coefficients

    def determinant(self) -> Scalar:
        return (-self).characteristic_polynomial()[-1]

    def stein(self, C: "Matrix") -> "Matrix":
        """The X with X = M X M' + C, for this M of spectral radius below 1, by field operations alone.

        M^k X M'^k = X - S_k, with S_k the k-th partial sum of the series; Cayley-Hamilton removes the left side.
        """
        partial_sum = numerator = denominator = 0 * C
        for coefficient in reversed(self.characteristic_polynomial()):
            numerator = numerator @ self.T + coefficient * partial_sum
            denominator = denominator @ self.T + coefficient * self**0
            partial_sum = C + self @ partial_sum @ self.T
        return numerator @ denominator**-1

    def norm(self) -> Scalar:
        """The Euclidean operator norm; 0 for an empty matrix. Exact arithmetic has it for 1×1 only."""
        if 0 in self.shape:
            return self.arithmetic.number(0) + self.entries.sum(axis=(-2, -1))
        if self.shape == (1, 1):
            return abs(self.entry(0, 0))
        return self.largest_singular_value()

    def block_norms(self, rows: Sequence[slice], columns: Sequence[slice]) -> Array:
        """The norm of each block, on the last two axes."""
        return np.array([[self[j, k].norm() for k in columns] for j in rows], object)

    # Only rounded arithmetics have the next twelve.

    def log_determinant(self) -> Scalar:
        raise Irrational

    def exponential(self) -> Self:
        raise Irrational

    def largest_singular_value(self) -> Scalar:
        raise Irrational

    def as_symmetric(self) -> Self:
        """The matrix itself, once it is known to be symmetric."""
        raise Irrational

    def eigenvalues(self) -> Array:
        """Of a symmetric matrix, ascending along the last axis."""
        raise Irrational

    def moduli(self) -> Array:
        """The absolute eigenvalues of any square matrix, ascending along the last axis."""
        raise Irrational

    def eigh(self) -> tuple[Array, Self]:
        """Ascending eigenvalues of a symmetric matrix, and its eigenvectors in columns."""
        raise Irrational

    def svd(self) -> tuple[Self, Array, Self]:
        """The thin U, σ, V with self = U diag(σ) V'; σ descends."""
        raise Irrational

    def cholesky(self) -> Self:
        """The lower triangular L with self = L L'."""
        raise Irrational

    def spectral_function(self, function: Callable[[Array], Array]) -> "Matrix":
        """f(M) for a symmetric M."""
        raise Irrational

    def square_root(self) -> "Matrix":
        raise Irrational

    def inverse_square_root(self) -> "Matrix":
        raise Irrational

    def __rmul__(self, scalar: Scalar) -> Self:
        return self.__mul__(scalar)

    def __neg__(self) -> Self:
        return self * -1

    def __getitem__(self, index: tuple[slice, slice]) -> "Matrix":
        return self.arithmetic.assemble(self._part(index))

    def __bool__(self, *_: object) -> NoReturn:
        raise TypeError("a matrix has no truth value, `==` or order: use Equal, Loewner, norm(M) or rank(M)")

    __eq__ = __lt__ = __le__ = __bool__
    __hash__ = object.__hash__

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "NumPy has only 53 bits: take inv, solve, norm, trace and the like from riccati_verify.arithmetic"
        )

    def _part(self, index: tuple[slice, slice]) -> Array:
        if not (type(index) is tuple and len(index) == 2 and type(index[0]) is type(index[1]) is slice):
            raise TypeError("a matrix takes two slices, as in M[:1, :]; for one number write entry(M, row, column)")
        return self.entries[..., index[0], index[1]]

    def _operand(self, other: "Matrix") -> Self:
        if type(other) is not type(self):
            raise TypeError(
                f"`+`, `-`, `@` and solve take a matrix of the same arithmetic, not this {type(other).__name__}: "
                "write c * eye(d) or matrix(...), inside the claim"
            )
        return other

    def _conforming(self, other: "Matrix") -> Self:
        # NumPy would broadcast a column across a matrix and hide a wrong formula.
        if self.shape != (operand := self._operand(other)).shape:
            raise ValueError(f"cannot add matrices of shapes {self.shape} and {other.shape}")
        return operand

    def __pow__(self, exponent: int) -> "Matrix":
        if not isinstance(exponent, Integral):
            raise TypeError(f"`**` takes a whole number, not {exponent}: for a root write square_root(M)")
        if exponent < 0:
            return self.solve(self**0) ** -exponent
        if exponent < 2:
            return self if exponent else self.arithmetic.identity(self.shape[0])
        half = self ** (exponent // 2)
        return half @ half @ self if exponent % 2 else half @ half

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.entries.tolist()})"


class Arithmetic(ABC):
    """One number system: its scalars and matrices, its operations, and its rule of judgement."""

    name: ClassVar[str]  # as reports store it
    dtype: ClassVar[type] = object  # of arrays of its scalars
    bits: int  # of precision; only rounded arithmetics have it
    rough: ClassVar[bool] = False  # whether a case that it leaves unresolved is worth another look
    cross_checks: ClassVar[bool] = False  # whether a case that it decides counts as the cross-check

    @property
    def batch(self) -> tuple[int, ...]:
        """The shape of the stack of cases that is being evaluated."""
        return ()

    def precision(self) -> AbstractContextManager[object]:
        """Sets up the libraries that its operations call."""
        return nullcontext()

    # Scalars

    @abstractmethod
    def number(self, value: Any) -> Scalar:
        """Convert an integer, float or Fraction, which are all taken as exact."""

    def numbers(self, values: Any) -> Array:
        """An array of scalars, from a number or an array of them."""
        return np.asarray(self.number(values))

    def apply(self, function: Elementary, *arguments: Scalar) -> Scalar:
        raise Irrational

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        return self.number(base) ** exponent

    def where(self, condition: Any, if_true: Scalar, if_false: Scalar) -> Scalar:
        if isinstance(condition, np.ndarray):
            return np.where(condition, if_true, if_false)
        return if_true if condition else if_false

    def maximum(self, values: Iterable[Scalar]) -> Scalar:
        return reduce(lambda a, b: self.where((a < b) | (b != b), b, a), values)

    def meets(self, hypothesis: Any) -> bool:
        """Whether the condition of a `require` holds, on every case of a stack."""
        return bool(np.all(hypothesis))

    # Matrices

    @abstractmethod
    def matrix(self, values: ArrayLike) -> Matrix:
        """Convert an array of exact numbers."""

    @abstractmethod
    def assemble(self, entries: Array) -> Matrix:
        """Wrap entries that are already scalars of this arithmetic."""

    def identity(self, size: int) -> Matrix:
        return self.matrix(np.eye(size))

    def zeros(self, rows: int, columns: int) -> Matrix:
        return self.matrix(np.zeros((rows, columns)))

    def ones(self, rows: int, columns: int) -> Matrix:
        return self.matrix(np.ones((rows, columns)))

    def diagonal(self, values: Array) -> Matrix:
        return self.assemble(values[..., None] * self.identity(values.shape[-1]).entries)

    def block(self, rows: Sequence[Sequence[Matrix]]) -> Matrix:
        leading = common_shape(*{M.entries.shape[:-2] for row in rows for M in row})
        strips = [np.concatenate([_spread(M, leading) for M in row], axis=-1) for row in rows]
        return self.assemble(np.concatenate(strips, axis=-2))

    def block_diagonal(self, blocks: Sequence[Matrix]) -> Matrix:
        parts = [M.entries for M in blocks]
        leading = common_shape(*{part.shape[:-2] for part in parts})
        rows, columns = (list(accumulate((part.shape[axis] for part in parts), initial=0)) for axis in (-2, -1))
        entries = np.zeros((*leading, rows[-1], columns[-1]), parts[0].dtype)
        for k, part in enumerate(parts):
            entries[..., rows[k] : rows[k + 1], columns[k] : columns[k + 1]] = part
        return self.assemble(entries)

    def stack(self, matrices: Sequence[Matrix]) -> Matrix:
        leading = common_shape(self.batch, *{M.entries.shape[:-2] for M in matrices})
        return matrices[0].arithmetic.assemble(np.array([_spread(M, leading) for M in matrices]))

    def fold(self, start: State, step: Callable[[State, int], State], t: int) -> State:
        return reduce(step, range(t), start)

    def because(self, M: Matrix, form: Callable[[], Matrix]) -> Matrix:
        return M

    def lemma(self, sides: Callable[[int], tuple[Matrix, Matrix]]) -> None:
        return None

    def scan(self, directly: Callable[[], State], guided: Callable[[], State]) -> State:
        """A long search, as for a supremum. Only float64 can afford it `directly`; the others are `guided` by it."""
        return guided()

    # Judgement; docs/evidence.md states the rules.

    @property
    @abstractmethod
    def description(self) -> str:
        """Completes "It fails, in ..."."""

    @abstractmethod
    def judge(self, read: Callable[["Arithmetic"], Read]) -> Marks[Read]:
        """A verdict on each point. `read` evaluates the claim in an arithmetic: this one, or a relative of it."""

    def allowing_for(self, lost_bits: Callable[[], int]) -> "Arithmetic":
        """The arithmetic in which to judge a case that is expected to lose so many bits."""
        return self

    def on_failure(self, error: Exception) -> tuple[Verdict, str]:
        """The verdict on a case whose evaluation raised, and the reason. By default it is the claim's error."""
        raise error

    def magnitude(self, term: Any) -> Scalar:
        """The size of a matrix or a scalar, which its rounding errors are proportional to. 0 if there are none."""
        return 0

    def equality(self, label: str, left: Matrix, right: Matrix, terms: Scalar) -> Sides:
        """The points that say left = right."""
        shape = common_shape((*self.batch, 1, 1), left.entries.shape, right.entries.shape)
        first, second = (np.moveaxis(np.broadcast_to(M.entries, shape), (-2, -1), (0, 1)) for M in (left, right))
        size = self.magnitude(left) + self.magnitude(right) + terms
        return Sides(label, "=", first, second, size, matrices=(left, right))

    @abstractmethod
    def order(self, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Iterator[Sides]:
        """The points that say lower ⪯ upper, if the difference is symmetric."""

    def shown(self, left: Scalar, right: Scalar) -> tuple[Scalar, Scalar]:
        """The sides of a violation, as a reader should see them."""
        return left, right


def _spread(M: Matrix, leading: tuple[int, ...]) -> Array:
    entries = M.entries
    return entries if entries.shape[:-2] == leading else np.broadcast_to(entries, leading + M.shape)


def as_scalar(value: Scalar) -> Scalar:
    if isinstance(value, Matrix):
        raise TypeError("`*` and `/` take scalars; the matrix product is `@`")
    return value
