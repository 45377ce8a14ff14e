"""The whole-run filter and smoother. `conform` checks their accuracy, in tests/conformance."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from riccati_verify import InputError, kalman_filter, kalman_smoother

MODEL = {
    "m": [0, 1],
    "P": np.eye(2),
    "A": [[1, 1], [0, 1]],
    "Q": np.diag([0, 0.5]),
    "H": np.eye(2),
    "R": [[2, 1], [1, 2]],
}
Y = np.array([[1, 2], [np.nan, 1], [np.nan, np.nan], [4, 0]])


def test_single_matrices_stand_for_stacks_and_masks_for_gaps():
    stacks = {name: np.repeat([MODEL[name]], 3 + (name in "HR"), axis=0) for name in "AQHR"}
    whole = kalman_smoother(**MODEL | stacks, y=Y)
    masked = np.ma.masked_equal(np.nan_to_num(Y, nan=-999), -999)
    for run in (kalman_smoother(**MODEL, y=masked), kalman_filter(**MODEL, y=Y.tolist())):
        for name, value in run.items():
            np.testing.assert_allclose(value, whole[name], atol=1e-13)
    assert "smoothed_means" not in run and not whole["gains"][1, :, 0].any()


def test_one_step():
    run = kalman_smoother(**MODEL, y=Y[:1])
    assert run["log_likelihood"] == pytest.approx(multivariate_normal([0, 1], [[3, 1], [1, 3]]).logpdf(Y[0]))
    np.testing.assert_allclose(run["smoothed_covariances"], run["filtered_covariances"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2]}, "y must have shape"),
        ({"y": [[1, np.inf]]}, "infinite"),
        ({"y": [[1, 2j]]}, "real numbers"),
        ({"y": [[1, 2], [3]]}, "real numbers"),
        ({"y": np.zeros((0, 2))}, "empty"),
        ({"A": np.ones((4, 2, 2))}, r"A must have shape \(2, 2\) or \(3, 2, 2\)"),
        ({"Q": [np.eye(2), np.eye(2), -np.eye(2)]}, r"Q\[2\] must be positive semidefinite"),
        ({"R": np.ones((2, 2))}, "R must be positive definite"),
        ({"A": 1e200 * np.eye(2)}, "range of float64"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        kalman_smoother(**MODEL | {"y": Y} | change)
