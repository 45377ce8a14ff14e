"""Proofs that a term is semidefinite, definite or invertible, mostly from the way in which it is written."""

from collections.abc import Iterator
from itertools import chain

from riccati_verify.proofs.checker.coefficients import is_positive
from riccati_verify.proofs.checker.rules import Fact, Predicate, definite, invertible, semidefinite
from riccati_verify.proofs.checker.terms import Term, at, identity, inverse, unfolded
from riccati_verify.proofs.search.context import Attempts, Context, Theorem, first
from riccati_verify.proofs.search.examples import close
from riccati_verify.proofs.search.forms import factors, multiplied, scaled, summands
from riccati_verify.proofs.tracer.symbolic import selection

_MOST_FACTORS = 12


def is_semidefinite(context: Context, a: Term) -> Attempts:
    if not context.example.is_semidefinite(a):
        return
    yield from _by_hypothesis(context, "semidefinite", a)
    if any(theorem.fact == definite(a) for theorem in context.hypotheses) or a is identity(a.rows):
        yield context.apply("weaken", a)
    if a.op == "constant" or context.example.is_zero(a):
        yield context.transfer(context.apply("congruence", a, identity(a.rows)), a)
    yield from _by_hint(context, "semidefinite", a)
    match a.op:
        case "sum":
            yield context.apply("sum", *a.parts)
            yield from _by_hint_on_upper_side(context, a)
        case "inverse":
            yield context.apply("weaken", a)
            yield context.transfer(context.apply("congruence", a, *a.parts), a)
        case "root":
            yield context.apply("root", *a.parts)
        case "fold" if a.data:
            yield context.transfer(context.prove(semidefinite(unfolded(at(a, a.data - 1)))), a)
        case "fold":
            yield context.induct(semidefinite(a))
        case "product" | "transpose" | "multiple":
            yield from _by_part(context, "semidefinite", a)
            for X, S in _congruences(context, a):
                yield context.transfer(context.apply("congruence", X, S), a)
    if any(h.fact.kind == "definite" and context.example.equal(a, *h.fact.terms) for h in context.hypotheses):
        yield context.apply("weaken", a)


def is_definite(context: Context, a: Term) -> Attempts:
    if context.example.is_semidefinite(a):
        yield from _definite_by_form(context, a)
        yield context.apply("strengthen", a)


def _definite_by_form(context: Context, a: Term) -> Attempts:
    if a is identity(a.rows):
        yield context.apply("identity", a)
    yield from _by_hypothesis(context, "definite", a)
    yield from _by_hint(context, "definite", a)
    match a.op:
        case "sum" if all(map(context.example.is_semidefinite, a.parts)):
            yield context.apply("definite second", *a.parts)
            yield context.apply("definite first", *a.parts)
        case "inverse":
            yield context.apply("definite inverse", *a.parts)
        case "product" | "transpose" | "multiple":
            yield from _by_part(context, "definite", a)
            for X, S in _congruences(context, a):
                if context.example.equal(X @ X.T, identity(X.rows)):
                    yield context.transfer(context.apply("compression", X, S, X.T), a)


def is_invertible(context: Context, a: Term) -> Attempts:
    example = context.example
    if not example.is_invertible(a):
        return
    yield from _by_hypothesis(context, "invertible", a)
    if example.is_semidefinite(a) and (positive := first(_definite_by_form(context, a))):
        yield Theorem("nonsingular", invertible(a), (positive,), (a,))
    yield from _by_hint(context, "invertible", a)
    if a.op == "inverse":
        yield context.apply("right inverse", a, *a.parts)
    c, parts = factors(a)
    if (
        a.op != "sum"
        and parts != [a]
        and all(x.rows == x.columns for x in parts)
        and (is_positive(c) or is_positive(-c))
    ):
        yield context.apply("right inverse", a, scaled(1 / c, multiplied(map(_inverse, reversed(parts)), a.rows)))
    yield from _as_resolvent(context, a)
    yield from _by_blocks(context, a)
    yield from _as_quotient(context, a)


def _as_quotient(context: Context, a: Term) -> Attempts:
    """a may equal another matrix that is inverted, or a product or a quotient of two."""
    facts = [*context.statement.goals, *(fact for fact, theorem in context.top.results.items() if theorem)]
    others = list(dict.fromkeys(fact.terms[0] for fact in facts if fact.kind in ("invertible", "definite")))
    others = [b for b in others if b is not a and b.shape == a.shape and context.example.is_invertible(b)]
    del others[_MOST_FACTORS:]
    pairs = (form for b in others for c in others for form in (b @ c, b @ inverse(c), inverse(c) @ b))
    for form in chain(others, (b.T for b in others), pairs):
        if context.example.equal(a, form):
            yield context.transfer(context.prove(invertible(form)), a)


def _inverse(a: Term) -> Term:
    return a.parts[0] if a.op == "inverse" else _inverse(a.T).T if a.op == "transpose" else inverse(a)


def _by_hypothesis(context: Context, kind: Predicate, a: Term) -> Attempts:
    for theorem in context.hypotheses:
        if theorem.fact.kind == kind and context.example.equal(a, *theorem.fact.terms):
            yield context.transfer(theorem, a)


def _by_hint(context: Context, kind: Predicate, a: Term) -> Attempts:
    for form in context.statement.forms(a):
        if context.example.equal(a, form):
            yield context.transfer(context.prove(Fact(kind, (form,))), a)


def _by_hint_on_upper_side(context: Context, gap: Term) -> Attempts:
    """For upper - lower, where a hint writes one of the two as the other plus or minus something."""
    upper, negative = gap.parts
    lower = negative.parts[0] if negative.op == "multiple" else negative
    for form in context.statement.forms(upper) + context.statement.forms(lower):
        if form.op == "sum":
            for rest in (form.parts[1], scaled(-1, form.parts[1])):
                if context.example.equal(gap, rest):
                    yield context.transfer(context.prove(semidefinite(rest)), gap)


def _by_part(context: Context, kind: Predicate, a: Term) -> Attempts:
    """For a positive multiple, a transpose, or a product with a positive coefficient inside."""
    c, parts = factors(a, context.statement.arithmetic.forms)
    if a.op == "multiple" and is_positive(a.data):
        yield context.derive("multiple", Fact(kind, (a,)), [Fact(kind, a.parts)])
    elif a.op == "transpose":
        yield context.transfer(context.prove(Fact(kind, a.parts)), a)
    elif c != 1 and is_positive(c):
        yield context.transfer(context.prove(Fact(kind, (scaled(c, multiplied(parts, a.rows)),))), a)


def _congruences(context: Context, a: Term) -> Iterator[tuple[Term, Term]]:
    """The ways to read a product as X S X'."""
    if a.op == "product" and a.parts[0].op == "product" and a.parts[1] is a.parts[0].parts[0].T:
        yield a.parts[1].T, a.parts[0].parts[1]
    c, parts = factors(a, context.statement.arithmetic.forms)
    if c != 1:
        return
    example, n = context.example, len(parts)
    heads = [multiplied(parts[:i], a.rows) for i in range(n + 1)]
    tails = [multiplied(parts[j:], parts[j].rows) for j in range(n)]
    for width in range(n - 1):
        for i in range(1, n - width):
            X, tail = heads[i], tails[i + width]
            if X.columns == tail.rows and close(example(X).T, example(tail)):
                yield X, multiplied(parts[i : i + width], X.columns)


def _as_resolvent(context: Context, a: Term) -> Attempts:
    """I + X Y is invertible for semidefinite X and Y. And I + L M is invertible if I + M L is."""
    I, example = identity(a.rows), context.example
    rest = [x for x in summands(a) if not example.equal(x, I)]
    if len(rest) != 1 or not example.equal(a, I + rest[0]):
        return
    c, parts = factors(rest[0], context.statement.arithmetic.forms)

    def as_pair(turned: list[Term]) -> Attempts:
        for cut in range(1, len(turned) + 1):
            X = scaled(c, multiplied(turned[:cut], turned[0].rows))
            Y = multiplied(turned[cut:], X.columns)
            if X.columns == X.rows and example.is_semidefinite(X) and example.is_semidefinite(Y):
                yield context.apply("resolvent", X, Y)

    yield context.transfer(first(as_pair(parts)), a)
    for turn in range(1, len(parts)):
        L = scaled(c, multiplied(parts[:turn], a.rows))
        M = multiplied(parts[turn:], L.columns)
        turned = identity(M.rows) + M @ L
        if theorem := first(as_pair(parts[turn:] + parts[:turn])) or first(_as_quotient(context, turned)):
            context.frame.results[theorem.fact] = theorem
            yield context.apply("right inverse", a, I - L @ inverse(*theorem.fact.terms) @ M)


def _by_blocks(context: Context, a: Term) -> Attempts:
    """A block triangular matrix is invertible if its diagonal blocks are."""
    n = len(a.rows)
    for cut in range(1, n):
        top, bottom = selection(a.rows, 0, cut), selection(a.rows, cut, n)
        if context.example.is_zero(top @ a @ bottom.T) or context.example.is_zero(bottom @ a @ top.T):
            upper, lower = (E.T @ inverse(_diagonal_block(context, a, E)) @ E for E in (top, bottom))
            yield context.apply("right inverse", a, upper + lower - upper @ a @ lower - lower @ a @ upper)
            return


def _diagonal_block(context: Context, a: Term, E: Term) -> Term:
    """E a E', as it was written before it was put into a, if it was."""
    block, I = E @ a @ E.T, identity(E.rows)
    pieces = [x for summand in summands(a) for x in factors(summand, context.statement.arithmetic.forms)[1]]
    return next((x for x in [I, *pieces] if context.example.equal(x, block)), block)
