"""Bounds on the error of Algorithm 1 over a whole period of time.

The error is B M B' with M = (D^-1 + G)^-1; see flow.py. G grows with time, so M falls. Over a period it therefore
lies between its values at the two ends, and one F with F'F ⪰ B'B throughout bounds all the period's errors at once.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.diagnosis.flow import Flow, Response, short_factor

OVERHEAD = 1e5  # of any call, in operations of a matrix product
_NO_INFORMATION = 1e-5  # G is at most I
_FEW = 4  # directions, which are not worth reducing


class Period:
    """Consecutive times of a flow, from its index `first`, with their responses."""

    def __init__(self, flow: Flow, responses: list[tuple[Response, Response]], first: int = 0) -> None:
        self.flow, self.responses, self.first = flow, responses, first

    @classmethod
    def at(cls, flow: Flow, index: int) -> "Period":
        return cls(flow, [flow.responses[index]], index)

    @cached_property
    def halves(self) -> list["Period"]:
        """Errors change fastest at first, so early periods are short."""
        if len(self.responses) == 1:
            return []
        count = min((len(self.responses) + 1) // 2, 3 * self.first + 1)
        early, late = self.responses[:count], self.responses[count:]
        return [Period(self.flow, early, self.first), Period(self.flow, late, self.first + count)]

    @cached_property
    def envelopes(self) -> list[Array]:
        """For the forecast and for the analysis, an F with F'F ⪰ B'B at each time."""
        if not self.halves:
            return [part.B for part in self.responses[0]]
        early, late = (half.envelopes for half in self.halves)
        return [_envelope(F, other, self.flow.negligible) for F, other in zip(early, late, strict=True)]

    @cached_property
    def work(self) -> float:
        """Of `bound`, for one trial."""
        k, rows = self.envelopes[0].shape[1], [len(F) for F in self.envelopes]
        eigenvalues = sum(1000 * r**2 + 4 * k * r * (k + r) for r in rows)
        return float(OVERHEAD + 1000 * k**2 + eigenvalues * (2 if self.halves else 1))

    def bound(self, D_inv: Array) -> Array:
        """For each trial, at least the largest error in the period. At a single time, the error itself."""
        if not self.halves:
            return np.asarray(sum(self.flow.measure(part.error(D_inv)) for part in self.responses[0]))
        F, split = np.vstack(self.envelopes), len(self.envelopes[0])
        informations = self.responses[0][0].G, self.responses[-1][1].G
        ends = [np.split(np.linalg.solve(D_inv + G, F.T), [split], axis=-1) for G in informations]
        total = np.zeros(len(D_inv))
        for envelope, most, least in zip(self.envelopes, *ends, strict=True):
            total += np.linalg.eigvalsh([envelope @ most, -envelope @ least]).max(axis=(0, -1), initial=0)
        return total

    @cached_property
    def narrowed(self) -> "Narrowed | None":
        """The same period in fewer directions, if most of those of the initial error have been forgotten."""
        start, k = self.responses[0][0].G, self.envelopes[0].shape[1]
        if len(self.responses) <= 2 or not 0 < len(self.envelopes[0]) <= k // 2 - _FEW:
            return None
        F, learned = np.vstack(self.envelopes), self.responses[-1][1].G - start
        rows = short_factor(F.T @ F / self.flow.negligible + learned / _NO_INFORMATION, 1)
        if not 0 < len(rows) <= k // 2:
            return None
        V = np.linalg.qr(rows.T)[0]

        def on_V(part: Response) -> Response:
            return Response(part.B @ V, V.T @ (part.G - start) @ V)

        responses = [(on_V(forecast), on_V(analysed)) for forecast, analysed in self.responses]
        return Narrowed(Period(self.flow, responses, self.first), Response(V.T, start))


class Narrowed(NamedTuple):
    """By Woodbury's identity, V' M V at the start of the period takes the place of D."""

    period: Period
    start: Response

    def inverses(self, D_inv: Array) -> Array:
        return np.linalg.inv(self.start.error(D_inv))


def _envelope(F: Array, other: Array, negligible: float) -> Array:
    """A factor of F'F plus the positive part of the other's excess over it."""
    both = np.vstack([F, other])
    basis = np.linalg.qr(both.T)[0] if len(both) < both.shape[1] else np.eye(both.shape[1])
    own, others = F @ basis, other @ basis
    excess, V = np.linalg.eigh(others.T @ others - own.T @ own)
    if not (excess > negligible).any():
        return F
    return np.asarray(short_factor(own.T @ own + V * excess.clip(0) @ V.T, negligible) @ basis.T)
