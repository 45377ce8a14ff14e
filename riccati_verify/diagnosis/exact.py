"""Proofs in rational arithmetic that an assumption fails for the numbers exactly as they are stored.

Each function gives up, and proves nothing, on a matrix too large for it to be quick.
"""

from functools import reduce
from math import isqrt
from operator import mul
from typing import Any

import numpy as np
from flint import fmpq, fmpq_poly

from riccati_verify.arithmetic import Arithmetic, Array, Matrix, Modular, Rational, block, eye, matrix, using

LARGEST = 500  # states, for ranks and for subspaces with a basis of small fractions
_LARGEST_POLYNOMIAL = 100
LARGEST_SUBSPACE = 30


def rational(M: Array) -> Matrix:
    return Rational().matrix(M)


def nullity(M: Matrix) -> int:
    """The rank modulo a prime is no larger than the true one, and far cheaper; it settles most cases."""
    columns = M.shape[1]
    return 0 if Modular().matrix(M.entries).rank() == columns else columns - M.rank()


def rank_at_most(P: Array) -> int:
    """Exact for a symmetric P with few nonzero rows."""
    filled = np.flatnonzero(P.any(axis=0))
    return len(filled) - (nullity(rational(P[np.ix_(filled, filled)])) if len(filled) <= _LARGEST_POLYNOMIAL else 0)


def neutral_count(A: Matrix, continuous: bool) -> int:
    """How many eigenvalues lie exactly on the unit circle, or the imaginary axis; for a large A, at least how many."""
    d = A.shape[0]
    if d > _LARGEST_POLYNOMIAL:
        with using(Rational()):
            return sum(nullity(A - z * eye(d)) for z in ((0,) if continuous else (1, -1)))
    p = A.data.charpoly()
    if not continuous:
        p = _to_half_plane(p)
    # p(i w) vanishes where both its real and its imaginary part do.
    real, imaginary = (
        fmpq_poly([c * (-1) ** (k // 2) * int(k % 2 == parity) for k, c in enumerate(p.coeffs())]) for parity in (0, 1)
    )
    roots: Any = real.gcd(imaginary).complex_roots()
    return int(d - p.degree() + sum(count for root, count in roots if root.imag.is_zero()))


def _to_half_plane(p: Any) -> Any:
    """(1 - s)^n p((1 + s) / (1 - s)). Each root at -1 lowers the degree by one."""
    q = fmpq_poly([0])
    for k, coefficient in enumerate(reversed(p.coeffs())):
        q = q * fmpq_poly([1, 1]) + coefficient * fmpq_poly([1, -1]) ** k
    return q


def hidden_dynamics(A: Matrix, H: Array, scale: Array) -> Matrix | None:
    """A restricted to the subspace that H never sees, if there is one and it can be found in the rescaled states."""
    d, units = A.shape[0], np.array([fmpq(2) ** int(exponent) for exponent in scale], object)
    A, H = rational(A.entries * units / units[:, None]), rational(H[H.any(axis=1)]).entries * units
    rows = _observable_rows(Modular(), A.entries, H)
    if len(rows) == d:
        return None
    if d <= LARGEST_SUBSPACE:
        rows = _observable_rows(Rational(), A.entries, H)
    else:
        rows = np.frompyfunc(_small_fraction, 1, 1)(rows)
    pivots = [next(k for k, x in enumerate(row) if x != 0) for row in rows]
    free = np.setdiff1d(np.arange(d), pivots)
    basis = np.eye(d, dtype=object)[:, free]
    basis[pivots] = -rows[:, free]
    with using(Rational()):
        N = matrix(basis)
        restricted = matrix((A @ N).entries[free])
        # The guess from the prime is now checked over the rationals.
        residual = block([[A @ N - N @ restricted], [matrix(H) @ N]])
    return restricted if len(free) and all(x == 0 for x in residual.entries.flat) else None


def _observable_rows(arithmetic: Arithmetic, A: Array, H: Array) -> Array:
    """The reduced echelon form of H, H A, H A², ..., taking twice as many powers each round."""
    with using(arithmetic):
        rows, rank, power = matrix(H), -1, matrix(A)
        while True:
            echelon, new_rank = rows.data.rref()
            rows = type(rows)(echelon)[:new_rank, :]
            if new_rank in (rank, 0, len(A)):
                return rows.entries
            rank, rows, power = new_rank, block([[rows], [rows @ power]]), power @ power


def _small_fraction(residue: Any) -> Any:
    """The fraction with the smallest terms that has this residue, by Euclid's algorithm."""
    previous, (numerator, denominator) = (Modular().prime, 0), (int(residue), 1)
    while numerator > isqrt(Modular().prime // 2):
        quotient = previous[0] // numerator
        following = previous[0] - quotient * numerator, previous[1] - quotient * denominator
        previous, (numerator, denominator) = (numerator, denominator), following
    return fmpq(numerator, denominator)


def hides_unstable_combination(A: Matrix, H: Array, continuous: bool) -> bool:
    """Whether H sends a vector of the unstable subspace to zero; only its rational part is searched."""
    d = A.shape[0]
    if d > LARGEST_SUBSPACE:
        return False
    growing = [
        factor**count
        for factor, count in A.data.charpoly().factor()[1]
        if all(root.real > 0 if continuous else abs(root) > 1 for root, _ in factor.complex_roots())
    ]
    with using(Rational()):
        annihilator = 0 * A
        for coefficient in reversed(reduce(mul, growing, fmpq_poly([1])).coeffs()):
            annihilator = annihilator @ A + coefficient * eye(d)
        return nullity(block([[annihilator], [matrix(H)]])) > 0
