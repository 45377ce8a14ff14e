"""statsmodels' state-space filter and smoother."""

import numpy as np
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother


def run(m, P, A, Q, H, R, y):
    d = len(m)
    f = KalmanSmoother(y.shape[1], d, d)
    f.bind(np.ascontiguousarray(y))
    f.initialize_known(m, P)
    for name, M in {"transition": A, "state_cov": Q, "design": H, "obs_cov": R, "selection": A[:0]}.items():
        if len(M) == 0 or (M[0] == M).all():
            f[name] = M[0] if len(M) else np.eye(d)
        else:  # time is its last axis, and it forecasts once more after the last observation
            f[name] = np.stack([*M, M[-1]][: len(y)], axis=-1)
    result = f.smooth()
    outputs = {
        "forecast_means": result.predicted_state[..., :-1],
        "forecast_covariances": result.predicted_state_cov[..., :-1],
        "filtered_means": result.filtered_state,
        "filtered_covariances": result.filtered_state_cov,
        "smoothed_means": result.smoothed_state,
        "smoothed_covariances": result.smoothed_state_cov,
    }
    return {name: np.moveaxis(value, -1, 0) for name, value in outputs.items()} | {
        "log_likelihood": result.llf_obs.sum()
    }
