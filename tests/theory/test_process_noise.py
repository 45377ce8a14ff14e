"""Discrete and continuous filters with process noise, against SciPy and against their own equations."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_are, solve_discrete_are

from riccati_verify.arithmetic import Irrational, Mpmath, OutOfDomain, Rational, matrix, norm, number, to_float64, using
from riccati_verify.theory.continuous import continuous_flow, continuous_steady_state, riccati_derivative
from riccati_verify.theory.noisy import noisy_riccati, noisy_steady_state, varying_trajectory
from riccati_verify.theory.system import System

A, H, R = np.array([[1, 1, 0], [0, 1, 2], [-1, 0, 0.5]]), np.array([[1.0, 0, 0], [0, 1, 1]]), np.diag([2.0, 0.5])
Q, P = np.diag([0, 0, 3.0]), np.ones((3, 3))
STEADY = [(noisy_steady_state, solve_discrete_are), (continuous_steady_state, solve_continuous_are)]


def system(A=A, H=H, R=R):
    return System(*map(matrix, (A, H, R)))


@pytest.mark.parametrize(("ours", "theirs"), STEADY)
def test_steady_states_agree_with_scipy_on_a_stack(ours, theirs):
    noises = np.array([Q, 2.0**-10 * Q, np.eye(3)])
    expected = [theirs(A.T, H.T, noise, R) for noise in noises]
    np.testing.assert_allclose(to_float64(ours(system(), matrix(noises))), expected, rtol=1e-9)


@pytest.mark.parametrize("scale", [2.0**-40, 1, 2.0**40])
def test_steady_states_have_all_the_digits_at_any_scale(scale):
    with using(Mpmath(400)):
        model, noise = system(R=scale * R), matrix(scale * Q)
        X, Y = noisy_steady_state(model, noise), continuous_steady_state(model, noise)
        assert norm(noisy_riccati(model, noise, X) - X) < number(2) ** -380 * scale
        assert norm(riccati_derivative(model, noise, Y)) < number(2) ** -380 * scale


@pytest.mark.parametrize(("steady", "stabilizing"), [(noisy_steady_state, 3), (continuous_steady_state, 4)])
def test_each_case_of_a_stack_has_its_own_fate(steady, stabilizing):
    sensors, noises = np.reshape([1, 0, 1], (3, 1, 1)), np.reshape([0, 1, 5], (3, 1, 1))
    found = to_float64(steady(system([[2]], sensors, [[1]]), matrix(noises))).ravel()
    alone = to_float64(steady(system([[2]], [[1]], [[1]]), matrix([[5]]))).item()
    np.testing.assert_allclose(found, [stabilizing, np.nan, alone])


def test_without_noise_the_solution_is_the_stabilizing_one():
    scalar, none = system([[2]], [[1]], [[1]]), matrix([[0]])
    assert to_float64(noisy_steady_state(scalar, none)) == pytest.approx(3)
    assert to_float64(continuous_steady_state(scalar, none)) == pytest.approx(4)


@pytest.mark.parametrize("steady", [noisy_steady_state, continuous_steady_state])
def test_what_has_no_steady_state_says_why(steady):
    with using(Mpmath()), pytest.raises(OutOfDomain, match="detectable"):
        steady(system([[2]], [[0]], [[1]]), matrix([[1]]))
    with using(Rational()), pytest.raises(Irrational):
        steady(system(), matrix(Q))


@pytest.mark.parametrize("s", [0.01, 1, 30])
def test_the_flow_solves_the_differential_equation(s):
    def derivative(_, entries):
        X = entries.reshape(3, 3)
        return (A @ X + X @ A.T + Q - X @ H.T @ np.linalg.solve(R, H) @ X).ravel()

    expected = solve_ivp(derivative, (0, s), P.ravel(), "DOP853", rtol=1e-11, atol=1e-11).y[:, -1].reshape(3, 3)
    np.testing.assert_allclose(to_float64(continuous_flow(system(), matrix(Q), matrix(P), s)), expected, rtol=1e-7)


def test_one_step_refuses_a_time_varying_model():
    with pytest.raises(TypeError, match="varying_trajectory"):
        noisy_riccati(system(), (matrix(Q),), matrix(P))


def test_a_time_varying_model_takes_its_steps_in_order():
    with using(Rational()):
        steps = ([matrix([[x]]) for x in pair] for pair in [(2, 3), (1, 0), (1, 1), (1, 5)])
        assert [X.entry(0, 0) for X in varying_trajectory(*steps, matrix([[1]]))] == [1, 3, 32]
        assert noisy_riccati(system([[2]], [[1]], [[1]]), matrix([[1]]), matrix([[1]]), 2).entry(0, 0) == 4
