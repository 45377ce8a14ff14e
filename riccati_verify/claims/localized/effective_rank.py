"""Section 3.3: the local effective rank."""

from riccati_strategies import System as Given
from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, norm, smallest_eigenvalue
from riccati_verify.evidence import AtMost, Correction, claim
from riccati_verify.theory.riccati import effective_rank
from riccati_verify.theory.system import SplitSystem

SHEARED = Given.of([[2, 0], [0, 1 / 2]], [[1, 10]]).in_basis([[1, 10], [0, 1]], [[1, -10], [0, 1]])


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
