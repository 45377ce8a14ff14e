"""Checking and factoring a caller's covariances. Each state is judged in its own units."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf
from scipy.sparse.linalg import splu, spsolve_triangular

from riccati_verify.arithmetic import Array
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import is_sparse, real, short_rounding

# Rounding leaves the correlations of a computed covariance asymmetric or indefinite by less than this.
_IN_CORRELATIONS, _COARSEST = 1e-8, 0.01  # the second is the most for a type shorter than float64
_CANCELLATION = 2.0**-48  # what is left of a variance that cancels to zero


def whitener(name: str, R: Any, shape: tuple[int, ...], rounding: float = 0) -> Callable[[Array], Array]:
    """M ↦ L^-1 M, where R = L L'. `shape` is that of the observations; R has it too, or is square."""
    rounding = max(rounding, short_rounding(R))
    R = real(name, R, shape + shape[-1:], shape, keep_sparse=len(shape) == 1 and getattr(R, "ndim", 0) == 2)
    dense = type(R) is np.ndarray
    variances = R if R.shape == shape else R.diagonal(0, -2, -1) if dense else R.diagonal()
    if variances.size and not variances.min() > 0:
        raise InputError(f"{name} must be positive definite, but it has the variance {variances.min():g}")
    deviations = np.sqrt(variances)[..., None]
    if R.shape == shape or (np.count_nonzero(R) if dense else R.count_nonzero()) == variances.size:
        weights = 1 / deviations
        return lambda M: M * weights
    # In correlations, or the pivoting of a general solver would depend on the observations' units.
    units = sparse.diags_array(1 / deviations[:, 0]) if is_sparse(R) else None
    C = R / deviations / deviations.mT if units is None else units @ R @ units
    transposed = C.mT if dense else C.T
    if abs(C - transposed).max() > max(_IN_CORRELATIONS, rounding):
        raise InputError(f"{name} must be symmetric")
    try:
        decorrelate = (_dense_whitener if dense else _sparse_whitener)((C + transposed) / 2)
    except np.linalg.LinAlgError as error:
        raise InputError(f"{name} must be positive definite") from error
    return lambda M: decorrelate(M / deviations)


def _dense_whitener(C: Array) -> Callable[[Array], Array]:
    L = np.linalg.cholesky(C)
    if L.ndim == 2:
        return lambda M: dtrsm(1, L.T, M.T, side=1).T  # on the transposes, which LAPACK need not copy
    L_inv = np.linalg.inv(L)
    return lambda M: L_inv @ M


def _sparse_whitener(C: Any) -> Callable[[Array], Array]:
    """Sparse elimination with pivots on the diagonal gives L D L', in an order that keeps L sparse."""
    try:
        factors = splu(C.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError as error:
        raise np.linalg.LinAlgError(error) from error
    pivots, order, L = factors.U.diagonal()[:, None], np.argsort(factors.perm_r), factors.L
    if not (pivots.min() > 0 and np.array_equal(factors.perm_r, factors.perm_c)):
        raise np.linalg.LinAlgError("a pivot is not positive")
    return lambda M: spsolve_triangular(L, M[order], unit_diagonal=True) / np.sqrt(pivots)


def factor(name: str, C: Array, rounding: float = 0) -> Array:
    """A square Z with Z Z' = C, for a positive semidefinite C; each row is accurate in its own units.

    `rounding` is that of a type shorter than float64, in which C was computed.
    """
    if np.count_nonzero(C != C.T):
        deviations = np.sqrt(max(_IN_CORRELATIONS, rounding) * abs(C.diagonal()) + _lost_in_cancellation(C))
        if (abs(C - C.T) > deviations * deviations[:, None]).any():
            raise InputError(f"{name} must be symmetric")
        C = (C + C.T) / 2
    L, failure = dpotrf(C, lower=True)
    if not failure:
        return np.asarray(L)
    doubts = max(_IN_CORRELATIONS, min(rounding * np.sqrt(len(C)), _COARSEST)) * abs(C.diagonal())
    for doubt in (doubts, doubts + _lost_in_cancellation(C)):
        # C passes if adding these amounts to its variances makes it semidefinite.
        units = np.sqrt(doubt)[:, None]
        scaled = C / np.where(C != 0, units * units.T, 1)
        if np.isfinite(scaled).all():
            values, V = np.linalg.eigh(scaled)
            if values[0] >= -1:
                return np.asarray(units * V * np.sqrt(values.clip(0)))
    raise InputError(f"{name} must be positive semidefinite, but {_flaw(C)}")


def _lost_in_cancellation(C: Array) -> Array:
    """How far each variance may be off, if it is a small difference of large terms.

    Those terms are taken to be no larger than the variances that it is correlated with, or than 1 if there are none.
    That excuses a row that holds nothing but rounding. Any other variance must be right to a quarter.
    """
    variances, linked = abs(C.diagonal()), (C != 0) | (C.T != 0)
    terms = np.where(linked.sum(axis=1) > 1, (linked * variances).max(axis=1), min(variances.max(), 1))
    lost = _CANCELLATION * terms
    return np.where(abs(C).max(axis=1) <= lost, len(C) * lost, np.minimum(lost, variances / 4))


def _flaw(C: Array) -> str:
    variances = C.diagonal()
    if variances.min() < 0:
        return f"it has the variance {variances.min():.3g}"
    deviations = np.sqrt(variances)
    correlations = C / np.where(C != 0, deviations * deviations[:, None], 1)
    if abs(correlations).max() > 1 + _IN_CORRELATIONS:
        return f"it has the correlation {correlations.flat[abs(correlations).argmax()]:.9g}"
    return f"its correlations have the eigenvalue {np.linalg.eigvalsh(correlations)[0]:.3g}"


def semidefinite(name: str, C: Array, rounding: float = 0) -> Array:
    """C itself, checked and made symmetric. If a short type left it indefinite, that part is removed; zeros stay."""
    Z = factor(name, C, rounding)
    if rounding and np.linalg.eigvalsh(C + C.T)[0] < 0:
        C = Z @ Z.T * (C != 0)
    return np.asarray((C + C.T) / 2)
