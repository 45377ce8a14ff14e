"""Planted faults in whole runs. They join those of `faulty` in FAULTS."""

import honest
import numpy as np
from faulty import FAULTS, asymmetry_grows, fault  # noqa: F401
from honest_runs import cycled, etkf_run, filtered, observed, rts, with_rts
from numpy.linalg import cholesky, inv, pinv, slogdet, solve


def changed(run, **changes):
    return {name: changes.get(name, lambda value: value)(value) for name, value in run.items()}


@fault("kalman-run", "time-varying", "only the first Q", "filtered")
def first_q(m, P, A, Q, H, R, y):
    return {"filtered_covariances": filtered(m, P, A, Q[[0] * len(Q)], H, R, y)["filtered_covariances"]}


@fault("kalman-run", "time-varying", "only the first of each of Q, R")
def first_noises(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q[[0] * len(Q)], H, R[[0] * len(R)], y)


@fault("kalman-run", "time-varying", "A is off by one", "forecast")
def late_dynamics(m, P, A, Q, H, R, y):
    return filtered(m, P, np.roll(A, 1, axis=0), Q, H, R, y)


@fault("kalman-run", "time-varying", "H is off by one")
def stale_sensors(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, np.concatenate([H[:1], H[:-1]]), R, y)


@fault("kalman-run", "run", "A is transposed", "forecast")
def transposed_dynamics(m, P, A, Q, H, R, y):
    return filtered(m, P, A.mT, Q, H, R, y)


@fault("kalman-run", "run", "Q is added before", "forecast covariance at step 1")
def noise_before_dynamics(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R, y, forecast=lambda m, P, A, Q: (A @ m, A @ (P + Q) @ A.T))


@fault("kalman-run", "run", "forecast before the first", "at step 0")
def forecast_first(m, P, A, Q, H, R, y):
    return filtered(*((A[0] @ m, A[0] @ P @ A[0].T + Q[0]) if len(A) else (m, P)), A, Q, H, R, y)


@fault("kalman-run", "missing-rows", "read as 0")
def gaps_as_zeros(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R, np.nan_to_num(y))


@fault("kalman-run", "missing-entries", "dropped whole")
def partial_rows_dropped(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R, y + 0 * y.sum(axis=1, keepdims=True))


@fault("kalman-run", "missing-entries", "mask of a missing observation is not applied to R")
def unmasked_noise(m, P, A, Q, H, R, y):
    run = filtered(m, P, A, Q, H * ~np.isnan(y)[..., None], R, np.nan_to_num(y))
    return {name: run[name] for name in ("filtered_means", "filtered_covariances")}


@fault("kalman-run", "missing-entries")
def noise_masked_along_one_axis(m, P, A, Q, H, R, y):
    seen = ~np.isnan(y)[..., None]
    return {
        "gains": filtered(m, P, A, Q, H * seen, R * seen.mT + np.eye(y.shape[1]) * ~seen, np.nan_to_num(y))["gains"]
    }


@fault("kalman-run", "missing-entries")
def first_rows_for_the_observed(m, P, A, Q, H, R, y):
    def packed(H, R, y):
        H, _, y = observed(H, R, y)
        return H, R[: len(y), : len(y)], y

    return filtered(m, P, A, Q, H, R, y, observed=packed)


@fault("kalman-run", "missing-rows")
def no_noise_during_gaps(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q * ~np.isnan(y[1:]).all(axis=1)[:, None, None], H, R, y)


@fault("kalman-run", "run", "lost its constant", "log-likelihood")
def no_constant(m, P, A, Q, H, R, y):
    return changed(
        filtered(m, P, A, Q, H, R, y), log_likelihood=lambda x: x + np.isfinite(y).sum() * np.log(2 * np.pi) / 2
    )


@fault("kalman-run", "missing-rows", "counts missing observations")
def constant_for_gaps(m, P, A, Q, H, R, y):
    return changed(
        filtered(m, P, A, Q, H, R, y), log_likelihood=lambda x: x - np.isnan(y).sum() * np.log(2 * np.pi) / 2
    )


def likelihood(term, m, P, A, Q, H, R, y):
    run, total = filtered(m, P, A, Q, H, R, y), 0
    for m, P, *step in zip(run["forecast_means"], run["forecast_covariances"], H, R, y, strict=True):
        H_t, R_t, y_t = observed(*step)
        total -= (len(y_t) * np.log(2 * np.pi) + term(y_t - H_t @ m, H_t @ P @ H_t.T + R_t)) / 2
    return {"log_likelihood": total}


@fault("kalman-run", "run", "once for each observation")
def determinant_for_each_observation(*model):
    return likelihood(lambda v, S: len(v) * slogdet(S)[1] + v @ solve(S, v), *model)


@fault("kalman-run", "run")
def innovation_factor_transposed(*model):
    return likelihood(lambda v, S: slogdet(S)[1] + (solve(cholesky(S).T, v) ** 2).sum(), *model)


@fault("kalman-run", "time-varying", "smoother's A and Q are off by one", "smoothed")
def smoother_index(m, P, A, Q, H, R, y):
    run, (B, W) = filtered(m, P, A, Q, H, R, y), (np.roll(M, 1, axis=0) for M in (A, Q))
    means, covariances = run["filtered_means"], run["filtered_covariances"]
    forecasts = {
        "forecast_means": np.concatenate([[m], (B @ means[:-1, :, None])[..., 0]]),
        "forecast_covariances": np.concatenate([[P], B @ covariances[:-1] @ B.mT + W]),
    }
    return with_rts(run | forecasts, B) | run


@fault("kalman-run", "run", "", "smoothed")
def smoother_gain_transposed(m, P, A, Q, H, R, y):
    return with_rts(filtered(m, P, A, Q, H, R, y), A, lambda C, F: (C @ pinv(F)).T)


@fault("kalman-run", "run", "", "smoothed mean at step 0")
def smoother_stops_short(m, P, A, Q, H, R, y):
    run = rts(m, P, A, Q, H, R, y)
    run["smoothed_means"][0] = run["filtered_means"][0]
    return run


@fault("kalman-run", "near-diffuse", "", "smoothed covariance", definite_p=True)
def cancelling_smoother(m, P, A, Q, H, R, y):
    """P - P N P, from the forecasts."""
    run, N = filtered(m, P, A, Q, H, R, y), 0 * P
    smoothed = run["forecast_covariances"]
    for t in reversed(range(len(y))):
        H_t, R_t, _ = observed(H[t], R[t], y[t])
        information = H_t.T @ inv(H_t @ smoothed[t] @ H_t.T + R_t) @ H_t
        L = A[t] - A[t] @ smoothed[t] @ information if t < len(A) else 0 * P
        N = information + L.T @ N @ L
        smoothed[t] -= smoothed[t] @ N @ smoothed[t]
    return {"smoothed_covariances": smoothed}


@fault("kalman-run", "run", "those of the predictor", "gain")
def predictor_gains(m, P, A, Q, H, R, y):
    run = filtered(m, P, A, Q, H, R, y)
    return run | {"gains": np.concatenate([A, A[-1:] if len(A) else [np.eye(len(m))]]) @ run["gains"]}


@fault("kalman-run", "missing-rows", "off-diagonal")
def diagonal_if_the_first_is(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R if np.triu(R[0], 1).any() else R * np.eye(y.shape[1]), y)


@fault("kalman-run", "singular-q")
def jitter_for_singular_noise(m, P, A, Q, H, R, y):
    singular = np.linalg.matrix_rank(Q) < len(m)
    return filtered(m, P, A, Q + 1e-9 * np.eye(len(m)) * singular[:, None, None], H, R, y)


@fault("kalman-run", "near-diffuse")
def prior_capped(m, P, A, Q, H, R, y):
    return filtered(m, P * min(1, 1e6 / (P.max() or 1)), A, Q, H, R, y)


@fault("ensemble-run", "run", "", "filtered mean at step 1")
def mean_not_forecast(E, A, H, R, y):
    analyses = []
    for t in range(len(y)):
        m = E.mean(axis=1, keepdims=True)
        E = m + A[t - 1] @ (E - m) if t else E
        analyses.append(E := honest.serial_ensrf(E, *observed(H[t], R[t], y[t])))
    return np.array(analyses)


@fault("ensemble-run", "time-varying", "only the first R")
def first_r_of_an_ensemble(E, A, H, R, y):
    return etkf_run(E, A, H, R[[0] * len(R)], y)


@fault("ensemble-run", "run", "the forecast ensembles")
def forecasts_returned(E, A, H, R, y):
    return np.concatenate([[E], A @ etkf_run(E, A, H, R, y)[:-1]])


@fault("ensemble-run", "missing-rows", "read as 0")
def gaps_as_zeros_in_an_ensemble(E, A, H, R, y):
    return etkf_run(E, A, H, R, np.nan_to_num(y))


@fault("ensemble-run", "run", "to the posterior, not to the prior", inflation="prior")
def inflated_afterwards(E, A, H, R, y, inflation):
    return cycled(honest.inflated_posterior)(E, A, H, R, y, inflation=inflation)


# These need many steps to show.


@fault("kalman-run", "long-runs", large=True)
def frozen_once_converged(m, P, A, Q, H, R, y):
    """The covariance is no longer updated once it has settled, whatever comes later."""
    last = [0 * P, None]

    def update(m, P, H, R, y):
        if last[1] is None or not np.allclose(P, last[0], 1e-9, 0):
            last[:] = P, honest.joseph(m, P, H, R, y)[1]
        return honest.joseph(m, P, H, R, y)[0], last[1]

    return filtered(m, P, A, Q, H, R, y, update)


@fault("kalman-run", "long-runs", "not kept symmetric", large=True)
def asymmetry_grows_in_a_run(m, P, A, Q, H, R, y):
    return {"filtered_covariances": filtered(m, P, A, Q, H, R, y, asymmetry_grows)["filtered_covariances"]}


@fault("kalman-run", "long-runs", large=True)
def history_of_256_steps(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R, y[np.arange(len(y)) % 256])
