"""Floats of any precision. Scalars are mpmath's; products and inverses of matrices are left to FLINT, for speed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

import flint
import numpy as np
from flint import arb, arb_mat
from mpmath import mp
from numpy.typing import ArrayLike

from riccati_verify.arithmetic.comparisons import NO_RATIO, Array, Marks, Points, Read, Scalar, Verdict
from riccati_verify.arithmetic.flint_matrix import GUARD_BITS, FlintMatrix
from riccati_verify.arithmetic.interface import Arithmetic, Elementary, Matrix, OutOfDomain, OutOfReach, as_scalar
from riccati_verify.arithmetic.rounded import SQRT, Rounded, RoundedMatrix

_DOUBLINGS = 4
_MOST_EXPONENT = 1024  # beyond the precision; as a fraction, an entry such as exp(-10^12) would not fit in memory


class MpMatrix(FlintMatrix, RoundedMatrix):
    """Its entries are mpmath's numbers. The radii of FLINT's are dropped: they would only swell along a recursion."""

    @staticmethod
    def _to_flint(scalars: Scalar) -> Array:
        return np.asarray(_to_mpf(scalars), object)

    @staticmethod
    def _from_flint(x: arb) -> Scalar:
        return mp.make_mpf(x._mpf_)

    _kept: Any = staticmethod(arb_mat.mid)

    def __truediv__(self, scalar: Scalar) -> Self:
        return self.__mul__(1 / _to_mpf(as_scalar(scalar)))

    def determinant(self) -> Scalar:
        return np.array(list(map(_determinant, self.members)), object).reshape(self.layout[:-2])[()]

    def log_determinant(self) -> Scalar:
        if np.any((determinant := self.determinant()) <= 0):
            raise OutOfDomain("logdet takes a matrix with a positive determinant, and this one's is zero or negative")
        return np.frompyfunc(mp.log, 1, 1)(determinant)

    def exponential(self) -> Self:
        """A mode that is lost beside the largest at two precisions would pass for a real gap, so none may be lost."""
        rates = np.linalg.eigvals(self.entries.astype(float)).real
        spread = (rates.max(initial=0) - rates.min(initial=0)) / np.log(2)
        if spread > mp.prec:
            too_wide = OutOfReach if spread > _MOST_EXPONENT else OutOfDomain  # the second asks for more bits
            raise too_wide(f"the modes of an exponential are more than 2^{min(mp.prec, _MOST_EXPONENT)} apart")
        with flint.ctx.workprec(mp.prec + GUARD_BITS):
            return type(self)(self.layout, members=[M.exp().mid() for M in self.members])

    def largest_singular_value(self) -> Scalar:
        with flint.ctx.workprec(mp.prec + GUARD_BITS):
            values = list(map(_largest_singular_value, self._finite_members()))
        return np.fromiter(map(mp.mpf, values), object).reshape(self.layout[:-2])[()]

    def eigenvalues(self) -> Array:
        return self.entries[..., 0] if self.shape == (1, 1) else self._spectra(_symmetric_eigenvalues)

    def moduli(self) -> Array:
        return self._spectra(_root_moduli)

    def _spectra(self, routine: Callable[[Any], list[Any]]) -> Array:
        with flint.ctx.workprec(mp.prec + GUARD_BITS):
            values = [mp.mpf(value) for M in self._finite_members() for value in sorted(routine(M))]
        return np.array(values, object).reshape(self.layout[:-1])

    def _finite_members(self) -> list[Any]:
        if not all(x.is_finite() for M in self.members for x in M.entries()):
            raise ArithmeticError("a matrix has an entry that is NaN or infinite")
        return self.members

    def eigh(self) -> tuple[Array, Self]:
        values, vectors = self._each(mp.eigsy)
        return values[..., 0], self.of(vectors)

    def svd(self) -> tuple[Self, Array, Self]:
        if self.shape[0] == 1 and self.entries.any(axis=-1).all():  # one sensor is the commonest case
            length = self.arithmetic.apply(SQRT, (self @ self.T).entries)
            return self.of(length / length), length[..., 0], self.of(self.entries.mT / length)
        U, values, Vt = self._each(_svd)
        return self.of(U), values[..., 0], self.of(Vt.mT)

    def cholesky(self) -> Self:
        return self.of(self._each(lambda M: (mp.cholesky(M, tol=0),))[0])

    def _each(self, factorize: Callable[[Any], tuple[Any, ...]]) -> list[Array]:
        """Apply an mpmath routine to each matrix of the stack, and stack each of its results."""
        results = [factorize(mp.matrix(M.tolist())) for M in self.entries.reshape(-1, *self.shape)]
        stacks = [np.array([M.tolist() for M in parts], object) for parts in zip(*results, strict=True)]
        return [stack.reshape(self.layout[:-2] + stack.shape[1:]) for stack in stacks]


def _svd(M: Any) -> tuple[Any, Any, Any]:
    """mpmath's iteration can cycle on equal singular values. The Gram matrix, at twice the precision, cannot."""
    with suppress(RuntimeError):
        return tuple(mp.svd_r(M))
    if M.rows < M.cols:
        U, values, Vt = _svd(M.T)
        return Vt.T, values, U.T
    with mp.workprec(2 * mp.prec):
        V = mp.eigsy(-M.T * M)[1]
        U, triangle = mp.qr(M * V, mode="skinny")
        values = [triangle[k, k] for k in range(M.cols)]
    return U * mp.diag([mp.sign(x) or 1 for x in values]), mp.matrix(list(map(abs, values))), V.T


def _largest_singular_value(M: Any) -> Any:
    gram = (M * M.transpose() if M.nrows() < M.ncols() else M.transpose() * M).mid()
    if gram.nrows() == 2:
        a, b, _, c = gram.entries()
        top = (a + c + ((a - c) * (a - c) + 4 * b * b).mid().sqrt()) / 2
    else:
        top = gram[0, 0] if gram.nrows() == 1 else max(_symmetric_eigenvalues(gram))
    return top.mid().sqrt().mid()


def _symmetric_eigenvalues(M: Any) -> list[Any]:
    return [value.real.mid() for value in flint.acb_mat(M).eig(algorithm="approx")]


def _root_moduli(M: Any) -> list[Any]:
    """From the exact characteristic polynomial, since a QR iteration can stall on a Jordan block."""
    scale = arb(2) ** max(_exponents(M), default=0)
    least = arb(2) ** -(2 * mp.prec + _MOST_EXPONENT)
    exact = _as_rationals(M, [x if abs(x) > least else arb(0) for x in (M / scale).mid().entries()])
    return [(abs(root) * scale).mid() for root, count in exact.charpoly().complex_roots() for _ in range(count)]


def _determinant(M: Any) -> Any:
    """Exactly where it can, since an elimination in balls gives up on a pivot that is small but real."""
    if any(abs(exponent) > 2 * mp.prec + _MOST_EXPONENT for exponent in _exponents(M)):
        return mp.mpf(M.det().mid())
    exact = _as_rationals(M, M.entries()).det()
    return mp.fdiv(int(exact.p), int(exact.q))


def _exponents(M: Any) -> list[int]:
    """About log₂ of each entry that is not zero."""
    return [
        int(exponent) + mantissa.bit_length() for mantissa, exponent in (x.man_exp() for x in M.entries() if x != 0)
    ]


def _as_rationals(M: Any, entries: list[Any]) -> Any:
    return flint.fmpq_mat(M.nrows(), M.ncols(), [x.fmpq() for x in entries])


_MPF, _ZERO = mp.mpf, mp.zero  # most entries are converted already, or are the zeros of a block matrix
_to_mpf = np.frompyfunc(lambda x: x if type(x) is _MPF else _ZERO if type(x) is int and not x else mp.convert(x), 1, 1)


@dataclass(frozen=True)
class Mpmath(Rounded):
    """Software floats with `bits` bits of precision."""

    bits: int = 128
    name = "mpmath"
    cross_checks = True

    @property
    def description(self) -> str:
        return f"mpmath at {self.bits} bits"

    @contextmanager
    def precision(self) -> Iterator[None]:
        with mp.workprec(self.bits), flint.ctx.workprec(self.bits):
            yield

    def number(self, value: Any) -> Scalar:
        return _to_mpf(np.asarray(value, object))

    def apply(self, function: Elementary, *arguments: Scalar) -> Scalar:
        return np.frompyfunc(function.in_mpmath, len(arguments), 1)(*map(self.number, arguments))

    def matrix(self, values: ArrayLike) -> Matrix:
        return MpMatrix.of(self.number(values))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def identity(self, size: int) -> Matrix:
        return MpMatrix((size, size), members=[arb_mat(size, size) + 1])

    def allowing_for(self, lost_bits: Callable[[], int]) -> Arithmetic:
        return Mpmath(self.bits + lost_bits())

    def shown(self, left: Scalar, right: Scalar) -> tuple[Scalar, Scalar]:
        """A side that is nothing but rounding reads better as 0."""
        noise = mp.ldexp(abs(left - right), -self.bits // 2)
        return (left if abs(left) > noise else mp.zero), (right if abs(right) > noise else mp.zero)

    def judge(self, read: Callable[[Arithmetic], Read]) -> Marks[Read]:
        """Reads the case at p, 2p, 4p, ... bits, until every point is settled."""
        marks: Marks[Read] | None = None
        coarse_bits = 0
        for finer in (Mpmath(self.bits << doubling) for doubling in range(_DOUBLINGS + 1)):
            try:
                fine = read(finer)
            except (ZeroDivisionError, OutOfDomain):
                if finer.bits == self.bits << _DOUBLINGS:
                    raise
                continue
            if marks is None or marks.points.shapes != fine.shapes:
                marks = Marks(fine, np.full(fine.left.shape, Verdict.UNRESOLVED), np.full(fine.left.shape, NO_RATIO))
            else:
                with finer.precision():
                    verdicts, ratios = _compare_precisions(marks.points, fine, coarse_bits)
                pending = marks.verdicts == Verdict.UNRESOLVED
                marks = Marks(
                    fine, np.where(pending, verdicts, marks.verdicts), np.where(pending, ratios, marks.ratios)
                )
                if ((marks.verdicts != Verdict.UNRESOLVED) | fine.advisory).all():
                    break
            coarse_bits = finer.bits
        assert marks is not None
        if any(mp.isnan(gap) for gap in marks.points.gap):
            raise ArithmeticError("a side is NaN even in high precision")
        return marks


def _compare_precisions(coarse: Points, fine: Points, p: int) -> tuple[Array, Array]:
    """Verdicts and ratios from the same points at p bits and at twice as many or more.

    A gap between the sides that keeps its first 20 bits is real, and its sign decides. A gap that falls with the
    precision, to far below the terms, is a tie. Anything else is unresolved. This is a heuristic, not an enclosure.
    """
    gap = abs(fine.gap)
    # Terms that swamp both precisions would cancel to the same wrong answer twice.
    resolved = fine.terms <= np.maximum(abs(fine.left) + abs(fine.right), 1) * mp.ldexp(1, p // 2)
    stays = resolved & (abs(fine.gap - coarse.gap) < gap / 2**20)
    # The coarse gap is a yardstick only if it is small: a huge one may hide a real gap behind it.
    yardstick = np.maximum(fine.size, np.minimum(abs(coarse.gap), mp.ldexp(1, -p // 2)))
    negligible = (gap <= yardstick * mp.ldexp(1, -3 * p // 4)) & (gap < mp.inf)
    falls = gap <= np.maximum(abs(coarse.gap), fine.size * mp.ldexp(1, -p)) * mp.ldexp(1, -p // 4)
    tie = resolved & negligible & falls
    fails = fine.equality | (fine.gap > 0)
    # Both precisions lose the same tiny term beside 1, as in log(1 + e^-x). So tiny a gap must wait for more bits.
    stays &= ~fails | (gap > mp.ldexp(1, -3 * p // 4))
    violated = stays & fails
    verdicts = np.where(violated, Verdict.VIOLATED, np.where(stays | tie, Verdict.HOLDS, Verdict.UNRESOLVED))
    attained = tie & fine.ranked & (gap * 2**20 < fine.right)
    return verdicts, np.where(stays, fine.ratios(), np.where(attained, 1, NO_RATIO))
