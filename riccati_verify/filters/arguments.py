"""Checking what a caller passes, and factoring its covariances."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import issparse

from riccati_verify.arithmetic import Array, Float64, using
from riccati_verify.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_is_sparse: Callable[[object], bool] = issparse

# Rounding leaves a computed covariance asymmetric or indefinite by less than these.
_IN_CORRELATIONS, _IN_LARGEST_ENTRIES = 1e-8, 1e-13
_SHORT_ROUNDINGS, _COARSEST = 8, 0.01  # in correlations, for a type shorter than float64


def in_float64(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run in float64 even inside a claim, and turn an overflow into an error."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            with using(Float64()), np.errstate(over="raise", invalid="raise", under="ignore"):
                return function(*arguments, **options)
        except FloatingPointError as error:
            raise InputError(f"the input is beyond the range of float64: {error}") from error

    return guarded


def real(name: str, value: Any, *shapes: tuple[int | str, ...], keep_sparse: bool = False) -> Any:
    """A finite float64 array of one of the shapes, in which a letter stands for any length."""
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries: leave them out")
    try:
        array = (value.tocsr() if keep_sparse else value.toarray()) if _is_sparse(value) else np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from error
    if not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
        raise InputError(f"{name} must have shape {wanted}, not {array.shape}")
    if not np.isfinite(array.data if _is_sparse(array) else array).all():
        raise InputError(f"{name} has an entry that is NaN or infinite")
    return array


def short_rounding(value: Any) -> float:
    """A few roundings of the type in which an array is stored, if that is shorter than float64."""
    dtype = getattr(value, "dtype", None)
    short = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8
    return _SHORT_ROUNDINGS * float(np.finfo(value.dtype).eps) if short else 0


def _fits(actual: tuple[int, ...], wanted: tuple[int | str, ...]) -> bool:
    return len(actual) == len(wanted) and all(isinstance(w, str) or a == w for a, w in zip(actual, wanted, strict=True))


def whitener(name: str, R: Any, shape: tuple[int, ...], rounding: float = 0) -> Callable[[Array], Array]:
    """M ↦ L^-1 M, where R = L L'. `shape` is that of the observations; R has it too, or is square."""
    if _is_sparse(R) and R.shape == shape * 2 and R.count_nonzero() == np.count_nonzero(R.diagonal()):
        R = R.diagonal()
    rounding, R = max(rounding, short_rounding(R)), real(name, R, shape + shape[-1:], shape)
    variances = R if R.shape == shape else R.diagonal(axis1=-2, axis2=-1)
    if not (variances > 0).all():
        raise InputError(f"{name} must be positive definite, but it has the variance {variances.min():g}")
    if R.shape == shape or np.count_nonzero(R) == variances.size:
        weights = 1 / np.sqrt(variances)[..., None]
        return lambda M: M * weights
    try:
        L = np.linalg.cholesky(_symmetric(name, R, rounding))
    except np.linalg.LinAlgError as error:
        raise InputError(f"{name} must be positive definite") from error
    if L.ndim == 2:
        return lambda M: solve_triangular(L, M, lower=True, check_finite=False)
    # Unit rows, or the pivoting of a general solver would depend on the observations' units.
    deviations = np.sqrt(variances)[..., None]
    L_inv = np.linalg.inv(L / deviations) / deviations.mT
    return lambda M: L_inv @ M


def _symmetric(name: str, C: Array, rounding: float, slack: float = 0) -> Array:
    deviations = np.sqrt(abs(C.diagonal(axis1=-2, axis2=-1)))[..., None]
    if (abs(C - C.mT) > max(_IN_CORRELATIONS, rounding) * deviations * deviations.mT + slack).any():
        raise InputError(f"{name} must be symmetric")
    return np.asarray((C + C.mT) / 2)


def factor(name: str, C: Array, rounding: float = 0) -> Array:
    """A square Z with Z Z' = C, for a positive semidefinite C; each row is accurate in its own units."""
    slack = _IN_LARGEST_ENTRIES * len(C) * abs(C).max(initial=0)
    C = _symmetric(name, C, rounding, slack)
    with suppress(np.linalg.LinAlgError):
        return np.asarray(np.linalg.cholesky(C))
    deviations = np.sqrt(abs(C.diagonal()))[:, None]
    units = np.where(deviations > 0, deviations, 1)
    values, V = np.linalg.eigh(C / units / units.T)
    least = -max(_IN_CORRELATIONS, min(rounding * np.sqrt(len(C)), _COARSEST))
    if values.min(initial=0) < least or C[deviations[:, 0] == 0].any():
        # A variance may be nothing but rounding, and then its correlations mean nothing.
        deviations, (values, V) = np.ones_like(units), np.linalg.eigh(C)
        if values[0] < -slack:
            raise InputError(f"{name} must be positive semidefinite, but it has the eigenvalue {values[0]:.3g}")
    return np.asarray(deviations * V * np.sqrt(values.clip(0)))
