"""The mean and covariance of an ensemble, for the kinds that have members."""

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.conformance.problem import Inputs
from riccati_verify.conformance.promise import Promise
from riccati_verify.theory.ensemble import Ensemble


def exact_ensemble(inputs: Inputs, promise: Promise) -> Ensemble:
    """The forecast in the current arithmetic, after any inflation of the prior."""
    m, X = Ensemble.of(matrix(inputs["E"]))
    return Ensemble(m, X * inputs["inflation"].item() if promise.inflation == "prior" else X)


def moments(members: Array) -> tuple[Array, Array]:
    """Of each ensemble of a stack, in floats."""
    X = members - members[..., :1]  # exact where the members are close together and far from the origin
    means = X.mean(axis=-1, keepdims=True)
    X = X - means
    return members[..., 0] + means[..., 0], X @ X.mT / (X.shape[-1] - 1)


def moments_expression(members: str, mean: bool) -> str:
    """The mean or the covariance in Python, for a script."""
    return f"np.mean({members}, axis=1, dtype=float)" if mean else f"np.atleast_2d(np.cov({members}))"
