"""Real numbers known to lie in an interval. A question that the interval does not settle is never guessed at."""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
from flint import arb, fmpq


class Uncertain(BaseException):
    """A formula needs more than a ball can tell. `except Exception` lets it through, so no handler takes a guess."""


def enclosure(value: Any) -> arb:
    """Integers, floats and fractions are exact. A number of another arithmetic has an unknown error."""
    match value:
        case Ball():
            return value.interval
        case int() | np.integer() | np.bool_():
            return arb(int(value))
        case float() | fmpq():
            return arb(value)
        case Fraction():
            return arb(fmpq(value.numerator, value.denominator))
    raise Uncertain(f"a {type(value).__name__} has no enclosure")


def _operator(operation: Callable[[arb, arb], Any]) -> Callable[["Ball", Any], Any]:
    def method(self: "Ball", other: Any) -> Any:
        if not isinstance(other, Ball | int | float | fmpq | Fraction | np.generic):
            return NotImplemented
        result = operation(self.interval, enclosure(other))
        return result if isinstance(result, bool) else Ball(result)

    return method


def _comparison(holds: Callable[[arb, arb], bool], fails: Callable[[arb, arb], bool]) -> Callable[["Ball", Any], Any]:
    """Arb's own comparisons are true only when they are certain, and so are false both ways when balls overlap."""

    def decided(a: arb, b: arb) -> bool:
        if holds(a, b) or fails(a, b):
            return holds(a, b)
        raise Uncertain("two balls overlap where the formula branches on their order")

    return _operator(decided)


class Ball:
    """An Arb ball, whose comparisons raise Uncertain unless they are certain."""

    __slots__ = ("interval",)

    def __init__(self, interval: arb) -> None:
        self.interval = interval

    __add__ = __radd__ = _operator(operator.add)
    __mul__ = __rmul__ = _operator(operator.mul)
    __sub__, __rsub__ = _operator(operator.sub), _operator(lambda a, b: b - a)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(lambda a, b: b / a)
    __pow__, __rpow__ = _operator(operator.pow), _operator(lambda a, b: b**a)
    __lt__, __ge__ = _comparison(operator.lt, operator.ge), _comparison(operator.ge, operator.lt)
    __gt__, __le__ = _comparison(operator.gt, operator.le), _comparison(operator.le, operator.gt)
    __eq__, __ne__ = _comparison(operator.eq, operator.ne), _comparison(operator.ne, operator.eq)

    def __neg__(self) -> "Ball":
        return Ball(-self.interval)

    def __abs__(self) -> "Ball":
        return Ball(abs(self.interval))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __float__(self) -> NoReturn:
        raise Uncertain("the formula rounds a number, and so leaves its enclosure")

    __int__ = __hash__ = __float__

    def __repr__(self) -> str:
        return str(self.interval)
