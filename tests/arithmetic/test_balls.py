"""Balls enclose the true values, never guess a branch, and certify or dismiss apparent violations."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from mpmath import mp

from riccati_strategies import Case, trajectories
from riccati_verify import AtMost, Loewner, claim
from riccati_verify.arithmetic import (
    Float64,
    Mpmath,
    Verdict,
    eye,
    inverse_square_root,
    matrix,
    maximum,
    norm,
    number,
    rank,
    smallest_eigenvalue,
    sqrt,
    square_root,
    stack,
    stein,
    trace,
    using,
    where,
)
from riccati_verify.arithmetic.ball_numbers import Ball, Uncertain
from riccati_verify.arithmetic.balls import Balls
from riccati_verify.evidence import require
from riccati_verify.runner.findings import describe
from riccati_verify.runner.inputs import lift
from riccati_verify.runner.trial import Trial
from riccati_verify.theory.riccati import iterate, propagator

FORMULAS = {
    "iterate": lambda system, P, t: iterate(system, P, t).entries,
    "norm": lambda system, P, t: norm(propagator(system, P, t)),
    "norms of a stack": lambda system, P, t: norm(stack([system.A, P, 0 * P])),
    "least eigenvalue": lambda system, P, t: smallest_eigenvalue(iterate(system, P, t) - eye(system.d) / 3),
    "root": lambda system, P, t: square_root(P / 3).entries,
    "inverse root": lambda system, P, t: inverse_square_root(P / 3 + eye(system.d)).entries,
    "Cholesky": lambda system, P, t: (system.R / 3).cholesky().entries,
    "Stein": lambda system, P, t: stein(system.A / (2 * norm(system.A)), P).entries,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_narrow_balls_contain_the_value_at_a_higher_precision(name):
    rng = np.random.default_rng(0)
    for _ in range(12):
        case, values = trajectories(max_d=4, max_t=4).sample(rng, wide=False), []
        for arithmetic in Balls(200), Mpmath(2000):
            with using(arithmetic):
                values.append(np.ravel(FORMULAS[name](**{key: lift(value) for key, value in case.values.items()})))
        with using(Balls(2000)):
            for ball, true in zip(*values, strict=True):
                assert ball.interval.overlaps(arb(true) + arb(0, 2.0**-900))
                assert ball.interval.rad() < 2.0**-30


def test_eigenvalues_allow_for_every_matrix_in_the_ball():
    with using(Balls()):
        M = matrix([[Ball(arb(2, 0.25)), Ball(arb(0, 0.5))], [Ball(arb(0, 0.5)), 2]])
        assert smallest_eigenvalue(M).interval.contains(arb(1.5))
        assert square_root(M @ M).entries[0, 1].interval.contains(arb(0.5))


def test_a_maximum_encloses_both_candidates():
    with using(Balls()):
        largest = maximum([Ball(arb(1, 0.001)), Ball(arb(1.2, 0.5))]).interval
    assert largest.contains(arb(1.69)) and largest.contains(arb(1))


@pytest.mark.parametrize(
    "guess",
    [
        lambda x: where(x < 1, 0, 1),
        lambda x: where(x >= 1, 0, 1),
        lambda x: x == 1,
        lambda x: x != 1,
        lambda x: bool(x - 1),
        lambda x: max(x, 1),
        lambda x: np.array([x, x + 2.0**-300]).max(),
        lambda x: require(x <= 1, "too large"),
        lambda x: rank(matrix([[x, 1], [1, 1]])),
        lambda x: float(x),
        lambda x: x + mp.mpf(1) / 3 > 0,
    ],
)
def test_what_a_ball_cannot_tell_is_not_guessed(guess):
    with using(Balls()), pytest.raises((Uncertain, TypeError)):
        guess(number(1) / 3 * 3)


def trial(check, **values):
    return Trial(claim("mine", kind="bound", pinned=[values])(check), Case(values))


@pytest.mark.parametrize(
    "check",
    [
        lambda P: AtMost(trace(P), sqrt(2) * norm(P)),
        lambda P: Loewner(P, square_root(P)),
        lambda P: AtMost(norm(P) * (1 + number(2) ** -100), norm(P)),
    ],
)
def test_a_violation_is_certified_and_not_dismissed(check):
    violating = trial(check, P=[[2, 0], [0, Fraction(5, 3)]])
    assert "rigorous" in describe(violating, violating.confirm()).confirmed_in
    assert violating.dismissal() is None


def test_a_violation_that_balls_cannot_follow_keeps_mpmath():
    def branching(P):
        try:
            factor = 2 if sqrt(norm(P)) ** 2 < norm(P) else 3
        except Exception:
            factor = 2
        return AtMost(factor * norm(P), norm(P))

    violating = trial(branching, P=[[2, 1], [1, 1]])
    assert describe(violating, violating.confirm()).confirmed_in.startswith("mpmath")


def test_rounding_is_dismissed_and_a_tie_is_left_to_mpmath():
    cancelling = trial(lambda P: AtMost(norm(P), norm((P * 2**70 + P) - P * 2**70) + 1), P=[[2, 1], [1, 3]])
    assert cancelling.judge(Float64()).verdict == Verdict.SUSPECT
    assert cancelling.dismissal().ratio == pytest.approx(0.7835, abs=1e-4)
    tied = trial(lambda P: AtMost(norm(P) ** 2, norm(P @ P)), P=[[2, 1], [1, 3]])
    assert tied.dismissal() is None
    assert tied.confirm().verdict == Verdict.HOLDS
