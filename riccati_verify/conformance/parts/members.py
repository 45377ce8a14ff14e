"""The mean and covariance of an ensemble that a subject returns."""

from riccati_verify.arithmetic import Array


def moments(members: Array) -> tuple[Array, Array]:
    """Of each ensemble of a stack."""
    X = members - members[..., :1]  # exact where the members are close together and far from the origin
    means = X.mean(axis=-1, keepdims=True)
    X = X - means
    return members[..., 0] + means[..., 0], X @ X.mT / (X.shape[-1] - 1)


def moments_expression(members: str, mean: bool) -> str:
    """The mean or the covariance in Python, for a script."""
    return f"np.mean({members}, axis=1, dtype=float)" if mean else f"np.atleast_2d(np.cov({members}))"
