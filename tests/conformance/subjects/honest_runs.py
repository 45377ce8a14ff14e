"""Right filters and smoothers of a whole run, each written in another way. None may be called wrong."""

import honest
import numpy as np
from numpy.linalg import cholesky, inv, lstsq, pinv, slogdet, solve

import riccati_verify


def observed(H, R, y):
    seen = ~np.isnan(y)
    return H[seen], R[np.ix_(seen, seen)], y[seen]


def linear_forecast(m, P, A, Q):
    return A @ m, A @ P @ A.T + Q


def filtered(m, P, A, Q, H, R, y, update=honest.joseph, forecast=linear_forecast, observed=observed):
    steps, gains, likelihood = [], np.zeros(H.mT.shape), 0.0
    for t in range(len(y)):
        m_f, P_f = m, P = forecast(m, P, A[t - 1], Q[t - 1]) if t else (m, P)
        H_t, R_t, y_t = observed(H[t], R[t], y[t])
        if len(y_t):
            S, v = H_t @ P @ H_t.T + R_t, y_t - H_t @ m
            likelihood -= (len(v) * np.log(2 * np.pi) + slogdet(S)[1] + v @ solve(S, v)) / 2
            gains[t][:, ~np.isnan(y[t])] = solve(S, H_t @ P).T if len(y_t) == (~np.isnan(y[t])).sum() else 0
            m, P = update(m, P, H_t, R_t, y_t)
        steps.append((m_f, P_f, m, P))
    names = ("forecast_means", "forecast_covariances", "filtered_means", "filtered_covariances")
    return dict(
        zip(names, map(np.array, zip(*steps, strict=True)), strict=True), gains=gains, log_likelihood=likelihood
    )


def with_rts(run, A, gain=lambda C, F: C @ pinv(F, hermitian=True)):
    m, P = run["filtered_means"].copy(), run["filtered_covariances"].copy()
    for t in reversed(range(len(A))):
        J = gain(P[t] @ A[t].T, run["forecast_covariances"][t + 1])
        m[t] += J @ (m[t + 1] - run["forecast_means"][t + 1])
        P[t] += J @ (P[t + 1] - run["forecast_covariances"][t + 1]) @ J.T
    return run | {"smoothed_means": m, "smoothed_covariances": P}


def rts(m, P, A, Q, H, R, y):
    return with_rts(filtered(m, P, A, Q, H, R, y), A)


def rts_by_least_squares(m, P, A, Q, H, R, y):
    return with_rts(filtered(m, P, A, Q, H, R, y, honest.by_cholesky), A, lambda C, F: lstsq(F, C.T)[0].T)


def rts_by_inverse(m, P, A, Q, H, R, y):
    return with_rts(filtered(m, P, A, Q, H, R, y, honest.short_form), A, lambda C, F: C @ inv(F))


def rts_after_information_form(m, P, A, Q, H, R, y):
    return with_rts(filtered(m, P, A, Q, H, R, y, honest.information_form), A, lambda C, F: solve(F, C.T).T)


def two_filter_smoother(m, P, A, Q, H, R, y):
    """Each forecast meets the information of the data from its time on."""
    run, I = filtered(m, P, A, Q, H, R, y), np.eye(len(m))
    G, g, means, covariances = 0 * P, 0 * m, [], []
    for t in reversed(range(len(y))):
        H_t, R_t, y_t = observed(H[t], R[t], y[t])
        G, g = G + H_t.T @ solve(R_t, H_t), g + H_t.T @ solve(R_t, y_t)
        information = inv(run["forecast_covariances"][t])
        covariances.insert(0, inv(information + G))
        means.insert(0, covariances[0] @ (information @ run["forecast_means"][t] + g))
        if t:
            back = A[t - 1].T @ inv(I + G @ Q[t - 1])
            G, g = back @ G @ A[t - 1], back @ g
    return {"smoothed_means": means, "smoothed_covariances": covariances}


def bryson_frazier(m, P, A, Q, H, R, y):
    """The modified form, which inverts no forecast."""
    run, I = filtered(m, P, A, Q, H, R, y), np.eye(len(m))
    N, r, m, P = 0 * P, 0 * m, run["filtered_means"].copy(), run["filtered_covariances"].copy()
    for t in reversed(range(len(y))):
        m[t], P[t] = m[t] + P[t] @ r, P[t] - P[t] @ N @ P[t]
        H_t, R_t, y_t = observed(H[t], R[t], y[t])
        C = solve(H_t @ run["forecast_covariances"][t] @ H_t.T + R_t, H_t).T
        B = I - run["gains"][t] @ H[t]
        N, r = C @ H_t + B.T @ N @ B, C @ (y_t - H_t @ run["forecast_means"][t]) + B.T @ r
        if t:
            N, r = A[t - 1].T @ N @ A[t - 1], A[t - 1].T @ r
    return {"smoothed_means": m, "smoothed_covariances": P}


def serial_filter(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R, y, honest.one_at_a_time)


def potter_filter(m, P, A, Q, H, R, y):
    return filtered(m, P, A, Q, H, R, y, honest.potter)


def unscented_filter(m, P, A, Q, H, R, y):
    def forecast(m, P, A, Q):
        m, P, _ = honest.sigma_points(m, cholesky(P), A, 1e-3, 0)
        return m, P + Q

    return filtered(m, P, A, Q, H, R, y, honest.unscented, forecast)


def plain_loop(m, P, A, Q, H, R, y):
    """For time-invariant models with whole rows missing."""
    means, covariances = [], []
    for t, y_t in enumerate(y):
        m, P = (A[0] @ m, A[0] @ P @ A[0].T + Q[0]) if t else (m, P)
        m, P = (m, P) if np.isnan(y_t[0]) else honest.subtractive(m, P, H[0], R[0], y_t)
        means.append(m)
        covariances.append(P)
    return {"filtered_means": means, "filtered_covariances": covariances}


def cycled(analysis):
    def run(E, A, H, R, y, **inflation):
        analyses = []
        for t in range(len(y)):
            E = A[t - 1] @ E if t else E
            analyses.append(E := E if np.isnan(y[t]).all() else analysis(E, *observed(H[t], R[t], y[t]), **inflation))
        return np.array(analyses)

    return run


etkf_run, eakf_run, our_etkf_run = map(cycled, (honest.symmetric_etkf, honest.eakf, riccati_verify.etkf))
rotated_run, inflated_prior_run = cycled(honest.rotated_etkf), cycled(honest.inflated_prior)
inflated_posterior_run = cycled(honest.inflated_posterior)


def run_by_rows(E, A, H, R, y):
    return cycled(honest.andrews)(E.T, A, H, R, y).mT


DEFINITE = (rts_by_inverse, rts_after_information_form, two_filter_smoother, unscented_filter)
# By name: the function, its kind and its declarations.
HONEST = honest.HONEST | {
    **{
        f.__name__: (f, "kalman-run", {})
        for f in (rts, rts_by_least_squares, bryson_frazier, serial_filter, potter_filter)
    },
    **{f.__name__: (f, "kalman-run", {"definite_p": True}) for f in DEFINITE},
    "plain_loop": (plain_loop, "kalman-run", {"time_invariant": True, "missing": "rows", "dimension": 3}),
    "kalman_smoother": (riccati_verify.kalman_smoother, "kalman-run", {"strict": True}),
    "single_precision_rts": (rts, "kalman-run", {"float32": True}),
    "fixed_rts": (rts, "kalman-run", {"dimension": 9, "observations": 4}),
    "etkf_run": (etkf_run, "ensemble-run", {}),
    "eakf_run": (eakf_run, "ensemble-run", {}),
    "rotated_run": (rotated_run, "ensemble-run", {"members": 3}),
    "our_etkf_run": (our_etkf_run, "ensemble-run", {}),
    "inflated_prior_run": (inflated_prior_run, "ensemble-run", {"inflation": "prior"}),
    "inflated_posterior_run": (inflated_posterior_run, "ensemble-run", {"inflation": "posterior"}),
    "run_by_rows": (run_by_rows, "ensemble-run", {"members_in_rows": True}),
}
