"""Finds sums of congruences, Σ c X S X' with c > 0 and S ⪰ 0, by least squares on random matrices."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations, groupby

import numpy as np
from flint import fmpq

from riccati_verify.arithmetic import Array
from riccati_verify.proofs.checker.coefficients import Coefficient, Quotient, is_positive
from riccati_verify.proofs.checker.rules import Fact, semidefinite
from riccati_verify.proofs.checker.terms import Term, at, identity, later, substitution, unfolded
from riccati_verify.proofs.search.context import Attempts, Context, Theorem, first
from riccati_verify.proofs.search.examples import Example
from riccati_verify.proofs.search.forms import added, factors, multiplied, scaled, summands
from riccati_verify.proofs.tracer.symbolic import product, subterms

_EXAMPLES, _LEAST_DIMENSION = 8, 6
_MOST_FITS = 12
_MOST_PIECES, _MOST_CANDIDATES = 120, 1500
_LEAST_WEIGHT = 1 / 4  # a congruence is a candidate if this much of it may fit under the gap


def by_congruences(context: Context, gap: Term) -> Attempts:
    """That the gap is a sum of congruences; or that it is one at t = 0, and at t + 1 with the gap at t as an S."""
    examples = [Example(context.statement.inputs, seed, _LEAST_DIMENSION, varied=True) for seed in range(_EXAMPLES)]
    if not all(example.is_semidefinite(gap) for example in examples):
        return

    def one_time(fact: Fact) -> Theorem | None:
        return context.prove(fact) or first(_as_sum(context, examples, *fact.terms))

    yield from _as_sum(context, examples, gap)
    if later(gap) is not gap:
        yield context.induct(semidefinite(gap), prove=one_time)


def _as_sum(context: Context, examples: list[Example], gap: Term) -> Attempts:
    """X is made of the gap's own subproducts and their differences, and S of its semidefinite parts."""
    pieces = _pieces(context, gap)
    middles = [scaled(c, S) for S in _middles(context, pieces) for c in _weights(gap)]
    for outers in _outer_factors(context, gap, pieces):
        context.spend(20 * len(outers))
        if terms := _fitted(examples, gap, outers, middles):
            total = added([scaled(c, X @ S @ X.T) for c, X, S in terms], gap)
            if context.example.equal(gap, total):
                for _, X, S in terms:
                    if theorem := context.apply("congruence", X, S):
                        context.frame.results[theorem.fact] = theorem
                yield context.transfer(context.prove(semidefinite(total)), gap)


def _pieces(context: Context, gap: Term) -> list[Term]:
    """The subproducts of the gap, of the closed forms of its recursions, and of the forms that hints give."""
    found = dict.fromkeys(subterms(gap))
    for _ in range(2):
        more = [unfolded(at(x, x.data - 1)) for x in found if x.op == "fold" and x.data]
        more += [lemma.right for lemma in context.statement.lemmas if lemma.left in found]
        found |= dict.fromkeys(subterms(*more))
    found |= dict.fromkeys(subterms(*(form for x in found for form in context.statement.forms(x))))
    chains = [factors(x)[1] for x in found if x.op == "product"]
    runs = [chain[i : i + n] for n in (2, 3) for chain in chains for i in range(len(chain) - n + 1)]
    pieces = [*found, *(multiplied(run, run[0].rows) for run in runs)]
    return _distinct(context, (y for x in pieces if x.op != "multiple" for y in (x, x.T)))[:_MOST_PIECES]


def _weights(gap: Term) -> list[Coefficient]:
    """1, the gap's positive scalars that are not constant, and their products."""
    scalars = [x.data for x in subterms(gap) if x.op == "multiple" and isinstance(x.data, Quotient)]
    positive = list(dict.fromkeys(filter(is_positive, scalars)))[:3]
    return [fmpq(1), *positive, *(b * c for b, c in combinations(positive, 2))]


def _middles(context: Context, pieces: list[Term]) -> list[Term]:
    given = [theorem.fact.terms[0] for theorem in (*context.hypotheses, context.frame.hypothesis) if theorem]
    square = [x for x in (*(identity(x.columns) for x in pieces), *given, *pieces) if x.rows == x.columns]
    plain = [S for S in _distinct(context, square) if context.prove(semidefinite(S))]
    atoms = [x for x in plain if x.op in ("letter", "fold")]
    return _distinct(context, [*plain, *(X @ S @ X.T for X in atoms for S in atoms if X.shape == S.shape)])


def _outer_factors(context: Context, gap: Term, pieces: list[Term]) -> Iterator[list[Term]]:
    """First a short list, and then one with differences."""
    I = identity(gap.rows)
    closed = {lemma.left: lemma.right for lemma in context.statement.lemmas if not lemma.left.data}
    heads = [I]
    steps = {x: unfolded(at(x, x.data - 1)) for x in subterms(gap) if x.op == "fold" and x.data}
    for side in summands(substitution(steps.get)(gap)):
        chain = [y for x in factors(side)[1] for y in factors(closed.get(x, x))[1]]
        heads += [multiplied(chain[:n], gap.rows) for n in (1, 2) if len(chain) > n]
    heads = _distinct(context, heads)[:6]
    inner = [*_distinct(context, (identity(x.columns) for x in heads)), *pieces]
    alike = (pair for pair in combinations(inner, 2) if pair[0].shape == pair[1].shape)
    differences = [x - y for x, y in alike if {x.op, y.op} & {"constant", "letter"} or _outline(x) == _outline(y)]
    for tails in (inner, inner + differences):
        yield _distinct(context, (product(head, x) for head in heads for x in tails if head.columns == x.rows))


def _outline(x: Term) -> list[str]:
    """Like for like: K(P) and K(Q) have the same."""
    return ["inverse" if "inverse" in (y.op, y.T.op) else "" for y in factors(x)[1]]


def _distinct(context: Context, terms: Iterable[Term]) -> list[Term]:
    """The first of each value, up to sign, and none that is zero."""
    found: dict[object, Term] = {}
    for x in terms:
        if not context.example.is_zero(x):
            M = context.example(x)
            found.setdefault((x.shape, *(f"{abs(v):.7e}" for v in (abs(M).sum(), M[0] @ np.cos(range(M.shape[1]))))), x)
    return list(found.values())


def _fitted(
    examples: list[Example], gap: Term, outers: list[Term], middles: list[Term]
) -> list[tuple[fmpq, Term, Term]]:
    """c, X and S for each term of the best sum with simple weights."""

    def values(terms: list[Term]) -> Array:
        return np.array([[example(x) for example in examples] for x in terms])

    # In the basis where the gap is I, or 0 on its kernel, each term of the sum is at most I.
    eigenvalues, V = np.linalg.eigh(G := values([gap])[0])
    W = (V / np.sqrt(abs(eigenvalues) + 1e-7 * abs(eigenvalues).max(axis=-1, keepdims=True))[:, None, :]).mT
    upper, rank = np.triu_indices(len(G[0])), np.trace(W @ G @ W.mT, axis1=1, axis2=2)
    candidates = []
    for sorts, group in groupby(sorted(outers, key=lambda X: X.columns), lambda X: X.columns):
        if fitting := [S for S in middles if S.rows == sorts]:
            Xs, Ss = W @ values(alike := list(group)), values(fitting)
            shares = np.einsum("xeij,seij->xse", Xs.mT @ Xs, Ss, optimize=True) / rank
            for i, j in np.argwhere((shares.max(axis=-1) * _LEAST_WEIGHT <= 1.001) & (shares.max(axis=-1) > 1e-9)):
                candidates.append((shares[i, j].max(), alike[i], fitting[j], Xs[i], Ss[j]))
    candidates = sorted(candidates, key=lambda candidate: candidate[0] > 1.001)[:_MOST_CANDIDATES]
    columns = np.array([(X @ S @ X.mT)[:, *upper].ravel() for *_, X, S in candidates])
    weights = _simple_weights(columns, (W @ G @ W.mT)[:, *upper].ravel()) if candidates else []
    return [(c, X, S) for c, (_, X, S, *_) in zip(weights, candidates, strict=False) if c]


def _simple_weights(columns: Array, target: Array) -> list[fmpq]:
    """Nonnegative fractions that combine the columns into the target. A column with an odd weight is struck out."""
    from scipy.optimize import nnls  # slow to import

    for _ in range(_MOST_FITS):
        try:
            weights, residual = nnls(columns.T, target)
        except RuntimeError:  # it did not converge
            break
        if residual > 1e-4:
            break
        simple = [Fraction(weight).limit_denominator(16) for weight in weights]
        errors = abs(weights - np.array(simple, float))
        if errors.max() < 1e-4:
            return [fmpq(*weight.as_integer_ratio()) for weight in simple]
        columns[np.where(errors < 1e-4, np.inf, weights).argmin()] = 0
    return []
