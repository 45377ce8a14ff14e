"""The steady forecast covariance of a model given as float64 arrays."""

from typing import Any

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import finite, in_float64, real, short_rounding
from riccati_verify.filters.covariances import semidefinite, whitener
from riccati_verify.filters.labels import refuse_mixed_orders
from riccati_verify.theory.solvers.refinement import RiccatiEquation
from riccati_verify.theory.solvers.stabilizing import NoStabilizingSolution, stabilizing_solution, whitened_solution


@in_float64
def steady_covariance(A: Any, H: Any, R: Any, Q: Any = None) -> Array:
    """The stabilizing solution of P = A (P - P H' (H P H' + R)^-1 H P) A' + Q; by default Q = 0.

    R and Q are matrices or vectors of variances. The residual and the stability of the result are verified.
    Raises InputError if there is no such solution.

    >>> steady_covariance(A=[[2]], H=[[1]], R=[1])
    array([[3.]])
    """
    refuse_mixed_orders({"A": A, "H": H, "R": R, "Q": Q})
    A = real("A", A, ("d", "d"))
    d = len(A)
    if A.shape != (d, d) or d == 0:
        raise InputError(f"A must be square and not empty, but its shape is {A.shape}")
    H = real("H", H, ("d_y", d))
    whiten = whitener("R", R, H.shape[:1])
    Q = np.zeros((d, d)) if Q is None else semidefinite("Q", _square("Q", Q, d), short_rounding(Q))
    try:
        if len(H) > d:
            found = whitened_solution(A, finite("R^-1/2 H", whiten(H)), Q)
        else:
            R = _square("R", R, len(H))
            found = stabilizing_solution(RiccatiEquation(A, H, (R + R.T) / 2, Q))
    except NoStabilizingSolution as cause:
        raise InputError(str(cause)) from None
    return finite("the steady covariance", found.P)


def _square(name: str, C: Any, size: int) -> Array:
    array: Array = real(name, C, (size, size), (size,))
    return np.diag(array) if array.ndim == 1 else array
