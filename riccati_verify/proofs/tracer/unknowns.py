"""Sizes, times and scalars with no value. Whatever could let a claim branch on one ends the trace."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from numbers import Real
from typing import Any, Literal, NoReturn, TypeAlias, cast

from flint import fmpq

from riccati_verify.arithmetic import Matrix
from riccati_verify.proofs.checker.coefficients import POLYNOMIALS, Coefficient, is_positive, quotient
from riccati_verify.proofs.checker.terms import Sorts

# What a trace lacked: a value for t, J or N, the spectral splitting, ε or 𝓔 alone, or numbers such as norms.
Lack: TypeAlias = Literal["t", "J", "N", "splitting", "coupling", "numbers"] | None
ONE, MEMBERS = "1", "N"  # two sorts: of dimension 1, and of the members of an ensemble


class Untraceable(BaseException):
    """The claim does something that unknown inputs cannot stand for. `except Exception` lets it through."""

    def __init__(self, reason: str, lack: Lack = None) -> None:
        super().__init__(reason)
        self.reason, self.lack = reason, lack
        _REFUSALS.get([]).append(self)


_REFUSALS: ContextVar[list[Untraceable]] = ContextVar("refusals")


@contextmanager
def without_refusals() -> Iterator[None]:
    """Raises the first Untraceable of the block, even if the code in it caught that and took another path."""
    token = _REFUSALS.set(refusals := list[Untraceable]())
    try:
        yield
    finally:
        _REFUSALS.reset(token)
        if refusals:
            raise refusals[0]


def symbol(index: int) -> Coefficient:
    if index >= POLYNOMIALS.nvars():
        raise Untraceable("it has too many scalar inputs")
    return quotient(POLYNOMIALS.gen(index), POLYNOMIALS.constant(1))


ROOT_OF_N = symbol(0) + 1  # so N is any number above 1


class Unknown:
    """A value that may be passed around and computed with, but never read."""

    def __init__(self, name: str, lack: Lack) -> None:
        self._name, self._lack = name, lack

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise Untraceable(f"it needs the value of {self._name}", self._lack)

    def _absorb(self, *others: object) -> Any:
        if any(issubclass(type(other), Matrix) for other in others):
            return NotImplemented
        return Unknown(self._name, self._lack)

    def __getattr__(self, name: str) -> NoReturn:
        self.refuse()

    absorb: Any = _absorb
    __bool__ = __int__ = __index__ = __float__ = __complex__ = __round__ = __trunc__ = __floor__ = __ceil__ = refuse
    __hash__ = __repr__ = __format__ = __iter__ = __len__ = __getitem__ = __contains__ = __array_ufunc__ = refuse
    __matmul__ = __call__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __divmod__ = __rdivmod__ = refuse
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = refuse
    # In a real run these can raise for some values, and a handler would then be a branch.
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = cast(Any, refuse)
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __abs__ = __neg__ = __pos__ = __invert__ = absorb
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = absorb
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = absorb


class Number(Unknown):
    """A rational function of the positive symbols."""

    def __init__(self, value: Coefficient, name: str = "a scalar", lack: Lack = "numbers") -> None:
        super().__init__(name, lack)
        self.value = value

    def _with(self, other: Any, operation: Any) -> Any:
        if issubclass(type(other), Matrix):
            return NotImplemented
        if not is_number(other) and issubclass(type(other), Unknown):
            return other._absorb()
        if not isinstance(other, Number | Real | fmpq):
            return self._absorb()
        value = None if self.value is None else operation(self.value, coefficient(other))
        return self._absorb() if value is None else Number(value, self._name, self._lack)

    def __add__(self, other: Any) -> Any:
        return self._with(other, lambda a, b: a + b)

    def __sub__(self, other: Any) -> Any:
        return self._with(other, lambda a, b: a + -b)

    def __rsub__(self, other: Any) -> Any:
        return self._with(other, lambda a, b: b + -a)

    def __mul__(self, other: Any) -> Any:
        return self._with(other, lambda a, b: a * b)

    def __truediv__(self, other: Any) -> Any:
        return self * Number(reciprocal(coefficient(other)))

    def __rtruediv__(self, other: Any) -> Any:
        return Number(reciprocal(coefficient(self)), self._name, self._lack) * other

    def __neg__(self) -> Any:
        return 0 - self

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is not int or abs(exponent) > 2000:
            (exponent if issubclass(type(exponent), Unknown) else self).refuse()
        if exponent <= 0:
            return (1 / self) ** -exponent if exponent else Number(fmpq(1))
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    __radd__, __rmul__ = __add__, __mul__


def is_number(value: Any) -> bool:
    return issubclass(type(value), Number) and value.value is not None


def coefficient(value: Any) -> Coefficient:
    if issubclass(type(value), Unknown):
        return value.value if is_number(value) else value.refuse()
    if isinstance(value, fmpq):
        return value
    return fmpq(*map(int, Fraction(value).as_integer_ratio()))


def reciprocal(c: Coefficient) -> Coefficient:
    """A quotient may cancel its own pole, so the divisor is tested here."""
    if not (is_positive(c) or is_positive(-c)):
        raise Untraceable("it divides by a scalar that may be zero", "N")
    return 1 / c


class Size(Number):
    """The sum of the dimensions of some sorts. As a scalar, only N has a value."""

    __class__ = int  # type: ignore[assignment]  # so that isinstance takes the branch of a real run

    def __init__(self, sorts: Sorts) -> None:
        scalar = set(sorts) <= {ONE, MEMBERS}
        value = sorts.count(MEMBERS) * ROOT_OF_N * ROOT_OF_N + sorts.count(ONE) if scalar else None
        super().__init__(value, "N" if scalar else "a dimension", "N" if scalar else None)
        self.sorts = sorts

    def __add__(self, other: Any) -> Any:
        return size(self.sorts + sorts_of(other)) if _is_size(other) else super().__add__(other)

    def __radd__(self, other: Any) -> Any:
        return size(sorts_of(other) + self.sorts) if _is_size(other) else super().__add__(other)

    def __mul__(self, other: Any) -> Any:
        return size(self.sorts * other) if type(other) is int and _is_size(other) else super().__mul__(other)

    def __sub__(self, other: Any) -> Any:
        if not (_is_size(other) and Counter(sorts_of(other)) <= Counter(self.sorts)):
            return super().__sub__(other)
        remaining = list(self.sorts)
        for sort in sorts_of(other):
            remaining.remove(sort)
        return size(tuple(remaining))

    __rmul__ = __mul__


_LARGEST_SIZE = 24  # each row of a matrix of known size is a block of its own


def size(sorts: Sorts) -> Any:
    return len(sorts) if set(sorts) <= {ONE} else Size(sorts)


def _is_size(value: Any) -> bool:
    return type(value) is Size or (type(value) is int and 0 <= value <= _LARGEST_SIZE)


def sorts_of(value: Any) -> Sorts:
    if _is_size(value):
        return value.sorts if type(value) is Size else (ONE,) * value
    if issubclass(type(value), Unknown):
        value.refuse()
    raise Untraceable(f"it takes {value!r} for a size")


class Time(Unknown):
    """t + offset. The `clock` tells the claim's own t from the counter of a recursion."""

    __class__ = int  # type: ignore[assignment]

    def __init__(self, clock: object, offset: int = 0) -> None:
        super().__init__("t", "t")
        self.clock, self.offset = clock, offset

    def __add__(self, other: Any) -> Any:
        return Time(self.clock, self.offset + other) if type(other) is int else self._absorb(other)

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) is int else self._absorb(other)

    __radd__ = __add__
