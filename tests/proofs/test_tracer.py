"""The tracer's own refusals. Later checks would catch most of these claims too, and so would hide a gap here."""

import itertools

import pytest

from riccati_strategies import ensemble_runs
from riccati_verify import Equal, claim
from riccati_verify.arithmetic import fold, sum_over
from riccati_verify.proofs.tracer.inputs import Setting
from riccati_verify.proofs.tracer.statement import trace
from riccati_verify.proofs.tracer.unknowns import Untraceable


def traced(check):
    mine = claim("mine", cases=ensemble_runs())(check)
    return trace(mine, list(mine.parameters), Setting())


def changing(P, t):
    steps = itertools.count()
    return Equal(fold(P, lambda X, _: X * next(steps), t), P)


def leaking(P, t):
    seen = []
    fold(P, lambda X, _: seen.append(X) or X, t)
    return Equal(seen[-1], P)


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (lambda P, t: Equal(sum_over(t, lambda _: P**t, P), P), "another time than its own"),
        (lambda P, t: Equal(fold(P, lambda X, _: P**t, t), P), "changes the form of its state"),
        (lambda P, t: Equal(fold(P**t, lambda X, _: X, t), P), "starts from a matrix that depends on t"),
        (lambda P, t: Equal(fold((P, P), lambda XY, _: XY[::-1], t)[0], P), "depend on each other"),
        (changing, "not the same each time"),
        (leaking, "from the middle of a recursion"),
        (lambda members: Equal(members[:, :1], members[:, :1]), "single members"),
    ],
)
def test_it_refuses(check, reason):
    with pytest.raises(Untraceable, match=reason):
        traced(check)


def test_symmetrized_makes_a_goal():
    names = traced(lambda system: Equal(system.A.symmetrized(), system.A)).goals.values()
    assert "the symmetry of a covariance" in names
