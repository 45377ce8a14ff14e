"""The ordinary filtering model u_(t+1) = A u_t + w_t, whose process noise has the covariance Q. The paper has Q = 0."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from riccati_verify.arithmetic import Matrix, OutOfDomain, current, eye, fold, frobenius_norm
from riccati_verify.theory.riccati import riccati
from riccati_verify.theory.solvers.doubling import Leap
from riccati_verify.theory.system import System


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
    """Where some steps of a Riccati flow lead when they are repeated without end, on the stabilizing branch."""
    # From 0 nothing cancels. That path is not stabilizing if Q misses an unstable mode, but a definite start's is.
    for P in 0 * Q, (1 + frobenius_norm(Q)) * eye(Q.shape[0]):
        with suppress(ArithmeticError), np.errstate(all="ignore"):
            for _ in range(2):  # the second pass wins back the digits that a long way costs
                P = P + leap_from(P).limit(current().bits + 8)
            return P
    raise OutOfDomain(
        "there is no stabilizing steady covariance: (A, H) must be detectable, and Q must reach every neutral mode"
    )
