"""t steps of the filter in a form that never grows, and suprema over all t.

In adapted coordinates A^t = Λ Σ^-1, with Σ = diag(A_u^-t, I) and Λ = diag(I, A_s^t). Both are bounded, and so is
Σ' O_t Σ. Spans of steps compose, so a late time costs log t products and a block of times is one stack.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from riccati_verify.arithmetic import (
    Float64,
    Matrix,
    OutOfDomain,
    OutOfReach,
    Scalar,
    block_diagonal,
    current,
    eye,
    inv,
    matrix,
    maximum,
    number,
    to_float64,
    using,
)
from riccati_verify.theory.system import SplitSystem

# Sizes of work, in matrix entries over all the times involved.
_FIRST_BLOCK, _LARGEST_BLOCK, _WHOLE_RUN = 2**12, 2**19, 2**25
_FIRST_TIMES = 32
_NEAR_THE_PEAK = 2.0**-20


class TooSlow(OutOfReach):
    """No tail bound applies within the horizon that the work limit allows."""


class Unsettled(ArithmeticError):
    """A tail bound was asked for before the flow is near enough to its steady state."""


@contextmanager
def in_float64(cases: int | None = None) -> Iterator[None]:
    """For a search or a simulation that only float64 can afford. If that breaks down, no other arithmetic can help."""
    try:
        with using(Float64(cases)):
            yield
    except (ZeroDivisionError, OutOfDomain, np.linalg.LinAlgError) as error:
        raise OutOfReach("the case is too ill-conditioned for a search or a simulation in float64") from error


class Span(NamedTuple):
    """The powers of A and the Gramian for t steps, scaled so as to stay bounded. Where t is an array, one for each
    time."""

    t: Any
    Sigma: Matrix
    Lambda: Matrix
    O: Matrix  # Σ' O_t Σ

    def then(self, later: "Span") -> "Span":
        """These steps followed by the later ones, from O_(t+k) = O_t + A^t' O_k A^t."""
        O = later.Sigma.T @ self.O @ later.Sigma + self.Lambda.T @ later.O @ self.Lambda
        return Span(self.t + later.t, self.Sigma @ later.Sigma, self.Lambda @ later.Lambda, O)

    def doubled(self, length: "Span") -> "tuple[Span, Span]":
        """From the times below n and the span of n, the times below 2n and the span of 2n."""
        later = length.then(self)
        parts = (np.concatenate([M.entries, N.entries]) for M, N in zip(self[1:], later[1:], strict=True))
        return Span(np.concatenate([self.t, later.t]), *map(current().assemble, parts)), length.then(length)


@dataclass(frozen=True)
class Clock:
    """Makes the spans of one system: for one time, for the times up to t, or for all times in blocks."""

    system: SplitSystem

    @cached_property
    def V(self) -> Matrix:
        """A_u^-1."""
        return inv(self.system.unstable.A)

    @cached_property
    def observation(self) -> Span:
        """An analysis without its forecast: it turns the forecast objects at time t into the analysis ones."""
        return Span(0, self.system.identity, self.system.identity, self.system.adapted.G)

    @cached_property
    def step(self) -> Span:
        system = self.system
        Sigma, Lambda = block_diagonal([self.V, eye(system.r_s)]), block_diagonal([eye(system.r_u), system.stable.A])
        return self.observation.then(Span(1, Sigma, Lambda, 0 * system.identity))

    def at(self, t: int) -> Span:
        if t < 2:
            return self.step if t else self.observation._replace(O=0 * self.step.O)
        half = self.at(t // 2)
        return half.then(half).then(self.step) if t % 2 else half.then(half)

    def up_to(self, t: int) -> Span:
        """The times 0, ..., t."""
        times, _ = self._at_least(t + 1)
        return Span(times.t[: t + 1], *(current().assemble(M.entries[: t + 1]) for M in times[1:]))

    def blocks(self) -> Iterator[tuple[Span, Span]]:
        """All times in consecutive blocks, each with the first time after it."""
        times, length = block, end = self._first_block
        while end.t * self.system.d**2 <= _WHOLE_RUN:
            yield block, end
            block, end = end.then(times), end.then(length)
            if length.t * self._entries < _LARGEST_BLOCK:
                times, length = times.doubled(length)
        raise TooSlow(f"no tail bound applies within {end.t} steps: the filter forgets too slowly")

    @property
    def _entries(self) -> int:
        return prod(current().batch) * self.system.d**2

    @cached_property
    def _first_block(self) -> tuple[Span, Span]:
        return self._at_least(min(_FIRST_TIMES, _FIRST_BLOCK // self._entries))

    def _at_least(self, count: int) -> tuple[Span, Span]:
        axes = (1,) * (1 + len(current().batch))
        shape = np.broadcast_shapes((*axes, 1, 1), self.step.O.entries.shape)
        start = (current().assemble(np.broadcast_to(M.entries, shape)) for M in self.at(0)[1:])
        times, length = Span(np.zeros(axes, int), *start), self.step
        while length.t < count:
            times, length = times.doubled(length)
        return times, length


def supremum(
    term: Callable[..., Scalar],
    tail: Callable[..., Scalar],
    *subjects: Any,
    least: Callable[..., Scalar] = lambda *subjects: 0,
) -> Scalar:
    """The larger of `least(*subjects)` and the supremum over all t ≥ 0 of `term(*subjects, span)`.

    `tail(*subjects, span)` bounds the terms from that time on, and the run ends when it is no larger than the
    result so far. The subjects are dataclasses, and the first has a `clock`. float64 finds the horizon and the
    times near the peak; another arithmetic recomputes those times alone.
    """

    def near_the_peak() -> Scalar:
        with in_float64():
            rounded = converted(subjects)
            terms, peak = _scan(term, tail, rounded, least(*rounded))
        times = np.flatnonzero(terms > peak - _NEAR_THE_PEAK * abs(peak)).tolist()
        return maximum([number(least(*subjects)), *(term(*subjects, subjects[0].clock.at(t)) for t in times)])

    return current().scan(lambda: _scan(term, tail, subjects, least(*subjects))[1], near_the_peak)


def _scan(term: Any, tail: Any, subjects: Any, peak: Scalar) -> tuple[Any, Scalar]:
    blocks, terms = subjects[0].clock.blocks(), []
    while True:
        block, end = next(blocks)
        terms.append(term(*subjects, block))
        peak = np.maximum(peak, terms[-1].max(axis=0))
        if not np.isfinite(peak).all():
            raise OutOfReach("a term of the supremum is not finite")
        with suppress(Unsettled):
            if np.all(tail(*subjects, end) <= peak):
                return np.concatenate(terms), peak


def converted(value: Any) -> Any:
    """Matrices and scalars, also within tuples and dataclasses, taken through float64 to the current arithmetic."""
    if isinstance(value, Matrix):
        return matrix(to_float64(value))
    if isinstance(value, tuple):
        return tuple(map(converted, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: converted(getattr(value, field.name)) for field in fields(value)})
    return value if isinstance(value, int) else number(np.asarray(value, float)[()])
