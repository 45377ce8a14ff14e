"""The interface that every formula is written against."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from numbers import Integral
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeAlias

from numpy.typing import ArrayLike, NDArray

# A number of the current arithmetic (float, mpf, fmpq, nmod) or, for a stack, an array of them.
Scalar: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
ArithmeticName: TypeAlias = Literal["float64", "rational", "modular", "mpmath"]


class Irrational(TypeError):
    """An exact arithmetic was asked for a norm, a root or a logarithm."""

    def __init__(self) -> None:
        super().__init__(
            "norms, roots and logarithms have no exact value: "
            'declare the claim with kind="bound", or with arithmetics=HIGH_PRECISION'
        )


class OutOfDomain(ArithmeticError):
    """A function of symmetric or of semidefinite matrices was given another, beyond rounding."""


class Matrix(ABC):
    """An immutable matrix; vectors are columns. `*` and `/` take scalars, `**` is the matrix power."""

    __slots__ = ("data",)
    __array_ufunc__ = None  # so that `array_of_scalars * matrix` reaches __rmul__

    def __init__(self, data: Any) -> None:
        self.data = data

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

    def __rmul__(self, scalar: Scalar) -> Self:
        return self.__mul__(scalar)

    def __neg__(self) -> Self:
        return self * -1

    def __getitem__(self, index: tuple[slice, slice]) -> "Matrix":
        return current().assemble(self._part(index))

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

    def _operand(self, other: "Matrix") -> Any:
        if type(other) is not type(self):
            raise TypeError(
                f"`+`, `-`, `@` and solve take a matrix of the same arithmetic, not this {type(other).__name__}: "
                "write c * eye(d) or matrix(...), inside the claim"
            )
        return other.data

    def __pow__(self, exponent: int) -> "Matrix":
        if not isinstance(exponent, Integral):
            raise TypeError(f"`**` takes a whole number, not {exponent}: for a root write square_root(M)")
        if exponent < 0:
            return self.solve(self**0) ** -exponent
        if exponent < 2:
            return self if exponent else current().identity(self.shape[0])
        half = self ** (exponent // 2)
        return half @ half @ self if exponent % 2 else half @ half

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.entries.tolist()})"


class Arithmetic(ABC):
    """Makes the scalars and matrices of one number system."""

    name: ClassVar[ArithmeticName]
    exact: ClassVar[bool] = False
    bits: int  # of precision; only rounded arithmetics have it

    @property
    def batch(self) -> tuple[int, ...]:
        """The shape of the stack of cases that is being evaluated."""
        return ()

    @abstractmethod
    def number(self, value: Any) -> Scalar:
        """Convert an integer, float or Fraction, which are all taken as exact."""

    @abstractmethod
    def matrix(self, values: ArrayLike) -> Matrix:
        """Convert an array of such numbers."""

    @abstractmethod
    def assemble(self, entries: Array) -> Matrix:
        """Wrap entries that are already scalars of this arithmetic."""

    @abstractmethod
    def identity(self, size: int) -> Matrix: ...

    def precision(self) -> AbstractContextManager[object]:
        return nullcontext()


def as_scalar(value: Scalar) -> Scalar:
    if isinstance(value, Matrix):
        raise TypeError("`*` and `/` take scalars; the matrix product is `@`")
    return value


_CURRENT: ContextVar[Arithmetic] = ContextVar("arithmetic")


def current() -> Arithmetic:
    """The arithmetic of the innermost `using` block; float64 outside any."""
    try:
        return _CURRENT.get()
    except LookupError:
        from riccati_verify.arithmetic.rounded import Float64

        return Float64()


@contextmanager
def using(arithmetic: Arithmetic) -> Iterator[None]:
    """Evaluate `eye`, `sqrt`, `number` and the like in this arithmetic."""
    token = _CURRENT.set(arithmetic)
    try:
        with arithmetic.precision():
            yield
    finally:
        _CURRENT.reset(token)
