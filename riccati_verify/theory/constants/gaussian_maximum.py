"""The largest of J Gaussian blocks: the bounds of Lemma 54, and exact laws to hold against them."""

import math

import numpy as np
from mpmath import mp

from riccati_verify.arithmetic import (
    Float64,
    Scalar,
    chi_square_distribution,
    chi_square_tail,
    elementwise,
    log,
    maximum,
    number,
    positive_part,
    special,
    sqrt,
    using,
)

# Of Gauss and Legendre, on [-1, 1]. As floats they make one rule, the same at every precision.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)

_log1p = elementwise(np.log1p, mp.log1p)
_expm1 = elementwise(np.expm1, mp.expm1)


def log_count(J: int) -> Scalar:
    """log J, also for a J beyond the range of float64."""
    shift = max(J.bit_length() - 1000, 0)
    return log(number(J >> shift)) + shift * log(number(2))


def tail_radius(tau: Scalar, M: Scalar, x: Scalar) -> Scalar:
    """√τ + √(2 M x), which a block of trace τ and norm M exceeds with probability at most e^-x."""
    return sqrt(tau) + sqrt(2 * M * x)


def moment_scale(tau: Scalar, M: Scalar, q: Scalar, J: int) -> Scalar:
    """The bracket of (229). It is μ^(q) of (95) for the initial mean, and I_q of (96) for the innovations."""
    return sqrt(tau) + sqrt(M * (q + log_count(2 * J)))


def moment_bound(tau: Scalar, M: Scalar, q: Scalar, J: int) -> Scalar:
    """Our bound on (E |Z|_max^q)^(1/q); it is at most √2 times `moment_scale`."""
    return tail_radius(tau, M, log_count(J) + maximum([number(1), q / 2]))


def log_probability_of_none(probability: Scalar, J: int) -> Scalar:
    """Of J independent events, each of this probability."""
    return number(J) * _log1p(-probability)


def probability_of_any(probability: Scalar, J: int) -> Scalar:
    """1 - (1 - probability)^J, accurate when it is tiny."""
    return -_expm1(log_probability_of_none(probability, J))


def variance_error_tail(N: int, s: Scalar) -> Scalar:
    """The probability that the sample variance of N Gaussian numbers is off by more than the share s."""
    degrees = number(N - 1)
    return chi_square_tail(degrees, degrees * (1 + s)) + chi_square_distribution(
        degrees, degrees * positive_part(1 - s)
    )


def maximum_moment(size: int, q: Scalar, J: int) -> Scalar:
    """(E |Z|_max^q)^(1/q) for J independent standard blocks of this size, by quadrature of the exact law.

    The relative error is below 1e-8 up to size 16, q = 64 and J = 2^64.
    """
    # The maximum lies below `low` with probability e^-20, and above `high` with at most e^-(2q + 20).
    tails = -np.expm1(-20 / J), np.exp(-2 * float(q) - 20) / J
    low, high = number(np.sqrt(special("chdtri")(size, tails)))
    # Squaring the nodes smooths the power x^(q-1) at zero.
    u = (number(_NODES) + 1) / 2
    x = low + (high - low) * u**2
    survival = probability_of_any(chi_square_tail(size, x**2), J)
    return (low**q + (high - low) * (number(_WEIGHTS) * u * q * x ** (q - 1) * survival).sum()) ** (1 / q)


def variance_error_quantile(N: int, J: int, probability: float) -> float:
    """The share s by which one of J independent sample variances is off with exactly this probability, in float64."""
    each, low, high = -np.expm1(np.log1p(-probability) / float(J)), 0.0, 2000.0
    with using(Float64()):
        for _ in range(64):
            s = (low + high) / 2
            low, high = (s, high) if variance_error_tail(N, s) > each else (low, s)
    return high


def scalar_maximum_moment(q: float, J: int) -> float:
    """`maximum_moment` for blocks of size 1 in float64, by logarithms throughout, so that q and J may be huge."""
    log_J = math.log(J)
    typical = math.sqrt(2 * log_J)
    centre, step = max(typical, math.sqrt(q)), 1 / (16 * typical + 512)
    x = np.arange(max(centre - 12, step / 2), centre + 12, step)
    log_tail = math.log(2) + special("log_ndtr")(-x)
    # -log P(|Z| ≤ x) is the tail itself where that underflows.
    log_hazard = np.where(log_tail < -40, log_tail, np.log(-np.log1p(-np.exp(np.maximum(log_tail, -40)))))
    others = np.exp(np.minimum(math.log(J - 1) + log_hazard, 700)) if J > 1 else 0
    log_density = log_J - others - x**2 / 2 + math.log(2 / math.pi) / 2
    return math.exp((special("logsumexp")(q * np.log(x) + log_density) + math.log(step)) / q)
