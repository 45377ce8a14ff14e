"""Stacks of matrices whose products and inverses are left to FLINT, for many-digit floats and for balls."""

from abc import abstractmethod
from functools import cached_property
from math import prod
from operator import add, mul, sub
from typing import Any, Self

import flint
import numpy as np
from flint import arb, arb_mat

from riccati_verify.arithmetic.comparisons import Array, Scalar
from riccati_verify.arithmetic.context import current
from riccati_verify.arithmetic.interface import Arithmetic, Matrix, as_scalar

GUARD_BITS = 16


class FlintMatrix(Matrix):
    """Held as an array of scalars, or as a list of FLINT's matrices; each form is made when first needed."""

    def __init__(self, layout: tuple[int, ...], **form: Any) -> None:
        self.layout = layout  # the axes of the stack, then rows and columns
        vars(self).update(form)

    @classmethod
    def of(cls, entries: Array) -> Self:
        return cls(entries.shape, entries=entries)

    @staticmethod
    @abstractmethod
    def _to_flint(scalars: Scalar) -> Array:
        """An array of numbers that FLINT takes."""

    @staticmethod
    @abstractmethod
    def _from_flint(x: arb) -> Scalar: ...

    @staticmethod
    def _kept(M: Any) -> Any:
        """What is stored of the result of an operation."""
        return M

    @cached_property
    def entries(self) -> Array:
        numbers = (self._from_flint(x) for M in self.members for x in M.entries())
        return np.fromiter(numbers, object).reshape(self.layout)

    @cached_property
    def members(self) -> list[Any]:
        """The matrices of the stack."""
        flat = self._to_flint(self.entries).reshape(prod(self.layout[:-2]), self.shape[0] * self.shape[1])
        return [arb_mat(*self.shape, entries) for entries in flat.tolist()]

    @property
    def arithmetic(self) -> Arithmetic:
        return current()

    @property
    def shape(self) -> tuple[int, int]:
        return self.layout[-2], self.layout[-1]

    @property
    def T(self) -> Self:
        if "members" not in vars(self):
            return self.of(self.entries.mT)
        return type(self)((*self.layout[:-2], *self.shape[::-1]), members=[M.transpose() for M in self.members])

    def __matmul__(self, other: Matrix) -> Self:
        other = self._operand(other)
        return self._pairwise(mul, other.members, other.layout[:-2], other.shape[1])

    def __add__(self, other: Matrix) -> Self:
        other = self._conforming(other)
        return self._pairwise(add, other.members, other.layout[:-2], other.shape[1])

    def __sub__(self, other: Matrix) -> Self:
        other = self._conforming(other)
        return self._pairwise(sub, other.members, other.layout[:-2], other.shape[1])

    def __mul__(self, scalar: Scalar) -> Self:
        factors = self._to_flint(as_scalar(scalar))
        return self._pairwise(mul, list(map(arb, factors.flat)), factors.shape, self.shape[1])

    def solve(self, right: Matrix) -> Self:
        """A matrix that the precision cannot prove invertible raises ZeroDivisionError."""
        right = self._operand(right)
        if 0 in self.shape + right.shape:
            return self @ right
        with flint.ctx.workprec(flint.ctx.prec + GUARD_BITS):
            return self._pairwise(arb_mat.solve, right.members, right.layout[:-2], right.shape[1])

    def _pairwise(self, operation: Any, others: list[Any], leading: tuple[int, ...], columns: int) -> Self:
        """Combine each matrix of the stack with its partner among `others`, whose stack has the axes `leading`."""
        members, own = self.members, self.layout[:-2]
        if own != leading:
            i, j = np.broadcast_arrays(np.arange(len(members)).reshape(own), np.arange(len(others)).reshape(leading))
            members, others, own = [members[k] for k in i.flat], [others[k] for k in j.flat], i.shape
        results = list(map(self._kept, map(operation, members, others)))
        return type(self)((*own, self.shape[0], columns), members=results)
