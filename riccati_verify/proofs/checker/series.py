"""The zero test. A rational expression is a power series U (I - Σ x M_x)^-1 V in variables x that do not commute."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from flint import fmpq

from riccati_verify.proofs.checker.coefficients import Coefficient, length
from riccati_verify.proofs.checker.terms import Rejected, Term

Row: TypeAlias = dict[Any, Coefficient]  # with no zero entries
Sparse: TypeAlias = dict[Any, Row]
ONE = fmpq(1)


class Indeterminate:
    """One block of a matrix, less its base point."""

    def __init__(self, symmetric: bool = False, T: "Indeterminate | None" = None) -> None:
        self.T: Indeterminate = self if symmetric else T or Indeterminate(T=self)


@dataclass(frozen=True, eq=False)
class Series:
    """U s, where the states solve s = V + Σ x M_x s. M has the matrices M_x side by side, in columns (x, state)."""

    U: Sparse
    M: Sparse
    V: Sparse
    states: int


def constant(x: Term) -> Series:
    U = {i: {j: ONE for k, j in x.data if k == i} for i in range(len(x.rows))}
    return Series(U, {}, _eye(range(len(x.columns))), len(x.columns))


def arbitrary(x: Term, base: int, symmetric: bool) -> Series:
    """A matrix of new variables, plus `base` times the identity if it is square."""
    rows, columns, m = range(len(x.rows)), range(len(x.columns)), len(x.columns)
    blocks = {(i, j): Indeterminate(symmetric and i == j) for i in rows for j in columns}
    blocks |= {(i, j): blocks[j, i].T for i, j in blocks if symmetric and i > j}
    M = {m + i: {(blocks[i, j], j): ONE for j in columns} for i in rows}
    V = _eye(columns) | {m + i: {i: fmpq(base)} for i in rows if x.rows == x.columns}
    return Series({i: {m + i: ONE} for i in rows}, M, V, m + len(rows))


def multiple(c: Coefficient, F: Series) -> Series:
    return Series(_times({i: {i: c} for i in F.U}, F.U), F.M, F.V, F.states)


def plus(F: Series, G: Series) -> Series:
    G = _renumbered(G, F.states)
    return Series(_plus(F.U, G.U), F.M | G.M, F.V | G.V, G.states)


def times(F: Series, G: Series) -> Series:
    if not F.M:
        return Series(_times(_times(F.U, F.V), G.U), G.M, G.V, G.states)
    if not G.M:
        return Series(F.U, F.M, _times(F.V, _times(G.U, G.V)), F.states)
    G = _renumbered(G, F.states)
    L = _times(F.V, G.U)
    return Series(F.U, _plus(F.M, _times(L, G.M)) | G.M, _times(L, G.V) | G.V, G.states)


def inverse(F: Series, size: int) -> Series:
    """Its states are s F^-1 and F^-1 itself, which is D^-1 (I - U Σ x M_x s F^-1) for the constant term D = U V."""
    D_inv, n = _inverted(_times(F.U, F.V), size), F.states
    W = _times(_times({i: {i: -ONE} for i in D_inv}, D_inv), _times(F.U, F.M))
    M = _plus(F.M, _times(F.V, W)) | {n + i: row for i, row in W.items()}
    V = _times(F.V, D_inv) | {n + i: row for i, row in D_inv.items()}
    return Series({i: {n + i: ONE} for i in range(size)}, M, V, n + size)


def transpose(F: Series) -> Series:
    G = _reversed(F)
    return Series(G.U, {s: {(x.T, r): c for (x, r), c in row.items()} for s, row in G.M.items()}, G.V, G.states)


def minimal(F: Series, spend: Callable[[int], None]) -> Series:
    """The same series with the fewest states, by Kalman's reduction. It is zero exactly when none remains."""
    return _reversed(_restricted(_reversed(_restricted(F, spend)), spend))


def _restricted(F: Series, spend: Callable[[int], None]) -> Series:
    """The same series, whose states are a basis for the rows of U and their images under all products of the M_x."""
    basis: list[Row] = []
    index: dict[int, int] = {}  # of the basis row that begins at each state

    def coordinates(v: Row) -> Row:
        found = {}
        while v:
            if (pivot := min(v)) not in index:
                index[pivot] = len(basis)
                basis.append(_add({}, 1 / v[pivot], v))
            found[index[pivot]] = v[pivot]
            _add(v, -v[pivot], basis[index[pivot]])
        return found

    U, M = {i: coordinates(dict(row)) for i, row in F.U.items()}, {}
    for k, row in enumerate(basis):  # which grows meanwhile
        images: Sparse = defaultdict(dict)
        for (x, s), c in _combination(row, F.M).items():
            images[x][s] = c
        M[k] = {(x, s): c for x, image in images.items() for s, c in coordinates(image).items()}
        spend(sum(len(basis[s]) * length(c) for (_, s), c in M[k].items()) + 1)
    return Series(U, M, _times(dict(enumerate(basis)), F.V), len(basis))


def _reversed(F: Series) -> Series:
    """Rows and columns are swapped, and each word is read backwards."""
    M: Sparse = defaultdict(dict)
    for s, row in F.M.items():
        for (x, r), c in row.items():
            M[r][x, s] = c
    return Series(_transposed(F.V), M, _transposed(F.U), F.states)


def _renumbered(F: Series, n: int) -> Series:
    U = {i: {n + s: c for s, c in row.items()} for i, row in F.U.items()}
    M = {n + s: {(x, n + r): c for (x, r), c in row.items()} for s, row in F.M.items()}
    return Series(U, M, {n + s: row for s, row in F.V.items()}, n + F.states)


def _add(row: Row, c: Coefficient, other: Row) -> Row:
    """Add c times `other` to `row`, in place."""
    for j, entry in other.items():
        if total := row[j] + c * entry if j in row else c * entry:
            row[j] = total
        else:
            row.pop(j, None)
    return row


def _combination(row: Row, B: Sparse) -> Row:
    result: Row = {}
    for k in row.keys() & B.keys():
        _add(result, row[k], B[k])
    return result


def _times(A: Sparse, B: Sparse) -> Sparse:
    return {i: _combination(row, B) for i, row in A.items()}


def _plus(A: Sparse, B: Sparse) -> Sparse:
    return A | {i: _add(dict(A.get(i, {})), ONE, row) for i, row in B.items()}


def _eye(indices: range) -> Sparse:
    return {i: {i: ONE} for i in indices}


def _transposed(A: Sparse) -> Sparse:
    result: Sparse = defaultdict(dict)
    for i, row in A.items():
        for j, c in row.items():
            result[j][i] = c
    return result


def _inverted(D: Sparse, size: int) -> Sparse:
    """By Gauss-Jordan elimination on [D I]."""
    rows = [{**D.get(i, {}), size + i: ONE} for i in range(size)]
    for j in range(size):
        rows[j:] = sorted(rows[j:], key=lambda row: j not in row)
        if j not in rows[j]:
            raise Rejected("an inverse has no power series about the base point")
        pivot = _add({}, 1 / rows[j][j], rows[j])
        rows = [pivot if i == j else _add(row, -row.get(j, 0), pivot) for i, row in enumerate(rows)]
    return {i: {j - size: c for j, c in row.items() if j >= size} for i, row in enumerate(rows)}
