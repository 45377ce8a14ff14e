"""The symbolic arithmetic: its matrices are terms, of unknown size and at an unknown time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import chain, count
from operator import add
from typing import Any, Self

import numpy as np

from riccati_verify.arithmetic import Arithmetic, Matrix
from riccati_verify.proofs.checker import terms
from riccati_verify.proofs.checker.rules import Fact, equal, invertible, semidefinite
from riccati_verify.proofs.checker.terms import Rejected, Sorts, Term
from riccati_verify.proofs.tracer.unknowns import (
    MEMBERS,
    ONE,
    ROOT_OF_N,
    Number,
    Time,
    Unknown,
    Untraceable,
    coefficient,
    reciprocal,
    size,
    sorts_of,
)

# Among the members the basis is orthonormal and starts with 1/√N, so that ones(N) is [√N; 0]. No operation can tell,
# since none cuts between these two sorts.
SPREAD = "N - 1"
MEMBER_SORTS = (ONE, SPREAD)


def axis(length: Any) -> Sorts:
    """The sorts of a term's rows or columns, from a size."""
    return tuple(chain.from_iterable(MEMBER_SORTS if sort == MEMBERS else (sort,) for sort in sorts_of(length)))


def length(sorts: Sorts) -> Any:
    """The size of an axis."""
    kept = [sort for sort, following in zip(sorts, (*sorts[1:], None), strict=False) if following != SPREAD]
    return size(tuple(MEMBERS if sort == SPREAD else sort for sort in kept))


@lru_cache(maxsize=1024)
def selection(sorts: Sorts, start: int, stop: int) -> Term:
    """The rows of the identity from block `start` up to block `stop`."""
    return terms.constant(sorts[start:stop], sorts, ((i - start, i) for i in range(start, stop)))


def product(a: Term, b: Term) -> Term:
    """a @ b, with no factor I."""
    whole = a @ b
    return b if a is terms.identity(a.rows) else a if b is terms.identity(b.rows) else whole


def _unknown(name: str) -> Callable[..., Any]:
    return lambda *_: Unknown(name, "numbers")


def _refusal(name: str) -> Callable[..., Any]:
    return Unknown(name, "numbers").refuse


class SymbolicMatrix(Matrix):
    """`clock` names the time that the term depends on, if any: the claim's t, or the counter of a recursion."""

    def __init__(self, arithmetic: "Symbolic", term: Term, clock: object = None) -> None:
        self._arithmetic, self.term, self.clock = arithmetic, term, clock

    def _derived(self, build: Callable[..., Term], *others: Matrix) -> Self:
        operands: list[SymbolicMatrix] = [self, *map(self.arithmetic.own, others)]
        clocks = {M.clock for M in operands} - {None}
        if len(clocks) > 1:
            raise Untraceable("the step of a recursion reads another time than its own", "t")
        try:
            return type(self)(self.arithmetic, build(*(M.term for M in operands)), next(iter(clocks), None))
        except Rejected as error:
            raise Untraceable(str(error)) from None

    def _provided(self, condition: Callable[[Term], Fact]) -> Self:
        """Makes the condition a goal, even if the result is never used: a claim could catch the error of a real run."""
        self.arithmetic.conditions.append((self.clock, condition(self._derived(terms.square).term)))
        return self

    @property
    def arithmetic(self) -> "Symbolic":
        return self._arithmetic

    @property
    def shape(self) -> tuple[int, int]:
        return length(self.term.rows), length(self.term.columns)

    @property
    def T(self) -> Self:
        return self._derived(lambda a: a if a is terms.identity(a.rows) else a.T)

    def __matmul__(self, other: Matrix) -> Self:
        return self._derived(product, other)

    def __add__(self, other: Matrix) -> Self:
        return self._derived(Term.__add__, other)

    def __sub__(self, other: Matrix) -> Self:
        return self._derived(Term.__sub__, other)

    def __mul__(self, scalar: Any) -> Self:
        return self._derived(lambda a: terms.multiple(coefficient(scalar), a))

    def __truediv__(self, scalar: Any) -> Self:
        return self * Number(reciprocal(coefficient(scalar)))

    def __pow__(self, exponent: Any) -> Matrix:
        if type(exponent) is not Time:
            return super().__pow__(exponent)
        self.arithmetic.lemma(lambda l: (self ** (l + 1), self**l @ self))
        power: Matrix = self.arithmetic.fold(self**0, lambda X, _: self @ X, exponent)
        return power

    def __getitem__(self, index: tuple[slice, slice]) -> Matrix:
        rows, columns = (_cut(sorts, part) for sorts, part in zip(self.term.shape, index, strict=True))
        return SymbolicMatrix(self.arithmetic, rows) @ self @ SymbolicMatrix(self.arithmetic, columns).T

    def solve(self, right: Matrix) -> Self:
        return self._provided(invertible)._derived(terms.inverse) @ right

    def square_root(self) -> Matrix:
        return self._provided(semidefinite)._derived(terms.root)

    def inverse_square_root(self) -> Matrix:
        return (self**-1).square_root()

    def symmetrized(self) -> Self:
        """Some arithmetics average, and others do nothing. They agree if the matrix is symmetric, so that is a goal."""
        return self._provided(lambda a: equal(a.T, a))

    def as_symmetric(self) -> Self:
        return self

    entries = property(_refusal("the entries of a matrix"))
    __repr__ = _refusal("the entries of a matrix")
    trace, norm, rank = map(_unknown, ["a trace", "a norm", "a rank"])
    entry, exponential = _refusal("an entry"), _refusal("an exponential")
    determinant = log_determinant = _refusal("a determinant")
    block_norms = largest_singular_value = _refusal("a norm")
    eigenvalues = moduli = eigh = spectral_function = characteristic_polynomial = _refusal("an eigenvalue")
    svd, cholesky = _refusal("a singular value decomposition"), _refusal("a Cholesky factor")
    stein = _refusal("the solution of a Stein equation")


def _cut(sorts: Sorts, part: slice) -> Term:
    """The selection that a slice makes. Each of its ends must fall between two blocks for every dimension."""
    if part.step is not None:
        raise Untraceable("it takes a slice with a step")
    if set(sorts) <= {ONE}:
        start, stop, _ = part.indices(len(sorts))
        return selection(sorts, start, max(start, stop))

    def position(end: Any, default: int) -> int:
        n = default if end is None else len(axis(end))
        if end is not None and (Counter(sorts[:n]) != Counter(axis(end)) or sorts[n : n + 1] == (SPREAD,)):
            if SPREAD in sorts:
                raise Untraceable("it picks out single members", "N")
            raise Untraceable("it cuts a matrix at a fixed row or column")
        return n

    start = position(part.start, 0)
    return selection(sorts, start, max(start, position(part.stop, len(sorts))))


class Symbolic(Arithmetic):
    """Builds terms, and notes the hints that the formulas offer on the way."""

    name = "symbolic"

    def __init__(self) -> None:
        self.conditions: list[tuple[object, Fact]] = []  # each with its clock
        self.forms: dict[Term, list[Callable[[], Matrix]]] = defaultdict(list)
        self.lemmas: list[Callable[[Any], tuple[Matrix, Matrix]]] = []
        self._serial = count()

    def __getattribute__(self, name: str) -> Any:
        if name in ("name", "bits", "dtype", "rough", "cross_checks", "description"):
            raise Untraceable("it asks which arithmetic it runs in", "numbers")
        return super().__getattribute__(name)

    def own(self, M: Any) -> SymbolicMatrix:
        if type(M) is SymbolicMatrix and M.arithmetic is self:
            return M
        if issubclass(type(M), Unknown):
            M.refuse()
        raise Untraceable(f"it takes a {type(M).__name__} for a matrix of its own arithmetic")

    def number(self, value: Any) -> Any:
        return value if issubclass(type(value), Unknown) else Number(coefficient(value))

    def power(self, base: Any, exponent: Any) -> Any:
        return self.number(base) ** exponent

    def meets(self, hypothesis: Any) -> bool:
        """An unknown condition is dropped. The proof then covers the cases that `require` would skip as well."""
        return issubclass(type(hypothesis), Unknown) or super().meets(hypothesis)

    scan = _refusal("a supremum")
    apply, maximum = _refusal("an irrational number"), _unknown("a maximum")
    assemble = diagonal = stack = numbers = judge = order = _refusal("an array of numbers")
    description = "symbols"

    def matrix(self, values: Any) -> Matrix:
        rows = values.tolist() if isinstance(values, np.ndarray) else values
        return self.block([[self.identity(1) * value for value in row] for row in rows])

    def identity(self, size: Any) -> Matrix:
        return SymbolicMatrix(self, terms.identity(axis(size)))

    def zeros(self, rows: Any, columns: Any) -> Matrix:
        return SymbolicMatrix(self, terms.constant(axis(rows), axis(columns)))

    def ones(self, rows: Any, columns: Any) -> Matrix:
        def column(sort: str) -> list[Matrix]:
            if sort not in (ONE, MEMBERS):
                raise Untraceable("it fills a matrix of unknown size with ones")
            first = SymbolicMatrix(self, selection(MEMBER_SORTS, 0, 1).T)
            return [first * Number(ROOT_OF_N) if sort == MEMBERS else self.identity(1)]

        left, right = (self.block([column(s) for s in sorts_of(n)] or [[self.zeros(0, 1)]]) for n in (rows, columns))
        return left @ right.T

    def block(self, rows: Sequence[Sequence[Matrix]]) -> Matrix:
        return self._stacked([self._stacked([M.T for M in row]).T for row in rows])

    def block_diagonal(self, blocks: Sequence[Matrix]) -> Matrix:
        rows, columns = (self._embeddings([self.own(M).term.shape[k] for M in blocks]) for k in range(2))
        return reduce(add, (left @ M @ right.T for left, M, right in zip(rows, blocks, columns, strict=True)))

    def _stacked(self, parts: Sequence[Matrix]) -> Matrix:
        embeddings = self._embeddings([self.own(M).term.rows for M in parts])
        return reduce(add, (E @ M for E, M in zip(embeddings, parts, strict=True)))

    def _embeddings(self, axes: list[Sorts]) -> Iterator[Matrix]:
        whole, start = sum(axes, ()), 0
        for part in axes:
            yield SymbolicMatrix(self, selection(whole, start, start := start + len(part))).T

    def because(self, M: Matrix, form: Callable[[], Matrix]) -> Matrix:
        self.forms[self.own(M).term].append(form)
        return M

    def lemma(self, sides: Callable[[Any], tuple[Matrix, Matrix]]) -> None:
        self.lemmas.append(sides)

    def fold(self, start: Any, step: Callable[[Any, Any], Any], t: Any) -> Any:
        """For an unknown t the step is traced, and each matrix of the state becomes a term x[t].

        The step is then traced again on those terms, where it must give their next values.
        """
        if type(t) is not Time:
            return super().fold(start, step, t)
        if t.offset < 0:
            t.refuse()
        starts = list(map(self.own, _leaves(start)))
        if any(M.clock for M in starts):
            raise Untraceable("a recursion starts from a matrix that depends on t", "t")

        def state(values: Iterable[Term], clock: object) -> Any:
            return _rebuilt(start, (SymbolicMatrix(self, value, clock) for value in values))

        def stepped(values: list[Term], clock: object) -> list[Term]:
            result = step(state(values, clock), Time(clock))
            results = list(map(self.own, _leaves(result)))
            if any(M.clock not in (None, clock) for M in results) or _outline(result) != _outline(start):
                raise Untraceable("the step of a recursion reads another time, or changes the form of its state", "t")
            return [M.term for M in results]

        blanks = [terms.letter(f"state {next(self._serial)}", *M.term.shape) for M in starts]
        folds = _tied([M.term for M in starts], blanks, stepped(blanks, draft := object()))
        self.conditions = [(clock, fact) for clock, fact in self.conditions if clock is not draft]
        if stepped(folds, object()) != list(map(terms.unfolded, folds)):
            raise Untraceable("the step of a recursion is not the same each time", "t")
        return state((terms.at(x, t.offset) for x in folds), t.clock)


def _outline(state: Any) -> object:
    return (type(state), *map(_outline, state)) if issubclass(type(state), tuple) else None


def _leaves(state: Any) -> Iterator[Any]:
    if issubclass(type(state), tuple):
        for part in state:
            yield from _leaves(part)
    else:
        yield state


def _rebuilt(like: Any, leaves: Iterator[Any]) -> Any:
    if not issubclass(type(like), tuple):
        return next(leaves)
    parts = [_rebuilt(part, leaves) for part in like]
    return tuple(parts) if type(like) is tuple else type(like)(*parts)


def _tied(starts: list[Term], blanks: list[Term], steps: list[Term]) -> list[Term]:
    """The folds whose steps are these, where `blanks` stand for the state. A step may read those tied before it."""
    folds: dict[Term, Term] = {}
    pending = {blank: (start, step) for blank, start, step in zip(blanks, starts, steps, strict=True)}
    while pending:
        ready = [blank for blank, (_, step) in pending.items() if set(subterms(step)) & set(pending) <= {blank}]
        if not ready:
            raise Untraceable("two parts of a recursion depend on each other", "t")
        for blank in ready:
            start, step = pending.pop(blank)
            try:
                folds[blank] = terms.fold(start, terms.substitution({**folds, blank: terms.state(blank)}.get)(step))
            except Rejected as error:
                raise Untraceable(str(error), "t") from None
    return [folds[blank] for blank in blanks]


def subterms(*roots: Term, unfold: bool = False) -> list[Term]:
    """Each once, and after its parts. With `unfold`, the parts of x[t + k] are its start and its step at time t."""
    found: dict[Term, None] = {}
    entered: set[Term] = set()

    def steps(x: Term) -> tuple[Term, ...]:
        return (x.parts[0], terms.unfolded(terms.at(x, 0))) if unfold else ()

    def visit(x: Term) -> None:
        if x not in entered:
            entered.add(x)
            for part in x.parts if x.op != "fold" else steps(x):
                visit(part)
            found[x] = None

    for root in roots:
        visit(root)
    return list(found)
