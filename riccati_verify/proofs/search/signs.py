"""Proofs that a term is semidefinite, definite or invertible, mostly from the way in which it is written."""

from collections.abc import Iterator

from riccati_verify.proofs.checker.coefficients import is_positive
from riccati_verify.proofs.checker.rules import Fact, Predicate, definite, equal, invertible, semidefinite
from riccati_verify.proofs.checker.terms import Term, at, identity, inverse, unfolded
from riccati_verify.proofs.search.context import Attempts, Context, Theorem, first
from riccati_verify.proofs.search.examples import close
from riccati_verify.proofs.search.forms import factors, multiplied, scaled, summands
from riccati_verify.proofs.tracer.symbolic import selection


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
        yield context.derive("right inverse", invertible(a), [equal(a @ a.parts[0], identity(a.rows))], a, *a.parts)
    c, parts = factors(a)
    if (
        a.op != "sum"
        and parts != [a]
        and all(x.rows == x.columns for x in parts)
        and (is_positive(c) or is_positive(-c))
    ):
        yield _by_inverse(context, a, scaled(1 / c, multiplied(map(_inverse, reversed(parts)), a.rows)))
    yield from _as_resolvent(context, a)
    yield from _by_blocks(context, a)
    known = [fact.terms[0] for fact, theorem in context.top.results.items() if theorem and fact.kind == "invertible"]
    known = [b for b in known if b.shape == a.shape]
    for b in known:
        for other in (
            b,
            b.T,
            *(b @ x for x in known),
            *(b @ inverse(x) for x in known),
            *(inverse(x) @ b for x in known),
        ):
            if example.equal(a, other):
                yield context.transfer(context.prove(invertible(other)), a)


def _inverse(a: Term) -> Term:
    return a.parts[0] if a.op == "inverse" else _inverse(a.T).T if a.op == "transpose" else inverse(a)


def _by_inverse(context: Context, a: Term, b: Term) -> Theorem | None:
    return context.apply("right inverse", a, b)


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
    """I + X Y is invertible for semidefinite X and Y, and it is invertible if I + Y X is."""
    I, example = identity(a.rows), context.example
    rest = [x for x in summands(a) if not example.equal(x, I)]
    if len(rest) != 1 or not example.equal(a, I + rest[0]):
        return
    c, parts = factors(rest[0], context.statement.arithmetic.forms)
    for turn in range(len(parts)):
        turned = parts[turn:] + parts[:turn]
        sorts = turned[0].rows
        for cut in range(1, len(parts) + 1):
            X = scaled(c, multiplied(turned[:cut], sorts))
            Y = multiplied(turned[cut:], X.columns)
            if X.columns == sorts and example.is_semidefinite(X) and example.is_semidefinite(Y):
                if not (theorem := context.apply("resolvent", X, Y)) or not turn:
                    yield context.transfer(theorem, a)
                    continue
                context.frame.results[theorem.fact] = theorem
                left, right = scaled(c, multiplied(parts[:turn], a.rows)), multiplied(parts[turn:], sorts)
                yield _by_inverse(context, a, I - left @ inverse(*theorem.fact.terms) @ right)


def _by_blocks(context: Context, a: Term) -> Attempts:
    """A block triangular matrix is invertible if its diagonal blocks are."""
    n = len(a.rows)
    for cut in range(1, n):
        top, bottom = selection(a.rows, 0, cut), selection(a.rows, cut, n)
        if context.example.is_zero(top @ a @ bottom.T) or context.example.is_zero(bottom @ a @ top.T):
            upper, lower = (E.T @ inverse(_diagonal_block(context, a, E)) @ E for E in (top, bottom))
            yield _by_inverse(context, a, upper + lower - upper @ a @ lower - lower @ a @ upper)
            return


def _diagonal_block(context: Context, a: Term, E: Term) -> Term:
    """E a E', as it was written before it was put into a, if it was."""
    block, I = E @ a @ E.T, identity(E.rows)
    pieces = [x for summand in summands(a) for x in factors(summand, context.statement.arithmetic.forms)[1]]
    return next((x for x in [I, *pieces] if context.example.equal(x, block)), block)
