"""The Kalman filter and smoother over a whole run, in square-root form.

Each filtered state is written x = m + U' ξ, with ξ standard normal. One QR factorization a step expresses the
innovation, the new state and the old ξ through independent standard normals ε, ξ and ν. The smoother runs backwards
through ξ, so it inverts no covariance and subtracts none: singular models and diffuse starts need no special care.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dgeqrf

from riccati_verify.arithmetic import Array
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import finite, in_float64, real, short_rounding
from riccati_verify.filters.covariances import factor, whitener


def kalman_filter(m: ArrayLike, P: Any, A: Any, Q: Any, H: Any, R: Any, y: ArrayLike) -> dict[str, Any]:
    """The forecasts, analyses, gains and log-likelihood of x[t+1] = A[t] x[t] + noise, y[t] = H[t] x[t] + noise.

    (m, P) is the forecast at time 0. y is T × d_y, with NaN for a missing observation. H and R are stacks of T
    matrices and A and Q of T - 1, or single matrices for all times. P, A and Q may be singular.

    >>> run = kalman_filter([0], [[1]], A=[[1]], Q=[[0]], H=[[1]], R=[[1]], y=[[2], [np.nan], [4]])
    >>> run["filtered_means"].ravel().round(6)
    array([1., 1., 2.])
    """
    return _run(m, P, A, Q, H, R, y, smooth=False)


def kalman_smoother(m: ArrayLike, P: Any, A: Any, Q: Any, H: Any, R: Any, y: ArrayLike) -> dict[str, Any]:
    """All that `kalman_filter` returns, and the means and covariances given all the data.

    >>> run = kalman_smoother([0], [[1]], A=[[1]], Q=[[0]], H=[[1]], R=[[1]], y=[[2], [np.nan], [4]])
    >>> run["smoothed_means"].ravel().round(6)
    array([2., 2., 2.])
    """
    return _run(m, P, A, Q, H, R, y, smooth=True)


@in_float64
def _run(m: Any, P: Any, A: Any, Q: Any, H: Any, R: Any, y: Any, smooth: bool) -> dict[str, Any]:
    m, (y, seen) = real("m", m, ("d",)), _data(y)
    (T, k), d = y.shape, len(m)
    if 0 in (T, k, d):
        raise InputError("m and y must not be empty")
    # The prior is the noise of a step that leads to time 0, from nothing.
    A = np.concatenate([np.eye(d)[None], np.broadcast_to(real("A", A, (d, d), (T - 1, d, d)), (T - 1, d, d))])
    noise = np.concatenate(
        [_roots("P", P, (d, d))[None], np.broadcast_to(_roots("Q", Q, (d, d), (T - 1, d, d)), A[1:].shape)]
    )
    H, y = real("H", H, (k, d), (T, k, d)) * seen[..., None], y[..., None]

    triangles = _factorize(A, noise, H, _noise_roots(R, seen), smooth)
    S_root, U = triangles[:, :k, :k], triangles[:, k : k + d, k : k + d]
    S_root_inverse = np.linalg.inv(S_root)
    K = (S_root_inverse @ triangles[:, :k, k : k + d]).mT.copy()
    forecasts, means = _means(m[:, None], A, H, K, y)
    surprises = S_root_inverse.mT @ (y - H @ forecasts)  # ε
    carried = np.concatenate([0 * U[:1], U[:-1]]) @ A.mT
    log_det = 2 * np.log(abs(S_root.diagonal(axis1=1, axis2=2))).sum()
    run = {
        "forecast_means": forecasts[..., 0],
        "forecast_covariances": carried.mT @ carried + noise @ noise.mT,
        "filtered_means": means[..., 0],
        "filtered_covariances": U.mT @ U,
        "gains": K,
        "log_likelihood": -(seen.sum() * np.log(2 * np.pi) + log_det + (surprises**2).sum()) / 2,
    }
    if smooth:
        shifts, V = _smoothed_normals(triangles[:, :, k + d :], surprises)
        run |= {"smoothed_means": (means + U.mT @ shifts)[..., 0], "smoothed_covariances": (V @ U).mT @ (V @ U)}
    return {name: finite(name, value) for name, value in run.items()}


def _data(y: Any) -> tuple[Array, Array]:
    """y with zeros in its gaps, which are NaN or masked, and where it was observed."""
    with suppress(TypeError, ValueError):  # `real` names the cause
        y = np.ma.filled(np.ma.asarray(y).astype(float, casting="same_kind"), np.nan)
    seen = ~np.isnan(y) if isinstance(y, np.ndarray) and y.dtype == float else np.True_
    data = real("y", y if seen.all() else np.where(seen, y, 0), ("T", "d_y"))
    return data, np.broadcast_to(seen, data.shape)


def _roots(name: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    """Z with Z Z' = C, for one covariance or for each of a stack."""
    C = real(name, value, *shapes)
    if C.ndim == 2:
        return factor(name, C, short_rounding(value))
    if (C.mT == C).all():
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(C)
    return np.array([factor(f"{name}[{t}]", each, short_rounding(value)) for t, each in enumerate(C)])


def _noise_roots(R: Any, seen: Array) -> Array:
    """The Cholesky factors of R. A missing observation gets a unit variance and no correlation."""
    (T, k), rounding = seen.shape, short_rounding(R)
    R = real("R", R, (k, k), (T, k, k))
    R = R[None] if R.ndim == 2 and seen.all() else np.where(seen[:, :, None] & seen[:, None, :], R, np.eye(k))
    whitener("R", R, R.shape[:2], rounding)  # says why, if R is not positive definite
    return np.linalg.cholesky((R + R.mT) / 2)


def _factorize(A: Array, noise: Array, H: Array, L: Array, smooth: bool) -> Array:
    """For each time, the triangle whose rows are ε, ξ and ν, and whose columns are the innovation, x and the old ξ."""
    T, k, d = H.shape
    outputs = np.concatenate([H.mT, np.broadcast_to(np.eye(d), (T, d, d))], axis=2)
    moved = A.mT @ outputs
    # Before the factorization the rows are the old ξ, the model's noise and the observations' noise.
    arrays = np.zeros((T, k + d + d * smooth, 2 * d + k)).mT  # each in Fortran's order, to be factorized in place
    arrays[:, d : 2 * d, : k + d], arrays[:, 2 * d :, :k] = noise.mT @ outputs, L.mT
    arrays[:, :d, k + d :] = np.eye(d, d * smooth)
    U = np.zeros((d, d))
    for array, forward, old in zip(arrays, moved, arrays[:, :d, : k + d], strict=True):
        old[...] = dtrmm(1, U, forward)  # reads only the upper triangle of U
        array[...] = dgeqrf(array, overwrite_a=True)[0]
        U = array[k : k + d, k : k + d]
    return np.triu(arrays)


def _means(m: Array, A: Array, H: Array, K: Array, y: Array) -> tuple[Array, Array]:
    forecasts, means = [], []
    for A_t, H_t, K_t, y_t in zip(A, H, K, y, strict=True):
        forecasts.append(m := A_t.dot(m))
        means.append(m := m + K_t.dot(y_t - H_t.dot(m)))
    return np.array(forecasts), np.array(means)


def _smoothed_normals(old: Array, surprises: Array) -> tuple[Array, Array]:
    """The mean of each ξ given all the data, and V with V' V its covariance. `old` gives a ξ from the next step's."""
    k, d = surprises.shape[1], old.shape[2]
    known, carried = old[:, :k].mT @ surprises, old[:, k : k + d].copy()
    shifts, roots = [np.zeros((d, 1))], [np.eye(d)]
    for shift, C, rows in zip(known[:0:-1], carried[:0:-1], old[:0:-1, k:].copy(), strict=True):
        shifts.append(shift + C.T.dot(shifts[-1]))
        rows[:d] = dtrmm(1, roots[-1], C)
        roots.append(dgeqrf(rows)[0][:d])
    return np.array(shifts[::-1]), np.triu(roots[::-1])
