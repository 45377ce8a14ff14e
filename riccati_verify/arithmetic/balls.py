"""Arb's balls: every result encloses the true one, so a verdict is rigorous. No ball can confirm a tie."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, NoReturn, Self

import flint
import numpy as np
from flint import arb, arb_mat
from mpmath import mp
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.ball_numbers import Ball, Uncertain, enclosure
from riccati_verify.arithmetic.comparisons import Array, Marks, Read, Scalar, Sides, Verdict
from riccati_verify.arithmetic.context import using
from riccati_verify.arithmetic.flint_matrix import FlintMatrix
from riccati_verify.arithmetic.interface import Arithmetic, Elementary, Matrix, as_scalar
from riccati_verify.arithmetic.multiprecision import Mpmath, MpMatrix
from riccati_verify.arithmetic.rounded import RoundedMatrix

_enclosures = np.frompyfunc(enclosure, 1, 1)
_balls = np.frompyfunc(lambda value: Ball(enclosure(value)), 1, 1)
_larger = np.frompyfunc(lambda a, b: Ball(enclosure(a).max(enclosure(b))), 2, 1)
_midpoints = np.frompyfunc(lambda x: mp.make_mpf(enclosure(x).mid()._mpf_), 1, 1)


class BallMatrix(FlintMatrix):
    """It has no eigenvectors or singular vectors, which a small change of the matrix can turn anywhere."""

    @staticmethod
    def _to_flint(scalars: Scalar) -> Array:
        return np.asarray(_enclosures(scalars), object)

    @staticmethod
    def _from_flint(x: arb) -> Scalar:
        return Ball(x)

    block_norms = RoundedMatrix.block_norms

    def __truediv__(self, scalar: Scalar) -> Self:
        return self.__mul__(1 / _balls(as_scalar(scalar)))

    def _each(self, function: Callable[[Any], Any]) -> Self:
        return type(self)(self.layout, members=list(map(function, self.members)))

    def _scalars(self, function: Callable[[Any], list[arb]], count: int) -> Array:
        values = [Ball(x) for M in self.members for x in function(M)]
        return np.array(values, object).reshape(*self.layout[:-2], count)

    def rank(self) -> int:
        """Balls can show that a rank is full, and never that it is less."""
        if self._gram().determinant() > 0:
            return min(self.shape)
        raise Uncertain("a ball cannot show that a rank is deficient")

    def determinant(self) -> Scalar:
        return self._scalars(lambda M: [M.det()], 1)[..., 0][()]

    def log_determinant(self) -> Scalar:
        return self._scalars(lambda M: [M.det().log()], 1)[..., 0][()]

    def exponential(self) -> Self:
        return self._each(arb_mat.exp)

    def as_symmetric(self) -> Self:
        """Its symmetric part, unless it is certainly not symmetric."""
        if not all(M.overlaps(M.transpose()) for M in self.members):
            raise Uncertain("the matrix is not symmetric")
        return self.symmetrized()

    def eigenvalues(self) -> Array:
        return self.symmetrized()._scalars(_eigenvalues, self.shape[0])

    def largest_singular_value(self) -> Scalar:
        return self._gram()._scalars(lambda M: [_eigenvalues(M)[-1].nonnegative_part().sqrt()], 1)[..., 0][()]

    def _gram(self) -> Self:
        return (self @ self.T if self.shape[0] < self.shape[1] else self.T @ self).symmetrized()

    def square_root(self) -> Matrix:
        return self.as_symmetric()._each(_square_root)

    def inverse_square_root(self) -> Matrix:
        return (self**-1).square_root()

    def cholesky(self) -> Self:
        return self.as_symmetric()._each(_cholesky)


def _size(M: Any) -> arb:
    """At least the norm of every matrix in the ball M."""
    return sum((x.abs_upper() for x in M.entries()), arb(0)).upper()


def _eigenvalues(M: Any) -> list[arb]:
    """Ascending, for each symmetric matrix in the ball M.

    Take any V and diagonal Λ. By Ostrowski's theorem the k-th eigenvalue of V Λ V' is λ_k times a number within
    |V'V - I| of 1, and by Weyl's inequality that of M lies within |M - V Λ V'| of it.
    """
    if not all(x.is_finite() for x in M.entries()):
        raise Uncertain("a ball has grown without bound")
    if not (n := M.nrows()):
        return []
    for values, V in _approximate_eigenvectors(M.mid()):
        if (skew := _size(V.transpose() * V - 1)) < arb(2) ** (-flint.ctx.prec // 2):
            diagonal = arb_mat(n, n, [values[i] if i == j else 0 for i in range(n) for j in range(n)])
            error = arb(0, _size(M - V * diagonal * V.transpose()))
            return [value * arb(1, skew) + error for value in sorted(values)]
    raise Uncertain("no orthogonal eigenvectors were found")


def _approximate_eigenvectors(M: Any) -> Iterator[tuple[list[arb], Any]]:
    """FLINT's, which are quick but not orthogonal within a cluster, and then mpmath's."""
    n = M.nrows()
    values, R = flint.acb_mat(M).eig(right=True, algorithm="approx")
    columns = [[R[i, j] for i in range(n)] for j in range(n)]
    pivots = [max(column, key=lambda x: abs(x).mid()) for column in columns]
    real = [[(x / pivot).real for x in column] for column, pivot in zip(columns, pivots, strict=True)]
    units = [
        [x / length for x in column] for column in real for length in [sum((y * y for y in column), arb(0)).sqrt()]
    ]
    yield [value.real.mid() for value in values], arb_mat(units).transpose().mid()
    with using(Mpmath(flint.ctx.prec)):
        values, V = MpMatrix((n, n), members=[M]).symmetrized().eigh()
        found = [arb(value) for value in values], V.members[0]
    yield found


def _square_root(M: Any) -> Any:
    """For semidefinite M and X, |M^½ - X| ≤ |M - X²|^½. Here X = Y Y', with Y near the fourth root of M."""
    if not (n := M.nrows()):
        return M
    if _eigenvalues(M)[0] < 0:
        raise Uncertain("the matrix is not semidefinite")
    with using(Mpmath(flint.ctx.prec)):
        fourth_root = MpMatrix((n, n), members=[M.mid()]).spectral_function(lambda values: abs(values) ** 0.25)
        assert isinstance(fourth_root, MpMatrix)
        (Y,) = fourth_root.members
    X = Y * Y.transpose()
    return X + arb_mat(n, n, [arb(0, _size(M - X * X).sqrt().upper())] * n**2)


def _cholesky(M: Any) -> Any:
    L = arb_mat(n := M.nrows(), n)
    for j in range(n):
        for i in range(j, n):
            rest = M[i, j] - sum((L[i, k] * L[j, k] for k in range(j)), arb(0))
            L[i, j] = rest.sqrt() if i == j else rest / L[j, j]
    return L


def _verdict(left: Any, right: Any, equality: bool) -> Verdict:
    a, b = enclosure(left), enclosure(right)
    if a > b or (equality and a < b):
        return Verdict.VIOLATED
    return Verdict.HOLDS if (a == b if equality else a <= b) else Verdict.UNRESOLVED


@dataclass(frozen=True)
class Balls(Arithmetic):
    """A case that it cannot evaluate or decide is unresolved, and is left to mpmath."""

    bits: int = 128
    name = "balls"

    @property
    def description(self) -> str:
        return f"Arb balls at {self.bits} bits, which are rigorous"

    @contextmanager
    def precision(self) -> Iterator[None]:
        with mp.workprec(self.bits), flint.ctx.workprec(self.bits):
            yield

    def allowing_for(self, lost_bits: Callable[[], int]) -> Arithmetic:
        return Balls(self.bits + 2 * lost_bits())  # radii grow faster than errors do

    def number(self, value: Any) -> Scalar:
        return _balls(np.asarray(value, object))

    def apply(self, function: Elementary, *arguments: Scalar) -> Scalar:
        if function.name not in ("sqrt", "log", "exp", "zeta"):
            raise Uncertain("this function has no enclosure")
        return np.frompyfunc(lambda x: Ball(getattr(enclosure(x), function.name)()), 1, 1)(*arguments)

    def maximum(self, values: Iterable[Scalar]) -> Scalar:
        """An enclosure, which needs no answer to which value is the largest."""
        return reduce(_larger, values)

    def scan(self, directly: Any, guided: Any) -> NoReturn:
        raise Uncertain("a search guided by float64 does not enclose a supremum")

    def matrix(self, values: ArrayLike) -> Matrix:
        return BallMatrix.of(self.number(values))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def identity(self, size: int) -> Matrix:
        return BallMatrix((size, size), members=[arb_mat(size, size) + 1])

    def order(self, label: str, lower: Matrix, upper: Matrix, terms: Scalar) -> Iterator[Sides]:
        yield Sides(label, "≤", self.numbers(0), np.asarray((upper - lower).eigenvalues()[..., 0]))

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        """Afterwards the points are the centres of the balls, for ratios and plots."""
        try:
            points = read(self)
            with self.precision():
                verdicts = np.frompyfunc(_verdict, 3, 1)(points.left, points.right, points.equality).astype(int)
                points.left, points.right = _midpoints(points.left), _midpoints(points.right)
                return Marks(points, verdicts, points.ratios())
        except Uncertain as doubt:
            raise ArithmeticError(str(doubt)) from None

    def on_failure(self, error: Exception) -> tuple[Verdict, str]:
        return Verdict.UNRESOLVED, str(error)
