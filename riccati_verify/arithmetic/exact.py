"""Rationals, and integers modulo a prime, on python-flint."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import frexp
from typing import Any, Self, final

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat, nmod, nmod_mat
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.comparisons import NO_RATIO, Array, Marks, Read, Scalar, Sides, Verdict
from riccati_verify.arithmetic.context import current
from riccati_verify.arithmetic.interface import Arithmetic, Irrational, Matrix, as_scalar
from riccati_verify.arithmetic.literals import NUDGE
from riccati_verify.arithmetic.rounded import tightest_direction

_ZERO = np.zeros(1, object)
_NO_ORDER = "there is no order modulo a prime: declare arithmetics=RATIONAL"


@final
class ExactMatrix(Matrix):
    __slots__ = ()

    @property
    def arithmetic(self) -> Arithmetic:
        return current()

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.nrows(), self.data.ncols()

    @property
    def entries(self) -> Array:
        return np.fromiter(self.data.entries(), object).reshape(self.shape)

    @property
    def T(self) -> Self:
        return ExactMatrix(self.data.transpose())

    # FLINT is so quick on small matrices that a call to `_operand` would show.

    def __matmul__(self, other: Matrix) -> Self:
        return ExactMatrix(self.data * (other if type(other) is ExactMatrix else self._operand(other)).data)

    def __add__(self, other: Matrix) -> Self:
        return ExactMatrix(self.data + (other if type(other) is ExactMatrix else self._operand(other)).data)

    def __sub__(self, other: Matrix) -> Self:
        return ExactMatrix(self.data - (other if type(other) is ExactMatrix else self._operand(other)).data)

    def __mul__(self, scalar: Scalar) -> Self:
        return ExactMatrix(self.data * current().number(as_scalar(scalar)))

    def __truediv__(self, scalar: Scalar) -> Self:
        return self.__mul__(1 / current().number(as_scalar(scalar)))

    def solve(self, right: Matrix) -> Self:
        return ExactMatrix(self.data.solve(self._operand(right).data))

    def rank(self) -> int:
        return int(self.data.rank())

    def symmetrized(self) -> Self:
        return self

    def characteristic_polynomial(self) -> list[Scalar]:
        return list(self.data.charpoly().coeffs()[::-1])


class Exact(Arithmetic):
    """An arithmetic with no rounding, and so with no tolerance."""

    def numbers(self, values: Any) -> Array:
        return np.asarray(np.frompyfunc(self.number, 1, 1)(np.asarray(values, object)), object)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if exponent != int(exponent):
            raise Irrational
        return self.number(base) ** int(exponent)

    def equality(self, label: str, left: Any, right: Any, terms: Scalar) -> Sides:
        if left.data == right.data:
            return Sides(label, "=", _ZERO, _ZERO)
        return super().equality(label, left, right, terms)

    def matrix(self, values: ArrayLike) -> Matrix:
        array = np.asarray(values)
        # Cases are dyadic rationals, often whole: one common denominator converts them at once.
        if array.dtype == float and array.size and not NUDGE.get():
            room = 62 - frexp(abs(array).max())[1]
            if room > 0 and ((whole := (scaled := np.ldexp(array, room)).astype(np.int64)) == scaled).all():
                bits = int(np.bitwise_or.reduce(whole, axis=None)) | 1 << room
                spare = (bits & -bits).bit_length() - 1
                numerators = self.of_integers(fmpz_mat(len(whole), whole.shape[1], (whole >> spare).ravel().tolist()))
                return ExactMatrix(numerators * _power_of_half(self, room - spare) if spare < room else numerators)
        return self.assemble(np.frompyfunc(self.number, 1, 1)(array.astype(object)))

    @abstractmethod
    def of_integers(self, M: fmpz_mat) -> Any:
        """FLINT's matrix of this arithmetic."""

    def zeros(self, rows: int, columns: int) -> Matrix:
        return ExactMatrix(self.of_integers(fmpz_mat(rows, columns)))

    def identity(self, size: int) -> Matrix:
        return _identity(self, size)


@lru_cache(maxsize=256)
def _identity(arithmetic: Exact, size: int) -> Matrix:
    return arithmetic.assemble(np.eye(size, dtype=int))


@lru_cache(maxsize=256)
def _power_of_half(arithmetic: Exact, exponent: int) -> Scalar:
    return 1 / arithmetic.number(2) ** exponent


def _ratio(value: Any) -> tuple[int, int]:
    if nudge := NUDGE.get():
        value = nudge(value)
    if isinstance(value, fmpq):
        return int(value.p), int(value.q)
    return (int(value), 1) if isinstance(value, np.integer | np.bool_) else value.as_integer_ratio()


@dataclass(frozen=True)
class Rational(Exact):
    """Fractions of any length. Every verdict is final."""

    name = "rational"
    description = "exact rationals"

    def number(self, value: Any) -> Scalar:
        return value if isinstance(value, fmpq) else fmpq(*_ratio(value))

    def assemble(self, entries: Array) -> Matrix:
        rows, columns = entries.shape
        return ExactMatrix(fmpq_mat(rows, columns, entries.ravel().tolist()))

    def of_integers(self, M: fmpz_mat) -> Any:
        return fmpq_mat(M)

    def order(self, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Iterator[Sides]:
        # Real eigenvalues are all nonnegative exactly when these coefficients are.
        minors = np.array((lower - upper).characteristic_polynomial()[1:], object)
        yield Sides(label, "≤", _ZERO, minors, matrices=(lower, upper))
        yield tightest_direction(self, label, lower, upper, terms)

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        points = read(self)
        violated = (points.left > points.right) | (points.equality & (points.left != points.right))
        return Marks(points, np.where(violated, Verdict.VIOLATED, Verdict.HOLDS), points.ratios())


@dataclass(frozen=True)
class Modular(Exact):
    """Integers modulo a prime: the image of a rational computation, with numbers that never grow."""

    prime: int = 2**61 - 1
    name = "modular"
    description = "integers modulo a prime"

    @classmethod
    def at_random(cls, rng: np.random.Generator) -> Self:
        """With a fresh prime, so that no error can be a multiple of it by design."""
        candidates = iter(lambda: int(rng.integers(2**61, 2**62)) | 1, None)
        return cls(next(n for n in candidates if fmpz(n).is_prime()))

    def __post_init__(self) -> None:
        # FLINT aborts the interpreter when it meets a zero divisor.
        if not (2 < self.prime < 2**63 and fmpz(self.prime).is_prime()):
            raise ValueError(f"the modulus must be an odd prime below 2^63, not {self.prime}")

    def number(self, value: Any) -> Scalar:
        if isinstance(value, nmod):
            return value
        numerator, denominator = _ratio(value)
        return nmod(numerator, self.prime) / denominator

    def assemble(self, entries: Array) -> Matrix:
        rows, columns = entries.shape
        return ExactMatrix(nmod_mat(rows, columns, entries.ravel().tolist(), self.prime))

    def of_integers(self, M: fmpz_mat) -> Any:
        return nmod_mat(M, self.prime)

    def order(self, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Iterator[Sides]:
        raise TypeError(_NO_ORDER)

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        """A mismatch is only a suspect: the prime may divide a denominator."""
        points = read(self)
        if not points.equality.all():
            raise TypeError(_NO_ORDER)
        verdicts = np.where(points.left != points.right, Verdict.SUSPECT, Verdict.HOLDS)
        return Marks(points, verdicts, np.full(verdicts.shape, NO_RATIO))

    def on_failure(self, error: Exception) -> tuple[Verdict, str]:
        if isinstance(error, ArithmeticError):
            return Verdict.SKIPPED, "zero pivot modulo the prime"
        raise error
