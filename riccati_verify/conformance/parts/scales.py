"""The scales that errors are measured against."""

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Expected

# A variable whose prior deviation is a smaller share of the largest than this is judged as if it had that share.
_LEAST_SHARE = 1 / 16


def deviations(prior: Array, posterior: Array, units: Array) -> tuple[Array, Array]:
    """The posterior deviation of each variable, and the largest prior one in its units. Time may be a first axis."""
    before, after = (np.sqrt(abs(C.diagonal(axis1=-2, axis2=-1))) / units for C in (prior, posterior))
    largest = before.max(axis=-1, keepdims=True)
    largest = np.where(largest > 2.0**-100 * largest.max(), largest, 1)
    shrinkage = np.where(after > 2.0**-100 * largest, after / before, 1)
    return units * shrinkage * np.maximum(before, _LEAST_SHARE * largest), units * largest


def expected_moments(
    names: tuple[str, str], prior: tuple[Array, Array], posterior: tuple[Array, Array], units: Array
) -> tuple[Expected, Expected]:
    """The posterior's mean and covariance. The scale of the mean grows with the increment, as its rounding does."""
    own, largest = deviations(prior[1], posterior[1], units)
    growth = 1 + abs((posterior[0] - prior[0]) / largest).max()
    return (
        Expected(names[0], posterior[0], own * growth, largest * growth),
        Expected(names[1], posterior[1], outer(own), outer(largest), semidefinite=True),
    )


def outer(s: Array) -> Array:
    return s[..., :, None] * s[..., None, :]
