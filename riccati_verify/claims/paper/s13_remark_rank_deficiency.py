"""Remark 13: what is and is not approximated."""

from typing import Any

from riccati_strategies import Draw, draw_block_model, draw_covariance, draw_ensemble, draw_time, family
from riccati_verify.arithmetic import Matrix, norm
from riccati_verify.claims.cases.blocks import twins
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.blocks import largest_diagonal_block
from riccati_verify.theory.closed_forms.localized_flow import localized_trajectory
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import iterate


@family
def small_ensembles(draw: Draw) -> dict[str, Any]:
    """No more members than the state has components."""
    model = draw_block_model(draw, min_J=2)
    members, P = draw_ensemble(draw, model.d, max_N=model.d), draw_covariance(draw, model.d, model.d)
    return {"model": model, "members": members, "P": P, "t": draw_time(draw, 0, 4)}


@claim(
    "rem13.rank",
    equations=(61,),
    kind="bound",
    constant="ours",
    cases=small_ensembles(),
    attained=[{"model": twins(DOUBLING, 0), "members": [[1, -1]] * 2, "P": [[2, 0], [0, 2]], "t": 2}],
    stacked=True,
)
def rank_deficient(model: BlockModel, members: Matrix, P: Matrix, t: int) -> AtMost:
    """The ensemble's full covariance has rank below N, so in the operator norm its error is at least the N-th largest
    eigenvalue of the exact covariance, even where every diagonal block is exact."""
    ensemble, exact = Ensemble.of(members), iterate(model, P, t)
    error = localized_trajectory(model, ensemble.covariance, t)[-1] - exact
    floor = exact.eigenvalues()[..., -ensemble.N]
    return AtMost(
        floor,
        norm(error),
        terms=exact,
        unlike={"(61) in the global norm": lambda: largest_diagonal_block(error, model.states)},
    )
