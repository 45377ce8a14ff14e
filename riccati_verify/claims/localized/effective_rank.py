"""Section 3.3: the local effective rank, and the rank of the ensemble."""

from typing import Any

from riccati_strategies import Draw, draw_block_model, draw_covariance, draw_ensemble, draw_time, family, trajectories
from riccati_strategies import System as Given
from riccati_verify.arithmetic import Matrix, norm, smallest_eigenvalue
from riccati_verify.claims.localized.block_cases import DOUBLING, SHEARED, twins
from riccati_verify.evidence import AtMost, Correction, claim
from riccati_verify.theory.blocks import largest_diagonal_block
from riccati_verify.theory.closed_forms.localized_flow import localized_trajectory
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import effective_rank, iterate
from riccati_verify.theory.system import SplitSystem


@claim(
    "eq59.rank",
    equations=(35, 57, 59),
    kind="bound",
    constant="ours",
    cases=trajectories(admissible=True),
    attained=[{"system": Given.of([[2, 0], [0, 3]], [[1, 1]], r_u=2), "P": [[1, 0], [0, 1]]}],
    stacked=True,
    correction=Correction(
        reading="trace and norm in the original coordinates",
        on={"system": SHEARED, "P": [[1, 0], [0, 1]]},
        note="(59) is true when the trace, the norm and the block P_uu are all taken in adapted coordinates. "
        "With trace and norm in the original ones it fails, and needs the factor |W|², where W is the "
        "unstable rows of the inverse adapted basis. It is a remark on scales: no theorem depends on it.",
    ),
)
def unstable_dimension(system: SplitSystem, P: Matrix) -> AtMost:
    """r_u ≤ |W|² (p̄/p) r_eff, where P_uu = W P W' ⪰ p I and |P| ≤ p̄. In adapted coordinates |W| = 1."""
    p, p_bar = smallest_eigenvalue(system.unstable_block(P)), norm(P)
    as_printed = p_bar / p * effective_rank(P)
    return AtMost(
        system.r_u,
        norm(system.T_inv[system.u, :]) ** 2 * as_printed,
        unlike={"trace and norm in the original coordinates": lambda: as_printed},
    )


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
