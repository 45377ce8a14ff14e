"""simdkalman's filter and smoother. It needs --time-invariant and --missing rows."""

from simdkalman import KalmanFilter


def run(m, P, A, Q, H, R, y):
    result = KalmanFilter(A[0], Q[0], H[0], R[0]).compute(y[None], 0, m, P, filtered=True, observations=False)
    return {
        "filtered_means": result.filtered.states.mean[0],
        "filtered_covariances": result.filtered.states.cov[0],
        "smoothed_means": result.smoothed.states.mean[0],
        "smoothed_covariances": result.smoothed.states.cov[0],
    }
