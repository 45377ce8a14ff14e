"""Floats of many bits on FLINT, for the Riccati oracle: mpmath's matrices would take most of a run."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Self

from flint import arb, arb_mat, ctx

from riccati_verify.arithmetic import Arithmetic, Array, Matrix, Scalar
from riccati_verify.arithmetic.exact import ExactMatrix


class LongMatrix(ExactMatrix):
    """FLINT's balls without their radii, which would only swell. The result is certified afterwards."""

    __slots__ = ()

    def __init__(self, data: Any) -> None:
        self.data = data.mid()

    def solve(self, right: Matrix) -> Self:
        return type(self)(self.data.solve(right.data, algorithm="approx"))

    def symmetrized(self) -> Self:
        return (self + self.T) / 2


@dataclass(frozen=True)
class LongFloats(Arithmetic):
    bits: int = 1024
    name = "mpmath"  # the same numbers

    def number(self, value: Any) -> Scalar:
        return arb(value)

    def matrix(self, values: Any) -> Matrix:
        return LongMatrix(arb_mat(values.tolist()))

    def assemble(self, entries: Array) -> Matrix:
        return self.matrix(entries)

    def identity(self, size: int) -> Matrix:
        return LongMatrix(arb_mat(size, size) + 1)

    def precision(self) -> AbstractContextManager[object]:
        return ctx.workprec(self.bits)
