"""`steady_covariance` on ill-conditioned equations, against exact answers and against SciPy."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from scipy.linalg import solve_discrete_are

from riccati_verify import InputError, check, steady_covariance
from riccati_verify.arithmetic import Mpmath, matrix, to_float64, using
from riccati_verify.theory.riccati import riccati
from riccati_verify.theory.solvers import stabilizing
from riccati_verify.theory.solvers.compensated import Compensated
from riccati_verify.theory.solvers.doubling import steady_by_doubling
from riccati_verify.theory.solvers.refinement import RiccatiEquation, refined
from riccati_verify.theory.system import System

I = np.eye


def chain(d):
    return 1.1 * I(d) + I(d, k=1)


def exactly(A, H, R, Q):
    with using(Mpmath(700)):
        system, noise = System(matrix(A), matrix(H), matrix(R)), matrix(Q)
        P = steady_by_doubling(system, noise, system.identity)
        assert abs((riccati(system, P) + noise - P).entries).max() < 1e-100
        return to_float64(P)


def error(P, exact):
    return abs(P - exact).max() / abs(exact).max()


def turned(A, H, R, Q):
    V = np.linalg.qr(np.random.default_rng(0).normal(size=A.shape))[0]
    return V @ A @ V.T, H @ V.T, R, (V @ Q @ V.T + (V @ Q @ V.T).T) / 2


def in_odd_units(A, H, R, Q):
    s = 10 ** np.random.default_rng(0).uniform(-5, 5, len(A))
    return A * s[:, None] / s, H / s, R, Q * np.outer(s, s)


DENSE = np.random.default_rng(3).normal(size=(9, 6))
EQUATIONS = {
    "a chain": (chain(17), I(17), I(17), 0 * I(17)),
    "a chain with noise": (chain(18), I(18), I(18), I(18)),
    "a chain seen at its end": (chain(10), I(1, 10), I(1), I(10)),
    "many modes for one sensor": (np.diag(np.linspace(1.1, 2, 10)), np.ones((1, 10)), I(1), I(10)),
    "all but equal sensor errors": (DENSE[:6], DENSE[6:8], np.array([[1, 1 - 1e-9], [1 - 1e-9, 1]]), I(6)),
    "precise sensors, noise of rank one": (DENSE[:6], DENSE[6:], 1e-14 * I(3), np.ones((6, 6))),
    "more sensors than states": (DENSE[:6], DENSE, np.diag(10.0 ** np.arange(-4, 5)), 0 * I(6)),
}


@pytest.mark.parametrize("change", [lambda *equation: equation, turned, in_odd_units], ids=["plain", "turned", "units"])
@pytest.mark.parametrize("name", EQUATIONS)
def test_ill_conditioned_equations_are_solved_as_well_as_by_scipy(name, change):
    A, H, R, Q = change(*EQUATIONS[name])
    exact = exactly(A, H, R, Q)
    ours = error(steady_covariance(A, H, R, Q), exact)
    assert ours < 1e-12
    try:
        assert ours <= max(error(solve_discrete_are(A.T, H.T, Q, R), exact), 1e-14)
    except (np.linalg.LinAlgError, ValueError):
        assert name != "a chain with noise"


@pytest.mark.parametrize(("r", "stable"), [(8, 0), (10, 0), (24, 0), (12, 40)])
def test_one_sensor_for_many_growing_modes_gives_the_inverse_of_a_cauchy_matrix(r, stable):
    growing = np.linspace(1.1, 2, r)
    z = [fmpq(*x.as_integer_ratio()) for x in growing]
    exact = np.pad(np.array(fmpq_mat([[1 / (x * y - 1) for x in z] for y in z]).inv().tolist(), float), (0, stable))
    A, H = np.diag(np.r_[growing, np.linspace(-0.9, 0.9, stable)]), np.ones((1, r + stable))
    assert error(steady_covariance(A, H, [1]), exact) < 1e-13
    if r <= 12:
        assert check({"A": A, "H": H, "P0": 0}, discrete=True).steady_covariance.trace == pytest.approx(
            np.trace(exact), rel=1e-11
        )


def test_a_chain_too_long_for_more_bits_mirrors_every_eigenvalue():
    P = steady_covariance(chain(210), I(210), np.ones(210))
    assert np.linalg.slogdet(I(210) + P)[1] == pytest.approx(420 * np.log(1.1), rel=1e-12)


@pytest.mark.parametrize("d", [3, 40])
def test_a_wrong_start_is_never_returned(monkeypatch, d):
    rng = np.random.default_rng(d)
    A, H = 1.5 * rng.normal(size=(d, d)) / d**0.5, rng.normal(size=(d, d))
    right = steady_covariance(A, H, I(d))
    monkeypatch.setattr(stabilizing, "steady_state_on", lambda U, _: 0 * U @ U.T)  # a solution, but not stabilizing
    assert right.any() and error(steady_covariance(A, H, I(d)), right) < 1e-12


def test_newtons_method_measures_the_error_and_refuses_an_unstable_loop():
    equation = RiccatiEquation(*np.array([2.0, 1, 1, 0]).reshape(4, 1, 1))
    assert refined(equation, np.array([[3.1]])).P.item() == 3
    with pytest.raises(ArithmeticError), np.errstate(all="ignore"):
        refined(equation, np.zeros((1, 1)))


def test_an_unseen_mode_of_a_large_model_is_refused_without_more_bits(monkeypatch):
    monkeypatch.delattr(stabilizing, "solved_with_more_bits")
    with pytest.raises(InputError, match="not detectable"):
        steady_covariance(np.diag(np.linspace(0, 1.5, 60)), I(60)[:-1], np.ones(59), np.ones(60))


def test_compensated_products_have_more_bits():
    rng = np.random.default_rng(0)
    M, C = rng.normal(size=(4, 30)), rng.normal(size=(30, 30))
    fractions = np.frompyfunc(Fraction, 1, 1)
    high, low = Compensated(M).congruence(C).plus(Compensated(M[:, :4] / 3))
    exact = fractions(M) @ fractions(C) @ fractions(M.T) + fractions(M[:, :4] / 3)
    assert abs(fractions(high) + fractions(low) - exact).max() < 1e-18


@pytest.mark.parametrize("noise", [[1, 1, 1, 1], [1, 0, 0, 0], [0, 0, 0, 0]])
@pytest.mark.parametrize("seed", range(4))
def test_each_variance_is_accurate_in_its_own_units(noise, seed):
    """The last state is unobserved and drives nothing, so no balancing can find its scale."""
    A = np.array([[0.5, 1, 0.5, 0], [-0.5, 0.5, 0, 0], [0, 0, 2.25, 0], [1, 0, 1, -0.75]])
    H, Q, s = np.array([[1.0, 0, 1, 0]]), np.diag(noise), 2.0 ** np.random.default_rng(seed).integers(-60, 60, 4)
    P = steady_covariance(A * s[:, None] / s, H / s, [1], Q * np.outer(s, s)) / np.outer(s, s)
    assert error(P, exactly(A, H, I(1), Q)) < 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_precise_sensors_do_not_see_the_rounding_of_a_singular_noise(seed):
    b = np.random.default_rng(seed).normal(size=(6, 1))
    P = steady_covariance(DENSE[:6] / 4, DENSE[6:], 1e-16 * I(3), b @ b.T)
    assert error(P, b @ b.T) < 1e-11
