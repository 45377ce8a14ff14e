"""Verifying a solution of P = Φ(P) + Q, and improving it, by Newton's method.

With the closed loop B, Newton's correction X solves X = B X B' + Φ(P) + Q - P. Its series converges only if B is
stable, and X is the error of P to first order. So one step checks both the residual and the stability.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Mpmath, matrix, to_float64, using
from riccati_verify.theory.riccati import closed_loop, gain
from riccati_verify.theory.solvers.compensated import Compensated
from riccati_verify.theory.solvers.doubling import has_vanished, residual, steady_by_doubling
from riccati_verify.theory.system import System

ACCURATE = 2.0**-43  # an error that is not worth more work
_MOST_STEPS = 8
_MOST_DOUBLINGS = 44  # a closed loop that takes 2^44 steps to contract is within rounding of the unit circle
_NO_VARIANCE = 2.0**-40  # of the largest one
_ROUNDING, _MOST_SENSITIVE = 2.0**-52, 0.01
_ALL_BUT_UNSEEN = 2.0**70  # a variance in natural units; a mode that only rounding reveals has about 2^104


class RiccatiEquation(NamedTuple):
    """P = Φ(P) + Q, in float64 arrays."""

    A: Array
    H: Array
    R: Array
    Q: Array

    @property
    def system(self) -> System:
        return System(matrix(self.A), matrix(self.H), matrix(self.R))


class RiccatiSolution(NamedTuple):
    """The steady forecast covariance, its gain, and an estimate of its `relative_size` of error."""

    P: Array
    K: Array
    error: float


def relative_size(X: Array, P: Array) -> float:
    """The largest |X_ij| / √(P_ii P_jj), which does not depend on the units of the states."""
    variances = abs(P.diagonal())
    deviations = np.sqrt(variances + (_NO_VARIANCE * variances.max() + 1e-300))
    size = float((abs(X) / deviations / deviations[:, None]).max())
    return size if size < inf else inf


def refined(equation: RiccatiEquation, P: Array) -> RiccatiSolution:
    """Newton's steps from P, for as long as they help. Raises ArithmeticError if P does not stabilize."""
    A, H, R, Q = equation
    system, error = equation.system, inf
    for step in range(_MOST_STEPS):
        # In Joseph's form the rounding of the gain hardly matters, so only the products need more bits.
        K = gain(system, matrix(P)).entries
        AK = Compensated(A @ K)
        B = Compensated(A).plus(AK.times(Compensated(-H)))
        defect = B.congruence(P).plus(AK.congruence(R)).plus(Compensated(Q)).plus(Compensated(-P))
        X = _propagated(matrix(B.rounded()), matrix(defect.rounded()))
        P, previous, error = P + X, error, relative_size(X, P)
        if error <= ACCURATE:
            return RiccatiSolution(P, K, error)
        if step > 1 and error > previous / 2:
            break
    return RiccatiSolution(P, K, max(error, previous))


def solved_with_more_bits(equation: RiccatiEquation, bits: int) -> RiccatiSolution:
    """By doubling from the identity. It is verified before it is rounded, since rounding may destabilize it."""
    with using(Mpmath(bits)):
        system, Q = equation.system, matrix(equation.Q)
        P = steady_by_doubling(system, Q, system.identity)
        K = gain(system, P)
        B, rounded = closed_loop(system, P, K), to_float64(P)
        error = relative_size(_propagated(B, residual(system, Q, P)), rounded)
        if error <= ACCURATE and rounded.max() > _ALL_BUT_UNSEEN:
            # What one more rounding of A and H would do to P, to first order.
            dA, dH = matrix(roundings_of(equation.A)), matrix(roundings_of(equation.H))
            change = 2 * (dA - system.A @ K @ dH) @ P @ B.T
            if relative_size(_propagated(B, change), rounded) > _MOST_SENSITIVE:
                raise ArithmeticError("only the rounding of A and H reveals an unstable mode")
        return RiccatiSolution(rounded, to_float64(K), error)


def roundings_of(M: Array) -> Array:
    """A random change of each entry by about one rounding; the same in every run."""
    return _ROUNDING * np.random.RandomState(0).standard_normal(M.shape) * M


def _propagated(B: Matrix, C: Matrix) -> Array:
    """The symmetric part of the sum of B^k C B'^k, to a few digits. It returns only if B is stable."""
    for _ in range(_MOST_DOUBLINGS):
        if has_vanished(B, 2**-6 / B.shape[0]):
            return to_float64(C.symmetrized())
        C, B = C + B @ C @ B.T, B @ B
    raise ArithmeticError("the closed loop is not stable")
