"""Proposition 56: refined localized gain decomposition."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix, Scalar
from riccati_verify.claims.cases.blocks import LONG_RUN
from riccati_verify.claims.cases.ensembles import (
    BIAS_ALONE,
    SAMPLING_ALONE,
    SATURATED,
    CertifiedEnsemble,
    certified_ensembles,
)
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.closed_forms.localized_flow import local_gain, localized_trajectory
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.localized import BlockModel, blockwise
from riccati_verify.theory.riccati import gain, iterate


@claim(
    "prop56.split",
    equations=(99, 234, 235),
    cases=localized_runs(min_t=1, max_t=1, min_J=2, max_J=2, max_d_y=1),
    pinned=[LONG_RUN],
    arithmetics=HIGH_PRECISION,
)
def gain_error_split(model: BlockModel, members: Matrix, P: Matrix, t: int) -> Equal:
    """From a block-diagonal P_0 the marginal gain is the reference gain K_t^0, and the gain error of Algorithm 2 is
    the sampling part K~_t - K_t^marg plus the localization part (K_t^(N,loc) - K~_t) + (K_t^marg - K_t)."""
    P0, sampled = bdiag(P, model.states), Ensemble.of(members).covariance
    K_N, K = local_gain(model, localized_trajectory(model, sampled, t)[-1]), gain(model, iterate(model, P0, t))
    marginal, auxiliary = (
        blockwise(gain, model, blockwise(partial(iterate, t=t), model, start)) for start in (P0, sampled)
    )
    reference = gain(model, iterate(model.uncoupled, P0, t))
    sampling = auxiliary - marginal
    return Equal(
        K_N - K,
        sampling + (K_N - auxiliary) + (reference - K),
        terms=(K_N, K, auxiliary),
        unlike={"K^marg - K omitted": lambda: sampling + (K_N - auxiliary)},
    )


@claim(
    "prop56.sampling",
    equations=(99, 234, 236),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(min_offset=2**-10),
    attained=[SAMPLING_ALONE],
    stacked=True,
)
def sampling_part(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> AtMost:
    """The sampling part of the gain error decays geometrically from the initial error e_0, in the loc norm. Our bound
    is that of Theorem 51 on the gains, with no coupling."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    run, majorant = setup.run, replace(setup.accuracy, epsilon=0).ensemble
    bound = majorant.gain_error(majorant.sequence(t))
    return AtMost(
        run.gain_distance(gain(model, run.uncoupled(run.P_N)), gain(model, run.reference)),
        bound,
        terms=majorant.reference.p * majorant.reference.k,
        unlike={
            "it vanishes at t = 0": lambda: np.concatenate([0 * bound[:1], bound[1:]]),
            "three closed-loop products for two": lambda: bound * majorant.reference.betas(t),
        },
    )


@claim(
    "prop56.localization",
    equations=(99, 235, 237, 238),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[{**BIAS_ALONE, "t": 6}, SATURATED],
    stacked=True,
)
def localization_part(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> Iterator[AtMost]:
    """The localization part of the gain error is at most C ε in the loc norm, whatever the sampling error e_0 ≤ ϑ_emp.
    The whole gain error is at most the sum of our bounds on the distances of the two gains from the reference gain."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    run, bounds = setup.run, setup.accuracy
    K, sampling = gain(model, run.exact), gain(model, run.uncoupled(run.P_N)) - gain(model, run.reference)
    bound, size = bounds.localization_gain_error, bounds.reference.p * bounds.reference.k
    yield AtMost(
        run.gain_distance(run.gains, K + sampling)[1:],
        bound,
        terms=size,
        label="(237)",
        unlike={"order ε²": lambda: bound * bounds.epsilon, "it decays": lambda: bound * bounds.reference.betas(t)[1:]},
    )
    yield AtMost(run.gain_distance(run.gains, K)[1:], bounds.gain_error(t)[1:], terms=size, label="γ_t")
