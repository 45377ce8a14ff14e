"""How much of an error rounding explains. docs/conform.md gives the rule in words.

Every size is taken in the problem's own units, so a change of units leaves the allowances as they are.
Each allowance is a first-order bound, times one margin.
"""

import numpy as np
from numpy.linalg import norm

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Expected
from riccati_verify.conformance.parts.oracle import Analysis, SteadySolution
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.trial import COARSEST
from riccati_verify.evidence.estimates import LEVEL

MARGIN = 64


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
    stable_covariance = (correlation + offset) * of_covariance + ("E" in problem.inputs) * shift

    squared = correlation * (1 + signal**2)
    if promise.definite_p:  # the subject may invert P
        squared *= min(np.linalg.cond(right.prior_covariance / np.outer(s, s)), 2.0**100)
    # A serial filter moves its members by each observation in turn, further than by all together.
    signals = norm(H, axis=1)
    travel = ("E" in problem.inputs) * (shift + abs(innovation) @ (signals / (1 + signals**2)))
    textbook_mean = (
        squared * (1 + gain * misfit) + correlation * signal * norm(innovation) / (1 + shift) + travel * of_mean
    )
    textbook_covariance = squared + ("E" in problem.inputs) * norm(innovation) + travel * of_covariance
    P, R = right.prior_covariance, problem.inputs["R"]
    S = problem.inputs["H"] @ P @ problem.inputs["H"].T + R
    # Eigenvectors and pivots depend on the units of a matrix, unless it is diagonal.
    sizes = [(P, problem.units**2), (R, R.diagonal()), (S, abs(S.diagonal()) + R.diagonal())]
    grading = max(_grading(variances) if np.triu(C, 1).any() else 1 for C, variances in sizes)
    return (
        _expected(promise, right.mean, s * (1 + shift), stable_mean, grading * (stable_mean + textbook_mean)),
        _expected(
            promise,
            right.covariance,
            np.outer(s, s),
            stable_covariance,
            grading * (stable_covariance + textbook_covariance),
        ),
    )


def expected_steady(problem: Problem, right: SteadySolution, promise: Promise) -> Expected:
    whiten, L, correlation = _noise(problem.inputs["R"])
    H = whiten @ problem.inputs["H"]
    s = _deviations(right.covariance, problem.units)
    s = s if s.any() else problem.units / (norm(H * problem.units, 2) or 1)
    A, B = (M * s / s[:, None] for M in (problem.inputs["A"], right.closed_loop))
    signal, gain = norm(H * s, 2) or 1, norm(right.predictor_gain @ L / s[:, None], 2)
    stable = correlation * norm(right.memory, 2) * (1 + norm(B, 2)) * (1 + norm(A, 2) + signal * gain)
    textbook = stable * (1 + signal**2 + signal**-2)
    # A solver can balance its matrices, so mixed units may cost it digits but not the answer.
    graded = textbook * _grading(problem.units**2) * _grading(problem.inputs["R"].diagonal())
    textbook = max(textbook, min(graded, COARSEST / _rounding(promise)))
    return _expected(promise, right.covariance, np.outer(s, s), stable, textbook)


def _deviations(covariance: Array, units: Array) -> Array:
    """The largest standard deviation, expressed in the units of each variable."""
    return np.asarray(units * (np.sqrt(abs(covariance.diagonal())) / units).max())


def _noise(R: Array) -> tuple[Array, Array, float]:
    """L^-1 and L for R = L L', and the condition number of R's correlations."""
    deviations = np.sqrt(R.diagonal())
    correlations = R / np.outer(deviations, deviations)
    L = np.linalg.cholesky(correlations)
    return np.linalg.inv(L) / deviations, L * deviations[:, None], float(np.linalg.cond(correlations))


def _grading(variances: Array) -> float:
    """Their ratio, if it is more than ordinary cases have."""
    ratio = float(variances.max() / variances.min())
    return ratio if ratio > 2**10 else 1


def _rounding(promise: Promise) -> float:
    return MARGIN * float(np.finfo(promise.dtype).eps)


def _expected(promise: Promise, value: Array, scale: Array, stable: float, textbook: float) -> Expected:
    """An answer with three quarters of the digits right is always accurate, and one with two thirds never wrong."""
    rounding = _rounding(promise)
    eps = rounding / MARGIN
    stable, textbook = max(rounding * stable, eps ** (3 / 4)), max(rounding * textbook, eps ** (2 / 3))
    return Expected(
        "mean" if value.ndim == 1 else "covariance",
        value,
        scale,
        float(stable),
        float(max(textbook, promise.tolerance)),
    )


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
