"""Theorem 11 and Section 3.3: time-uniform accuracy of the local covariances."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, draw_admissible, draw_block_model, draw_ensemble, family
from riccati_verify.arithmetic import (
    Array,
    Float64,
    Matrix,
    Scalar,
    block_diagonal,
    diagonal,
    eye,
    matrix,
    maximum,
    norm,
    rank,
    trace,
    using,
)
from riccati_verify.claims.localized.ensemble_cases import (
    BIAS_ALONE,
    SAMPLING_ALONE,
    SATURATED,
    Experiment,
    Setting,
    certified_ensembles,
    chain_of,
    pinned_chain,
    rounded,
    simulated,
)
from riccati_verify.evidence import AtMost, Correction, SampledSlope, claim, require
from riccati_verify.theory.blocks import bdiag, loc_norm
from riccati_verify.theory.closed_forms.comparison import Comparison
from riccati_verify.theory.constants.localized_accuracy import local_covariance_scale, local_size_threshold
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, iterate, trajectory
from riccati_verify.theory.sampling import sample_covariances
from riccati_verify.theory.system import System

SIZES, TRIALS = (10**6, 10**14), 64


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
def each_ensemble(model: BlockModel, t: int, setting: Setting) -> Iterator[AtMost]:
    """At each time the bracket of (61) is at most the sum of the ensemble's and the exact filter's majorants, with
    their analyses. At all times it is at most C (e_0 + ε), for e_0 ≤ ϑ_emp and ε ≤ ε_0."""
    setup = Experiment(model, t, *setting)
    errors, bounds = setup.run.covariance_error[1:], setup.accuracy
    yield AtMost(
        errors,
        bounds.covariance_error(t)[1:],
        terms=bounds.reference.p,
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
def sampled_ensemble(model: BlockModel, t: int, setting: Setting, delta: Scalar, surplus: int, seed: int) -> AtMost:
    """An ensemble sampled at the size (60) obeys (61), with our C_(init,loc), ε_0 and C, on the event of
    Proposition 50."""
    setup = Experiment(model, t, *setting)
    thresholds, reference = setup.thresholds, setup.thresholds.reference
    N = 1 + surplus * np.ceil(float(local_size_threshold(reference.starts, delta, thresholds.theta)))
    P_N = matrix(sample_covariances(reference.P0, N, 1, RandomState(seed))[0])
    run, scale = Comparison(setup.model, P_N, reference.P0, t), local_covariance_scale(reference.starts, N, delta)
    require(run.largest_block(P_N - run.P) <= scale, "outside the event of Proposition 50")
    return AtMost(
        run.covariance_error,
        thresholds.covariance_bound(scale, setup.model.epsilon),
        terms=reference.p,
        unlike={"sampling term alone": lambda: thresholds.covariance_bound(scale, 0)},
    )


@claim(
    "rem12.correlated",
    equations=(61, 197),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    stacked=True,
    correction=Correction(
        reading="(61) unchanged",
        on=pinned_chain(chain_of(2), 1, fraction=0, offset=0),
        note="Loose wording only: the remark does not state its extension. From a P_0 that is not block diagonal, (61) "
        "gains a term C ρ^t |P_0 - P_0^0|_loc, since the exact filter uses correlations that the localized one ignores "
        "even at ε = 0 and N = ∞. Theorem 11 assumes a block-diagonal P_0, and does not depend on this.",
    ),
)
def correlated_start(model: BlockModel, t: int, setting: Setting) -> AtMost:
    """If P_0 is within d_0 ≤ ϑ_emp of block diagonal in the loc norm, the bracket of (61) is at most the sum of the
    two majorants, with that of the exact filter started at d_0."""
    setup = Experiment(model, t, *setting)
    thresholds, P0 = setup.thresholds, setup.thresholds.reference.P0
    cross = setup.start_within(0) - P0
    P = P0 + cross * (thresholds.theta / (model.J * thresholds.reference.p))
    P_N = P + (setup.run.P_N - P) * setup.offset
    run = Comparison(setup.model, P_N, P, t)
    bounds = replace(setup.accuracy, z0=run.largest_block(P_N - P), d0=loc_norm(P - P0, model.states))
    return AtMost(
        run.covariance_error[1:],
        bounds.covariance_error(t)[1:],
        terms=bounds.reference.p,
        unlike={"(61) unchanged": lambda: replace(bounds, d0=0).covariance_error(t)[1:]},
    )


@family
def sampled_starts(draw: Draw) -> dict[str, Any]:
    model = draw_block_model(draw, max_J=3)
    starts = tuple(draw_admissible(draw, block) for block in model.blocks)
    return {"model": model, "starts": starts, "t": draw.horizon(1, 3), "seed": draw.seed()}


@claim("thm11.rate_N", equations=(61,), kind="rate", cases=sampled_starts())
def rate_in_members(model: BlockModel, starts: tuple[Matrix, ...], t: int, seed: int) -> SampledSlope:
    """With ε = N^(-1/2), the largest error of (61) up to time t falls like N^(-1/2)."""
    rng = RandomState(seed)

    def errors(N: int) -> Array:
        with simulated(model, TRIALS) as coupled:
            P0 = block_diagonal(map(rounded, starts))
            run = Comparison(coupled.with_epsilon(N**-0.5), matrix(sample_covariances(P0, N, TRIALS, rng)), P0, t)
            return np.asarray(run.covariance_error.max(axis=0))

    return SampledSlope(SIZES, [errors(N) for N in SIZES], -1 / 2, along="N", unlike={"1/N": -1, "N^(-1/4)": -1 / 4})


@family
def too_few_members(draw: Draw) -> dict[str, Any]:
    J = draw.dimension(2, 12)
    return {"members": draw_ensemble(draw, J, max_N=J), "a": draw.pick([2, 3 / 2, -5 / 4]), "t": draw.horizon(1, 6)}


@claim(
    "sec33.global_needs_J",
    equations=(20, 60),
    kind="necessity",
    cases=too_few_members(),
    pinned=[{"members": [[1, -1, 0], [0, 1, -1], [1, 0, -1], [2, -1, -1]], "a": 2.0, "t": 4}],
)
def without_localization(members: Matrix, a: Scalar, t: int) -> Iterator[AtMost]:
    """On J uncoupled scalar blocks a, whose true variance is p = a² - 1, the unlocalized filter needs N > J. Its
    covariance has rank below N, so an error of at least p, and a mean variance of at most p (N-1) / (J (1 - a^-2t))."""
    (J, N), p, start = members.shape, a**2 - 1, Ensemble.of(members).covariance
    system = System(a * eye(J), eye(J), eye(J))
    P = iterate(system, start, t)

    def as_good_as_localized() -> AtMost:
        localized = iterate(system, bdiag(start, [slice(j, j + 1) for j in range(J)]), t)
        return AtMost(*(abs(M.entries.diagonal() - p).max() for M in (P, localized)))

    yield AtMost(rank(P), N - 1, label="rank", ranked=False)
    yield AtMost(
        trace(P) / J,
        p * (N - 1) / (J * (1 - 1 / a ** (2 * t))),
        unlike={"as few members suffice without localization": as_good_as_localized},
    )


@cache
def _padded_errors(size: int, seed: int) -> Array:
    """Samples of (61) for four uncoupled blocks, each an unstable mode and stable ones of total variance 1/4."""
    padding = np.ones(size - 1)
    with using(Float64()):
        A, P0 = (diagonal(np.r_[first, rest * padding]) for first, rest in [(3 / 2, 1 / 2), (1, 1 / 4 / (size - 1))])
        system = System(A, matrix([np.r_[1, padding / np.sqrt(size - 1)]]), eye(1))
        sampled = matrix(sample_covariances(P0, 400, 4 * 96, RandomState(seed)))
        pairs = zip(trajectory(system, sampled, 2), trajectory(system, P0, 2), strict=True)
        errors = maximum(norm(Q - P) + norm(analysis(system, Q) - analysis(system, P)) for Q, P in pairs)
    return np.asarray(errors.reshape(4, -1).max(axis=0))


@claim("sec33.intrinsic", equations=(57, 60), kind="rate", pinned=[{"sizes": (2, 8, 24), "seed": 0}])
def intrinsic_dimension(sizes: tuple[int, ...], seed: int) -> SampledSlope:
    """The error follows the effective rank of a block and not its size: stable modes of a fixed total variance add
    nothing. This is more than Theorem 11 says, since its constants may depend on the largest block size."""
    return SampledSlope(
        sizes, [_padded_errors(size, seed) for size in sizes], 0, along="block size", unlike={"√(block size)": 1 / 2}
    )
