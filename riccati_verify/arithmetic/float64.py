"""Hardware floats, on stacks of cases. They search, and never convict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.comparisons import NO_RATIO, Array, Marks, Read, Scalar, Verdict
from riccati_verify.arithmetic.interface import Arithmetic, Elementary, Matrix, State, as_scalar
from riccati_verify.arithmetic.rounded import Rounded, RoundedMatrix

# A gap below this share of the terms may be rounding. It only sorts cases; it convicts none.
ROUNDING = 2.0**-40


class FloatMatrix(RoundedMatrix):
    __slots__ = ()
    data: Array

    @property
    def arithmetic(self) -> Arithmetic:
        return FLOAT64

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape[-2:]

    @property
    def entries(self) -> Array:
        return self.data

    @property
    def T(self) -> Self:
        return type(self)(self.data.mT)

    def __matmul__(self, other: Matrix) -> Self:
        left, right = self.data, (other if type(other) is type(self) else self._operand(other)).data
        return type(self)(left.dot(right) if left.ndim == right.ndim == 2 else left @ right)  # `dot` starts sooner

    def __add__(self, other: Matrix) -> Self:
        return type(self)(self.data + self._conforming(other).data)

    def __sub__(self, other: Matrix) -> Self:
        return type(self)(self.data - self._conforming(other).data)

    def __mul__(self, scalar: Scalar) -> Self:
        return type(self)(self.data * _per_matrix(scalar))

    def __truediv__(self, scalar: Scalar) -> Self:
        return type(self)(self.data / _per_matrix(scalar))

    def _operand(self, other: Matrix) -> Any:
        return other if type(other) is type(self) or isinstance(other, FloatMatrix) else super()._operand(other)

    def _conforming(self, other: Matrix) -> Any:
        if type(other) is type(self) and self.data.shape == other.data.shape:
            return other
        return super()._conforming(other)

    def solve(self, right: Matrix) -> Self:
        data = self._operand(right).data
        if self.shape == (1, 1) and right.shape[0] == 1 and self.data.all():
            return type(self)(data / self.data)
        try:
            return type(self)(np.linalg.solve(self.data, data))
        except np.linalg.LinAlgError as error:
            raise ZeroDivisionError(error) from error

    def determinant(self) -> Scalar:
        return np.linalg.det(self.data)

    def log_determinant(self) -> Scalar:
        sign, logarithm = np.linalg.slogdet(self.data)
        return np.log(sign) + logarithm

    def exponential(self) -> Self:
        from scipy.linalg import expm  # slow to import

        return type(self)(expm(self.data))

    def top_eigenvalue(self) -> Scalar:
        if self.shape != (2, 2):
            return super().top_eigenvalue()
        a, b, c = self.data[..., 0, 0], self.data[..., 1, 0], self.data[..., 1, 1]
        return (a + c) / 2 + np.hypot((a - c) / 2, b)  # LAPACK would be called once for each matrix of a stack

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


def _per_matrix(scalar: Scalar) -> Any:
    return scalar[..., None, None] if isinstance(scalar, np.ndarray) else as_scalar(scalar)


@dataclass(frozen=True)
class Float64(Rounded):
    """On one case, or on a stack of `cases` cases."""

    cases: int | None = None
    name = "float64"
    description = "float64"
    dtype = float
    bits = 53
    rough = True

    @property
    def batch(self) -> tuple[int, ...]:
        return () if self.cases is None else (self.cases,)

    def number(self, value: Any) -> Scalar:
        return np.asarray(value, float)[()]

    def apply(self, function: Elementary, *arguments: Scalar) -> Scalar:
        return function.in_float64(*arguments)

    def matrix(self, values: ArrayLike) -> Matrix:
        return FloatMatrix(np.asarray(values, float))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def scan(self, directly: Callable[[], State], guided: Callable[[], State]) -> State:
        return directly()

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        return sort_points(read(self))

    def on_failure(self, error: Exception) -> tuple[Verdict, str]:
        if isinstance(error, ArithmeticError | np.linalg.LinAlgError):
            return Verdict.SUSPECT, "float64 broke down"
        raise error


FLOAT64 = Float64()


def sort_points(points: Read, errors: Scalar = 0, overflow: Verdict = Verdict.SUSPECT) -> Marks[Read]:
    """Into those that clearly hold, those lost in rounding, and suspects. `errors` are any that were measured."""
    gap, floor = points.gap, ROUNDING * points.size
    noise = floor + errors
    # A left side of exactly zero, from terms of unknown size, may be total cancellation.
    vanished = (points.left == 0) & (points.terms == 0)
    lost = np.where(points.equality, errors > points.size / 2**10, (abs(gap) <= noise) | vanished)
    verdicts = np.where(lost, Verdict.UNRESOLVED, np.where(points.equality, Verdict.PLAUSIBLE, Verdict.HOLDS))
    verdicts[np.where(points.equality, abs(gap), gap) > noise] = Verdict.SUSPECT
    verdicts[~(finite := np.isfinite(gap + noise))] = overflow
    # A ratio is kept only if its first digits are right.
    ranked = (verdicts != Verdict.UNRESOLVED) & finite & (errors <= points.size / 2**10)
    return Marks(points, verdicts, np.where(ranked, points.ratios(), NO_RATIO), noise)
