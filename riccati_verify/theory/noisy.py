"""The ordinary filtering model u_(t+1) = A u_t + w_t, whose process noise has the covariance Q. The paper has Q = 0."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from riccati_verify.arithmetic import Matrix, OutOfDomain, current, eye, fold, frobenius_norm, matrix
from riccati_verify.theory.riccati import riccati
from riccati_verify.theory.solvers.doubling import Leap
from riccati_verify.theory.system import System

_DIVERGED = 1e300


def noisy_riccati(system: System, Q: Matrix, P: Matrix, t: int = 1) -> Matrix:
    """The forecast covariance after t steps of P ↦ Φ(P) + Q: `noisy_riccati(System(A, H, R), Q, P)`."""
    if isinstance(Q, tuple):
        raise TypeError("these matrices vary with time: write varying_trajectory(A, H, R, Q, P)")
    return fold(P, lambda X, _: riccati(system, X) + Q, t)


def varying_trajectory(
    A: Sequence[Matrix], H: Sequence[Matrix], R: Sequence[Matrix], Q: Sequence[Matrix], P: Matrix
) -> list[Matrix]:
    """P, and the forecast covariance after each step of a model that has its own matrices at each time."""
    covariances = [P]
    for A_t, H_t, R_t, Q_t in zip(A, H, R, Q, strict=True):
        covariances.append(noisy_riccati(System(A_t, H_t, R_t), Q_t, covariances[-1]))
    return covariances


def noisy_steady_state(system: System, Q: Matrix) -> Matrix:
    """The stabilizing solution of P = Φ(P) + Q, to the working precision: `noisy_steady_state(System(A, H, R), Q)`.

    It exists if (A, H) is detectable and Q reaches every mode on the unit circle.
    """
    return stabilizing_limit(lambda start: Leap.one_step(system, Q, start), Q)


def stabilizing_limit(leap_from: Callable[[Matrix], Leap], Q: Matrix) -> Matrix:
    """Where some steps of a Riccati flow lead when they are repeated without end, on the stabilizing branch.

    In a stack, a case that has no such limit gives NaN, and does not stop the others.
    """
    limit, missing = Q, np.array(True)
    # From 0 nothing cancels. That path is not stabilizing if Q misses an unstable mode, but a definite start's is.
    for P in 0 * Q, (1 + frobenius_norm(Q)) * eye(Q.shape[0]):
        with suppress(ArithmeticError), np.errstate(all="ignore"):
            for _ in range(2):  # the second pass wins back the digits that a long way costs
                P = P + _repeated(leap_from(P))
            limit = matrix(np.where(missing, P.entries, limit.entries))
            missing = (limit.entries != limit.entries).any(axis=(-2, -1), keepdims=True)
        if not missing.any():
            break
    if missing.all():
        raise OutOfDomain(
            "there is no stabilizing steady covariance: (A, H) must be detectable, and Q must reach every neutral mode"
        )
    return limit


def _repeated(leap: Leap) -> Matrix:
    """As `Leap.limit`, but case by case, and for a closed loop as near the circle as the precision can tell."""
    negligible = current().number(2) ** -current().bits
    for _ in range(current().bits + 8):
        sizes = np.asarray(abs(leap.B.entries).max(axis=(-2, -1)))
        if not np.any((negligible < sizes) & (sizes < _DIVERGED)):
            break
        leap = leap.then(leap)
    if not np.any(sizes <= negligible):
        raise ArithmeticError("the closed loop does not contract")
    return leap.Delta * np.where(sizes <= negligible, 1, np.nan)
