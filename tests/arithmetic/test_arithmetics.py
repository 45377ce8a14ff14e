"""Each arithmetic against the others, and the shared linear algebra against NumPy and SciPy."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from mpmath import mp

from riccati_strategies import block_models, trajectories
from riccati_verify.arithmetic import (
    Float64,
    Irrational,
    Modular,
    Mpmath,
    Rational,
    characteristic_polynomial,
    matrix,
    maximum,
    norm,
    sqrt,
    square_root,
    stack,
    to_float64,
    using,
    zeros,
)
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.blocks import block_norms, decay_norm, loc_norm
from riccati_verify.theory.riccati import iterate, propagator
from riccati_verify.theory.steady import steady_state

ARITHMETICS = [Float64(), Mpmath(), Rational(), Modular()]
FORMULAS = [iterate, propagator, lambda system, *_: steady_state(system)]


def evaluate(formula, case, arithmetic):
    with using(arithmetic):
        return formula(lift(case["system"]), lift(case["P"]), case["t"]).entries


@pytest.mark.parametrize("formula", FORMULAS)
@given(trajectories(max_d=4, max_t=4, admissible=True).strategy(wide=False))
@settings(max_examples=30)
def test_one_formula_gives_one_answer_in_every_arithmetic(formula, case):
    exact = np.frompyfunc(lambda x: Fraction(int(x.p), int(x.q)), 1, 1)(evaluate(formula, case, Rational()))
    size = float(abs(exact).max())
    assert abs(evaluate(formula, case, Float64()) - exact.astype(float)).max() <= 1e-6 * size
    with using(Mpmath(256)):
        assert abs(evaluate(formula, case, Mpmath(256)) - matrix(exact).entries).max() <= 1e-60 * size
    with using(Modular()):
        assert (evaluate(formula, case, Modular()) == matrix(exact).entries).all()


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("seed", range(5))
def test_a_stack_agrees_with_its_cases(formula, seed):
    cases = trajectories(min_t=1, admissible=True).sample(np.random.default_rng(seed), 7, wide=False)
    alone = [evaluate(formula, cases.member(i), Float64()) for i in range(7)]
    np.testing.assert_allclose(evaluate(formula, cases, Float64(7)), alone, rtol=1e-9, atol=1e-9)


@given(trajectories(max_d=3, min_gap=1 / 8).strategy(wide=False))
@settings(max_examples=30)
def test_the_steady_state_is_scipys(case):
    system = case["system"]
    expected = scipy.linalg.solve_discrete_are(system.A.T, system.H.T, 0 * system.A, system.R)
    assert np.linalg.norm(to_float64(steady_state(lift(system))) - expected) < 1e-6 * np.linalg.norm(expected)


@pytest.mark.parametrize("arithmetic", [Float64(), Mpmath()])
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (4, 2), (3, 3)])
def test_norms_roots_and_polynomials(arithmetic, shape):
    values = np.random.default_rng(0).integers(-9, 10, (2, *shape)).astype(float)
    with using(arithmetic):
        M = stack(map(matrix, values))
        root = square_root(M @ M.T)
        np.testing.assert_allclose(norm(M).astype(float), np.linalg.norm(values, 2, axis=(1, 2)))
        np.testing.assert_allclose(to_float64(root @ root), values @ values.mT, atol=1e-10)
        polynomial = characteristic_polynomial(matrix(values[0] @ values[0].T))
        np.testing.assert_allclose(np.array(polynomial, float), np.poly(values[0] @ values[0].T), atol=1e-6)


@given(block_models(max_block=3))
@settings(max_examples=30)
def test_block_norms_follow_their_definitions(given_model):
    model, A = lift(given_model), given_model.A
    norms = np.array([[np.linalg.norm(A[j, k], 2) for k in model.states] for j in model.states])
    weights = [[(1 + abs(j - k)) ** model.alpha for k in range(model.J)] for j in range(model.J)]
    np.testing.assert_allclose(block_norms(model.A, model.states), norms)
    assert loc_norm(model.A, model.states) == pytest.approx(max(*norms.sum(0), *norms.sum(1)))
    assert decay_norm(model.A, model.alpha, model.states) == pytest.approx((weights * norms).max())


def test_mpmath_products_keep_every_scale_and_every_nan():
    with using(Mpmath(64)):
        M = matrix([[mp.ldexp(3, 500), mp.ldexp(-5, -500)], [0, 1]])
        assert (M @ M.T).entries[0, 1] == mp.ldexp(-5, -500)
        assert mp.isnan((matrix([[mp.nan, 1]]) @ M).entries[0, 0])
        assert mp.isnan(maximum([mp.one, mp.nan, mp.zero])) and mp.isnan(sqrt(-1))


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_empty_blocks_work_and_mistakes_raise(arithmetic):
    with using(arithmetic):
        assert not (zeros(2, 0) @ zeros(0, 0) ** -1 @ zeros(0, 2)).entries.astype(bool).any()
        assert norm(zeros(0, 2)) == 0
        with pytest.raises(ZeroDivisionError):
            matrix([[1, 2], [2, 4]]) ** -1
        with pytest.raises(ValueError, match=r"shape"):
            zeros(2, 2) + zeros(2, 1)


def test_exact_arithmetic_refuses_what_it_cannot_do():
    with using(Rational()), pytest.raises(Irrational):
        norm(matrix([[1, 2], [3, 4]]))
    with pytest.raises(ValueError, match="prime"):
        Modular(2**61 + 1)


@pytest.mark.parametrize("seed", range(30))
def test_the_quick_factorizations_keep_all_of_mpmaths_digits(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(2, 7)
    Z = rng.integers(-2, 3, (d, rng.integers(1, d + 1))) * 2.0 ** rng.integers(-20, 20, (d, 1))
    with using(Mpmath(128)):
        M, row = matrix(Z @ Z.T) / 3 * mp.ldexp(1, int(rng.integers(-400, 400))), matrix(1 + abs(Z[:1])) / 3
        values, (U, sigma, V) = M.eigenvalues(), row.svd()
    with using(Mpmath(400)):
        assert abs(values - M.eigh()[0]).max() <= norm(M) / 2**124
        assert norm(U @ V.T * sigma[0] - row) <= sigma[0] / 2**124 >= abs(sigma[0] - norm(row))


def test_a_nan_cannot_hide_behind_the_largest_eigenvalue():
    with using(Mpmath()), pytest.raises(ArithmeticError, match="NaN"):
        norm(matrix([[mp.nan, 0], [0, 2]]))
