"""Rationals, and integers modulo a prime, on python-flint."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, nmod, nmod_mat
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.interface import Arithmetic, Array, Matrix, Scalar, as_scalar, current


class ExactMatrix(Matrix):
    __slots__ = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.nrows(), self.data.ncols()

    @property
    def entries(self) -> Array:
        return np.fromiter(self.data.entries(), object).reshape(self.shape)

    @property
    def T(self) -> Self:
        return type(self)(self.data.transpose())

    def __matmul__(self, other: Matrix) -> Self:
        return type(self)(self.data * self._operand(other))

    def __add__(self, other: Matrix) -> Self:
        return type(self)(self.data + self._operand(other))

    def __sub__(self, other: Matrix) -> Self:
        return type(self)(self.data - self._operand(other))

    def __mul__(self, scalar: Scalar) -> Self:
        return type(self)(self.data * current().number(as_scalar(scalar)))

    def __truediv__(self, scalar: Scalar) -> Self:
        return self.__mul__(1 / current().number(as_scalar(scalar)))

    def solve(self, right: Matrix) -> Self:
        return type(self)(self.data.solve(self._operand(right)))

    def rank(self) -> int:
        return int(self.data.rank())

    def symmetrized(self) -> Self:
        return self


class Exact(Arithmetic):
    exact = True

    def matrix(self, values: ArrayLike) -> Matrix:
        array = np.asarray(values)
        # Cases are small dyadic rationals: one common denominator converts them at once.
        if array.dtype == float and abs(array).max(initial=0) < 2**30:
            numerators = (array * 2**32).astype(np.int64)
            if (numerators == array * 2**32).all():
                return ExactMatrix(self.assemble(numerators).data * self.number(2.0**-32))
        return self.assemble(np.frompyfunc(self.number, 1, 1)(array.astype(object)))

    def identity(self, size: int) -> Matrix:
        return _identity(self, size)


@lru_cache(maxsize=256)
def _identity(arithmetic: Exact, size: int) -> Matrix:
    return arithmetic.assemble(np.eye(size, dtype=int))


def _ratio(value: Any) -> tuple[int, int]:
    if isinstance(value, fmpq):
        return int(value.p), int(value.q)
    return (int(value), 1) if isinstance(value, np.integer) else value.as_integer_ratio()


@dataclass(frozen=True)
class Rational(Exact):
    name = "rational"

    def number(self, value: Any) -> Scalar:
        return value if isinstance(value, fmpq) else fmpq(*_ratio(value))

    def assemble(self, entries: Array) -> Matrix:
        rows, columns = entries.shape
        return ExactMatrix(fmpq_mat(rows, columns, entries.ravel().tolist()))


@dataclass(frozen=True)
class Modular(Exact):
    """Integers modulo a prime: the image of a rational computation, with numbers that never grow."""

    prime: int = 2**61 - 1
    name = "modular"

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
