"""SciPy's Riccati solver."""

from scipy.linalg import solve_discrete_are


def dare(A, H, R, Q):
    return solve_discrete_are(A.T, H.T, Q, R)
