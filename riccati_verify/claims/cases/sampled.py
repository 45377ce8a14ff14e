"""Cases that Theorems 3 and 6 share: a model, P0, and an ensemble size measured against (20)."""

from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, GivenSystem, draw_admissible, draw_observations, draw_system, family
from riccati_verify.arithmetic import Matrix, Scalar, eye, matrix, norm, smallest_eigenvalue
from riccati_verify.claims.cases.simulations import once_in_float64
from riccati_verify.theory.constants.accuracy import Accuracy
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.constants.trajectories import Pair
from riccati_verify.theory.sampling import least_ensemble_size, sample_covariances
from riccati_verify.theory.system import SplitSystem


@family
def sampled_starts(
    draw: Draw, /, *, shares: tuple[float, ...] = (1, 2**6, 2**12, 2**24), max_t: int = 6, **options: Any
) -> dict[str, Any]:
    """N is `share` times the least that meets (20). The `innovations` are arbitrary, and zero after time t."""
    system, t = draw_system(draw, **{"max_d": 4, **options}), draw.horizon(1, max_t)
    return {
        "system": system,
        "P0": draw_admissible(draw, system),
        "share": float(draw.choice(shares)),
        "delta": draw.pick([1 / 8, 1 / 32, 1 / 1024]),
        "seed": draw.seed(),
        "t": t,
        "innovations": draw_observations(draw, system.d_y, t),
        "e_0": draw.integers(system.d, 1) / draw.choice([2**4, 2**12, np.inf]),
    }


def start(system: GivenSystem, P0: Any, **others: Any) -> dict[str, Any]:
    """A pinned case like those of `sampled_starts`."""
    return {"system": system, "P0": P0, "share": 1.0, "delta": 1 / 8, "seed": 0, "t": 4, **others}


def ensemble_size(system: SplitSystem, P0: Matrix, share: Scalar, delta: Scalar) -> int:
    """`share` times the least N that meets (20), and enough to span the unstable subspace."""
    return max(system.r_u + 1, int(float(share) * least_ensemble_size(P0, system.r_u, delta)))


def sample(P0: Matrix, N: int, seed: int) -> Matrix:
    """One sample covariance."""
    return matrix(sample_covariances(P0, N, 1, RandomState(seed))[0]).symmetrized()


def in_common_class(accuracy: Accuracy, P: Matrix) -> bool:
    """Whether P is in the class (161)."""
    system, bounds = accuracy.flow.system, accuracy.common_class
    adapted = system.T_inv @ P @ system.T_inv.T
    return bool(smallest_eigenvalue(adapted[system.u, system.u]) >= bounds.p and norm(adapted) <= bounds.p_bar)


def sampled_pairs(system: SplitSystem, P0: Matrix, samples: Any) -> Pair:
    """P0 against a stack of sample covariances; call it in `Float64(len(samples))`."""
    return Pair.of(SteadyFilter(converted(system)), converted(P0), matrix(samples))


def one_unstable_mode(d: int) -> SplitSystem:
    """A = diag(2, I/2) and H = R = I. Every norm, rate and observability constant is the same for all d ≥ 2."""
    I = eye(d)
    return SplitSystem(matrix(np.diag([2] + [1 / 2] * (d - 1))), I, I, I, I, 1)


@once_in_float64
def rounded_accuracy(system: SplitSystem, P0: Matrix) -> Accuracy:
    """The constants of Theorems 3 and 6 for a simulation. Use them in float64."""
    return Accuracy.of(system, P0)
