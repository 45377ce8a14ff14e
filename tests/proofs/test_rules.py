"""Each rule of the checker is true, and refuses its classic misuse."""

import ast
import inspect
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from flint import fmpq

from riccati_verify.proofs import checker
from riccati_verify.proofs.checker.rules import LEMMAS, Checker, Step, definite, equal, invertible, semidefinite
from riccati_verify.proofs.checker.terms import (
    Rejected,
    constant,
    datum,
    fold,
    identity,
    initially,
    inverse,
    later,
    letter,
    multiple,
    state,
    unfolded,
)
from riccati_verify.proofs.tracer.unknowns import symbol

D = ("d",)
A, P, Q, I, ZERO = letter("A", D, D), letter("P", D, D), letter("Q", D, D), identity(D), constant(D, D)
POWER, SUM = fold(I, A @ state(I)), fold(ZERO, state(I) + datum("y", D, D))
SAMPLES = [
    np.array(M, float)
    for M in (
        *([[1, 0], [0, 1]], [[-1, 0], [0, -1]], [[0, 0], [0, 0]], [[1, 0], [0, 0]], [[1, 0], [0, -1]]),
        *([[2, 1], [1, 1]], [[5, 3], [3, 2]], [[1, 1], [1, 1]], [[1, 1], [0, 1]], [[1, -1], [0, 1]], [[0, 1], [0, 0]]),
    )
]


def is_true(fact, letters):
    """With the checker's conventions for an inverse or a root that does not exist."""

    def has(kind, M, other=None):
        if kind == "equal":
            return np.allclose(M, other)
        regular, positive = abs(np.linalg.det(M)) > 1e-6, np.allclose(M, M.T) and np.linalg.eigvalsh(M)[0] > -1e-9
        return {"invertible": regular, "semidefinite": positive, "definite": regular and positive}[kind]

    def value(x):
        parts = list(map(value, x.parts))
        if x.op == "root":
            values, V = np.linalg.eigh(parts[0])
            return V * np.sqrt(abs(values.round(12))) @ V.T * has("semidefinite", *parts)
        if x.op == "inverse":
            return np.linalg.inv(*parts) if has("invertible", *parts) else 0 * parts[0]
        operations = {"sum": np.add, "product": np.matmul, "transpose": np.transpose, "constant": lambda: np.eye(2)}
        return letters[x] if x in letters else operations[x.op](*parts)

    return has(fact.kind, *map(value, fact.terms))


@pytest.mark.parametrize("name", sorted(LEMMAS.keys() - {"unfold"}))
def test_a_lemma_is_true_and_needs_each_premise(name):
    letters = [A, P, Q][: len(inspect.signature(LEMMAS[name]).parameters)]
    facts = LEMMAS[name](*letters)
    cases = (dict(zip(letters, values, strict=True)) for values in product(SAMPLES, repeat=len(letters)))
    seen = {tuple(bool(is_true(fact, case)) for fact in facts) for case in cases}
    premises = (True,) * (len(facts) - 1)
    assert (*premises, True) in seen and (*premises, False) not in seen
    for k in range(len(premises) * (name != "root")):  # a root that does not exist is 0
        assert (*premises[:k], False, *premises[k + 1 :], False) in seen


def check(*steps, given=()):
    hypotheses = [Step("hypothesis", fact, (), ()) for fact in given]
    lines = [Step(rule, fact, tuple(rest[0]) if rest else (), tuple(rest[1:])) for rule, fact, *rest in steps]
    return Checker(lambda _: None).proved(given, hypotheses + lines)


def test_time_is_shifted_and_unrolled():
    y = [letter(f"y[{s}]", D, D) for s in range(2)]
    assert initially(later(SUM, 2)) is ZERO + y[0] + y[1]
    assert unfolded(later(SUM)) is later(SUM) + datum("y", D, D, 1)
    nested = fold(I, POWER @ state(I))
    assert unfolded(nested) is POWER @ nested  # the inner recursion keeps its own state


COMMUTES = equal(A @ POWER, POWER @ A)
STAYS = equal(POWER, I)
BASE = ("algebra", STAYS.map(initially))
MISUSES = {
    "an unstated hypothesis": [("hypothesis", semidefinite(P))],
    "an inverse that may not exist": [("algebra", equal(P @ inverse(P), I))],
    "symmetry that is not known": [("algebra", equal(P.T, P))],
    "a recursion at two times": [("algebra", equal(POWER, later(POWER)))],
    "data at two times": [("algebra", equal(datum("y", D, D), datum("y", D, D, 1)))],
    "a step that rests on itself": [("turn", equal(P, P), [0], P, P)],
    "a step that rests on a later one": [("turn", equal(P, Q), [1], P, Q), ("turn", equal(Q, P), [0], Q, P)],
    "a lemma without its premise": [("congruence", semidefinite(A @ P @ A.T), [], A, P)],
    "a lemma with another conclusion": [("identity", definite(P), [], P)],
    "a negative multiple": [("identity", definite(I), [], I), ("multiple", definite(multiple(fmpq(-1), I)), [0])],
    "a zero multiple": [("identity", definite(I), [], I), ("multiple", definite(multiple(fmpq(0), I)), [0])],
    "a multiple that vanishes at w = 1": [
        ("identity", definite(I), [], I),
        ("multiple", definite(multiple((symbol(1) + -1) * (symbol(1) + -1), I)), [0]),
    ],
    "a property of another term": [("identity", definite(I), [], I), ("same", definite(P), [0], I)],
    "the hypothesis at t + 1": [BASE, ("suppose", STAYS), ("later", STAYS.map(later), [1])],
    "the hypothesis at 0": [("suppose", STAYS), ("initially", STAYS.map(initially), [0])],
    "a supposed step": [BASE, ("suppose", STAYS.map(later)), ("induction", STAYS, [0, 1])],
    "a step that stands still": [BASE, ("suppose", STAYS), ("induction", STAYS, [0, 1])],
    "no base": [("suppose", equal(P, Q)), ("induction", equal(P, Q), [0, 0])],
    "an unknown rule": [("obvious", COMMUTES)],
}


@pytest.mark.parametrize("name", MISUSES)
def test_a_misuse_is_rejected(name):
    with pytest.raises(Rejected):
        check(*MISUSES[name])


def test_what_rests_on_a_supposition_is_not_proved():
    assert check(("suppose", equal(P, Q)), ("algebra", equal(A @ P, A @ Q), [0])) == set()


def test_a_coefficient_with_a_pole_is_no_term():
    with pytest.raises(Rejected, match="denominator"):
        multiple(1 / (symbol(1) + -1), I)


def test_an_inverse_inside_a_rewrite_must_exist_too():
    given = [equal(P, Q @ inverse(Q))]
    with pytest.raises(Rejected, match="inverse"):
        check(("algebra", equal(P, I), [0]), given=given)
    assert equal(P, I) in check(("algebra", equal(P, I), [0, 1]), given=[*given, invertible(Q)])


def test_the_checker_imports_nothing_else_of_the_project():
    for file in Path(checker.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert all(name.startswith(checker.__name__) for name in modules if name.startswith("riccati"))
