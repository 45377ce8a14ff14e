"""The main theorems where they say something: more dimensions than members, and long chains run for a long time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState

from riccati_strategies import GivenSystem
from riccati_verify.arithmetic import Array, Matrix, Scalar, diagonal, matrix, norm, trace
from riccati_verify.claims.cases.named import GROWING
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.sampled import one_unstable_mode
from riccati_verify.claims.cases.simulations import TwinRuns, once_in_float64
from riccati_verify.claims.cases.weak_coupling import saturated_kernel
from riccati_verify.theory.closed_forms.equal_blocks import EqualBlocks
from riccati_verify.theory.constants.accuracy import Accuracy
from riccati_verify.theory.constants.gaussian_maximum import moment_bound
from riccati_verify.theory.constants.localized_accuracy import Thresholds, local_covariance_scale, local_size_threshold
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.sampling import least_ensemble_size, sample_factors
from riccati_verify.theory.system import SplitSystem

# (20) asks for 240 members here.
FEWER_MEMBERS_THAN_DIMENSIONS = {"d": 256, "delta": 1 / 4, "t": 4, "stream": 0}


class WideExperiment(NamedTuple):
    """The two sides of (21) and of (22) in each run, and the bounds that its own draws give."""

    N: int
    covariance_errors: Array
    covariance_bound: float
    given_the_start: Array
    mean_errors: Array
    mean_bound: float
    initial_term: Array  # C |e_0|
    forced_term: Array  # C max |D ξ_t|


@once_in_float64
def wide_experiment(d: int, delta: Scalar, t: int, stream: int) -> WideExperiment:
    """21 runs of Algorithm 1 for A = diag(2, I/2), H = R = I and P_0 = diag(1/k³), with the least N of (20)."""
    system, P0 = one_unstable_mode(d), diagonal(np.arange(1.0, d + 1) ** -3)
    N = least_ensemble_size(P0, system.r_u, delta)
    accuracy, runs = Accuracy.of(system, P0), TwinRuns.of(system, P0, N, t, 21, RandomState(stream))
    covariances, means = runs.errors("covariance"), runs.errors("mean")
    C = accuracy.mean_constant_within(covariances[0, 0])
    return WideExperiment(
        N,
        covariances.sum(axis=0).max(axis=0),
        accuracy.covariance_bound(N, delta),
        accuracy.covariance_error_within(covariances[0, 0]),
        means.sum(axis=0).max(axis=0),
        accuracy.mean_bound(N, delta),
        C * means[0, 0],
        C * runs.forcing(),
    )


SCALAR_BLOCKS = {"block": GROWING, "link": [[1]], "P0": [[5 / 4]], "J": 64, "alpha": 2.0}
# A non-normal block with an observed stable mode, and a link that mixes the two modes.
MATRIX_BLOCKS = {
    **SCALAR_BLOCKS,
    "block": GivenSystem.of([[2, 0], [0, 1 / 4]], [[1, 1 / 4]]).in_basis([[1, 1 / 2], [0, 1]], [[1, -1 / 2], [0, 1]]),
    "link": [[3 / 4, 1 / 4], [-1 / 4, 3 / 4]],
    "P0": [[3, 0], [0, 3]],
}


def long_runs_of(blocks: dict[str, Any], *sizes: float) -> list[dict[str, Any]]:
    """Pinned cases of 1,000 steps, with these multiples of the ensemble size (60)."""
    return [{**blocks, "share": size, "delta": 2.0**-10, "t": 1000, "stream": 0} for size in sizes]


def sampled_chain(chain: EqualBlocks, N: int, trials: int, stream: int) -> Matrix:
    """Factors of the initial covariances of independent ensembles, drawn as in (48)."""
    return matrix(sample_factors(chain.stacked(chain.P0), N, trials, RandomState(stream)) / np.sqrt(N - 1))


class LongRun(NamedTuple):
    """Four independent ensembles on a chain at the largest certified coupling ε_0."""

    thresholds: Thresholds
    chain: EqualBlocks
    N: int
    Delta: Scalar  # (58)
    X: Matrix

    @classmethod
    def of(
        cls,
        block: SplitSystem,
        link: Matrix,
        P0: Matrix,
        J: int,
        alpha: Scalar,
        share: Scalar,
        delta: Scalar,
        stream: int,
    ) -> "LongRun":
        """N - 1 is `share` times the right side of (60)."""
        thresholds = Thresholds(reference_of([block], [P0]), BlockNorm("loc", alpha))
        chain = EqualBlocks(block, link, thresholds.epsilon * saturated_kernel(alpha, J), P0)
        N = 1 + int(np.ceil(share * local_size_threshold([P0], J, delta, thresholds.theta)))
        return cls(thresholds, chain, N, local_covariance_scale([P0], J, N, delta), sampled_chain(chain, N, 4, stream))


class Outcomes(NamedTuple):
    """The left side of a theorem in each trial, with its right side and what that would be without the term in ε."""

    errors: Array
    bound: float
    sampling_term: float


@once_in_float64
def _long_run(t: int, *inputs: Any) -> tuple[LongRun, list[Matrix]]:
    """With its local covariances, which Theorems 11 and 14 share."""
    run = LongRun.of(*inputs)
    return run, run.chain.local_covariances(run.X, t)


@once_in_float64
def covariance_outcomes(t: int, *inputs: Any) -> Outcomes:
    """The two sides of (61), over the times up to t, for `LongRun.of(*inputs)`."""
    (thresholds, chain, _, Delta, _), covariances = _long_run(t, *inputs)
    errors = np.max(list(chain.covariance_errors(covariances)), axis=0)
    return Outcomes(errors, *(thresholds.covariance_bound(Delta, epsilon) for epsilon in (thresholds.epsilon, 0)))


@once_in_float64
def mean_outcomes(t: int, q: Scalar, *inputs: Any) -> Outcomes:
    """The two sides of (62). The moments are bounded by Lemma 54, from the exact conditional covariances."""
    (thresholds, chain, N, Delta, _), covariances = _long_run(t, *inputs)
    steps = chain.mean_errors(covariances, N)
    blocks = matrix([[chain.diagonal_blocks(Sigma).entries.copy() for Sigma in step] for step in steps]).symmetrized()
    moments = moment_bound(trace(blocks).max(axis=-1), norm(blocks).max(axis=-1), q, chain.J)
    bounds = (thresholds.mean_bound(Delta, epsilon, N, q, chain.J) for epsilon in (thresholds.epsilon, 0))
    return Outcomes(moments.sum(axis=1).max(axis=0), *bounds)
