"""The zero test against exact evaluation: on random expressions, on near misses, and on laws of small matrices."""

import random
from functools import reduce
from itertools import permutations
from operator import add, matmul

import numpy as np
import pytest
from flint import fmpq

from riccati_verify.arithmetic import Modular, matrix, rank, using
from riccati_verify.proofs.checker.rules import Checker, Step, equal, invertible
from riccati_verify.proofs.checker.terms import Rejected, constant, identity, inverse, letter, multiple
from riccati_verify.proofs.evaluation import Evaluation
from riccati_verify.proofs.tracer.symbolic import selection, subterms
from riccati_verify.proofs.tracer.unknowns import symbol

D, Y = ("u", "s"), ("y",)
A, B, P, Q = (letter(name, D, D) for name in "ABPQ")
H, R, I = letter("H", Y, D), letter("R", Y, Y), identity(D)
SYMMETRIC = (P, Q, R)


def is_proved(a, b):
    """None if the zero test cannot expand an inverse."""
    given = [equal(X.T, X) for X in SYMMETRIC] + [invertible(*x.parts) for x in subterms(a, b) if x.op == "inverse"]
    steps = [Step("hypothesis", fact, (), ()) for fact in given]
    steps.append(Step("algebra", equal(a, b), tuple(range(len(given))), ()))
    try:
        return equal(a, b) in Checker(lambda _: None).proved(given, steps)
    except Rejected as error:
        return None if "power series" in str(error) else False


def holds(a, b, sizes=(4, 5, 3)):
    """On random matrices modulo a large prime."""
    rng = np.random.default_rng(1)

    def drawn(x):
        M = matrix(rng.integers(2**60, size=[evaluation.edges(sorts)[-1] for sorts in x.shape]))
        return M + M.T if x in SYMMETRIC else M

    with using(Modular()):
        evaluation = Evaluation(dict(zip("usy", sizes, strict=True)).get, drawn, {1: Modular().number(2**40 + 7)})
        return rank(evaluation.value(a - b, 0)) == 0


def random_term(rng, depth):
    if not depth:
        return rng.choice([A, A, B, P, P, I, H.T @ R @ H, selection(D, 0, 1).T @ selection(D, 0, 1)])
    a, b = random_term(rng, depth - 1), random_term(rng, rng.randrange(depth))
    scale = rng.choice([fmpq(2), fmpq(-1, 3), symbol(1), 1 / (symbol(1) + 1)])
    return rng.choice([a + b, a - b, a @ b, a @ b, a.T, inverse(multiple(fmpq(7, 3), I) + a), multiple(scale, a)])


def rewritten(x, rng, slips):
    """Another way to write x, by laws of algebra, each of which is misapplied with the probability `slips`."""
    if x.shape != A.shape or any(part.shape != A.shape for part in x.parts):
        return x
    parts, slip = [rewritten(part, rng, slips) for part in x.parts], rng.random() < slips
    match x.op, parts:
        case "product", [a, b]:
            return (a.T @ b.T).T if slip else rng.choice([(b.T @ a.T).T, (a + B) @ b - B @ b])
        case "sum", [a, b]:
            return b + a.T if slip else b + a
        case "inverse", [a]:  # the resolvent identity
            other = inverse(a + Q)
            return other + (inverse(a) @ other @ Q if slip else inverse(a) @ Q @ other)
        case "transpose", [a]:
            return a if slip else a.T
        case "multiple", [a]:
            return multiple(x.data + int(slip) + -1, a) + a
    return x


def test_it_agrees_with_evaluation_on_random_expressions():
    rng, seen = random.Random(0), {True: 0, False: 0, None: 0}
    for _ in range(250):
        a = random_term(rng, 3)
        b = rewritten(a, rng, rng.choice([0, 0.3]))
        seen[proved := is_proved(a, b)] += 1
        assert proved is None or proved == holds(a, b)
    assert seen[True] > 100 and seen[False] > 25 and seen[None] < 25


def test_it_proves_exactly_the_near_misses_of_the_difference_formula_that_hold():
    def step(X):
        K = X @ H.T @ inverse(H @ X @ H.T + R)
        return A @ (X - K @ H @ X) @ A.T, A @ (I - K @ H)

    (P_1, B_P), (Q_1, B_Q) = step(P), step(Q)
    factors = [B_P, B_Q, B_P.T, B_Q.T, A, A.T]
    candidates = [left @ middle @ right for left in factors for middle in (P - Q, Q - P) for right in factors]
    proved = [x for x in candidates if is_proved(P_1 - Q_1, x)]
    assert proved == [x for x in candidates if holds(P_1 - Q_1, x)] == [B_P @ (P - Q) @ B_Q.T, B_Q @ (P - Q) @ B_P.T]


@pytest.mark.parametrize("d", [1, 2])
def test_a_law_of_small_matrices_is_not_proved(d):
    """By the theorem of Amitsur and Levitzki the standard polynomial of degree 2d vanishes up to the dimension d."""
    letters = [letter(f"X{k}", ("u",), ("u",)) for k in range(2 * d)]
    words = [[], []]
    for order in permutations(range(2 * d)):
        odd = sum(i > j for n, i in enumerate(order) for j in order[n:]) % 2
        words[odd].append(reduce(matmul, (letters[k] for k in order)))
    even, odd = (reduce(add, parts) for parts in words)
    assert holds(even, odd, (d, 0, 0)) and not holds(even, odd, (d + 1, 0, 0))
    assert is_proved(even, odd) is False


def test_an_error_deep_in_the_series_is_seen():
    deep = reduce(matmul, [A - multiple(fmpq(k), I) for k in range(2, 19)] * 2)  # it vanishes at any base point
    assert is_proved(inverse(I + P) + deep, inverse(I + P)) is False


def test_a_one_sided_inverse_does_not_become_two_sided():
    assert not is_proved(H.T @ inverse(H @ H.T) @ H, I)
    with pytest.raises(Rejected, match="not square"):
        constant(("u",), ("s",), [(0, 0)])


def test_the_blocks_of_a_symmetric_matrix_are_not_all_symmetric():
    top, bottom = selection(("u", "u"), 0, 1), selection(("u", "u"), 1, 2)
    S = letter("S", ("u", "u"), ("u", "u"))
    steps = [Step("hypothesis", equal(S.T, S), (), ())]
    checker, corner = Checker(lambda _: None), top @ S @ bottom.T
    checker.proved([equal(S.T, S)], [*steps, Step("algebra", equal(corner.T, bottom @ S @ top.T), (0,), ())])
    with pytest.raises(Rejected):
        checker.proved([equal(S.T, S)], [*steps, Step("algebra", equal(corner.T, corner), (0,), ())])
