from math import log, sqrt

import numpy as np
import pytest

from riccati_verify.arithmetic import Mpmath, chi_square_distribution, matrix, using
from riccati_verify.theory.sampling import covariance_scale, least_ensemble_size, mean_scale, retained_variance

P0 = [[3, 1, 0], [1, 3, 0], [0, 0, 0]]  # norm 4, trace 6
L = log(4 / 0.1)


def test_the_scales_are_those_printed_in_the_paper():
    x = (6 / 4 + L) / 99
    assert covariance_scale(matrix(P0), 100, 0.1) == pytest.approx(6 * 4 * (sqrt(x) + x))
    assert mean_scale(matrix(P0), 100, 0.1) == pytest.approx(sqrt(6 / 100) + sqrt(2 * 4 * L / 100))
    assert retained_variance(2, 100, 0.1) == pytest.approx((1 - sqrt(2 / 99) - sqrt(2 * L / 99)) ** 2)
    assert retained_variance(2, 5, 0.1) == 0


def test_the_least_ensemble_size_just_meets_the_threshold_at_every_precision():
    N = least_ensemble_size(matrix(P0), 2, 0.1)
    assert N - 2 < 48 * (6 / 4 + 2 + L) <= N - 1
    with using(Mpmath()):
        assert least_ensemble_size(matrix(P0), 2, 0.1) == N


@pytest.mark.parametrize("x", [1e-30, 0.5, 40.0])
def test_the_lower_tail_keeps_its_relative_accuracy(x):
    expected = pytest.approx(-np.expm1(-x / 2), rel=1e-12, abs=0)
    assert chi_square_distribution(2, x) == expected
    with using(Mpmath()):
        assert float(chi_square_distribution(2, x)) == expected
