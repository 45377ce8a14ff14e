"""The rules of inference, and the loop that applies them. A fact speaks of every dimension and of every t ≥ 0."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias
from zlib import crc32

from riccati_verify.proofs.checker import series
from riccati_verify.proofs.checker.coefficients import is_positive
from riccati_verify.proofs.checker.terms import (
    ATOMS,
    Rejected,
    Term,
    demand,
    identity,
    initially,
    inverse,
    later,
    root,
    square,
    unfolded,
)

Predicate: TypeAlias = Literal["equal", "semidefinite", "definite", "invertible"]


class Fact(NamedTuple):
    """Two terms are equal, or one has a property. Semidefinite and definite mean symmetric and positive."""

    kind: Predicate
    terms: tuple[Term, ...]

    def map(self, change: Callable[[Term], Term]) -> "Fact":
        return Fact(self.kind, tuple(map(change, self.terms)))


def equal(a: Term, b: Term) -> Fact:
    demand(a.shape == b.shape, "the sizes in an equation do not agree for every dimension")
    return Fact("equal", (a, b))


def semidefinite(a: Term) -> Fact:
    return Fact("semidefinite", (square(a),))


def definite(a: Term) -> Fact:
    return Fact("definite", (square(a),))


def invertible(a: Term) -> Fact:
    return Fact("invertible", (square(a),))


# Each lemma of linear algebra gives its premises and then its conclusion.
LEMMAS: dict[str, Callable[..., list[Fact]]] = {
    "turn": lambda a, b: [equal(b, a), equal(a, b)],
    "unfold": lambda x: [equal(later(x), unfolded(x))],
    "identity": lambda a: [definite(identity(a.rows))],
    "symmetric": lambda a: [semidefinite(a), equal(a.T, a)],
    "weaken": lambda a: [definite(a), semidefinite(a)],
    "strengthen": lambda a: [semidefinite(a), invertible(a), definite(a)],
    "sum": lambda a, b: [semidefinite(a), semidefinite(b), semidefinite(a + b)],
    "definite first": lambda a, b: [definite(a), semidefinite(b), definite(a + b)],
    "definite second": lambda a, b: [semidefinite(a), definite(b), definite(a + b)],
    "congruence": lambda X, a: [semidefinite(a), semidefinite(X @ a @ X.T)],
    "compression": lambda X, a, Y: [definite(a), equal(X @ Y, identity(X.rows)), definite(X @ a @ X.T)],
    "definite inverse": lambda a: [definite(a), definite(inverse(a))],
    "nonsingular": lambda a: [definite(a), invertible(a)],
    "right inverse": lambda a, b: [equal(a @ b, identity(a.rows)), invertible(a)],
    "resolvent": lambda a, b: [semidefinite(a), semidefinite(b), invertible(identity(a.rows) + a @ b)],
    "root": lambda a: [semidefinite(a), semidefinite(root(a))],
    "square": lambda a: [semidefinite(a), equal(root(a) @ root(a), a)],
    "unique root": lambda a, b: [semidefinite(b), equal(b @ b, a), equal(root(a), b)],
}


class Step(NamedTuple):
    rule: str
    fact: Fact
    premises: tuple[int, ...]  # earlier steps
    terms: tuple[Term, ...]  # the arguments of a lemma


class Checker:
    """Checks proofs. `spend` is told of the work as it is done, and may raise to end the work."""

    def __init__(self, spend: Callable[[int], None]) -> None:
        self._spend, self._compute = spend, cache(self._computed)

    def proved(self, hypotheses: Collection[Fact], steps: Iterable[Step]) -> set[Fact]:
        """The facts that the steps derive from the hypotheses. A step that is not valid raises Rejected."""
        # A line says: at each t where these inductive hypotheses hold, so does this fact.
        lines: list[tuple[frozenset[Fact], Fact]] = []
        for rule, fact, numbers, terms in steps:
            demand(all(0 <= n < len(lines) for n in numbers), "a premise is not an earlier step")
            premises = [lines[n][1] for n in numbers]
            supposed = frozenset[Fact]().union(*(lines[n][0] for n in numbers))
            if rule == "suppose":
                supposed |= {fact}
            elif rule == "induction":
                demand(premises == [fact.map(initially), fact.map(later)], "an induction lacks its base or its step")
                demand(not lines[numbers[0]][0] and supposed <= {fact}, "an induction supposes too much")
                supposed = frozenset()
            else:
                demand(not supposed or rule not in ("later", "initially"), "an inductive hypothesis holds at one t")
                valid = fact in hypotheses if rule == "hypothesis" else self._follows(rule, fact, premises, terms)
                demand(valid, f"step {len(lines)} does not follow by the rule {rule!r}")
            lines.append((supposed, fact))
        return {fact for supposed, fact in lines if not supposed}

    def _follows(self, rule: str, fact: Fact, premises: list[Fact], terms: tuple[Term, ...]) -> bool:
        kind, a = fact.kind, fact.terms[0]
        match rule:
            case "later" | "initially":
                return [premise.map(later if rule == "later" else initially) for premise in premises] == [fact]
            case "algebra":
                return kind == "equal" and self._is_zero(a - fact.terms[1], premises)
            case "same":
                return kind != "equal" and premises == [equal(a, terms[0]), Fact(kind, (terms[0],))]
            case "multiple" if a.op == "multiple":
                return kind != "equal" and is_positive(a.data) and premises == [Fact(kind, a.parts)]
        if rule not in LEMMAS:
            raise Rejected(f"there is no rule {rule!r}")
        return LEMMAS[rule](*terms) == [*premises, fact]

    def _is_zero(self, difference: Term, premises: list[Fact]) -> bool:
        """Rewrite from left to right with the equations among the premises. Each inverse must be known to exist."""
        rewrites = {premise.terms[0]: premise.terms[1] for premise in premises if premise.kind == "equal"}
        known = set(premises)

        @cache
        def expand(x: Term) -> series.Series:
            if x in rewrites:
                return expand(rewrites.pop(x))  # where x occurs in its own replacement, it stays
            if x.op in (*ATOMS, "constant"):
                return self._compute(x.op, (x, Fact("equal", (x.T, x)) in known))
            demand(x.op != "inverse" or invertible(*x.parts) in known, "an inverse is not known to exist")
            return self._compute(x.op, len(x.rows) if x.op == "inverse" else x.data, *map(expand, x.parts))

        return expand(difference).states == 0

    def _computed(self, op: str, data: Any, *parts: series.Series) -> series.Series:
        self._spend(1)
        match op:
            case "constant":
                return series.constant(data[0])
            case "multiple":
                return series.multiple(data, *parts)
            case "transpose":
                return series.transpose(*parts)
            case "product" if not all(F.M for F in parts):  # a constant factor adds no states
                return series.times(*parts)
            case "sum" | "product":
                return series.minimal((series.plus if op == "sum" else series.times)(*parts), self._spend)
            case "inverse":
                return series.minimal(series.inverse(parts[0], data), self._spend)
        x, symmetric = data
        # Any base point is sound. Unequal ones give P - Q and I - A a chance to be inverted.
        return series.arbitrary(x, 2 + crc32(x.data.encode()) % 17 if x.op == "letter" else 1, symmetric)
