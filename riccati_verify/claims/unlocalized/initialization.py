"""Appendix A.3: the Gaussian initial ensemble."""

from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_covariance, family
from riccati_verify.arithmetic import Matrix, Scalar, log, norm, sqrt
from riccati_verify.evidence import Rarely, claim, require
from riccati_verify.theory.sampling import mean_scale, sample_mean_errors

TRIALS = 4000


@family
def initial_laws(draw: Draw) -> dict[str, Any]:
    d = draw.dimension(1, 6)
    return {
        "P0": draw_covariance(draw, d),
        "N": draw.choice([2, 3, 10, 100, 10**6]),
        "delta": draw.pick([1 / 2, 1 / 8, 1 / 32, 7 / 8]),
        "seed": draw.seed(),
    }


@claim(
    "prop33.mean",
    equations=(19, 81, 156),
    kind="probability",
    constant="paper",
    cases=initial_laws(),
    pinned=[{"P0": np.eye(12), "N": 10, "delta": 1 / 2, "seed": 0}, {"P0": [[1]], "N": 2, "delta": 1 / 8, "seed": 0}],
)
def initial_mean(P0: Matrix, N: int, delta: Scalar, seed: int) -> Rarely:
    """The sample mean is farther than μ_N(δ) from the true mean with probability at most δ/4."""
    require(norm(P0) > 0, "P0 = 0")
    errors = np.linalg.norm(sample_mean_errors(P0, N, TRIALS, np.random.RandomState(seed)), axis=-1)
    mu, tail = float(mean_scale(P0, N, delta)), float(sqrt(2 * norm(P0) * log(4 / delta) / N))
    return Rarely(
        errors > mu,
        delta / 4,
        unlike={
            "norm for trace": lambda: errors > float(sqrt(norm(P0) / N)) + tail,
            "log term dropped": lambda: errors > mu - tail,
        },
    )
