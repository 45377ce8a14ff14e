"""The one solver of P = Φ(P) + Q in float64. It tries cheap routes first, and returns only what it has verified."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from math import inf

import numpy as np
from scipy.linalg import solve_discrete_are

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.theory.riccati import gain
from riccati_verify.theory.solvers.doubling import residual, steady_by_doubling
from riccati_verify.theory.solvers.refinement import (
    ACCURATE,
    RiccatiEquation,
    RiccatiSolution,
    refined,
    relative_size,
    roundings_of,
    solved_with_more_bits,
)
from riccati_verify.theory.solvers.schur import OrderedSchur, balancing_scale, ordered_schur
from riccati_verify.theory.steady import steady_state_on

TOLERABLE = 1e-6  # the largest error that is returned when no route does better
_ON_THE_CIRCLE, _NEAR_THE_CIRCLE = 1e-12, 1e-3
_FEW_STATES = 32  # up to here, a Newton step on the whole costs less than two solutions on the unstable subspace
_LARGEST_PENCIL = 600  # states: about ten seconds
_BITS = (128, 256, 512, 1024, 2048)
# In states cubed times bits: a quarter of a minute, and the half second that a good solution is worth improving for.
_MOST_WORK, _QUICK_WORK, _GOOD = 200**3 * 128, 2e7, 1e-11

_UNSEEN = 2.0**-46
_UNDETECTABLE = "(A, H) is not detectable, or within rounding of that"


class NoStabilizingSolution(ArithmeticError):
    """The message says why."""


def stabilizing_solution(equation: RiccatiEquation, wanted: float = ACCURATE) -> RiccatiSolution:
    """The P whose closed loop is stable. Slower routes are tried until the estimated error is at most `wanted`."""
    A, H, R, Q = equation
    sensors = np.ldexp(1.0, np.frexp(np.sqrt(R.diagonal()))[1])[:, None]
    states = _natural_units(A, H / sensors, Q)[:, None]
    balanced = RiccatiEquation(
        A * states.T / states, H * states.T / sensors, R / sensors / sensors.T, Q / states / states.T
    )
    try:
        P, K, error = _Routes(balanced, wanted).best()
    except NoStabilizingSolution:
        # A singular Q is indefinite by its rounding, which sensors as precise as that would see.
        margin = len(A) * 2.0**-51 * balanced.Q.diagonal()
        if (balanced.H**2 @ margin).max(initial=0) < 0.1:
            raise
        P, K, error = _Routes(balanced._replace(Q=balanced.Q + np.diag(margin)), wanted).best()
    return RiccatiSolution(P * states * states.T, K * states / sensors.T, error)


def whitened_solution(A: Array, H: Array, Q: Array, wanted: float = ACCURATE) -> RiccatiSolution:
    """The same for R = I. Any number of sensors is first merged into as many as there are states."""
    if len(H) <= len(A):
        return stabilizing_solution(RiccatiEquation(A, H, np.eye(len(H)), Q), wanted)
    order = np.argsort(-abs(H).max(axis=1))  # or a precise sensor would drown the others in its rounding
    basis, merged = np.linalg.qr(H[order])
    found = whitened_solution(A, merged, Q, wanted)
    return found._replace(K=found.K @ basis[np.argsort(order)].T)


def solution_on_unstable_subspace(
    form: OrderedSchur, H: Array, wanted: float = ACCURATE, one_step: Callable[[Array], Array] = np.asarray
) -> RiccatiSolution:
    """For Q = 0 and R = I, P lives on the unstable subspace, and solves a smaller equation there.

    It is solved twice, the second time on a subspace corrected for its residual. The difference estimates the error.
    If the form is that of a generator, `one_step` takes its unstable block to the matrix of one step.
    """
    if form.r_u == 0:
        return RiccatiSolution(np.zeros(form.T.shape), np.zeros(H.T.shape), 0)
    solutions = []
    for U, A_u in ((form.U, form.A_u), form.corrected()):
        P, K, error = whitened_solution(one_step(A_u), H @ U, np.zeros_like(A_u), wanted)
        solutions.append(RiccatiSolution(U @ P @ U.T, U @ K, error))
    first, (P, K, error) = solutions
    return RiccatiSolution((P + P.T) / 2, K, max(error, relative_size(P - first.P, P)))


def _natural_units(A: Array, H: Array, Q: Array) -> Array:
    """Powers of two that balance the model, with the observations and the noise as one more coordinate."""
    d, seen = len(A), abs(H).max(axis=0, initial=0)
    links = np.empty((d + 1, d + 1))
    links[:d, :d], links[d, :d] = abs(A), seen
    links[:d, d] = np.sqrt(abs(Q.diagonal())) + np.divide(1, seen, out=np.zeros(d), where=seen > 0)
    np.fill_diagonal(links, 1)
    scale = balancing_scale(links)
    return np.asarray(scale[:-1] / scale[-1])


class _Routes:
    """The ways to solve a balanced equation, cheapest first. Each estimates its own error, or raises."""

    def __init__(self, equation: RiccatiEquation, wanted: float) -> None:
        self.equation, self.wanted, self.d = equation, wanted, len(equation.A)
        self.has_noise = bool(equation.Q.any())
        self.bits = [bits for bits in _BITS if self.d**3 * bits <= _MOST_WORK]
        self.found = RiccatiSolution(equation.Q, equation.H.T, inf)

    def best(self) -> RiccatiSolution:
        for route in self._routes():
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                self.found = min(self.found, route(), key=lambda solution: solution.error)
            if self.found.error <= self.wanted:
                break
        if self.found.error > TOLERABLE:
            raise NoStabilizingSolution(self._causes())
        return self.found

    def _routes(self) -> Iterator[Callable[[], RiccatiSolution]]:
        if not self.has_noise:
            with suppress(np.linalg.LinAlgError):
                if (abs(self._form.moduli - 1) < _ON_THE_CIRCLE).any():
                    raise NoStabilizingSolution(
                        "A has an eigenvalue on the unit circle, so with Q = 0 no solution is stabilizing"
                    )
                if self._form.r_u == 0 or self._form.r_u < self.d > _FEW_STATES:
                    yield self._on_unstable_subspace
                yield lambda: refined(self.equation, self._without_noise(self._form))
        else:
            yield lambda: self._by_doubling(0 * self.equation.Q)
            # Q may miss an unstable mode. Those near the circle are left to it, as rounding may have moved them across.
            yield lambda: self._by_doubling(self._without_noise(ordered_schur(self.equation.A, 1 + _NEAR_THE_CIRCLE)))
        # This start misses no mode, but variances far below 1 cancel against it.
        yield lambda: self._by_doubling(np.eye(self.d))
        if not self.has_noise and _FEW_STATES < self.d <= _LARGEST_PENCIL:
            yield self._by_pencil
        if self.found.error > TOLERABLE and self._has_unseen_mode():
            raise NoStabilizingSolution(f"no stabilizing solution exists: {_UNDETECTABLE}")
        for bits in self.bits:
            if self.found.error > _GOOD or self.d**3 * bits <= _QUICK_WORK:
                yield partial(solved_with_more_bits, self.equation, bits)

    @cached_property
    def _form(self) -> OrderedSchur:
        return ordered_schur(self.equation.A)

    def _on_unstable_subspace(self) -> RiccatiSolution:
        L_inv = np.linalg.inv(np.linalg.cholesky(self.equation.R))
        found = solution_on_unstable_subspace(self._form, L_inv @ self.equation.H, self.wanted)
        return found._replace(K=found.K @ L_inv)

    def _without_noise(self, form: OrderedSchur) -> Array:
        """The paper's formula for Q = 0. In float64 it loses as many digits as W has in its condition number."""
        return steady_state_on(matrix(form.U), form.unstable(self.equation.system)).entries

    def _by_doubling(self, start: Array) -> RiccatiSolution:
        Q = matrix(self.equation.Q)
        return refined(self.equation, steady_by_doubling(self.equation.system, Q, matrix(start) + Q).entries)

    def _by_pencil(self) -> RiccatiSolution:
        """For Q = 0. SciPy's QZ method stays accurate on a long triangular chain, where any rounded P destabilizes.

        Newton's method cannot verify such a P. But a solution mirrors some eigenvalues of A in the circle, and
        det S / det R is the product of their |λ|². Only the stabilizing one mirrors just those outside.
        """
        A, H, R, Q = self.equation
        try:
            P, again = (solve_discrete_are(M.T, H.T, Q, R) for M in (A, A + roundings_of(A)))
        except ValueError as error:
            raise ArithmeticError(error) from error
        system, moduli = self.equation.system, self._form.moduli
        growth = np.linalg.slogdet(H @ P @ H.T + R)[1] - np.linalg.slogdet(R)[1]
        mismatch = abs(growth - 2 * np.log(moduli[moduli > 1]).sum()) / self.d
        doubt = abs(P - again) + abs(residual(system, matrix(Q), matrix(P)).entries)
        return RiccatiSolution(P, gain(system, matrix(P)).entries, max(doubt.max() / abs(P).max(), mismatch))

    def _has_unseen_mode(self) -> bool:
        """Whether H v cancels to its rounding for an eigenvector v that lasts. No number of bits would help then."""
        values, V = np.linalg.eig(self.equation.A)
        H, V = self.equation.H, V[:, abs(values) > 1 - _ON_THE_CIRCLE]
        return bool((abs(H @ V) <= _UNSEEN * abs(H) @ abs(V)).all(axis=0).any())

    def _causes(self) -> str:
        causes = [_UNDETECTABLE]
        if self.has_noise:
            causes.insert(0, "Q does not reach a mode on the unit circle")
        if len(self.bits) < len(_BITS):
            most = max(self.bits, default=53)
            causes.append(f"the equation is too ill-conditioned for the {most} bits that {self.d} states allow")
        return f"no stabilizing solution was found: {'; or '.join(causes)}"
