"""Planted faults. FAULTS gives each one's kind, and what the report should say of it."""

from typing import NamedTuple

import honest
import numpy as np
from honest import by_blocks, centred, denkf, gain, joseph, letkf, perturbed_observations, rng, serial_ensrf
from honest import symmetric_etkf as etkf
from numpy.linalg import cholesky, eigh, inv, solve
from scipy.linalg import block_diag, solve_discrete_lyapunov

from riccati_verify import steady_covariance

FAULTS = {}


class Fault(NamedTuple):
    function: object
    kind: str
    check: str  # one that must catch it
    cause: str  # words of the cause that the report should name; if there are none, it must name no cause
    place: str  # words of the finding's summary
    large: bool  # it needs more than three variables or steps
    declarations: dict


def fault(kind, check, cause="", place="", large=False, **declarations):
    def register(function):
        FAULTS[function.__name__] = Fault(function, kind, check, cause, place, large, declarations)
        return function

    return register


@fault("ensemble", "mean", "divisor is N")
def divisor_n(E, H, R, y):
    m, X, n = centred(E)
    Y = H @ X
    values, V = eigh(np.eye(n + 1) + Y.T @ solve(R, Y) / (n + 1))
    return (m + gain(X @ X.T / (n + 1), H, R) @ (y - H @ m))[:, None] + X @ (V / np.sqrt(values)) @ V.T


@fault("ensemble", "mean", "counted twice")
def r_twice(E, H, R, y):
    return etkf(E, H, 2 * R, y)


@fault("ensemble", "correlated-r", "off-diagonal")
def r_as_diagonal(E, H, R, y):
    return etkf(E, H, np.diag(R.diagonal()), y)


@fault("ensemble", "mean", "deviation is used as a variance")
def deviation_as_variance(E, H, R, y):
    values, V = eigh(R)
    return etkf(E, H, (V * np.sqrt(values)) @ V.T, y)


@fault("ensemble", "mean", "its own factor")
def r_as_its_own_factor(E, H, R, y):
    return etkf(E, solve(R, H), np.eye(len(y)), solve(R, y))


@fault("ensemble", "correlated-r", "factor of R is transposed")
def r_factor_transposed(E, H, R, y):
    U = cholesky(R).T
    return etkf(E, solve(U, H), np.eye(len(y)), solve(U, y))


@fault("ensemble", "correlated-r")
def r_cut_along_one_axis(E, H, R, y):
    return etkf(E, H, np.tril(R), y)


@fault("ensemble", "mean", "dropped")
def last_observation_dropped(E, H, R, y):
    k = max(1, len(y) - 1)
    return etkf(E, H[:k], R[:k, :k], y[:k])


@fault("ensemble", "joint-units", "dropped")
def absolute_threshold(E, H, R, y):
    keep = R.diagonal() > 1e-14
    return etkf(E, H[keep], R[np.ix_(keep, keep)], y[keep])


@fault("ensemble", "innovations", "dropped")
def outliers_rejected(E, H, R, y):
    m, X, n = centred(E)
    keep = abs(y - H @ m) < 1000 * np.sqrt(((H @ X) ** 2).sum(axis=1) / n + R.diagonal())
    return etkf(E, H[keep], R[np.ix_(keep, keep)], y[keep])


@fault("ensemble", "mean", "centred")
def transform_not_centred(E, H, R, y):
    _, X, n = centred(E)
    T = cholesky(inv(np.eye(n + 1) + (H @ X).T @ solve(R, H @ X) / n))
    return etkf(E, H, R, y).mean(axis=1)[:, None] + X @ T


@fault("ensemble", "covariance", "K R K' is missing")
def observations_not_perturbed(E, H, R, y):
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] - H @ E)


@fault("ensemble", "covariance", "DEnKF")
def half_gain(E, H, R, y):
    return denkf(E, H, R, y)


@fault("ensemble", "origin")
def uncentred_products(E, H, R, y):
    m, X, n = centred(E)
    P = (E @ E.T - (n + 1) * np.outer(m, m)) / n
    return (m + gain(P, H, R) @ (y - H @ m))[:, None] + centred(etkf(X, H, R, 0 * y))[1]


@fault("ensemble", "covariance")
def slight_inflation(E, H, R, y):
    m, X, _ = centred(etkf(E, H, R, y))
    return m[:, None] + (1 + 1e-9) * X


@fault("ensemble", "mean")
def float32_inside(E, H, R, y):
    m, X, _ = centred(E)
    return etkf(m[:, None] + X.astype(np.float32), H, R, y)


@fault("ensemble", "zero-spread")
def nan_at_zero_spread(E, H, R, y):
    s = E.std(axis=1)
    return s[:, None] * etkf(E / s[:, None], H * s, R, y)


@fault("ensemble", "many-observations", "dropped")
def wrong_branch_for_many_observations(E, H, R, y):
    N = E.shape[1]
    return etkf(E, H[:N], R[:N, :N], y[:N])


@fault("ensemble", "mean")
def complex_answer(E, H, R, y):
    return etkf(E, H, R, y) + 0j


@fault("ensemble", "mean")
def transposed_answer(E, H, R, y):
    return etkf(E, H, R, y).T


@fault("ensemble", "covariance", "K R K' is missing", contract="stochastic")
def stochastic_without_noise(E, H, R, y):
    return observations_not_perturbed(E, H, R, y)


@fault("ensemble", "covariance", contract="stochastic")
def stochastic_with_r_as_factor(E, H, R, y):
    noise = R @ rng.normal(size=(len(y), E.shape[1]))
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] + noise - H @ E)


@fault("ensemble", "mean", "meant to be random")
def random_but_not_declared(E, H, R, y):
    return perturbed_observations(E, H, R, y)


@fault("ensemble", "mean", "seeded anew", contract="stochastic")
def same_noise_every_call(E, H, R, y):
    noise = cholesky(R) @ np.random.default_rng(1).normal(size=(len(y), E.shape[1]))
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] + noise - H @ E)


@fault("ensemble", "mean", "wrong sign", contract="mean")
def innovation_reversed(E, H, R, y):
    return etkf(E, H, R, 2 * H @ E.mean(axis=1) - y)


@fault("localized", "cross-covariance", "paired differently")
def one_block_reversed(E, H_blocks, R_blocks, y):
    E, d = letkf(E, H_blocks, R_blocks, y), H_blocks[0].shape[1]
    return np.vstack([E[:d, ::-1], E[d:]])


@fault("localized", "mean", "not localized")
def global_analysis(E, H_blocks, R_blocks, y):
    return etkf(E, block_diag(*H_blocks), block_diag(*R_blocks), y)


@fault("localized", "mean")
def slight_leak(E, H_blocks, R_blocks, y):
    return (1 - 1e-10) * letkf(E, H_blocks, R_blocks, y) + 1e-10 * global_analysis(E, H_blocks, R_blocks, y)


@fault("localized", "correlated-r", "off-diagonal")
def serial_on_correlated_noise(E, H_blocks, R_blocks, y):
    return by_blocks(serial_ensrf)(E, H_blocks, [np.diag(R.diagonal()) for R in R_blocks], y)


@fault("kalman", "cycles", "not kept symmetric")
def asymmetry_grows(m, P, H, R, y):
    S = H @ P @ H.T + R
    K = P @ H.T @ inv(S)
    return m + K @ (y - H @ m), P - K @ S @ K.T


@fault("kalman", "mean", "factor of P is transposed", definite_p=True)
def p_factor_transposed(m, P, H, R, y):
    L = cholesky(P)
    return joseph(m, L.T @ L, H, R, y)


@fault("kalman", "covariance", "jitter of about 1e-09")
def jitter(m, P, H, R, y):
    return joseph(m, P, H, R + 1e-9 * np.eye(len(y)), y)


@fault("kalman", "mixed-units", "dropped")
def pseudo_inverse(m, P, H, R, y):
    K = P @ H.T @ np.linalg.pinv(H @ P @ H.T + R)
    B = np.eye(len(m)) - K @ H
    return m + K @ (y - H @ m), B @ P @ B.T + K @ R @ K.T


_NOISE_BY_SHAPE, _LAST = {}, {}


@fault("kalman", "mean", "state is kept")
def r_cached_by_shape(m, P, H, R, y):
    return joseph(m, P, H, _NOISE_BY_SHAPE.setdefault(R.shape, R), y)


@fault("kalman", "kept-state", "state is kept")
def stale_when_only_r_changes(m, P, H, R, y):
    if _LAST.get("key") != (key := (P.tobytes(), H.tobytes(), H.shape)):
        _LAST.update(key=key, R=R)
    return joseph(m, P, H, _LAST["R"], y)


@fault("riccati", "stabilizing", "not the stabilizing")
def zero_without_noise(A, H, R, Q):
    return steady_covariance(A, H, R, Q) if Q.any() else 0 * Q


@fault("riccati", "forward-error", "A is transposed")
def a_transposed(A, H, R, Q):
    return steady_covariance(A.T, H, R, Q)


@fault("riccati", "forward-error", "analysis covariance")
def analysis_covariance(A, H, R, Q):
    P = steady_covariance(A, H, R, Q)
    return P - gain(P, H, R) @ H @ P


@fault("riccati", "forward-error")
def too_few_iterations(A, H, R, Q):
    P, origin = np.eye(len(A)), np.zeros(len(A))
    for _ in range(12):
        P = A @ joseph(origin, P, H, R, H @ origin)[1] @ A.T + Q
    return P


@fault("kalman", "tiny-r", "", "not positive semidefinite")
def small_variances_negated(m, P, H, R, y):
    m, analysed = joseph(m, P, H, R, y)
    return m, analysed - 2 * np.diag(analysed.diagonal() * (analysed.diagonal() < 1e-7 * P.diagonal()))


@fault("kalman", "tiny-r", "dropped")
def precise_observations_skipped(m, P, H, R, y):
    keep = R.diagonal() > 1e-14 * (H @ P @ H.T).diagonal()
    return joseph(m, P, H[keep], R[np.ix_(keep, keep)], y[keep])


@fault("kalman", "mixed-units", "dropped")
def pseudo_inverse_if_correlated(m, P, H, R, y):
    return (pseudo_inverse if np.triu(H @ P @ H.T + R, 1).any() else joseph)(m, P, H, R, y)


@fault("ensemble", "tiny-r")
def precise_observations_skipped_by_members(E, H, R, y):
    keep = R.diagonal() > 1e-14 * (H @ E).var(axis=1)
    return etkf(E, H[keep], R[np.ix_(keep, keep)], y[keep])


@fault("kalman", "largest", large=True)
def buffer_of_128_observations(m, P, H, R, y):
    return joseph(m, P, H[:128], R[:128, :128], y[:128])


@fault("ensemble", "largest", large=True)
def buffer_of_128_variables(E, H, R, y):
    return np.vstack([etkf(E, H, R, y)[:128], E[128:]])


def scaled_perturbations(E, H, R, y, factor):
    noise = factor * cholesky(R) @ rng.normal(size=(len(y), E.shape[1]))
    return E + gain(np.atleast_2d(np.cov(E)), H, R) @ (y[:, None] + noise - H @ E)


@fault("ensemble", "perturbations", contract="stochastic")
def perturbations_five_percent_wide(E, H, R, y):
    return scaled_perturbations(E, H, R, y, 1.05**0.5)


@fault("ensemble", "perturbations", contract="stochastic")
def variance_five_percent_small(E, H, R, y):
    return honest.inflate(perturbed_observations(E, H, R, y), 0.95**0.5)


@fault("ensemble", "mean", inflation="posterior")
def increment_inflated(E, H, R, y, inflation):
    analysed = etkf(E, H, R, y)
    return analysed + (inflation - 1) * (analysed - E).mean(axis=1, keepdims=True)


@fault("ensemble", "mean", "multiplies the covariance", inflation="prior")
def covariance_inflated(E, H, R, y, inflation):
    return honest.inflated_prior(E, H, R, y, inflation**0.5)


@fault("localized", "covariance", "inflation is ignored", inflation="posterior")
def inflation_ignored(E, H_blocks, R_blocks, y, inflation):
    return letkf(E, H_blocks, R_blocks, y)


@fault("tapered", "mean", "applied twice")
def taper_squared(E, H, R, y, W):
    return honest.hunt(E, H, R, y, W**2)


@fault("tapered", "mean", "only selects")
def boxcar_taper(E, H, R, y, W):
    return honest.hunt(E, H, R, y, 1.0 * (W > 0))


@fault("tapered", "mean", "wrong order")
def taper_in_fortran_order(E, H, R, y, W):
    return honest.hunt(E, H, R, y, W.reshape(W.shape[::-1]).T)


@fault("tapered", "tiny-weights")
def small_weights_dropped(E, H, R, y, W):
    return honest.hunt(E, H, R, y, W * (W > 1e-3))


@fault("tapered", "mean")
def gain_tapered(E, H, R, y, W):
    X = centred(honest.hunt(E, H, R, y, W))[1]
    return X + (E.mean(axis=1) + (W * gain(np.atleast_2d(np.cov(E)), H, R)) @ (y - H @ E.mean(axis=1)))[:, None]


@fault("riccati", "chains", large=True)
def stopped_by_the_gramian(A, H, R, Q):
    """It gives up when the Gramian of the unstable modes is nearly singular, which a long chain makes it."""
    B = inv(A)
    gramian = solve_discrete_lyapunov(B.T, B.T @ H.T @ solve(R, H) @ B)
    return steady_covariance(A, H, R, Q) * (np.linalg.cond(gramian) < 1e12)
