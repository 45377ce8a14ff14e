"""The four public functions against the paper's literal formulas at high precision, and on bad input."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag

from riccati_verify import InputError, etkf, kalman_update, localized_etkf, steady_covariance
from riccati_verify.arithmetic import Mpmath, matrix, to_float64, using
from riccati_verify.theory.ensemble import Ensemble, literal_analysis
from riccati_verify.theory.system import System


def problem(d, d_y, N, seed=0):
    rng = np.random.default_rng(seed)
    L = rng.normal(size=(d_y, d_y))
    return rng.normal(size=(d, N)), rng.normal(size=(d_y, d)), L @ L.T + np.eye(d_y), rng.normal(size=d_y)


def literal(E, H, R, y):
    with using(Mpmath(300)):
        system = System(matrix(np.eye(len(E))), matrix(H), matrix(R))
        return to_float64(literal_analysis(system, Ensemble.of(matrix(E)), matrix(y[:, None])).members)


@pytest.mark.parametrize("size", [(1, 1, 2), (3, 2, 6), (6, 3, 4), (7, 6, 4), (5, 4, 4), (2, 14, 15)])
@pytest.mark.parametrize("noise", [1e6, 1, 1e-3, 1e-8, 1e-16])
def test_etkf_is_the_literal_analysis_at_any_noise(size, noise):
    E, H, R, y = problem(*size)
    assert abs(etkf(E, H, noise * R, y) - literal(E, H, noise * R, y)).max() < 1e-12


@pytest.mark.parametrize("size", [(4, 3, 6), (7, 6, 4), (2, 14, 15)])
@pytest.mark.parametrize("precise", range(3))
def test_one_precise_observation_does_not_spoil_the_others(size, precise):
    E, H, _, y = problem(*size)
    R = np.where(np.arange(len(y)) == precise, 1e-16, 1)
    assert abs(etkf(E, H, R, y) - literal(E, H, np.diag(R), y)).max() < 1e-12


def test_mean_at_tiny_noise():
    E = np.array([[-1, 0, 2], [1, -2, 0.5]])
    assert abs(etkf(E, [[1, 0]], [1e-16], [1]).mean(axis=1) - [1, -1 / 7]).max() < 1e-12


def test_sparse_and_vector_forms_agree_with_dense():
    E, H, R, y = problem(5, 3, 4)
    variances = R.diagonal()
    dense = etkf(E, H, np.diag(variances), y)
    for form in (variances, sparse.diags_array(variances)):
        assert etkf(E, sparse.coo_matrix(H), form, y) == pytest.approx(dense)
    m, P = kalman_update(E.mean(axis=1), np.cov(E), sparse.csr_array(H), variances, y)
    assert m == pytest.approx(dense.mean(axis=1)) and pytest.approx(np.cov(dense)) == P


def test_etkf_forms_no_square_matrix_of_the_state_or_of_many_members():
    for d, d_y, N in [(20_000, 10_000, 5), (3, 2, 20_000)]:
        E = np.random.default_rng(0).normal(size=(d, N))
        tracemalloc.start()
        etkf(E, sparse.eye_array(d_y, d), sparse.eye_array(d_y), np.zeros(d_y))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20 * E.nbytes


def test_localized_is_etkf_on_each_block():
    parts = [problem(d, d_y, 4, seed) for seed, (d, d_y) in enumerate([(2, 1), (3, 5), (2, 1), (1, 0), (3, 2)])]
    E, H, R, y = zip(*parts, strict=True)
    H = [*H[:-1], sparse.csr_array(H[-1])]
    expected = np.vstack([etkf(*part) for part in parts])
    assert localized_etkf(np.vstack(E), H, R, np.concatenate(y)) == pytest.approx(expected)


def test_stacked_blocks_beyond_one_stack_and_of_mixed_precision():
    rng, J = np.random.default_rng(0), 1500
    E, H, y = rng.normal(size=(J, 3, 8)), rng.normal(size=(J, 2, 3)), rng.normal(size=(J, 2))
    R = 10.0 ** rng.integers(-12, 2, size=(J, 2))
    analysed = localized_etkf(E.reshape(-1, 8), H, R, y.ravel()).reshape(E.shape)
    for j in range(0, J, 149):
        assert abs(analysed[j] - literal(E[j], H[j], np.diag(R[j]), y[j])).max() < 1e-11


def test_inputs_are_left_alone_and_no_observation_changes_nothing():
    E, m = problem(3, 1, 4)[0], np.ones(3)
    E.flags.writeable = False
    assert etkf(E, np.zeros((0, 3)), [], []) == pytest.approx(E)
    assert not np.shares_memory(kalman_update(m, np.eye(3), np.zeros((0, 3)), [], [])[0], m)


@pytest.mark.parametrize("seed", range(5))
def test_covariances_computed_in_float32_are_taken_within_their_rounding(seed):
    E, H, R, y = problem(12, 3, 4, seed)
    X, L = E.astype("f4"), np.linalg.cholesky(R).astype("f4")
    P, short_R = X @ np.diag(np.float32([1, 2, 3, 4])) @ X.T, L / 3 @ (3 * L.T)
    exact = E * [1, 2, 3, 4] @ E.T
    assert kalman_update(E[:, 0], P, H, short_R, y)[1] == pytest.approx(
        kalman_update(E[:, 0], exact, H, R, y)[1], abs=1e-3
    )
    assert steady_covariance(np.eye(12) / 2, H, R, P) == pytest.approx(
        steady_covariance(np.eye(12) / 2, H, R, exact), abs=1e-3
    )
    with pytest.raises(InputError, match="semidefinite"):
        kalman_update(E[:, 0], P - np.eye(12, dtype="f4") / 50, H, R, y)


@pytest.mark.parametrize(
    ("a", "q", "r"), [(2, 0, 1e14), (2, 1e8, 1e8), (0.5, 0, 1), (1, 1, 1), (1, 1e-12, 1), (3, 1, 1e-20)]
)
def test_scalar_steady_covariance(a, q, r):
    b = (a * a - 1) * r + q
    assert steady_covariance([[a]], [[1]], [r], [q])[0, 0] == pytest.approx((b + np.sqrt(b * b + 4 * q * r)) / 2, 1e-9)


@pytest.mark.parametrize("a", [2, 1.0005])
def test_an_unstable_mode_that_the_noise_misses(a):
    P = steady_covariance(np.diag([a, 1]), np.eye(2), [1, 1], [0, 1])
    assert pytest.approx(np.diag([a * a - 1, (1 + 5**0.5) / 2])) == P


def test_a_slowly_growing_jordan_block_that_the_noise_misses():
    A, H, R = np.array([[1 + 2**-13, 1], [0, 1 + 2**-13]]), np.eye(1, 2), np.eye(1)
    P = steady_covariance(block_diag(A, 0.5), block_diag(H, 1), [1, 1], [0, 0, 1])
    assert P[:2, :2] == pytest.approx(steady_covariance(A, H, R), rel=1e-6, abs=0)


I, ROTATION = np.eye(2), np.array([[0.6, -0.8], [0.8, 0.6]])
MEMBERS = np.array([[1.0, 2, 4], [0, 1, -1]])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (etkf, (MEMBERS.T, I, I, [0, 0]), r"H must have shape \(d_y, 3\)"),
        (etkf, (MEMBERS[:, :1], I, I, [0, 0]), "at least two members"),
        (etkf, (MEMBERS, I, 1.0, [0, 0]), r"R must have shape \(2, 2\) or \(2,\)"),
        (etkf, (MEMBERS, I, [1, 0], [0, 0]), "positive definite"),
        (etkf, (MEMBERS, I, [[1, 2], [2, 1]], [0, 0]), "positive definite"),
        (etkf, (MEMBERS, I, [[1, 0.5], [0, 1]], [0, 0]), "symmetric"),
        (etkf, (MEMBERS, I, I, [0, np.nan]), "y has an entry that is NaN"),
        (etkf, (MEMBERS, I, I, np.ma.masked_equal([0, 9], 9)), "masked"),
        (etkf, (MEMBERS * 1j, I, I, [0, 0]), "real numbers"),
        (etkf, (MEMBERS, [[1, 0], [1]], I, [0, 0]), "real numbers"),
        (etkf, (MEMBERS * 1e200, I, I, [0, 0]), "range of float64"),
        (localized_etkf, (MEMBERS, [I], [I, I], [0, 0]), "1 blocks of H but 2"),
        (localized_etkf, (MEMBERS, [I, I], [I, I], [0] * 4), "4 columns in all"),
        (localized_etkf, (MEMBERS, [I], [np.eye(3)], [0, 0]), r"R_blocks\[0\] must have shape"),
        (localized_etkf, (MEMBERS, I, I, [0, 0]), "H_blocks must have shape"),
        (localized_etkf, (MEMBERS, None, I, [0, 0]), "list of blocks"),
        (kalman_update, ([0, 0], [[1, 2], [2, 1]], I, I, [0, 0]), "semidefinite"),
        (kalman_update, ([0, 0], [[0, 1e-5], [1e-5, 0]], I, I, [0, 0]), "semidefinite"),
        (kalman_update, ([0, 0], np.diag(np.float32([1e6, -1])), I, I, [0, 0]), "semidefinite"),
        (kalman_update, ([0, 0], np.float32([[1e8, 2e4], [2e4, 1]]), I, I, [0, 0]), "semidefinite"),
        (steady_covariance, (MEMBERS, I, I), "square"),
        (steady_covariance, (ROTATION, I, I), "unit circle"),
        (steady_covariance, (2 * I, I, I, -I), "semidefinite"),
        (steady_covariance, (2 * I, [[1, 1]], [1]), "not detectable"),
        (steady_covariance, (ROTATION @ np.diag([2, 0.5]) @ ROTATION.T, ROTATION.T[1:], [1]), "not detectable"),
        (steady_covariance, (block_diag(1, 0.5), [[0, 1]], [1], I), "no stabilizing solution"),
        (steady_covariance, (block_diag(1, 0.5), I, I, [0, 1]), "no stabilizing solution"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)


@pytest.mark.parametrize("large", [1e6, 1e10, 1e14, 1e30])
@pytest.mark.parametrize(
    ("small", "cause"),
    [
        ([[1e-4, 5e-4], [5e-4, 1e-4]], "correlation 5"),
        ([[1, 1.001], [1.001, 1]], "correlation 1.001"),
        ([[-1e-4, 0], [0, 1]], "variance -0.0001"),
        ([[0, 1e-4], [1e-4, 1]], "semidefinite"),
        ([[1e-4, 5e-5], [0, 1e-4]], "symmetric"),
        (1e-4 * (1.9 * np.eye(3) - 0.9), "eigenvalue -0.8"),
    ],
)
def test_a_large_variance_excuses_no_flaw_among_the_small_ones(large, small, cause):
    C = block_diag(large, small)
    d = len(C)
    with pytest.raises(InputError, match=cause):
        kalman_update(np.zeros(d), C, np.eye(d), np.ones(d), np.zeros(d))
    with pytest.raises(InputError, match=cause):
        steady_covariance(np.eye(d) / 2, np.eye(d), np.ones(d), C)


@pytest.mark.parametrize("variance", [1, 1e-4, 1e-8])
def test_a_correlation_of_five_with_the_large_variance_itself(variance):
    covariance = 5 * (1e10 * variance) ** 0.5
    with pytest.raises(InputError, match="correlation 5"):
        kalman_update([0, 0], [[1e10, covariance], [covariance, variance]], I, I, [0, 0])


@pytest.mark.parametrize(("noise", "N"), [(1e-6, 4), (1e-12, 4), (1e-12, 20), (0, 20)])
@pytest.mark.parametrize("seed", range(5))
def test_a_textbook_update_is_taken_with_its_cancellation(noise, N, seed):
    E, H, R, y = problem(6, 2, N, seed)
    P, first = np.cov(E), np.eye(2, 6)
    P = P - P @ first.T @ np.linalg.solve(first @ P @ first.T + noise * I, first @ P)
    expected = P - P @ H.T @ np.linalg.solve(H @ P @ H.T + R, H @ P)
    assert kalman_update(E[:, 0], P, H, R, y)[1] == pytest.approx(expected, abs=1e-10)


def banded(size, neighbours=0.4):
    scale = sparse.diags_array(8.0 ** (np.arange(size) % 7 - 3))
    return scale @ sparse.diags_array([neighbours, 1, neighbours], offsets=[-1, 0, 1], shape=(size, size)) @ scale


def test_a_correlated_sparse_noise_stays_sparse():
    E, H, _, y = problem(5, 9, 4)
    assert etkf(E, H, banded(9), y) == pytest.approx(literal(E, H, banded(9).toarray(), y), abs=1e-11)
    for R, cause in ((banded(9, 0.6), "positive definite"), (sparse.triu(banded(9)), "symmetric")):
        with pytest.raises(InputError, match=cause):
            etkf(E, H, R, y)
    E, R = np.random.default_rng(0).normal(size=(5000, 10)), banded(5000)
    tracemalloc.start()
    etkf(E, sparse.eye_array(5000), R, np.zeros(5000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * E.nbytes


@pytest.mark.parametrize("noise", [1e-4, 1e-10, 1e-18])
@pytest.mark.parametrize("spread", [[1] * 4, np.geomspace(1, 1e-7, 9)], ids=["low rank", "decaying"])
@pytest.mark.parametrize("d_y", [8, 12])
def test_many_precise_observations_of_a_flat_ensemble(d_y, noise, spread):
    rng = np.random.default_rng(1)
    Z = rng.integers(-9, 10, (14, len(spread))) * np.array(spread)
    E = Z @ rng.integers(-9, 10, (len(spread), 10))
    H, R, y = np.eye(d_y, 14), np.full(d_y, noise), E[:d_y, 0] + noise**0.5 * rng.normal(size=d_y)
    assert abs(etkf(E, H, R, y) - literal(E, H, np.diag(R), y)).max() < 1e-12 * abs(E).max()


def test_an_overflow_flag_on_a_good_product_is_ignored(monkeypatch):
    """As Apple's BLAS raises them under NumPy before 2.3.4."""
    E, H, R, y = problem(4, 2, 5)
    expected, cholesky = etkf(E, H, R, y), np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda M: (np.float64(1e308) * 10, cholesky(M))[1])
    assert (etkf(E, H, R, y) == expected).all()


@pytest.mark.parametrize("size", [(3, 2, 6), (7, 6, 4), (2, 14, 15)])
@pytest.mark.parametrize("scale", [1e154, 1e200, 1e307])
def test_a_true_overflow_is_an_error(size, scale):
    E, H, R, y = problem(*size)
    with pytest.raises(InputError, match="range of float64"):
        etkf(scale * E, 10 * H, R, y)
