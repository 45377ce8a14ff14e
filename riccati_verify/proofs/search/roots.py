"""Square roots. The zero test takes a root T for any symmetric matrix, so T T must be found and replaced first."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from flint import fmpq

from riccati_verify.proofs.checker.coefficients import Coefficient
from riccati_verify.proofs.checker.rules import equal
from riccati_verify.proofs.checker.terms import ATOMS, Term, identity, root
from riccati_verify.proofs.search.context import Context, Theorem
from riccati_verify.proofs.search.forms import added, block_rows, multiplied, scaled
from riccati_verify.proofs.tracer.symbolic import MEMBER_SORTS, product, subterms

_MOST_WORDS = 60


class Rewrite(NamedTuple):
    """What a term may be replaced by. The proof is looked for only if the replacement turns out to help."""

    term: Term
    proof: Callable[[], Theorem | None]


Rewrites: TypeAlias = dict[Term, Rewrite]
ZeroTest: TypeAlias = Callable[[Term, Term, Rewrites], Theorem | None]


def simpler_root(context: Context, T: Term) -> Theorem | None:
    """That T equals a root met before, or a matrix without a root, or that it leaves the vector 1 alone."""
    example, (M,) = context.example, T.parts
    if T not in context.roots and not any(example.equal(T, other) for other in context.roots):
        context.roots.append(T)
    candidates = [other for other in context.roots if other is not T]
    candidates += [x for x in subterms(M) if x.op != "root" and x.shape == T.shape]
    if T.rows == MEMBER_SORTS:
        first, rest = block_rows(T.rows)
        candidates.append(first.T @ first + rest.T @ root(rest @ M @ rest.T) @ rest)
    simpler = next((x for x in candidates if example.equal(x, T)), None)
    return context.apply("unique root", M, simpler) if simpler else None


class Word(NamedTuple):
    """c a_0 T_1 a_1 ... T_n a_n: the roots are at the odd places of `parts`."""

    c: Coefficient
    parts: tuple[Term, ...]

    @property
    def term(self) -> Term:
        return scaled(self.c, multiplied(self.parts, self.parts[0].rows))


def contractions(context: Context, a: Term, b: Term, rewrites: Rewrites, test: ZeroTest) -> Iterator[Rewrites]:
    """More rewrites: a letter becomes the square of its root; or squares go, of the outermost roots or of all."""
    met = subterms(a, b, *(rewrite.term for rewrite in rewrites.values()))
    roots = [x for x in met if x.op == "root" and x not in rewrites]
    if squared := {
        T.parts[0]: Rewrite(T @ T, partial(_as_square, context, T)) for T in roots if T.parts[0].op in ATOMS
    }:
        yield squared | rewrites
    inner = set(subterms(*(T.parts[0] for T in roots)))
    outer = [T for T in roots if not any(T in subterms(rewrites[x].term) for x in inner if x in rewrites)]
    outer = [T for T in outer if T not in inner]
    for chosen in [outer] * bool(outer) + [roots] * (roots != outer):
        contraction = _Contraction(context, set(chosen), rewrites, test)
        contraction.words(a - b)
        if len(contraction.rewrites) > len(rewrites):
            yield contraction.rewrites


def _as_square(context: Context, T: Term) -> Theorem | None:
    square = context.apply("square", *T.parts)
    return square and Theorem("turn", equal(T.parts[0], T @ T), (square,), (*T.parts, T @ T))


class _Contraction:
    """Multiplies out around the roots, from the leaves up. A product in which T meets T gets a rewrite."""

    def __init__(self, context: Context, roots: set[Term], rewrites: Rewrites, test: ZeroTest) -> None:
        self.rewrites = dict(rewrites)
        self._context, self._roots, self._test = context, roots, test
        self._pending = {x: rewrite.term for x, rewrite in rewrites.items()}
        self.words = cache(self._words)

    def _words(self, x: Term) -> list[Word]:
        whole = [Word(fmpq(1), (x,))]
        if x in self._roots:
            return [Word(fmpq(1), (identity(x.rows), x, identity(x.rows)))]
        if x in self._pending:
            return words if _have_roots(words := self.words(self._pending.pop(x))) else whole
        parts = [] if x.op in ATOMS else [self.words(part) for part in x.parts]
        if x.op == "inverse" or not any(map(_have_roots, parts)):
            return whole
        match x.op:
            case "sum":
                words = parts[0] + parts[1]
            case "multiple":
                words = [Word(x.data * c, factors) for c, factors in parts[0]]
            case "transpose":
                words = [Word(c, tuple(y if y in self._roots else y.T for y in reversed(w))) for c, w in parts[0]]
            case _:
                words = self._product(x, *parts)
        return self._merged(words, x) if _have_roots(words) and len(words) <= _MOST_WORDS else whole

    def _product(self, x: Term, left: list[Word], right: list[Word]) -> list[Word]:
        example, squares = self._context.example, {}
        marked, reduced = list[Word](), list[Word]()
        self._context.spend(10 * len(left) * len(right))
        for (b, u), (c, v) in ((first, second) for first in left for second in right):
            middle = product(u[-1], v[0])
            if example.is_zero(middle):
                continue
            if len(u) > 1 and len(v) > 1 and (T := u[-2]) is v[1] and example.equal(middle, identity(T.rows)):
                # No traced term has a factor I, so this square is rewritten here alone.
                square = T @ identity(T.rows) @ T
                squares[square] = Rewrite(T.parts[0], partial(self._square, square, T))
                for words, inside in ((marked, square), (reduced, T.parts[0])):
                    words.append(Word(b * c, (*u[:-3], product(product(u[-3], inside), v[2]), *v[3:])))
            else:
                for words in (marked, reduced):
                    words.append(Word(b * c, (*u[:-1], middle, *v[1:])))
        if squares:
            before, after = (added([word.term for word in words], x) for words in (marked, reduced))
            self.rewrites[x] = Rewrite(
                after, cache(partial(self._contracted, x, before, after, dict(self.rewrites), squares))
            )
        return reduced

    def _merged(self, words: list[Word], like: Term) -> list[Word]:
        """Words with no root become one, and so do words c a T b that differ in c and a alone."""
        groups: dict[tuple[Term, ...], list[Word]] = {}
        for word in words:
            ends = (rest for rest in groups if self._alike(rest, word.parts[1:]))
            groups.setdefault(next(ends, word.parts[1:]), []).append(word)
        merged = [
            Word(fmpq(1), (added([scaled(c, parts[0]) for c, parts in group], like), *rest)) if group[1:] else group[0]
            for rest, group in groups.items()
        ]
        return [word for word in merged if not self._context.example.is_zero(word.parts[0])] or words

    def _alike(self, first: tuple[Term, ...], second: tuple[Term, ...]) -> bool:
        return len(first) == len(second) and all(
            x is y or (x not in self._roots and self._context.example.equal(x, y))
            for x, y in zip(first, second, strict=True)
        )

    def _square(self, square: Term, T: Term) -> Theorem | None:
        plain = Rewrite(T.parts[0], partial(self._context.apply, "square", *T.parts))
        same = Rewrite(T @ T, partial(self._test, square, T @ T, {}))
        return self._test(square, T.parts[0], {square: same, T @ T: plain})

    def _contracted(self, x: Term, before: Term, after: Term, below: Rewrites, squares: Rewrites) -> Theorem | None:
        """x = after, by way of x = before, which has the squares written out."""
        written_out = Rewrite(before, partial(self._test, x, before, below))
        return self._test(x, after, below | squares | {x: written_out})


def _have_roots(words: list[Word]) -> bool:
    return any(len(word.parts) > 1 for word in words)
