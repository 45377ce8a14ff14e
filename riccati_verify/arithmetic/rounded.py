"""float64 and mpmath. Both hold NumPy arrays, so both run on stacks of matrices."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import flint
import numpy as np
from mpmath import mp
from mpmath.libmp import from_man_exp
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.interface import Arithmetic, Array, Matrix, Scalar, as_scalar, current


class ArrayMatrix(Matrix):
    __slots__ = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape[-2:]  # type: ignore[no-any-return]

    @property
    def entries(self) -> Array:
        return self.data  # type: ignore[no-any-return]

    @property
    def T(self) -> Self:
        return type(self)(self.data.mT)

    def __matmul__(self, other: Matrix) -> Self:
        return type(self)(self.data @ self._operand(other))

    def __add__(self, other: Matrix) -> Self:
        return type(self)(self.data + self._conforming(other))

    def __sub__(self, other: Matrix) -> Self:
        return type(self)(self.data - self._conforming(other))

    def __mul__(self, scalar: Scalar) -> Self:
        return type(self)(self.data * _per_matrix(scalar))

    def __truediv__(self, scalar: Scalar) -> Self:
        return type(self)(self.data / _per_matrix(scalar))

    def __getitem__(self, index: tuple[slice, slice]) -> Self:
        return type(self)(self._part(index))

    def rank(self) -> int:
        """Counts the singular values in the leading half of the working precision.

        The scale is at least 1, so that a matrix of rounding errors has rank zero.
        """
        values = self.svd()[1] if min(self.shape) else np.zeros(1)
        return int(np.sum(values > values.max(initial=1) / 2 ** (current().bits // 2), axis=-1))

    def _conforming(self, other: Matrix) -> Any:
        # NumPy would broadcast a column across a matrix and hide a wrong formula.
        if self.data.shape[-2:] != self._operand(other).shape[-2:]:
            raise ValueError(f"cannot add matrices of shapes {self.shape} and {other.shape}")
        return other.data


def _per_matrix(scalar: Scalar) -> Any:
    return scalar[..., None, None] if isinstance(scalar, np.ndarray) else as_scalar(scalar)


class FloatMatrix(ArrayMatrix):
    __slots__ = ()

    def solve(self, right: Matrix) -> Self:
        data = self._operand(right)
        if self.shape == (1, 1) and right.shape[0] == 1 and self.data.all():
            return type(self)(data / self.data)
        try:
            return type(self)(np.linalg.solve(self.data, data))
        except np.linalg.LinAlgError as error:
            raise ZeroDivisionError(error) from error

    def eigenvalues(self) -> Array:
        return self.entries[..., 0] if self.shape == (1, 1) else np.linalg.eigvalsh(self.data)

    def moduli(self) -> Array:
        return np.sort(abs(np.linalg.eigvals(self.data)))

    def eigh(self) -> tuple[Array, Self]:
        values, vectors = np.linalg.eigh(self.data)
        return values, type(self)(vectors)

    def svd(self) -> tuple[Self, Array, Self]:
        U, values, Vt = np.linalg.svd(self.data, full_matrices=False)
        return type(self)(U), values, type(self)(Vt.mT)

    def cholesky(self) -> Self:
        return type(self)(np.linalg.cholesky(self.data))


class MpMatrix(ArrayMatrix):
    __slots__ = ()

    def __matmul__(self, other: Matrix) -> Self:
        """In integers, rounded once at the end: several times faster than rounding each term."""
        left, right = (_as_integers(M) if self.shape[1] > 1 else None for M in (self.data, self._operand(other)))
        if left is None or right is None:
            return type(self)(_to_mpf(self.data @ other.data))
        product, exponent, bits = left[0] @ right[0], left[1] + right[1], mp.prec
        rounded = (mp.make_mpf(from_man_exp(mantissa, exponent, bits, "n")) for mantissa in product.flat)
        return type(self)(np.fromiter(rounded, object).reshape(product.shape))

    def solve(self, right: Matrix) -> Self:
        if 0 in self.shape + right.shape:
            return self @ right
        if self.shape == (1, 1):
            return type(self)(mp.one / self.data) @ right
        return type(self)(_through_flint(_inverse, self.data)) @ right

    def eigenvalues(self) -> Array:
        return self.entries[..., 0] if self.shape == (1, 1) else _through_flint(_symmetric_eigenvalues, self.data)

    def moduli(self) -> Array:
        return _through_flint(_root_moduli, self.data)

    def eigh(self) -> tuple[Array, Self]:
        values, vectors = self._each(mp.eigsy)
        return values[..., 0], type(self)(vectors)

    def svd(self) -> tuple[Self, Array, Self]:
        if self.shape[0] == 1 and self.data.any(axis=-1).all():  # one sensor is the commonest case
            length = _square_roots((self @ self.T).data)
            return type(self)(length / length), length[..., 0], type(self)(self.data.mT / length)
        U, values, Vt = self._each(mp.svd_r)
        return type(self)(U), values[..., 0], type(self)(Vt.mT)

    def cholesky(self) -> Self:
        return type(self)(self._each(lambda M: (mp.cholesky(M, tol=0),))[0])

    def _each(self, factorize: Callable[[Any], tuple[Any, ...]]) -> list[Array]:
        """Apply an mpmath routine to each matrix of the stack, and stack each of its results."""
        results = [factorize(mp.matrix(M.tolist())) for M in self.data.reshape(-1, *self.shape)]
        stacks = [np.array([M.tolist() for M in parts], object) for parts in zip(*results, strict=True)]
        return [stack.reshape(self.data.shape[:-2] + stack.shape[1:]) for stack in stacks]


def _as_integers(entries: Array) -> tuple[Array, int] | None:
    """Integers and one exponent of two for them all, unless an entry is infinite or NaN."""
    parts = [x._mpf_ for x in entries.flat]
    if any(exponent and not mantissa for _, mantissa, exponent, _ in parts):
        return None
    least = min((exponent for _, mantissa, exponent, _ in parts if mantissa), default=0)
    integers = (m and (-m if negative else m) << exponent - least for negative, m, exponent, _ in parts)
    return np.fromiter(integers, object).reshape(entries.shape), least


def _through_flint(routine: Callable[[list[list[Scalar]]], Any], entries: Array) -> Array:
    """Apply a routine to each matrix of a stack. FLINT's are 5 to 20 times as fast as mpmath's."""
    if not all(map(mp.isfinite, entries.flat)):
        raise ArithmeticError("a matrix has an entry that is NaN or infinite")
    with flint.ctx.workprec(mp.prec + _GUARD_BITS):
        balls = np.array([routine(M.tolist()) for M in entries.reshape(-1, *entries.shape[-2:])], object)
    return np.asarray(_midpoints(balls).reshape(entries.shape[:-2] + balls.shape[1:]))


def _inverse(M: list[list[Scalar]]) -> Any:
    """A matrix that the precision cannot prove invertible raises ZeroDivisionError."""
    return flint.arb_mat(M).inv().tolist()


def _symmetric_eigenvalues(M: list[list[Scalar]]) -> Any:
    return sorted(value.real.mid() for value in flint.acb_mat(flint.arb_mat(M)).eig(algorithm="approx"))


def _root_moduli(M: list[list[Scalar]]) -> Any:
    """From the exact characteristic polynomial, since a QR iteration can stall on a Jordan block."""
    exact: Any = flint.fmpq_mat([[flint.fmpq(*x.as_integer_ratio()) for x in row] for row in M])
    return sorted(abs(root).mid() for root, count in exact.charpoly().complex_roots() for _ in range(count))


@dataclass(frozen=True)
class Float64(Arithmetic):
    """Hardware floats, on one case or on a stack of `cases` cases."""

    cases: int | None = None
    name = "float64"
    bits = 53

    @property
    def batch(self) -> tuple[int, ...]:
        return () if self.cases is None else (self.cases,)

    def number(self, value: Any) -> Scalar:
        return np.asarray(value, float)[()]

    def matrix(self, values: ArrayLike) -> Matrix:
        return FloatMatrix(np.asarray(values, float))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def identity(self, size: int) -> Matrix:
        return FloatMatrix(np.eye(size))


@dataclass(frozen=True)
class Mpmath(Arithmetic):
    """Software floats with `bits` bits of precision."""

    bits: int = 128
    name = "mpmath"

    def number(self, value: Any) -> Scalar:
        return _to_mpf(np.asarray(value, object))

    def matrix(self, values: ArrayLike) -> Matrix:
        return MpMatrix(self.number(values))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def identity(self, size: int) -> Matrix:
        return _mp_identity(size)

    def precision(self) -> AbstractContextManager[object]:
        return mp.workprec(self.bits)  # type: ignore[no-any-return]


_GUARD_BITS = 16
_MPF, _ZERO = mp.mpf, mp.zero  # most entries are converted already, or are the zeros of a block matrix
_to_mpf = np.frompyfunc(lambda x: x if type(x) is _MPF else _ZERO if type(x) is int and not x else mp.convert(x), 1, 1)
_square_roots = np.frompyfunc(mp.sqrt, 1, 1)
_midpoints = np.frompyfunc(lambda ball: mp.mpf(ball.mid()), 1, 1)


@lru_cache(maxsize=64)
def _mp_identity(size: int) -> Matrix:
    return MpMatrix(_to_mpf(np.eye(size).astype(object)))
