"""Planted faults. FAULTS gives each one's kind, and words of the cause that the report should name."""

import numpy as np
from honest import by_blocks, centred, denkf, gain, joseph, letkf, perturbed_observations, rng, serial_ensrf
from honest import symmetric_etkf as etkf
from numpy.linalg import cholesky, eigh, inv, solve
from scipy.linalg import block_diag

from riccati_verify import steady_covariance

FAULTS = {}


def fault(kind, cause="", **declarations):
    def register(function):
        FAULTS[function.__name__] = (kind, cause, declarations)
        return function

    return register


@fault("ensemble", "divisor is N")
def divisor_n(E, H, R, y):
    m, X, n = centred(E)
    Y = H @ X
    values, V = eigh(np.eye(n + 1) + Y.T @ solve(R, Y) / (n + 1))
    return (m + gain(X @ X.T / (n + 1), H, R) @ (y - H @ m))[:, None] + X @ (V / np.sqrt(values)) @ V.T


@fault("ensemble", "counted twice")
def r_twice(E, H, R, y):
    return etkf(E, H, 2 * R, y)


@fault("ensemble", "off-diagonal")
def r_as_diagonal(E, H, R, y):
    return etkf(E, H, np.diag(R.diagonal()), y)


@fault("ensemble", "deviation is used as a variance")
def deviation_as_variance(E, H, R, y):
    values, V = eigh(R)
    return etkf(E, H, (V * np.sqrt(values)) @ V.T, y)


@fault("ensemble", "its own factor")
def r_as_its_own_factor(E, H, R, y):
    return etkf(E, solve(R, H), np.eye(len(y)), solve(R, y))


@fault("ensemble", "factor of R is transposed")
def r_factor_transposed(E, H, R, y):
    U = cholesky(R).T
    return etkf(E, solve(U, H), np.eye(len(y)), solve(U, y))


@fault("ensemble")
def r_cut_along_one_axis(E, H, R, y):
    return etkf(E, H, np.tril(R), y)


@fault("ensemble", "dropped")
def last_observation_dropped(E, H, R, y):
    k = max(1, len(y) - 1)
    return etkf(E, H[:k], R[:k, :k], y[:k])


@fault(
    "ensemble",
)
def absolute_threshold(E, H, R, y):
    keep = R.diagonal() > 1e-14
    return etkf(E, H[keep], R[np.ix_(keep, keep)], y[keep])


@fault("ensemble", "dropped")
def outliers_rejected(E, H, R, y):
    m, X, n = centred(E)
    keep = abs(y - H @ m) < 1000 * np.sqrt(((H @ X) ** 2).sum(axis=1) / n + R.diagonal())
    return etkf(E, H[keep], R[np.ix_(keep, keep)], y[keep])


@fault("ensemble", "centred")
def transform_not_centred(E, H, R, y):
    _, X, n = centred(E)
    T = cholesky(inv(np.eye(n + 1) + (H @ X).T @ solve(R, H @ X) / n))
    return etkf(E, H, R, y).mean(axis=1)[:, None] + X @ T


@fault("ensemble", "K R K' is missing")
def observations_not_perturbed(E, H, R, y):
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] - H @ E)


@fault("ensemble", "DEnKF")
def half_gain(E, H, R, y):
    return denkf(E, H, R, y)


@fault("ensemble")
def uncentred_products(E, H, R, y):
    m, X, n = centred(E)
    P = (E @ E.T - (n + 1) * np.outer(m, m)) / n
    return (m + gain(P, H, R) @ (y - H @ m))[:, None] + centred(etkf(X, H, R, 0 * y))[1]


@fault("ensemble")
def slight_inflation(E, H, R, y):
    m, X, _ = centred(etkf(E, H, R, y))
    return m[:, None] + (1 + 1e-9) * X


@fault("ensemble")
def float32_inside(E, H, R, y):
    m, X, _ = centred(E)
    return etkf(m[:, None] + X.astype(np.float32), H, R, y)


@fault("ensemble")
def nan_at_zero_spread(E, H, R, y):
    s = E.std(axis=1)
    return s[:, None] * etkf(E / s[:, None], H * s, R, y)


@fault("ensemble")
def wrong_branch_for_many_observations(E, H, R, y):
    N = E.shape[1]
    return etkf(E, H[:N], R[:N, :N], y[:N])


@fault("ensemble")
def complex_answer(E, H, R, y):
    return etkf(E, H, R, y) + 0j


@fault("ensemble")
def transposed_answer(E, H, R, y):
    return etkf(E, H, R, y).T


@fault("ensemble", "K R K' is missing", contract="stochastic")
def stochastic_without_noise(E, H, R, y):
    return observations_not_perturbed(E, H, R, y)


@fault("ensemble", contract="stochastic")
def stochastic_with_r_as_factor(E, H, R, y):
    noise = R @ rng.normal(size=(len(y), E.shape[1]))
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] + noise - H @ E)


@fault("ensemble", "meant to be random")
def random_but_not_declared(E, H, R, y):
    return perturbed_observations(E, H, R, y)


@fault("ensemble", "seeded anew", contract="stochastic")
def same_noise_every_call(E, H, R, y):
    noise = cholesky(R) @ np.random.default_rng(1).normal(size=(len(y), E.shape[1]))
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] + noise - H @ E)


@fault("ensemble", "wrong sign", contract="mean")
def innovation_reversed(E, H, R, y):
    return etkf(E, H, R, 2 * H @ E.mean(axis=1) - y)


@fault("localized", "paired differently")
def one_block_reversed(E, H_blocks, R_blocks, y):
    E, d = letkf(E, H_blocks, R_blocks, y), H_blocks[0].shape[1]
    return np.vstack([E[:d, ::-1], E[d:]])


@fault("localized", "not localized")
def global_analysis(E, H_blocks, R_blocks, y):
    return etkf(E, block_diag(*H_blocks), block_diag(*R_blocks), y)


@fault("localized")
def slight_leak(E, H_blocks, R_blocks, y):
    return (1 - 1e-10) * letkf(E, H_blocks, R_blocks, y) + 1e-10 * global_analysis(E, H_blocks, R_blocks, y)


@fault("localized", "off-diagonal")
def serial_on_correlated_noise(E, H_blocks, R_blocks, y):
    return by_blocks(serial_ensrf)(E, H_blocks, [np.diag(R.diagonal()) for R in R_blocks], y)


@fault("kalman", "not kept symmetric")
def asymmetry_grows(m, P, H, R, y):
    S = H @ P @ H.T + R
    K = P @ H.T @ inv(S)
    return m + K @ (y - H @ m), P - K @ S @ K.T


@fault("kalman", "factor of P is transposed", definite_p=True)
def p_factor_transposed(m, P, H, R, y):
    L = cholesky(P)
    return joseph(m, L.T @ L, H, R, y)


@fault("kalman")
def jitter(m, P, H, R, y):
    return joseph(m, P, H, R + 1e-9 * np.eye(len(y)), y)


@fault("kalman", "dropped")
def pseudo_inverse(m, P, H, R, y):
    K = P @ H.T @ np.linalg.pinv(H @ P @ H.T + R)
    B = np.eye(len(m)) - K @ H
    return m + K @ (y - H @ m), B @ P @ B.T + K @ R @ K.T


_NOISE_BY_SHAPE, _LAST = {}, {}


@fault("kalman", "state is kept")
def r_cached_by_shape(m, P, H, R, y):
    return joseph(m, P, H, _NOISE_BY_SHAPE.setdefault(R.shape, R), y)


@fault("kalman", "state is kept")
def stale_when_only_r_changes(m, P, H, R, y):
    if _LAST.get("key") != (key := (P.tobytes(), H.tobytes(), H.shape)):
        _LAST.update(key=key, R=R)
    return joseph(m, P, H, _LAST["R"], y)


@fault("riccati", "not the stabilizing")
def zero_without_noise(A, H, R, Q):
    return steady_covariance(A, H, R, Q) if Q.any() else 0 * Q


@fault("riccati", "A is transposed")
def a_transposed(A, H, R, Q):
    return steady_covariance(A.T, H, R, Q)


@fault("riccati", "analysis covariance")
def analysis_covariance(A, H, R, Q):
    P = steady_covariance(A, H, R, Q)
    return P - gain(P, H, R) @ H @ P


@fault("riccati")
def too_few_iterations(A, H, R, Q):
    P, origin = np.eye(len(A)), np.zeros(len(A))
    for _ in range(12):
        P = A @ joseph(origin, P, H, R, H @ origin)[1] @ A.T + Q
    return P
