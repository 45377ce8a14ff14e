"""The model (1)-(3) as one joint Gaussian, with no recursion: the reference for the Kalman filter."""

from collections.abc import Sequence

from riccati_verify.arithmetic import Matrix, block, block_diagonal, solve
from riccati_verify.theory.kalman import Gaussian
from riccati_verify.theory.system import System


def observability_matrix(system: System, t: int) -> Matrix:
    """H, H A, ..., H A^(t-1), one above the other, for t ≥ 1."""
    return block([[system.H @ system.A**l] for l in range(t)])


def conditioned(system: System, prior: Gaussian, observations: Sequence[Matrix]) -> Gaussian:
    """The law of u_0 given y_0, y_1, ..."""
    if not observations:
        return prior
    (m, P), t = prior, len(observations)
    G, y = observability_matrix(system, t), block([[y_l] for y_l in observations])
    regression = solve(G @ P @ G.T + block_diagonal([system.R] * t), G @ P).T
    return Gaussian(m + regression @ (y - G @ m), P - regression @ G @ P)
