"""The machinery under the claims on the localized ensemble, against routes that the claims do not take."""

from math import gamma

import numpy as np
import pytest
from scipy import integrate, stats

from riccati_strategies import System
from riccati_verify.arithmetic import matrix
from riccati_verify.claims.cases.ensembles import CertifiedEnsemble, certified_ensembles
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.closed_forms.two_blocks import TwoBlocks
from riccati_verify.theory.constants.gaussian_maximum import maximum_moment, probability_of_any, variance_error_tail
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import gain


@pytest.mark.parametrize("size", [1, 2, 16])
@pytest.mark.parametrize("q", [1, 1.5, 64])
def test_the_moment_of_one_block_is_that_of_the_chi_law(size, q):
    exact = np.sqrt(2) * (gamma((size + q) / 2) / gamma(size / 2)) ** (1 / q)
    assert maximum_moment(size, q, 1) == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(("size", "q"), [(1, 1), (1, 64), (16, 1), (16, 64)])
def test_the_quadrature_keeps_its_stated_accuracy_at_the_largest_J(size, q):
    def integrand(x):
        return q * x ** (q - 1) * -np.expm1(2.0**64 * stats.chi.logcdf(x, size))

    exact = sum(integrate.quad(integrand, x, x + 1)[0] for x in range(24)) ** (1 / q)
    assert maximum_moment(size, q, 2**64) == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(("J", "N", "s"), [(1, 5, 0.5), (16, 5, 1.5), (64, 20, 0.9), (1024, 3, 6.0)])
def test_sampled_members_follow_the_law_of_the_largest_variance_error(J, N, s):
    variances = np.random.RandomState(0).standard_normal((1000, J, N)).var(axis=-1, ddof=1)
    missed = int((abs(variances - 1).max(axis=-1) > s).sum())
    assert stats.binomtest(missed, 1000, probability_of_any(variance_error_tail(N, s), J)).pvalue > 1e-3


def test_a_tiny_probability_survives_the_union():
    assert probability_of_any(1e-30, 3) / 1e-30 == pytest.approx(3)


def test_two_blocks_reach_their_limits_from_an_unequal_start():
    pair = TwoBlocks(1.5, 1 / 16)
    run = ThreeFlows(pair.model, matrix([[3, -1], [-1, 1 / 2]]), matrix(np.eye(2)), 320)
    assert run.ensemble.entries[-1].diagonal() == pytest.approx(pair.localized_limit.entries.diagonal())
    assert run.exact.entries[-1] == pytest.approx(pair.exact_limit.entries)
    assert run.gain_distance(run.gains, gain(pair.model, run.exact))[-1] == pytest.approx(pair.gain_error)
    assert run.mean_errors(run.P / 3).forecast.entries[-1, 0, 0] == pytest.approx(pair.mean_error_variance)


def test_a_coupling_from_the_stable_modes_leaves_a_gain_error_that_dies():
    block = lift(System.of([[2, 0], [0, 1 / 2]], [[1, 1]]))
    model = BlockModel.of([block] * 2, matrix(np.kron([[0, 1], [1, 0]], [[0, 1], [0, 1]]) / 16), 2.0, 1.0)
    run = ThreeFlows(model, model.identity, model.identity, 100)
    errors = run.gain_distance(run.gains, gain(model, run.exact))
    assert errors[1] > 1e-3
    assert errors[-1] < 1e-14


@pytest.mark.parametrize("seed", range(20))
def test_a_drawn_experiment_meets_the_hypotheses(seed):
    case = certified_ensembles().sample(np.random.default_rng(seed), wide=False)
    names = "model", "t", "starts", "fraction", "offset", "tilt", "correlation"
    setup = CertifiedEnsemble(*lift(tuple(case[name] for name in names)))
    rounding = 1e-13 * setup.thresholds.reference.p
    assert 0 < setup.model.epsilon <= setup.thresholds.epsilon
    assert setup.accuracy.z0 <= setup.thresholds.theta + rounding
    assert setup.run.P_N.eigenvalues().min() >= -rounding
    assert setup.accuracy.ensemble.stable and setup.accuracy.exact.stable
