"""Remark 12: sharper estimates."""

from dataclasses import replace

from riccati_verify.arithmetic import Matrix, Scalar
from riccati_verify.claims.cases.ensembles import (
    CertifiedEnsemble,
    certified_ensembles,
    chain_of,
    pinned_chain,
)
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import AtMost, Restatement, claim
from riccati_verify.theory.blocks import loc_norm
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.localized import BlockModel


@claim(
    "rem12.correlated",
    equations=(61, 197),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[pinned_chain(chain_of(2), 1, fraction=0, offset=0)],
    stacked=True,
)
def correlated_start(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> AtMost:
    """Theorem 11 extends to an initial covariance within d_0 ≤ ϑ_emp of block diagonal in the loc norm. The bound gains
    the decaying term in d_0 that Theorem 45 has, as the Kalman filter uses correlations that the localized one
    ignores."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    thresholds, P0 = setup.thresholds, setup.thresholds.reference.P0
    cross = setup.start_within(0) - P0
    P = P0 + cross * (thresholds.theta / (model.J * thresholds.reference.p))
    P_N = P + (setup.run.P_N - P) * setup.offset
    run = ThreeFlows(setup.model, P_N, P, t)
    bounds = replace(setup.accuracy, z0=run.largest_block(P_N - P), d0=loc_norm(P - P0, model.states))
    return AtMost(
        run.covariance_error[1:],
        bounds.covariance_error(t)[1:],
        terms=bounds.reference.p,
        unlike={"no term in d_0": lambda: replace(bounds, d0=0).covariance_error(t)[1:]},
    )


forgetting = Restatement(
    "rem12.forgetting",
    "The initial sampling error is forgotten geometrically, in the covariances and in the gains.",
    of=("thm51.error", "thm51.geometric", "thm51.gain_analysis"),
)
