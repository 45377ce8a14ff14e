"""Theorem 11: time-uniform localized covariance accuracy."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, draw_admissible, draw_block_model, family
from riccati_verify.arithmetic import Array, Matrix, Scalar, block_diagonal, log, matrix, maximum, norm, number, trace
from riccati_verify.claims.cases.ensembles import (
    BIAS_ALONE,
    SAMPLING_ALONE,
    SATURATED,
    CertifiedEnsemble,
    certified_ensembles,
    chain_of,
    pinned_chain,
    rounded,
    simulated,
)
from riccati_verify.claims.cases.gaussian import NOISY_SAMPLES, sampling_noise
from riccati_verify.claims.cases.large import MATRIX_BLOCKS, SCALAR_BLOCKS, covariance_outcomes, long_runs_of
from riccati_verify.claims.cases.named import GROWING
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import AtMost, Evidence, Rarely, SampledSlope, Slope, claim, require
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.constants.gaussian_maximum import (
    log_probability_of_none,
    variance_error_quantile,
    variance_error_tail,
)
from riccati_verify.theory.constants.localized_accuracy import Thresholds, local_covariance_scale, local_size_threshold
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.sampling import sample_covariances
from riccati_verify.theory.system import SplitSystem

SIZES, TRIALS = (10**6, 10**10, 10**14), 64


@claim(
    "thm11.bound",
    equations=(61,),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[BIAS_ALONE, SATURATED],
    attained=[SAMPLING_ALONE],
    stacked=True,
)
def each_ensemble(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> Iterator[AtMost]:
    """For every ensemble whose blocks start within e_0 ≤ ϑ_emp of P_0, and for ε ≤ ε_0, the bracket of (61) is at most
    C (e_0 + ε) at all times. At each time it is also below a sharper bound: the distances of the two filters from the
    reference flow, before and after the analysis."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    errors, bounds = setup.run.covariance_error[1:], setup.accuracy
    yield AtMost(
        errors,
        bounds.covariance_error(t)[1:],
        terms=bounds.reference.p,
        label="at each time",
        unlike={
            "sampling term alone": lambda: replace(bounds, epsilon=0).covariance_error(t)[1:],
            "bias term alone": lambda: replace(bounds, z0=0).covariance_error(t)[1:],
        },
    )
    uniform = setup.thresholds.covariance_bound(bounds.z0, bounds.epsilon)
    yield AtMost(setup.run.covariance_error, uniform, terms=bounds.reference.p, label="(61)")


@family
def sampled_ensembles(draw: Draw) -> dict[str, Any]:
    """`surplus` times as many members as (60) asks for."""
    case = certified_ensembles().builder(draw)
    return {**case, "delta": draw.pick([1 / 2, 1 / 64]), "surplus": draw.choice([1, 16, 10**6]), "seed": draw.seed()}


@claim(
    "thm11.sampled",
    equations=(48, 58, 60, 61),
    kind="bound",
    constant="ours",
    cases=sampled_ensembles(),
    pinned=[{**pinned_chain(chain_of(2), 3, fraction=1, offset=0), "delta": 1 / 2, "surplus": 10**12, "seed": 0}],
)
def sampled_ensemble(
    model: BlockModel,
    t: int,
    starts: Starts,
    fraction: Scalar,
    offset: Scalar,
    tilt: Matrix,
    correlation: Matrix,
    delta: Scalar,
    surplus: int,
    seed: int,
) -> AtMost:
    """An ensemble sampled at the size (60) obeys (61), with our C_(init,loc), ε_0 and C, on the event of
    Proposition 50."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    thresholds, reference = setup.thresholds, setup.thresholds.reference
    N = 1 + surplus * np.ceil(float(local_size_threshold(reference.starts, model.J, delta, thresholds.theta)))
    P_N = matrix(sample_covariances(reference.P0, N, 1, RandomState(seed))[0])
    run, scale = (
        ThreeFlows(setup.model, P_N, reference.P0, t),
        local_covariance_scale(reference.starts, model.J, N, delta),
    )
    require(run.largest_block(P_N - run.P) <= scale, "outside the event of Proposition 50")
    return AtMost(
        run.covariance_error,
        thresholds.covariance_bound(scale, setup.model.epsilon),
        terms=reference.p,
        unlike={"sampling term alone": lambda: thresholds.covariance_bound(scale, 0)},
    )


@family
def admissible_starts(draw: Draw) -> dict[str, Any]:
    model = draw_block_model(draw, max_J=3)
    starts = tuple(draw_admissible(draw, block) for block in model.blocks)
    return {"model": model, "starts": starts, "t": draw.horizon(1, 3), "seed": draw.seed()}


@claim("thm11.rate_N", equations=(61,), kind="rate", cases=admissible_starts())
def rate_in_members(model: BlockModel, starts: tuple[Matrix, ...], t: int, seed: int) -> SampledSlope:
    """With ε proportional to N^(-1/2), the largest error of (61) up to time t falls like N^(-1/2).

    The factor is 1 / √(1 + |A|^(2t) |P_0| |H' R^-1 H|). A stronger coupling would let the variance of one block swamp
    the sensors of another, and the error would not yet be in its limit.
    """
    rng = RandomState(seed)
    signal = float(norm(model.with_epsilon(1).A) ** (2 * t) * maximum(map(norm, starts)) * norm(model.G))
    require(
        all(trace(P @ b.G) < 2**20 for P, b in zip(starts, model.blocks, strict=True)),
        "an error of 10^-7 would be lost in the rounding of the analysis",
    )

    def errors(N: int) -> Array:
        with simulated(model, TRIALS) as coupled:
            P0 = block_diagonal(map(rounded, starts))
            run = ThreeFlows(
                coupled.with_epsilon((N * (1 + signal)) ** -0.5), matrix(sample_covariances(P0, N, TRIALS, rng)), P0, t
            )
            return np.asarray(run.covariance_error.max(axis=0))

    by_size = [errors(N) for N in SIZES]
    with simulated(model) as coupled:
        P0 = block_diagonal(map(rounded, starts))
        floor = ThreeFlows(coupled.with_epsilon(0), P0 + sampling_noise(P0), P0, t).covariance_error.max()
    require(floor < np.median(by_size[-1]), NOISY_SAMPLES)
    return SampledSlope(SIZES, by_size, -1 / 2, along="N", unlike={"1/N": -1, "N^(-1/4)": -1 / 4})


@claim(
    "thm11.rate_J",
    equations=(58, 60, 61),
    kind="rate",
    pinned=[{"tolerance": 1 / 2, "fewest": 64}, {"tolerance": 1 / 4, "fewest": 256}],
)
def rate_in_blocks(tolerance: Scalar, fewest: int) -> Slope:
    """The ensemble size needed is proportional to log J, so the error grows like √(log J). By the exact χ² law, N
    members keep all of J(N) scalar blocks within a fixed tolerance half of the time, and log J(N) is linear in N."""
    degrees = [fewest * 4**k for k in range(4)]
    capacity = [log(number(1) / 2) / log_probability_of_none(variance_error_tail(n + 1, tolerance), 1) for n in degrees]
    return Slope(
        degrees,
        [log(J) for J in capacity],
        1,
        along="N - 1",
        unlike={"an error of order √J": 0, "an error of order log J": 1 / 2},
    )


@claim(
    "thm11.probability",
    equations=(48, 58, 60, 61),
    kind="probability",
    constant="ours",
    pinned=[*long_runs_of(SCALAR_BLOCKS, 1, 2**-9, 2**12), *long_runs_of(MATRIX_BLOCKS, 1, 2**-10)],
)
def long_chain(
    block: SplitSystem,
    link: Matrix,
    P0: Matrix,
    J: int,
    alpha: Scalar,
    share: Scalar,
    delta: Scalar,
    t: int,
    stream: int,
) -> Iterator[Evidence]:
    """Theorem 11 as stated, on chains of 64 scalar or matrix blocks for 1,000 steps, which is more than 18 / ε. At
    ε = ε_0 and the ensemble size (60), sampled ensembles break (61) with probability at most δ.

    The same C also serves about 100 members, far fewer than our constant in (60) asks for.
    """
    errors, bound, sampling_term = covariance_outcomes(t, block, link, P0, J, alpha, share, delta, stream)
    yield Rarely(errors > bound, delta, unlike={"sampling term alone": errors > sampling_term})
    yield AtMost(np.median(errors), bound, label="(61)")


@claim(
    "thm11.many_blocks",
    equations=(58, 60, 61),
    kind="bound",
    constant="ours",
    pinned=[
        {"block": GROWING, "log2_J": log2_J, "share": share, "delta": 1 / 8}
        for log2_J, share in [(0, 1), (10, 1), (40, 1), (1000, 1), (1000, 16)]
    ],
)
def many_blocks(block: SplitSystem, log2_J: int, share: int, delta: Scalar) -> AtMost:
    """Theorem 11 holds for up to 2^1000 uncoupled scalar blocks, by the exact χ² law, and fails there without the
    log J in (58) and (60).

    The error that is exceeded with probability δ is at most that of a block whose variance falls short by the
    (1 - δ) quantile of the largest relative error.
    """
    thresholds = Thresholds(reference_of([block]), BlockNorm("loc", number(2)))
    [P0], J = thresholds.reference.starts, 2**log2_J

    def with_log_of(counted: int) -> AtMost:
        N = 1 + share * ceil(float(local_size_threshold([P0], counted, delta, thresholds.theta)))
        P_N = P0 * (1 - variance_error_quantile(N, J, float(delta)))
        error = ThreeFlows(BlockModel.of([block], 0 * P0, number(2), 0), P_N, P0, 2).covariance_error
        return AtMost(error, thresholds.covariance_bound(local_covariance_scale([P0], counted, N, delta), 0))

    return replace(with_log_of(J), label="(61)", unlike={"no log J in (58) and (60)": lambda: with_log_of(1)})
