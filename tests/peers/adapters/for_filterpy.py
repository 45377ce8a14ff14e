"""FilterPy's update, and its batch filter and smoother. The run needs --missing rows."""

import numpy as np
from filterpy import kalman


def update(m, P, H, R, y):
    return kalman.update(m, P, y, R, H)


def run(m, P, A, Q, H, R, y):
    f = kalman.KalmanFilter(len(m), y.shape[1])
    f.x, f.P = m, P
    # It forecasts before each observation, so the first forecast does nothing.
    A, Q = [np.eye(len(m)), *A], [0 * P, *Q]
    data = [None if np.isnan(row).all() else row for row in y]
    means, covariances, forecast_means, forecast_covariances = f.batch_filter(data, Fs=A, Qs=Q, Hs=H, Rs=R)
    smoothed_means, smoothed_covariances, *_ = f.rts_smoother(means, covariances, A, Q)
    return {
        "forecast_means": forecast_means,
        "forecast_covariances": forecast_covariances,
        "filtered_means": means,
        "filtered_covariances": covariances,
        "smoothed_means": smoothed_means,
        "smoothed_covariances": smoothed_covariances,
    }
