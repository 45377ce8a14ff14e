"""How much of an error rounding explains. docs/conform.md gives the rule in words.

Every size is taken in the problem's own units, so a change of units leaves the allowances as they are.
Each allowance is a first-order bound, times one margin.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from riccati_verify.arithmetic import Array, eye, matrix
from riccati_verify.conformance.oracle import Analysis, Steady
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.evidence.statistics import LEVEL
from riccati_verify.theory.steady import stein

MARGIN = 64
# No larger error is called accurate, however ill-conditioned the case.
COARSEST = 1e-3


class Expected(NamedTuple):
    """One quantity of the right answer. Errors are measured entry by entry, in multiples of `scale`."""

    value: Array
    scale: Array
    stable: float  # the error of a backward stable method
    textbook: float  # the error of the usual formulas, which square the signal-to-noise ratio


def expected_analysis(problem: Problem, right: Analysis, promise: Promise) -> tuple[Expected, Expected]:
    """The mean and the covariance."""
    s = _deviations(right.prior_covariance, problem.units)
    s = s if s.any() else problem.units
    whiten, L, correlation = _noise(problem.inputs["R"])
    H, innovation = whiten @ problem.inputs["H"] * s, whiten @ right.innovation
    signal, gain = norm(H, 2), norm(right.gain @ L / s[:, None], 2)
    offset, shift = abs(right.prior_mean / s).max(), abs((right.mean - right.prior_mean) / s).max()
    misfit = norm(whiten @ right.misfit) / (1 + shift)

    # What a relative perturbation of the anomalies does. Centring turns one rounding of a member into
    # `offset` such roundings, and members that carry the new mean lose `shift` of them.
    of_covariance = 1 + signal * gain
    of_mean = of_covariance + signal * misfit
    stable_mean = (correlation + offset) * of_mean
    stable_covariance = (correlation + offset) * of_covariance + promise.has_members * shift

    squared = correlation * (1 + signal**2)
    if promise.definite_p:  # the subject may invert P
        squared *= min(np.linalg.cond(right.prior_covariance / np.outer(s, s)), 2.0**100)
    # A serial filter moves its members by each observation in turn, further than by all together.
    signals = norm(H, axis=1)
    travel = promise.has_members * (shift + abs(innovation) @ (signals / (1 + signals**2)))
    textbook_mean = (
        squared * (1 + gain * misfit) + correlation * signal * norm(innovation) / (1 + shift) + travel * of_mean
    )
    textbook_covariance = squared + promise.has_members * norm(innovation) + travel * of_covariance
    return (
        _expected(problem, promise, right.mean, s * (1 + shift), stable_mean, textbook_mean),
        _expected(problem, promise, right.covariance, np.outer(s, s), stable_covariance, textbook_covariance),
    )


def expected_steady(problem: Problem, right: Steady, promise: Promise) -> Expected:
    whiten, L, correlation = _noise(problem.inputs["R"])
    H = whiten @ problem.inputs["H"]
    s = _deviations(right.covariance, problem.units)
    s = s if s.any() else problem.units / (norm(H * problem.units, 2) or 1)
    A, B = (M * s / s[:, None] for M in (problem.inputs["A"], right.closed_loop))
    signal, gain = norm(H * s, 2) or 1, norm(right.predictor_gain @ L / s[:, None], 2)
    # A residual X changes the solution by the sum of B^k X B'^k.
    memory = norm(stein(matrix(B), eye(problem.d)).entries, 2)
    stable = correlation * memory * (1 + norm(B, 2)) * (1 + norm(A, 2) + signal * gain)
    return _expected(problem, promise, right.covariance, np.outer(s, s), stable, stable * (signal**2 + signal**-2))


def _deviations(covariance: Array, units: Array) -> Array:
    """The largest standard deviation, expressed in the units of each variable."""
    return np.asarray(units * (np.sqrt(abs(covariance.diagonal())) / units).max())


def _noise(R: Array) -> tuple[Array, Array, float]:
    """L^-1 and L for R = L L', and the condition number of R's correlations."""
    deviations = np.sqrt(R.diagonal())
    correlations = R / np.outer(deviations, deviations)
    L = np.linalg.cholesky(correlations)
    return np.linalg.inv(L) / deviations, L * deviations[:, None], float(np.linalg.cond(correlations))


def _expected(
    problem: Problem, promise: Promise, value: Array, scale: Array, stable: float, textbook: float
) -> Expected:
    eps = float(np.finfo(promise.dtype).eps)
    # An answer with three quarters of the digits right is always accurate, and one with two thirds never wrong.
    stable, textbook = (
        max(MARGIN * eps * stable, eps ** (3 / 4)),
        max(MARGIN * eps * (stable + textbook), eps ** (2 / 3)),
    )
    # Eigenvalues and pivots depend on the units. Where these are mixed, that may cost digits but not the answer.
    variances = problem.inputs["R"].diagonal()
    grading = (problem.units.max() / problem.units.min()) ** 2 * variances.max() / variances.min()
    excused = min(textbook * grading, COARSEST) if grading > 2**10 else 0
    return Expected(value, scale, float(stable), float(max(textbook, excused, promise.tolerance)))


def sampling_allowances(covariance: Array, means: Array, N: int) -> tuple[Array, Array]:
    """How far the averages of a stochastic filter's mean and covariance may be from their expectations.

    The members are taken to be fixed vectors plus Gaussian noise, so a sum of squared anomalies is a
    noncentral χ² whose tails its expectation bounds. Each entry exceeds its allowance with probability
    of the order of LEVEL. Means that do not scatter, as with centred noise, need no allowance.
    """
    repeats, x = len(means), np.log(2 / LEVEL)
    deviations, degrees = np.sqrt(abs(covariance.diagonal())), repeats * (N - 1)
    return (
        np.minimum(deviations * np.sqrt(2 * x / degrees), np.ptp(means, axis=0)),
        np.outer(deviations, deviations) * 2 * (np.sqrt(x / degrees) + x / degrees),
    )
