"""Functions of scalars, or of arrays of them, in the current arithmetic."""

from collections.abc import Callable, Iterable
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic.interface import Irrational, Scalar, current


def number(value: Any) -> Scalar:
    """Write `number(1) / 3`: Python's own `1 / 3` has 53 bits in every arithmetic."""
    return current().number(value)


def maximum(values: Iterable[Scalar]) -> Scalar:
    """Case by case on a stack. Unlike the built-in, it keeps a NaN."""
    return reduce(lambda a, b: where((a < b) | (b != b), b, a), values)


def minimum(values: Iterable[Scalar]) -> Scalar:
    return -maximum(-value for value in values)


def where(condition: Any, if_true: Scalar, if_false: Scalar) -> Scalar:
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def elementwise(in_float64: Callable[..., Any], in_mpmath: Callable[..., Any]) -> Callable[..., Scalar]:
    """One irrational function, from its two implementations."""

    def function(*arguments: Scalar) -> Scalar:
        arithmetic = current()
        if arithmetic.exact:
            raise Irrational
        if arithmetic.name == "float64":
            return in_float64(*arguments)
        return np.frompyfunc(in_mpmath, len(arguments), 1)(*map(arithmetic.number, arguments))

    return function


def special(name: str) -> Callable[..., Any]:
    """A function of scipy.special, which is slow to import and so is loaded on first use."""
    return lambda *arguments: getattr(import_module("scipy.special"), name)(*arguments)


# mpmath's own root and logarithm of a negative number are silently complex.
sqrt = elementwise(np.sqrt, lambda x: mp.sqrt(x) if x >= 0 else mp.nan)
log = elementwise(np.log, lambda x: mp.log(x) if x >= 0 else mp.nan)
exp = elementwise(np.exp, mp.exp)
zeta = elementwise(special("zeta"), mp.zeta)
chi_square_tail = elementwise(
    special("chdtrc"), lambda degrees, x: mp.gammainc(degrees / 2, x / 2, mp.inf, regularized=True)
)
chi_square_distribution = elementwise(
    special("chdtr"), lambda degrees, x: mp.gammainc(degrees / 2, 0, x / 2, regularized=True)
)


def positive_part(x: Scalar) -> Scalar:
    return where(x < 0, 0 * x, x)
