"""Lemma 55: local innovation moments."""

from collections.abc import Iterator

from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix, Scalar, block, block_diagonal, eye, maximum, norm, number, sqrt, trace
from riccati_verify.claims.cases.ensembles import (
    BIAS_ALONE,
    CertifiedEnsemble,
    certified_moments,
    chain_of,
    pinned_chain,
)
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.blocks import diagonal_blocks, partition
from riccati_verify.theory.constants.gaussian_maximum import moment_bound, moment_scale
from riccati_verify.theory.localized import BlockModel, blockwise
from riccati_verify.theory.riccati import gain, innovation_covariance, trajectory


@claim("lem55.white", equations=(96, 231), cases=localized_runs(min_t=1, max_t=3, max_J=3))
def white_innovations(model: BlockModel, P: Matrix, t: int) -> Equal:
    """The innovations of the coupled Kalman filter are linear in (u_0, η_0, ..., η_t), with covariance
    diag(S_0, ..., S_t). Being Gaussian, they are independent."""
    A, H = model.A, model.H
    sources = block_diagonal([P, *[model.R] * (t + 1)])
    u_0, *noises = (eye(sources.shape[0])[rows, :] for rows in partition([model.d, *[model.d_y] * (t + 1)]))
    forecasts = trajectory(model, P, t)

    def joint_covariance(gains: Iterator[Matrix]) -> Matrix:
        error, innovations = u_0, []
        for K, noise in zip(gains, noises, strict=True):
            innovations.append(H @ error + noise)
            error = A @ (error - K @ innovations[-1])
        L = block([[innovation] for innovation in innovations])
        return L @ sources @ L.T

    return Equal(
        block_diagonal(innovation_covariance(model, P_s) for P_s in forecasts),
        joint_covariance(gain(model, P_s) for P_s in forecasts),
        unlike={"with localized gains": lambda: joint_covariance(blockwise(gain, model, P_s) for P_s in forecasts)},
    )


@claim(
    "lem55.moment",
    equations=(96, 98, 231, 233),
    kind="bound",
    constant="ours",
    cases=certified_moments(),
    pinned=[{**pinned_chain(chain_of(3), 3, fraction=1, offset=0), "q": 1.0}, {**BIAS_ALONE, "q": 1.0}],
    stacked=True,
)
def innovations(
    model: BlockModel,
    t: int,
    starts: Starts,
    fraction: Scalar,
    offset: Scalar,
    tilt: Matrix,
    correlation: Matrix,
    q: Scalar,
) -> Iterator[AtMost]:
    """The constants M and τ of (231) have bounds that do not depend on J: M is at most its uncoupled value plus O(ε),
    and τ ≤ d_(y,loc) M. So by Lemma 54 the innovations have moments at most √2 [√τ + √(M (q + log 2J))]."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    bounds, size = setup.accuracy, max(block.d_y for block in model.blocks)
    blocks = diagonal_blocks(innovation_covariance(model, setup.run.exact), model.sensors)
    norms, tau, M = maximum(map(norm, blocks)), maximum(map(trace, blocks)), bounds.innovation
    yield AtMost(norms, M, label="M", unlike={"the uncoupled value of M": lambda: bounds.reference.s})
    scale = moment_scale(size * M, M, q, model.J)
    yield AtMost(moment_bound(tau, norms, q, model.J), sqrt(number(2)) * scale, label="(233)")
