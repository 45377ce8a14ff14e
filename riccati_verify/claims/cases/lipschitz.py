"""Pairs of covariances for the Lipschitz bounds of Lemmas 35 and 43."""

from typing import Any

from riccati_strategies import Draw, GivenSystem, family, trajectory_pairs
from riccati_strategies.dyadic import times
from riccati_verify.arithmetic import Matrix, Scalar, maximum, norm

# A large unobserved variance, correlated with a small observed one: both maps stretch the difference.
STEEP = {
    "system": GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 0]]),
    "P": [[1 / 16, 25], [25, 10**4]],
    "Q": [[1 / 16 + 2**-10, 25], [25, 10**4]],
}
# As p̄ falls to 0, every constant here is attained.
FAINT = {"system": GivenSystem.of(2, 1), "P": [[0]], "Q": [[2**-12]]}


@family
def scaled_pairs(draw: Draw) -> dict[str, Any]:
    """Covariances of any rank, 0 included. The constants are tight for small ones."""
    case, scale = trajectory_pairs().builder(draw), draw.pick([1, 2.0**-6, 2.0**-12, 16])
    return {"system": case["system"], "P": times(scale, case["P"]), "Q": times(scale, case["Q"])}


def size_and_distance(P: Matrix, Q: Matrix) -> tuple[Scalar, Scalar]:
    """The least p̄ that holds both, and their distance."""
    return maximum([norm(P), norm(Q)]), norm(P - Q)
