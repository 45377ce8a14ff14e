"""The steady forecast covariance of a model given as float64 arrays."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, eye, matrix
from riccati_verify.errors import InputError
from riccati_verify.filters.arguments import factor, in_float64, real, short_rounding, whitener
from riccati_verify.theory.riccati import closed_loop
from riccati_verify.theory.solvers.doubling import steady_by_doubling
from riccati_verify.theory.solvers.schur import OrderedSchur, balancing_scale, ordered_schur
from riccati_verify.theory.steady import steady_state_on, unstable_information
from riccati_verify.theory.system import System

_ON_THE_CIRCLE = 1e-12
_NEAR_THE_CIRCLE = 1e-3
_LOST_IN_ROUNDING = 2.0**-46


@in_float64
def steady_covariance(A: Any, H: Any, R: Any, Q: Any = None) -> Array:
    """The stabilizing solution of P = A (P - P H' (H P H' + R)^-1 H P) A' + Q; by default Q = 0.

    R and Q are matrices or vectors of variances. Raises InputError if there is no such solution.
    """
    A = real("A", A, ("d", "d"))
    d = len(A)
    if A.shape != (d, d) or d == 0:
        raise InputError(f"A must be square and not empty, but its shape is {A.shape}")
    H = real("H", H, ("d_y", d))
    H = whitener("R", R, H.shape[:1])(H)
    rounding, Q = short_rounding(Q), np.zeros(d) if Q is None else real("Q", Q, (d, d), (d,))
    Z = factor("Q", np.diag(Q) if Q.ndim == 1 else Q, rounding) if Q.any() else np.zeros((d, 0))

    units = _natural_units(A, H, Z)[:, None]
    H = H * units.T
    if len(H) > d:
        H = np.linalg.qr(H, mode="r")
    system = System(matrix(A * units.T / units), matrix(H), eye(len(H)))
    P = _with_noise(system, matrix(Z / units)) if Q.any() else _without_noise(system)
    return np.asarray(P.entries * (units * units.T))


def _natural_units(A: Array, H: Array, Z: Array) -> Array:
    """Powers of two that balance the model, with the observations and the noise as one more coordinate."""
    seen, stirred = np.linalg.norm(H, axis=0), np.linalg.norm(Z, axis=1)
    spread = stirred + np.divide(1, seen, out=np.zeros_like(seen), where=seen > 0)
    links = np.block([[abs(A), spread[:, None]], [seen, 0]])
    np.fill_diagonal(links, 1)
    scale = balancing_scale(links)
    return np.asarray(scale[:-1] / scale[-1])


def _without_noise(system: System) -> Matrix:
    form = _split(system, 1)
    if (abs(form.moduli - 1) < _ON_THE_CIRCLE).any():
        raise InputError("A has an eigenvalue on the unit circle, so with Q = 0 no solution is stabilizing")
    return _on_unstable_part(system, form)


def _with_noise(system: System, Z: Matrix) -> Matrix:
    Q = Z @ Z.T
    for start in _starts(system, Q):
        try:
            # The second pass removes the rounding of the first.
            steady = steady_by_doubling(system, Q, steady_by_doubling(system, Q, start))
        except ArithmeticError:
            continue
        if abs(np.linalg.eigvals(closed_loop(system, steady).entries)).max() < 1 - _ON_THE_CIRCLE:
            return steady
    raise InputError(
        "no stabilizing solution was found in float64: a mode on or near the unit circle is not observed "
        "or not reached by Q, or R is lost beside H Q H'"
    )


def _starts(system: System, Q: Matrix) -> Iterator[Matrix]:
    """The answer for Q = 0 covers the unstable modes that Q does not reach.

    Those near the circle are at first left out, since rounding may have put them on the wrong side.
    """
    start = _on_unstable_part(system, _split(system, 1 + _NEAR_THE_CIRCLE)) + Q
    yield start
    with suppress(InputError, ArithmeticError):
        yield _without_noise(system) + Q
    yield start + system.identity


def _split(system: System, radius: float) -> OrderedSchur:
    try:
        return ordered_schur(system.A.entries, radius)
    except np.linalg.LinAlgError as error:
        raise InputError(f"the stable and unstable eigenvalues of A cannot be separated: {error}") from error


def _on_unstable_part(system: System, form: OrderedSchur) -> Matrix:
    if form.r_u == 0:
        return 0 * system.identity
    unstable = form.unstable(system)
    W = unstable_information(unstable).entries
    sizes = np.sqrt(W.diagonal().clip(0))
    rounding = _LOST_IN_ROUNDING * np.linalg.norm(abs(system.H.entries) @ abs(form.U), axis=0) / form.moduli.max()
    if (sizes <= rounding).any() or np.linalg.eigvalsh(W / np.outer(sizes, sizes))[0] < _LOST_IN_ROUNDING:
        raise InputError("(A, H) is not detectable in float64: an unstable mode is unobserved, or all but so")
    return steady_state_on(matrix(form.U), unstable)
