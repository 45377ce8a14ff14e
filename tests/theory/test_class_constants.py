"""The constants of the class C(p, p̄), against closed forms and against plain runs far beyond their horizon."""

import numpy as np
import pytest

from riccati_strategies import System, class_members
from riccati_verify.arithmetic import Float64, Mpmath, matrix, norm, ones, smallest_eigenvalue, stack, using
from riccati_verify.errors import InputError
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.constants.accuracy import Accuracy, covariance_error
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.mean_errors import unforced_error
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import TooSlow, Unsettled
from riccati_verify.theory.constants.trajectories import RESOLUTION, Pair, Trajectory
from riccati_verify.theory.riccati import propagators, trajectory

NAMES = ("p_star", "p_bar_star", "p_bar_unstable", "cross_constant", "initial_loop_constant", "loop_constant")
# Its stable Jordan block is unobserved, and its powers peak near t = 255.
LATE_PEAK = System.of([[2, 0, 0], [0, 255 / 256, 1], [0, 0, 255 / 256]], [[1, 0, 0]])


def class_of(case):
    return CovarianceClass.of(lift(case["system"]), lift(case["p"]), lift(case["p_bar"]))


def constants(case):
    bounds = class_of(case)
    return np.array([getattr(bounds, name) for name in NAMES], float)


def test_a_scalar_class_has_its_closed_forms():
    bounds = CovarianceClass.of(lift(System.of(2, 1)), 1, 8)
    assert (bounds.p_star, bounds.p_bar_star, bounds.steady.rate, bounds.c_Q, bounds.t_0) == (1, 8, 3 / 4, 1 / 6, 1)
    t = np.arange(30)
    assert bounds.envelope(bounds.clock.up_to(29)).forecast == pytest.approx(2.0**t / (1 + (4.0**t - 1) / 3))


def test_a_supremum_that_is_only_a_limit_is_reported_just_beyond_it():
    flow = Trajectory.of(lift(System.of(2, 1)), matrix([[1]]))
    assert flow.ceiling() == pytest.approx(3 * (1 + RESOLUTION), rel=1e-12)


@pytest.mark.parametrize("arithmetic", [Float64(), Mpmath()])
def test_a_peak_far_beyond_the_first_block_of_times_is_found(arithmetic):
    sizes = norm(stack(trajectory(lift(LATE_PEAK), matrix(np.eye(3)), 1000)))
    assert sizes.argmax() > 200
    with using(arithmetic):
        assert float(CovarianceClass.of(lift(LATE_PEAK), 1, 1).p_bar_star) == pytest.approx(sizes.max(), rel=1e-10)


@pytest.mark.parametrize("seed", range(25))
def test_the_constants_bound_a_long_run(seed):
    case = class_members(max_d=4).sample(np.random.default_rng(seed), wide=False)
    bounds, rounding = class_of(case), 1 + 1e-8
    system, run = bounds.system, trajectory(bounds.system, lift(case["P"]), 200)
    assert norm(stack(run)).max() <= bounds.p_bar_star * rounding
    assert bounds.p_star <= smallest_eigenvalue(system.unstable_block(stack(run))).min() * rounding
    for s, C in [(0, bounds.initial_loop_constant), (3, bounds.loop_constant), (200, bounds.loop_constant)]:
        sizes = norm(stack(propagators(system, run[s], 100)))
        assert (sizes <= C * bounds.steady.rate ** np.arange(101) * rounding).all()


@pytest.mark.parametrize("seed", range(20))
def test_no_tail_bound_ends_a_run_before_its_peak(seed, monkeypatch):
    """Offering to stop after every single step changes no supremum."""
    case = class_members(max_d=4, min_gap=1 / 8).sample(np.random.default_rng(seed), wide=False)

    def suprema():
        accuracy, bounds = Accuracy.of(lift(case["system"]), lift(case["P"])), class_of(case)
        pair = Pair.of(bounds.steady, lift(case["P"]), lift(case["Q"]))
        errors = covariance_error(pair), pair.loop_constant(), unforced_error(pair.first, ones(bounds.system.d))
        theorems = accuracy.covariance_constant, accuracy.mean_constant, accuracy.limiting_mean_constant
        return [*constants(case), bounds.t_0, pair.first.unstable_floor(), pair.first.loop_constant, *errors, *theorems]

    monkeypatch.setattr("riccati_verify.theory.constants.spans._FIRST_TIMES", 256)
    patient = suprema()
    monkeypatch.setattr("riccati_verify.theory.constants.spans._FIRST_TIMES", 1)
    monkeypatch.setattr("riccati_verify.theory.constants.spans._LARGEST_BLOCK", 0)
    assert suprema() == pytest.approx(patient, rel=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_stack_and_mpmath_give_the_constants_of_single_cases(seed):
    cases = class_members(max_d=3).sample(np.random.default_rng(seed), 5, wide=False)
    singles = np.transpose([constants(cases.member(index)) for index in range(5)])
    with using(Float64(5)):
        assert constants(cases) == pytest.approx(singles, rel=1e-8)
    with using(Mpmath()):
        assert constants(cases.member(0)) == pytest.approx(singles[:, 0], rel=1e-8)


@pytest.mark.parametrize(("p", "p_bar"), [(2, 1), (0, 1), (float("nan"), 1)])
def test_an_empty_class_is_refused(p, p_bar):
    with pytest.raises(InputError, match="0 < p ≤ p̄"):
        CovarianceClass.of(lift(System.of(2, 1)), p, p_bar)


def test_no_tail_bound_is_given_too_far_from_the_steady_state():
    with pytest.raises(Unsettled):
        SteadyFilter(lift(System.of(2, 1))).tail(3.001)


def test_a_run_that_cannot_be_closed_gives_no_constant(monkeypatch):
    monkeypatch.setattr("riccati_verify.theory.constants.spans._WHOLE_RUN", 1000)
    with pytest.raises(TooSlow, match="forgets too slowly"):
        Trajectory.of(lift(LATE_PEAK), matrix(np.eye(3))).ceiling()
