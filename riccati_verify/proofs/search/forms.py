"""Terms taken apart into factors and summands, and put together again."""

from collections.abc import Container, Iterable
from functools import reduce
from operator import add

from flint import fmpq

from riccati_verify.proofs.checker.coefficients import Coefficient
from riccati_verify.proofs.checker.terms import Sorts, Term, constant, identity, multiple
from riccati_verify.proofs.tracer.symbolic import product, selection


def factors(a: Term, whole: Container[Term] = ()) -> tuple[Coefficient, list[Term]]:
    """a as a multiple of a product. Parts that are in `whole` are not taken apart."""

    def split(x: Term) -> tuple[Coefficient, list[Term]]:
        if x is a or x not in whole:
            if x.op == "product":
                (b, left), (c, right) = map(split, x.parts)
                return b * c, left + right
            if x.op == "multiple":
                c, parts = split(*x.parts)
                return x.data * c, parts
            if x.op == "transpose":
                c, parts = split(*x.parts)
                return c, [part.T for part in reversed(parts)]
        return fmpq(1), [x]

    return split(a)


def summands(a: Term) -> list[Term]:
    if a.op == "multiple" and a.parts[0].op in ("sum", "multiple"):
        return [scaled(a.data, x) for x in summands(*a.parts)]
    return [x for part in a.parts for x in summands(part)] if a.op == "sum" else [a]


def scaled(c: Coefficient, a: Term) -> Term:
    return scaled(c * a.data, *a.parts) if a.op == "multiple" else a if c == 1 else multiple(c, a)


def multiplied(parts: Iterable[Term], rows: Sorts) -> Term:
    return reduce(product, parts, identity(rows))


def added(parts: list[Term], like: Term) -> Term:
    return reduce(add, parts) if parts else constant(*like.shape)


def block_rows(sorts: Sorts) -> list[Term]:
    """The selection of each block."""
    return [selection(sorts, i, i + 1) for i in range(len(sorts))]
