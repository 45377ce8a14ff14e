"""Mean errors in error coordinates, against two real filters; and the trap that a plain twin run sets."""

import numpy as np
import pytest
from numpy.random import RandomState

from riccati_strategies import System
from riccati_verify.arithmetic import Float64, Rational, matrix, norm, stack, to_float64, using
from riccati_verify.claims.cases.diagonal import DiagonalModel
from riccati_verify.claims.cases.sampled import one_unstable_mode, start
from riccati_verify.claims.paper import s06_theorem_mean_accuracy as mean_accuracy
from riccati_verify.evidence.judge import Verdict
from riccati_verify.runner.inputs import lift
from riccati_verify.runner.trial import Trial
from riccati_verify.theory.constants.mean_errors import (
    InnovationBounds,
    MeanErrors,
    mean_error_path,
    sample_innovation_peaks,
    sample_mean_error_peaks,
    sample_weighted_sums,
)
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.kalman import Gaussian, kalman_analysis, kalman_forecast
from riccati_verify.theory.riccati import innovation_covariance, trajectory
from riccati_verify.theory.sampling import sample_covariances

SKEWED = System.of([[3 / 2, 0], [0, 3 / 4]], [[1, 1], [0, 2]], [[2, 1], [1, 1]]).in_basis(
    [[1, 1], [0, 1]], [[1, -1], [0, 1]]
)
P0, P0_N = [[2, 1], [1, 3]], [[3, 1], [1, 2]]
DOUBLING = System.of(2, 1)


def twin_run(system, P, P_N, e, innovations):
    """Two filters that follow a growing truth, with their means subtracted at the end."""
    m = matrix(np.ones(e.shape))
    filters, path = [Gaussian(m, P), Gaussian(m + e, P_N)], []
    for iota in innovations:
        analysed = [kalman_analysis(system, forecast, system.H @ filters[0].mean + iota) for forecast in filters]
        path.append((filters[1].mean - filters[0].mean, analysed[1].mean - analysed[0].mean))
        filters = [kalman_forecast(system, state) for state in analysed]
    return path


def doubling_run():
    innovations = [matrix([[(-1) ** t]]) for t in range(61)]
    return lift(DOUBLING), matrix([[1]]), matrix([[9 / 8]]), matrix([[1 / 8]]), innovations


def test_error_coordinates_give_the_difference_of_two_filters_exactly():
    with using(Rational()):
        innovations = [matrix([[t], [1 - t]]) for t in range(6)]
        run = lift(SKEWED), matrix(P0), matrix(P0_N), matrix([[1], [-2]]), innovations
        for ours, (forecast, analysed) in zip(mean_error_path(*run), twin_run(*run), strict=True):
            assert (ours.forecast.data, ours.analysis.data) == (forecast.data, analysed.data)


def test_a_twin_run_loses_the_error_that_error_coordinates_keep():
    with using(Rational()):
        exact = to_float64(twin_run(*doubling_run())[-1][0])
    assert norm(twin_run(*doubling_run())[-1][0]) == 0 < abs(exact)
    assert list(mean_error_path(*doubling_run()))[-1].forecast.entries == pytest.approx(exact, rel=1e-12, abs=0)


def test_means_that_agree_in_every_bit_cannot_pass(monkeypatch):
    claim = mean_accuracy.mean_pathwise
    innovations = tuple([[(-1.0) ** t]] for t in range(61))
    case = claim.case(start(DOUBLING, [[1]], t=60, e_0=[[1 / 8]], innovations=innovations))
    assert Trial(claim, case).judge(Float64()).verdict == Verdict.HOLDS

    def vanishing(*run):
        """Right until the twin run's means agree, so that only its zeros can spoil the verdict."""
        for right, (forecast, _) in zip(mean_error_path(*run), twin_run(*run), strict=True):
            yield right if norm(forecast) else MeanErrors(forecast, forecast, right.xi)

    monkeypatch.setattr(mean_accuracy, "mean_error_path", vanishing)
    assert Trial(claim, case).judge(Float64()).verdict == Verdict.UNRESOLVED


def test_sampled_paths_are_those_of_the_recursion():
    """With the same normals, the closed forms and their tail bounds give the peaks of a long plain run."""
    trials, t = 8, 150
    with using(Float64(trials)):
        system, P, e = lift(SKEWED), matrix(P0), matrix([[1 / 8], [-1 / 4]])
        normals = RandomState(1).standard_normal((t + 1, trials, 2, 1))
        roots = [innovation_covariance(system, P_t).cholesky() for P_t in trajectory(system, P, t)]
        innovations = [root @ matrix(z) for root, z in zip(roots, normals, strict=True)]
        path = mean_error_path(system, P, matrix(P0_N), e, innovations)
        forecast, analysed, xi = (norm(stack(part)) for part in zip(*path, strict=True))
        pair = Pair.of(SteadyFilter(system), P, matrix(P0_N))

        assert sample_mean_error_peaks(pair, e, RandomState(1)) == pytest.approx((forecast + analysed).max(axis=0))
        weighted = (2.0 ** -np.arange(t + 1)) @ norm(stack(innovations))
        from_above = [
            (sample_innovation_peaks(pair.first, RandomState(1)), xi.max(axis=0)),
            (sample_weighted_sums(pair.first, InnovationBounds.of(pair.first), 1 / 2, 0, RandomState(1)), weighted),
        ]
    for bound, actual in from_above:
        assert (bound >= actual * (1 - 1e-12)).all()
        assert bound == pytest.approx(actual, abs=0.03)  # the bound on the rest of the weighted sum is 0.023


def test_the_root_mean_square_of_the_diagonal_models_is_that_of_sampled_errors():
    d, trials, rng = 5, 40_000, RandomState(0)
    spectrum = 1 / np.arange(1.0, d + 1) ** 2
    model = DiagonalModel.of(spectrum[1:], 1, True, 1 / 8)
    P, N = matrix(np.diag(spectrum)), round(model.n) + 1
    information = Trajectory.of(one_unstable_mode(d), P).information.entries
    assert np.trace(information) == pytest.approx(model.information)
    xi = np.linalg.cholesky(information) @ rng.standard_normal((trials, d, 1))
    e = np.sqrt(spectrum / N)[:, None] * rng.standard_normal((trials, d, 1))
    errors = e + (sample_covariances(P, N, trials, rng) - P.entries) @ xi
    assert np.sqrt((errors**2).sum() / trials) == pytest.approx(model.root_mean_square, rel=0.02)
