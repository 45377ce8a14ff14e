"""Checking the arrays that a caller passes."""

from collections.abc import Callable
from functools import wraps
from math import isfinite
from typing import Any, ParamSpec, TypeVar

import numpy as np
from scipy.sparse import issparse

from riccati_verify.arithmetic import Array, Float64, using
from riccati_verify.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
is_sparse: Callable[[object], bool] = issparse

_FLOAT64, _DOUBLE = Float64(), np.dtype(float)
_SHORT_ROUNDINGS = 8


def in_float64(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run in float64 even inside a claim, and turn the FloatingPointError of `finite` into an InputError.

    NumPy's own flags are ignored: some builds raise them on products that are in range.
    """
    quiet = np.errstate(all="ignore")(function)

    @wraps(function)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            with using(_FLOAT64):
                return quiet(*arguments, **options)
        except FloatingPointError as error:
            raise InputError(f"the input is beyond the range of float64: {error}") from error

    return guarded


def finite(name: str, M: Array) -> Array:
    """M itself, if it has not overflowed."""
    if not _is_finite(M):
        raise FloatingPointError(f"{name} overflows")
    return M


def _is_finite(M: Array) -> bool:
    entries = M.ravel("K")
    return isfinite(np.vdot(entries, entries)) or bool(np.isfinite(entries).all())  # the first is several times as fast


def real(name: str, value: Any, *shapes: tuple[int | str, ...], keep_sparse: bool = False) -> Any:
    """A finite float64 array of one of the shapes, in which a letter stands for any length."""
    array = value if type(value) is np.ndarray and value.dtype is _DOUBLE else _converted(name, value, keep_sparse)
    if array.shape not in shapes and not _fits(array.shape, shapes):
        wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
        raise InputError(f"{name} must have shape {wanted}, not {array.shape}")
    if not _is_finite(array if type(array) is np.ndarray else np.asarray(array.data)):
        raise InputError(f"{name} has an entry that is NaN or infinite")
    return array


def _converted(name: str, value: Any, keep_sparse: bool) -> Any:
    if has_gaps(value):
        raise InputError(f"{name} has masked entries: leave them out")
    try:
        array = (value.tocsr() if keep_sparse else value.toarray()) if is_sparse(value) else np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from error
    except OverflowError as error:
        raise InputError(f"{name} has an entry beyond the range of float64") from error


def has_gaps(value: Any) -> bool:
    """Whether an array, or one in a list of rows, has masked entries. `np.asarray` would uncover what they hide."""
    if isinstance(value, list | tuple):
        return bool(value) and not np.isscalar(value[0]) and any(map(has_gaps, value))
    return isinstance(value, np.ma.MaskedArray) and bool(np.ma.is_masked(value))


def _fits(actual: tuple[int, ...], shapes: tuple[tuple[int | str, ...], ...]) -> bool:
    for shape in shapes:
        if len(shape) == len(actual):
            for length, wanted in zip(actual, shape, strict=False):
                if length != wanted and type(wanted) is not str:
                    break
            else:
                return True
    return False


def short_rounding(value: Any) -> float:
    """A few roundings of the type in which an array is stored, if that is shorter than float64."""
    dtype = getattr(value, "dtype", None)
    short = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8
    return _SHORT_ROUNDINGS * float(np.finfo(value.dtype).eps) if short else 0
