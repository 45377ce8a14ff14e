"""Functions of scalars, or of arrays of them, in the current arithmetic."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic.comparisons import Scalar
from riccati_verify.arithmetic.context import current
from riccati_verify.arithmetic.interface import Elementary
from riccati_verify.arithmetic.rounded import SQRT


def number(value: Any) -> Scalar:
    """Write `number(1) / 3`: Python's own `1 / 3` has 53 bits in every arithmetic."""
    return current().number(value)


def maximum(values: Iterable[Scalar]) -> Scalar:
    """Case by case on a stack. Unlike the built-in, it keeps a NaN."""
    return current().maximum(values)


def minimum(values: Iterable[Scalar]) -> Scalar:
    return -maximum(-value for value in values)


def where(condition: Any, if_true: Scalar, if_false: Scalar) -> Scalar:
    return current().where(condition, if_true, if_false)


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """base^exponent. Exact arithmetic needs a whole exponent."""
    return current().power(base, exponent)


def elementwise(in_float64: Callable[..., Any], in_mpmath: Callable[..., Any], name: str = "") -> Callable[..., Scalar]:
    """One irrational function of the current arithmetic, from its two implementations."""
    function = Elementary(name, in_float64, in_mpmath)
    return lambda *arguments: current().apply(function, *arguments)


def special(name: str) -> Callable[..., Any]:
    """A function of scipy.special, which is slow to import and so is loaded on first use."""
    return lambda *arguments: getattr(import_module("scipy.special"), name)(*arguments)


sqrt = elementwise(SQRT.in_float64, SQRT.in_mpmath, SQRT.name)
log = elementwise(np.log, lambda x: mp.log(x) if x >= 0 else mp.nan, "log")  # mpmath's would be complex
exp = elementwise(np.exp, mp.exp, "exp")
zeta = elementwise(special("zeta"), mp.zeta, "zeta")
chi_square_tail = elementwise(
    special("chdtrc"), lambda degrees, x: mp.gammainc(degrees / 2, x / 2, mp.inf, regularized=True)
)
chi_square_distribution = elementwise(
    special("chdtr"), lambda degrees, x: mp.gammainc(degrees / 2, 0, x / 2, regularized=True)
)


def positive_part(x: Scalar) -> Scalar:
    return maximum([x, 0 * x])
