"""pykalman's filter and smoother, and its log-likelihood. They need --missing rows."""

import numpy as np
from pykalman import KalmanFilter


def run(*model):
    f, data = _prepared(*model)
    names = ("filtered_means", "filtered_covariances", "smoothed_means", "smoothed_covariances")
    return {
        name: value[: len(model[-1])] for name, value in zip(names, (*f.filter(data), *f.smooth(data)), strict=True)
    }


def likelihood(*model):
    f, data = _prepared(*model)
    return {"log_likelihood": f.loglikelihood(data)}


def _prepared(m, P, A, Q, H, R, y):
    if len(y) == 1:  # it would read one row of data as a column, so an empty step is added
        A, Q, y = [np.eye(len(m))], [0 * P], np.vstack([y, np.nan * y])
    A, Q, H, R = (M[0] if np.all(M[0] == M) else M for M in (A, Q, H, R))
    return KalmanFilter(A, H, Q, R, 0 * m, np.zeros(y.shape[1]), m, P), np.ma.masked_invalid(y)
