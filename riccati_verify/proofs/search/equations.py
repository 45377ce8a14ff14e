"""Proofs of equations: the zero test after some rewrites, and induction to find those."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import chain, combinations, islice

from riccati_verify.proofs.checker.rules import Fact, equal, invertible
from riccati_verify.proofs.checker.terms import ATOMS, Term, at, constant, identity, later, substitution, unfolded
from riccati_verify.proofs.search.context import Attempts, Context, Frame, Theorem
from riccati_verify.proofs.search.examples import close
from riccati_verify.proofs.search.forms import added, block_rows
from riccati_verify.proofs.search.roots import Rewrite, Rewrites, contractions, simpler_root
from riccati_verify.proofs.tracer.statement import Lemma
from riccati_verify.proofs.tracer.symbolic import subterms

_MOST_CHOICES = 48
_AT_ONCE = object()  # the choice to use a lemma on x[t] for x[t + k], which is otherwise unfolded first


def is_equal(context: Context, a: Term, b: Term) -> Attempts:
    if not context.example.equal(a, b):
        return
    if a is b.T and b.op in ATOMS:
        yield context.apply("symmetric", b)
        return
    yield zero_test(context, a, b, {})
    yield from _by_rewriting(context, a, b)
    if context.frame.hypothesis:
        return
    yield from _from_earlier_goals(context, a, b)
    if guesses := [lemma for lemma in _guesses(context, a, b) if lemma not in context.found]:
        context.found += guesses
        yield from _by_rewriting(context, a, b)
    for lemma in _solved_forms(context, a, b):
        if lemma not in context.found and _proved(context, lemma):
            context.found.append(lemma)
            yield from _by_rewriting(context, a, b)


def _by_rewriting(context: Context, a: Term, b: Term) -> Attempts:
    """Try the kinds of lemma that apply, fewest first. Random matrices foretell the zero test."""
    folds = set(_folds(context, a, b))
    lemmas = [x for x in context.found + context.statement.lemmas if at(x.left, 0) in folds and _is_usable(context, x)]
    kinds = list(dict.fromkeys(lemma.kind for lemma in lemmas))
    kinds += [_AT_ONCE] * any(x.op == "fold" and x.data > 0 for x in subterms(a, b))
    choices = chain.from_iterable(combinations(kinds, n) for n in range(len(kinds) + 1))
    tried: list[dict[Term, Term]] = []
    for chosen in islice(choices, 4 * _MOST_CHOICES):
        rewrites = _rewrites(context, (a, b), [lemma for lemma in lemmas if lemma.kind in chosen], _AT_ONCE in chosen)
        if (plain := {x: rewrite.term for x, rewrite in rewrites.items()}) in tried or len(tried) > _MOST_CHOICES:
            continue
        tried.append(plain)
        yield zero_test(context, a, b, rewrites) if rewrites else None
        for more in contractions(context, a, b, rewrites, partial(zero_test, context)):
            yield zero_test(context, a, b, more)


def _from_earlier_goals(context: Context, a: Term, b: Term) -> Attempts:
    """Where a side with roots was shown to equal one without, put it for that: then only the newest roots must go."""
    rewrites: Rewrites = {}
    for goal in context.statement.goals:
        if goal.kind == "equal" and context.top.results.get(goal):
            plain, rooted = sorted(goal.terms, key=_has_root)
            if _has_root(rooted) and not _has_root(plain):
                turned = partial(context.apply, "turn", plain, rooted)
                rewrites[plain] = Rewrite(rooted, turned if rooted is goal.terms[0] else partial(context.prove, goal))
    for more in contractions(context, a, b, rewrites, partial(zero_test, context)) if rewrites else ():
        yield zero_test(context, a, b, more)


def _has_root(a: Term) -> bool:
    return any(x.op == "root" for x in subterms(a))


def _folds(context: Context, *terms: Term) -> list[Term]:
    """The recursions in these terms, and in the lemmas on those, each at time t."""
    found = dict.fromkeys(at(x, 0) for x in subterms(*terms, unfold=True) if x.op == "fold")
    more = [lemma.right for lemma in context.found + context.statement.lemmas if at(lemma.left, 0) in found]
    return _folds(context, *terms, *more) if set(more) - set(terms) else list(found)


def zero_test(context: Context, a: Term, b: Term, rewrites: Rewrites, *, insist: bool = False) -> Theorem | None:
    """The step that hands a = b to the zero test, if that will succeed or if we `insist`."""
    plain = {x: rewrite.term for x, rewrite in rewrites.items()}
    met = _reached((a, b), plain)
    context.spend(len(met))
    is_symmetric = cache(lambda x: bool(x.rows == x.columns and context.prove(equal(x.T, x))))
    if not insist:
        value = context.example.freely(plain, is_symmetric)
        if not close(value(a), value(b)):
            return None
    premises = [rewrites[x].proof() for x in met if x in rewrites]
    if not all(premises):
        return None
    for x in met:
        if x.op in ATOMS and (x not in plain or x in subterms(plain[x])) and is_symmetric(x):
            premises.append(context.prove(equal(x.T, x)))
        elif x.op == "inverse" and x not in plain:
            if not (exists := context.prove(invertible(*x.parts))):
                return None
            premises.append(exists)
    return Theorem("algebra", equal(a, b), tuple(filter(None, premises)))


def _reached(roots: tuple[Term, ...], rewrites: Mapping[Term, Term]) -> list[Term]:
    """The terms that the zero test will meet."""
    met: dict[Term, None] = {}
    pending = list(roots)
    while pending:
        if (x := pending.pop()) not in met:
            met[x] = None
            pending += [rewrites[x]] if x in rewrites else [] if x.op in ATOMS else x.parts
    return list(met)


def _rewrites(context: Context, roots: tuple[Term, ...], lemmas: list[Lemma], at_once: bool = False) -> Rewrites:
    """A rewrite for each recursion and root that has one, starting from these terms."""
    rewrites: Rewrites = {}
    pending, seen = list(roots), set()
    while pending:
        if (x := pending.pop()) in seen:
            continue
        seen.add(x)
        if x.op in ("fold", "root") and (rewrite := _rewrite(context, x, lemmas, at_once)):
            rewrites[x] = rewrite
            pending.append(rewrite.term)
        elif x.op not in ATOMS:
            pending += x.parts
    return rewrites


def _rewrite(context: Context, x: Term, lemmas: list[Lemma], at_once: bool) -> Rewrite | None:
    if theorem := context.frame.rewrites.get(x) or (x.op == "root" and simpler_root(context, x)):
        return Rewrite(theorem.fact.terms[1], lambda: theorem)
    if x.op == "root":
        return None
    for lemma in lemmas:
        if lemma.left.parts == x.parts and (
            x is lemma.left or (lemma.left.data < x.data and (at_once or lemma.left.data))
        ):
            k = x.data - lemma.left.data
            return Rewrite(later(lemma.right, k), partial(_proved, context, lemma, k))
    if not x.data:
        return None
    before = at(x, x.data - 1)
    return Rewrite(unfolded(before), partial(context.apply, "unfold", before))


def _is_usable(context: Context, lemma: Lemma) -> bool:
    """It is true of the example, and its induction has not failed and is not under way."""
    return bool(context.inductions.get(_fact(lemma), True)) and context.example.equal(lemma.left, lemma.right)


def _proved(context: Context, lemma: Lemma, k: int = 0) -> Theorem | None:
    """The lemma at t + k, by induction."""
    x, e = lemma.left, lemma.right

    def prepare(frame: Frame) -> None:
        assert frame.hypothesis
        frame.rewrites[x] = frame.hypothesis
        if x.data:
            # The hypothesis is a second way to take a step. It serves once, inside the step that follows.
            following = substitution({x: e}.get)(unfolded(x))
            theorem = zero_test(context, later(x), following, _rewrites(context, (later(x), following), []))
            frame.rewrites = {later(x): theorem} if theorem else {}

    theorem = context.induct(equal(x, e), prepare)
    for _ in range(k if theorem else 0):
        assert theorem
        theorem = Theorem("later", theorem.fact.map(later), (theorem,))
    return theorem


def _solved_forms(context: Context, a: Term, b: Term) -> Iterator[Lemma]:
    """The equation as x[t] = e, for each recursion x that it has alone on one side, or as a summand."""
    for x in reversed(subterms(b, a)):
        if x.op == "fold" and not x.data and x.shape == a.shape:
            without = substitution({x: constant(*x.shape)}.get)
            linear = not any(y.op in ("inverse", "root") and x in subterms(y) for y in subterms(a, b))
            forms = [b] if x is a else [a] if x is b else [without(b - a), without(a - b)] if linear else []
            yield from (Lemma("found", x, e) for e in forms if context.example.equal(x, e))


def _guesses(context: Context, a: Term, b: Term) -> Iterator[Lemma]:
    """Recursions that seem to equal earlier ones, or to be block diagonal as the powers of A are."""
    example, folds = context.example, _folds(context, a, b)

    everywhere = _folds(context, *(term for goal in context.statement.goals for term in goal.terms)) if folds else []

    def known(x: Term, among: list[Term]) -> Term:
        return next((y for y in among if example.equal(x, y)), x)

    for n, x in enumerate(folds):
        guess = known(x, folds[:n])
        if guess is x and len(x.rows) > 1 and x.rows == x.columns:
            guess = added([E.T @ known(E @ x @ E.T, everywhere) @ E for E in block_rows(x.rows)], x)
        if guess is not x and example.equal(x, guess):
            yield Lemma("guessed", x, guess)


def as_invariant(context: Context, a: Term, b: Term) -> Theorem | None:
    """By induction, if a step only multiplies a - b by the identity or by letters, as in a Stein equation."""
    letters = [y for x in subterms(a, b, unfold=True) if x.op == "letter" and x.rows == x.columns for y in (x, x.T)]
    lefts, rights = ([identity(sorts), *(x for x in letters if x.rows == sorts)] for sorts in a.shape)
    sides = [(X, Y) for X in lefts for Y in rights if X is lefts[0] or Y is rights[0] or Y is X.T]

    def one_time(fact: Fact) -> Theorem | None:
        if not (hypothesis := context.frame.hypothesis):
            return context.prove(fact)
        left, right = fact.terms
        for form in (right + X @ (a - b) @ Y for X, Y in sides[:_MOST_CHOICES]):
            if step := context.prove(equal(left, form)):
                rewrites = {a: Rewrite(b, lambda: hypothesis), left: Rewrite(form, lambda: step)}
                return zero_test(context, left, right, rewrites)
        return None

    return context.induct(equal(a, b), prove=one_time) if later(a - b) is not a - b else None


def best_guess(context: Context, a: Term, b: Term) -> Theorem | None:
    """The zero test of a = b with every lemma that can be proved, whatever random matrices say of it."""
    lemmas = [lemma for lemma in context.found + context.statement.lemmas if context.inductions.get(_fact(lemma))]
    return zero_test(context, a, b, _rewrites(context, (a, b), lemmas), insist=True)


def _fact(lemma: Lemma) -> Fact:
    return Fact("equal", (lemma.left, lemma.right))
