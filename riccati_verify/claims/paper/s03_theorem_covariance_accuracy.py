"""Theorem 3: time-uniform covariance accuracy."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState

from riccati_strategies import GivenSystem
from riccati_verify.arithmetic import Array, Matrix, Scalar, diagonal, norm, number
from riccati_verify.claims.cases.classes import require_prompt_forgetting
from riccati_verify.claims.cases.gaussian import NOISY_SAMPLES, sampling_noise
from riccati_verify.claims.cases.large import FEWER_MEMBERS_THAN_DIMENSIONS, wide_experiment
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.claims.cases.sampled import (
    ensemble_size,
    in_common_class,
    one_unstable_mode,
    rounded_accuracy,
    sample,
    sampled_pairs,
    sampled_starts,
    start,
)
from riccati_verify.evidence import AtMost, Evidence, Rarely, SampledSlope, claim, require
from riccati_verify.theory.constants.accuracy import Accuracy, covariance_error
from riccati_verify.theory.constants.spans import converted, in_float64
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.sampling import relative_covariance_scale, sample_covariances
from riccati_verify.theory.system import SplitSystem

SIZES = (10**8, 10**11, 10**14)


def _errors(system: SplitSystem, P0: Matrix, sizes: tuple[int, ...], trials: int, seed: int) -> Array:
    """The left side of (21) for independent ensembles, with one row for each size."""
    rng = RandomState(seed)
    samples = np.concatenate([sample_covariances(P0, N, trials, rng) for N in sizes])
    with in_float64(len(samples)):
        return np.reshape(covariance_error(sampled_pairs(system, P0, samples)), (len(sizes), trials))


@claim(
    "thm3.pathwise",
    equations=(21,),
    kind="bound",
    constant="ours",
    cases=sampled_starts(shares=(1, 2**-4, 2**6, 2**12)),
    # The first observation says nearly all, and this sample falls short of P0: the ball bound is nearly attained.
    pinned=[start(GivenSystem.of(64, 1), [[8]], seed=2)],
)
def covariance_pathwise(system: SplitSystem, P0: Matrix, share: Scalar, delta: Scalar, seed: int) -> Iterator[AtMost]:
    """For each sample, the largest covariance error over all times is at most a constant times the initial error |D|,
    where D = P_0^N - P_0.

    One constant serves the whole class (161). If η = |N_∞(P_0)| |D| < 1, where N_∞ is the limit of O_t (I + P_0
    O_t)^-1, a sharper one is C' / (1 - η), and the error is within η times that bound of its linearization in D.
    """
    require_prompt_forgetting(system)
    accuracy, P_N = Accuracy.of(system, P0), sample(P0, ensemble_size(system, P0, share, delta), seed)
    flow, size = accuracy.flow, norm(P_N - P0)
    error, eta = covariance_error(Pair.of(flow.steady, P0, P_N)), flow.nu * size
    if in_common_class(accuracy, P_N):
        yield AtMost(error, accuracy.covariance_constant * size, label="class", unlike={"C = 1": size})
    if eta < 1:
        limit = accuracy.limiting_covariance_constant * size
        bound, linear = limit * accuracy.ball_factor(size), covariance_error(Pair(flow, flow, P_N - P0))
        yield AtMost(error, bound, label="ball", unlike={"the ball bound without 1/(1 - η)": limit})
        yield AtMost(abs(error - linear), eta * bound, terms=error, label="window")


@claim(
    "thm3.probability",
    equations=(18, 20, 21),
    kind="probability",
    constant="ours",
    cases=sampled_starts(max_d=3),
    pinned=[start(DOUBLING, [[1]], share=2.0**24)],
)
def covariance_probability(system: SplitSystem, P0: Matrix, share: Scalar, delta: Scalar, seed: int) -> Rarely:
    """Under (20), the covariance errors exceed C Δ_N(δ) at some time with probability at most δ."""
    require_prompt_forgetting(system)
    N = ensemble_size(system, P0, share, delta)
    [errors] = _errors(system, P0, (N,), 48, seed)
    with in_float64():
        bound = rounded_accuracy(system, P0).covariance_bound(N, float(delta))
    return Rarely(errors > bound, delta, unlike={"Δ_N of order 1/N": errors > bound / N**0.5})


@claim("thm3.scaling", equations=(21,), kind="rate", cases=sampled_starts(max_d=3, min_gap=1 / 8))
def covariance_error_rate(system: SplitSystem, P0: Matrix, seed: int) -> SampledSlope:
    """The left side of (21), over all t, falls like N^(-1/2)."""
    by_size = list(_errors(system, P0, SIZES, 56, seed))
    with in_float64():
        flow = Trajectory.of(*converted((system, P0)))
        floor = covariance_error(Pair(flow, flow, sampling_noise(flow.P)))
    require(floor < np.median(by_size[-1]), NOISY_SAMPLES)
    return SampledSlope(SIZES, by_size, -1 / 2, along="N", unlike={"slope -1": -1})


@claim(
    "thm3.dimension",
    equations=(21,),
    kind="probability",
    constant="ours",
    pinned=[{"d": d, "decay": decay, "seed": d} for d in (3, 12, 48) for decay in (0, 2)],
)
def covariance_dimension(d: int, decay: int, seed: int) -> Evidence:
    """The constant of (21) need not grow with the dimension: for A = diag(2, I/2), H = R = I and P_0 = diag(k^-decay),
    one constant serves every d.

    It is the constant of d = 2 and P_0 = diag(1, 0), whose closed-loop products bound those of all these models.
    """
    N, delta, spectrum = 10**8, 1 / 64, np.arange(1.0, d + 1) ** -decay
    plane = Accuracy.of(one_unstable_mode(2), diagonal(number(np.array([1, 0]))))
    Delta = relative_covariance_scale(number(spectrum.sum()), N, number(delta))
    bound = float(plane.limiting_covariance_constant * plane.ball_factor(Delta) * Delta)
    with in_float64():
        [errors] = _errors(one_unstable_mode(d), diagonal(spectrum), (N,), 10, seed)
    return Rarely(errors > bound, delta, unlike={"Δ_N of order 1/N": errors > bound / N**0.5})


@claim(
    "thm3.few-members", equations=(20, 21), kind="probability", constant="ours", pinned=[FEWER_MEMBERS_THAN_DIMENSIONS]
)
def with_few_members(d: int, delta: Scalar, t: int, stream: int) -> Iterator[Evidence]:
    """Theorem 3 holds with fewer members than states or observations. Algorithm 1 runs on A = diag(2, I/2), H = R = I
    and P_0 = diag(1/k³) in 256 dimensions, with the 240 members that (20) asks for.

    Its errors over the first five times obey (21), and in each run they are at most our constant times the initial
    error of that run.
    """
    runs = wide_experiment(d, delta, t, stream)
    errors, for_each_run = runs.covariance_errors, runs.given_the_start
    yield AtMost(runs.N, d - 1, ranked=False, label="N < d")
    yield Rarely(errors > runs.covariance_bound, delta, label="(21)")
    yield AtMost(errors, for_each_run, label="given the initial error", unlike={"half the constant": for_each_run / 2})
