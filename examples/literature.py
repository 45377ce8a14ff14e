"""Twelve published results on filters and matrices, each with a tempting variant that is false.

    riccati-verify audit --claims examples/literature.py

docs/models.md describes the families and the functions that they use.
"""

import numpy as np

from riccati_strategies import (
    continuous_models,
    draw_covariance,
    family,
    linear_models,
    matrices,
    ordered_pairs,
    time_varying_models,
)
from riccati_verify import RATIONAL, AtMost, Equal, Loewner, OnAverage, claim
from riccati_verify.arithmetic import (
    det,
    eigenvalues,
    expm,
    eye,
    frobenius_norm,
    hadamard,
    inv,
    log,
    logdet,
    norm,
    powm,
    solve,
    spectral_radius,
    sqrt,
    to_float64,
    trace,
)
from riccati_verify.theory.continuous import continuous_closed_loop, continuous_steady_state
from riccati_verify.theory.noisy import noisy_riccati, noisy_steady_state, varying_trajectory
from riccati_verify.theory.riccati import analysis, closed_loop, gain
from riccati_verify.theory.system import System


@claim("optimal-gain", kind="bound", arithmetics=RATIONAL, cases=linear_models(K="gain"))
def optimal_gain(A, H, R, P, K):
    """Kalman (1960): no linear update has a smaller error covariance than the one with the Kalman gain."""
    F = eye(P.shape[0]) - K @ H
    return Loewner(
        analysis(System(A, H, R), P),
        F @ P @ F.T + K @ R @ K.T,
        unlike={"the observation noise may be left out": lambda: F @ P @ F.T},
    )


@claim("monotone", kind="bound", arithmetics=RATIONAL, cases=time_varying_models(P2="above P"))
def monotone(A, H, R, Q, P, P2):
    """Bitmead, Gevers, Petersen and Kaye (1985): a filter that starts less certain stays so.

    Their argument takes one step at a time, so the model may change with time.
    """
    lower, upper = (varying_trajectory(A, H, R, Q, start)[-1] for start in (P, P2))
    return Loewner(lower, upper, unlike={"the gap never widens": lambda: Loewner(upper - lower, P2 - P)})


@claim("concave", kind="bound", arithmetics=RATIONAL, cases=linear_models(P2="semidefinite", w="weight"))
def concave(A, H, R, Q, P, P2, w):
    """Sinopoli, Schenato, Franceschetti, Poolla, Jordan and Sastry (2004): the Riccati map is concave."""
    first, second, of_mixture = (noisy_riccati(System(A, H, R), Q, X) for X in (P, P2, w * P + (1 - w) * P2))
    mixture = w * first + (1 - w) * second
    return Loewner(mixture, of_mixture, unlike={"it is convex": lambda: Loewner(of_mixture, mixture)})


def riemannian_distance(P, P2):
    """The length of the vector of the logarithms of the eigenvalues of P^-1 P2."""
    L = P.cholesky()
    return sqrt(sum(log(value) ** 2 for value in eigenvalues(solve(L, solve(L, P2).T).symmetrized())))


@claim("contraction", kind="bound", stacked=True, cases=linear_models(A="invertible", P="definite", P2="definite"))
def contraction(A, H, R, Q, P, P2):
    """Bougerol (1993): for an invertible A, the Riccati map never increases the Riemannian distance."""
    first, second = (noisy_riccati(System(A, H, R), Q, X) for X in (P, P2))
    return AtMost(
        riemannian_distance(first, second),
        riemannian_distance(P, P2),
        terms=1,
        unlike={"nor the Frobenius distance": lambda: AtMost(frobenius_norm(first - second), frobenius_norm(P - P2))},
    )


@claim("steady-filter", kind="bound", stacked=True, cases=linear_models(A="observable", Q="definite"))
def steady_filter(A, H, R, Q):
    """Anderson and Moore (1979): the steady filter of an observable model with definite noise is stable."""
    system = System(A, H, R)
    B = closed_loop(system, noisy_steady_state(system, Q))
    return AtMost(spectral_radius(B), 1, unlike={"each step shrinks the error": lambda: AtMost(norm(B), 1)})


@claim("kalman-bucy", kind="bound", stacked=True, cases=continuous_models())
def kalman_bucy(A, H, R, Q, s):
    """Kalman and Bucy (1961): in continuous time too, every mode of the steady filter's error decays."""
    system = System(A, H, R)
    E = expm(s * continuous_closed_loop(system, continuous_steady_state(system, Q)))
    return AtMost(spectral_radius(E), 1, unlike={"the error never grows": lambda: AtMost(norm(E), 1)})


@claim(
    "submodular",
    kind="bound",
    stacked=True,
    cases=matrices(X="definite", g="vector", h="vector"),
    pinned=[{"X": [[1, 0], [0, 0.125]], "g": [[1], [1]], "h": [[1], [0]]}],
)
def submodular(X, g, h):
    """Shamaiah, Banerjee and Vikalo (2010): a sensor h adds less to the log-determinant of the information X
    once another sensor g is there."""
    Y = X + g @ g.T

    def gained(measure, information):
        return measure(information + h @ h.T) - measure(information)

    def precision(information):
        return -trace(inv(information))

    return AtMost(
        gained(logdet, Y),
        gained(logdet, X),
        terms=(1, logdet(Y + h @ h.T), logdet(X)),
        unlike={"and less to the mean square error": lambda: AtMost(gained(precision, Y), gained(precision, X))},
    )


@claim("intersection", kind="bound", arithmetics=RATIONAL, cases=matrices(X="invertible", Y="invertible", w="weight"))
def covariance_intersection(X, Y, w):
    """Julier and Uhlmann (1997): fusing two estimates by a convex sum of their informations never understates the
    error, however they are correlated. Here their errors are X z and Y z, for one standard Gaussian z."""

    def understatement(a, b):
        stated = inv(a * inv(X @ X.T) + b * inv(Y @ Y.T))
        error = stated @ (a * inv(X.T) + b * inv(Y.T))
        return error @ error.T, stated

    return Loewner(*understatement(w, 1 - w), unlike={"nor does the plain sum": lambda: Loewner(*understatement(1, 1))})


@claim("half-gain", cases=linear_models())
def half_gain(A, H, R, P):
    """Sakov and Oke (2008): anomalies that are updated with half the gain have too large a covariance, by a quarter
    of K H P H' K'."""
    system = System(A, H, R)
    K = gain(system, P)
    F, exact = system.identity - K @ H / 2, analysis(system, P)
    return Equal(F @ P @ F.T, exact + K @ H @ P @ H.T @ K.T / 4, unlike={"they are exact": lambda: exact})


@family
def small_ensembles(draw):
    d = draw.dimension(1, usual=3)
    return {"P": draw_covariance(draw, d, d), "N": draw.size(2, 10), "seed": draw.seed()}


@claim("inbreeding", kind="probability", cases=small_ensembles())
def inbreeding(P, N, seed):
    """Furrer and Bengtsson (2007): on average, an ensemble's analysis variance is too small. Here H = R = I."""
    d, I = P.shape[0], eye(P.shape[0])
    anomalies = to_float64(P.cholesky()) @ np.random.RandomState(seed).normal(size=(400, d, N - 1))
    variances = np.linalg.svd(anomalies, compute_uv=False) ** 2 / (N - 1)
    traces, exact = (variances / (1 + variances)).sum(axis=-1), trace(solve(I + P, P))
    return OnAverage(
        traces, exact, within=(0, d), unlike={"it is unbiased": lambda: OnAverage(-traces, -exact, within=(-d, 0))}
    )


@claim("taper", kind="bound", arithmetics=RATIONAL, cases=matrices(C="correlation", P="semidefinite"))
def taper(C, P):
    """Schur (1911) and Oppenheim (1930): a covariance that is tapered by a correlation matrix is a covariance, and its
    determinant is no smaller."""
    tapered = hadamard(C, P)
    yield Loewner(0 * P, tapered, unlike={"it is no larger in any direction": lambda: Loewner(tapered, P)})
    yield AtMost(det(P), det(tapered))


@claim("roots", kind="bound", stacked=True, cases=ordered_pairs("definite", w="weight"))
def roots(X, Y, w):
    """Löwner (1934) and Heinz (1951): a power between 0 and 1 keeps the order of two positive definite matrices."""
    return Loewner(powm(X, w), powm(Y, w), unlike={"so does the square": lambda: Loewner(X @ X, Y @ Y)})
