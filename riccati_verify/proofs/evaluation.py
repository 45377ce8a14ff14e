"""The values of terms, for given letters, in the current arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from math import prod

import numpy as np

from riccati_verify.arithmetic import Matrix, Scalar, inv, matrix, number, square_root
from riccati_verify.proofs.checker.coefficients import Coefficient, polynomials
from riccati_verify.proofs.checker.terms import Sorts, Term, at, letter, unfolded


class Evaluation:
    """`dimension` gives the size of each sort, `letters` the value of each letter, and `symbols` those of scalars."""

    def __init__(
        self, dimension: Callable[[str], int], letters: Callable[[Term], Matrix], symbols: Mapping[int, Scalar]
    ) -> None:
        self.dimension, self._letters, self._symbols = dimension, letters, symbols
        self._values: dict[tuple[Term, int], Matrix] = {}

    def value(self, x: Term, t: int) -> Matrix:
        if (x, t) not in self._values:
            self._values[x, t] = self._computed(x, t)
        return self._values[x, t]

    def _computed(self, x: Term, t: int) -> Matrix:
        match x.op:
            case "letter":
                return self._letters(x)
            case "datum":
                return self._letters(letter(f"{x.data[0]}[{t + x.data[1]}]", *x.shape))
            case "fold":
                s = t + x.data
                return self.value(unfolded(at(x, 0)), s - 1) if s else self.value(x.parts[0], 0)
        return self.applied(x, [self.value(part, t) for part in x.parts])

    def applied(self, x: Term, parts: Sequence[Matrix]) -> Matrix:
        """The value of x, from the values of its parts."""
        match x.op:
            case "product":
                return parts[0] @ parts[1]
            case "sum":
                return parts[0] + parts[1]
            case "transpose":
                return parts[0].T
            case "multiple":
                return parts[0].__mul__(self.scalar(x.data))
            case "inverse":
                return inv(parts[0])
            case "root":
                return square_root(parts[0])
        rows, columns = self.edges(x.rows), self.edges(x.columns)
        entries = np.zeros((rows[-1], columns[-1]))
        for i, j in x.data:
            np.fill_diagonal(entries[rows[i] : rows[i + 1], columns[j] : columns[j + 1]], 1)
        return matrix(entries)

    def edges(self, sorts: Sorts) -> list[int]:
        """Where each block of an axis starts, and where the last one ends."""
        return list(accumulate(map(self.dimension, sorts), initial=0))

    def scalar(self, c: Coefficient) -> Scalar:
        def monomial(powers: Sequence[int]) -> Scalar:
            return prod(self._symbols[index] ** int(power) for index, power in enumerate(powers) if power)

        top, bottom = (
            sum(number(int(a.p)) / number(int(a.q)) * monomial(powers) for powers, a in polynomial.terms())
            for polynomial in polynomials(c)
        )
        return top / bottom
