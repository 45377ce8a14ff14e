"""The families of the ordinary model keep their promises exactly, in plain and wide cases and on stacks."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis.errors import InvalidArgument

from riccati_strategies import (
    Tape,
    TapeDraw,
    continuous_models,
    linear_models,
    matrices,
    noisy_trajectories,
    ordered_pairs,
    time_varying_models,
)
from riccati_verify.arithmetic import (
    Rational,
    block,
    characteristic_polynomial,
    eye,
    lyapunov,
    matrix,
    rank,
    stein,
    using,
)


def cases(family, count=150):
    """Single cases, and members of stacks."""
    rng = np.random.default_rng(0)
    return [family.sample(rng, 3).member(1) if k % 3 else family.sample(rng) for k in range(count)]


def least_minor(M):
    """Of a symmetric matrix: 0 or more if it is semidefinite, and above 0 if it is definite."""
    assert rank(M - M.T) == 0
    return min(characteristic_polynomial(-M))


PROMISES = {
    "invertible": lambda M: rank(M) == M.shape[0],
    "symmetric": lambda M: rank(M - M.T) == 0,
    "semidefinite": lambda M: least_minor(M) >= 0,
    "definite": lambda M: least_minor(M) > 0,
    "correlation": lambda M: least_minor(M) >= 0 and all(M.entries.diagonal() == 1),
    "stable": lambda M: least_minor(stein(M, eye(M.shape[0]))) > 0,
    "hurwitz": lambda M: least_minor(lyapunov(M, eye(M.shape[0]))) > 0,
}


@pytest.mark.parametrize("kind", PROMISES)
def test_each_kind_is_what_it_says(kind):
    with using(Rational()):
        assert all(PROMISES[kind](matrix(case["X"])) for case in cases(matrices(X=kind, max_d=6)))


@pytest.mark.parametrize("kind", ["symmetric", "semidefinite", "definite"])
def test_pairs_are_ordered_even_where_their_sum_rounds(kind):
    with using(Rational()):
        gaps = [matrix(case["Y"]) - matrix(case["X"]) for case in cases(ordered_pairs(kind), 600)]
        assert min(map(least_minor, gaps)) == 0
        assert {rank(gap) for gap in gaps} >= {0, 1, 2, 3}


def test_an_observable_pair_is_observable():
    with using(Rational()):
        for case in cases(continuous_models()):
            A, H = matrix(case["A"]), matrix(case["H"])
            assert rank(block([[H @ A**k] for k in range(A.shape[0])])) == A.shape[0]
            assert case["s"] > 0


def test_a_model_may_change_at_every_time():
    drawn = cases(time_varying_models(A="invertible", Q="definite", K="gain", w="weight", min_t=1, max_t=3), 60)
    with using(Rational()):
        for case in drawn:
            assert {len(case[name]) for name in "AHRQ"} == {case["t"] + 1}
            assert all(PROMISES["invertible"](matrix(A)) for A in case["A"])
            assert all(PROMISES["definite"](matrix(C)) for C in case["R"] + case["Q"])
            assert case["K"].shape == case["H"][-1].T.shape and 0 < Fraction(float(case["w"])) < 1
    independent = [case for case in drawn if "periodic" not in case.regimes]
    assert 30 < len(independent) < 60
    assert sum((case["A"][0] != case["A"][1]).any() for case in independent) > 5 / 6 * len(independent)


def test_the_ranges_are_wide():
    drawn = cases(linear_models(X="general"), 1500)
    for name in "HRQPX":
        sizes = [size for case in drawn if (size := abs(case[name]).max())]
        assert min(sizes) < 2.0**-20 and max(sizes) > 2.0**20
    gaps = np.array([abs(abs(np.linalg.eigvals(case["A"])) - 1).min() for case in drawn])
    assert (gaps == 0).any() and ((gaps > 2.0**-30) & (gaps < 2.0**-20)).any()
    assert max(len(case["A"]) for case in drawn) == 12 and max(case["t"] for case in drawn) == 40
    assert {"flat covariance", "graded covariance", "rank one matrix"} <= {r for case in drawn for r in case.regimes}


def test_stated_limits_are_kept():
    for case in cases(linear_models(max_d=3, max_d_y=1, min_t=1, max_t=2)):
        assert case["H"].shape in [(1, 1), (1, 2), (1, 3)] and case["t"] in (1, 2)
    assert {case["Q"].shape for case in cases(noisy_trajectories(d=2), 20)} == {(2, 2)}


def test_the_simplest_case_is_small_and_whole():
    case = linear_models(A="observable", X="invertible", P2="above P").build(TapeDraw(Tape()))
    assert {name: np.ravel(case[name]).tolist() for name in "HRX"} == {"H": [1], "R": [1], "X": [1]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: matrices(X="positive definite"),
        lambda: matrices(Y="above X", X="definite"),
        lambda: matrices(X="general", Y="above X"),
        lambda: linear_models(A="vector"),
        lambda: linear_models(maxd=3),
        lambda: noisy_trajectories(Q="dense"),
    ],
)
def test_a_wrong_kind_is_refused_at_once(make):
    with pytest.raises(InvalidArgument):
        make()
