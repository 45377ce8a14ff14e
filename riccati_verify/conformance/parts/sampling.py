"""How far the averages of a stochastic filter may be off by chance, and what bias that still reveals.

The members are taken to be fixed vectors plus Gaussian noise, as with perturbed observations. A sum of squared
anomalies is then a noncentral χ², whose tails its expectation bounds.
"""

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.evidence.estimates import LEVEL

_TAIL = np.log(2 / LEVEL)


def _in_a_variance(degrees: int, tail: float = _TAIL) -> float:
    """The relative deviation that has a chance below exp(-tail), by Laurent and Massart's bound."""
    return float(2 * (np.sqrt(tail / degrees) + tail / degrees))


def allowances(covariance: Array, means: Array, N: int) -> tuple[Array, Array]:
    """For the mean and the covariance. Means that do not scatter, as with centred noise, need none."""
    deviations, degrees = np.sqrt(abs(covariance.diagonal())), len(means) * (N - 1)
    return (
        np.minimum(deviations * np.sqrt(2 * _TAIL / degrees), np.ptp(means, axis=0)),
        np.outer(deviations, deviations) * _in_a_variance(degrees),
    )


def detection_limit(repeats: int, N: int) -> float:
    """The least relative bias in a variance that one case reveals 99 times in 100."""
    degrees = repeats * (N - 1)
    return (1 + _in_a_variance(degrees)) / (1 - _in_a_variance(degrees, np.log(100))) - 1
