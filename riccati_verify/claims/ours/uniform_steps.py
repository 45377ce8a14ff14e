"""The steps of our proof of Theorem 40. Its result is too loose to show a slip in one, so each is checked alone."""

from collections.abc import Iterator

from riccati_strategies import GivenSystem
from riccati_verify.arithmetic import Matrix, norm, sqrt
from riccati_verify.claims.cases.agreement import nearly_at_most
from riccati_verify.claims.cases.named import RESONANT, TRANSIENT
from riccati_verify.claims.cases.uniform import FAST_BLOCK, blocks_with_starts, in_adapted_coordinates, least_class
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.constants.uniform import BlockParameters
from riccati_verify.theory.system import SplitSystem

# The sensor sees little but the stable mode, which is also the slower one.
_SLOW_STABLE_MODE = GivenSystem.of([[4, 0], [0, 15 / 16]], [[1 / 16, 1]])


@claim(
    "thm40.parameters",
    equations=(36, 124, 182),
    kind="bound",
    constant="ours",
    cases=blocks_with_starts(),
    pinned=[{"system": system, "t": 4} for system in (TRANSIENT, _SLOW_STABLE_MODE)],
    stacked=True,
)
def parameters(system: SplitSystem, t: int) -> Iterator[AtMost]:
    """A block meets the parameters of Assumption 8 that we compute for it, and w bounds all the information about its
    stable part. ρ_B is below 1 and above the spectral radius of its steady closed loop."""
    b, steady = BlockParameters.met_by(system), SteadyFilter(system)
    times = steady.clock.up_to(t)
    yield nearly_at_most(norm(steady.backward_power(times)), b.C * b.gamma_u**times.t, "A_u^-t")
    yield nearly_at_most(norm(steady.stable_power(times)), b.C * b.gamma_s**times.t, "A_s^t")
    yield nearly_at_most(norm(system.adapted.G), b.g, "g")
    yield nearly_at_most(steady.w, b.w, "w")
    unstable_alone = {"the unstable rate alone": (1 + b.gamma_u) / 2}
    yield AtMost(steady.exact_rate, b.rho, ranked=False, label="ρ_B", unlike=unstable_alone)
    yield AtMost(b.rho, 1, ranked=False, label="ρ_B < 1")


@claim(
    "thm40.steps",
    equations=(107, 110, 122, 181),
    kind="bound",
    constant="ours",
    cases=blocks_with_starts(),
    pinned=[FAST_BLOCK, *({"system": RESONANT, "P": [[1, F], [F, F**2 + 2**-10]], "t": 3} for F in (0, 4, -4))],
    stacked=True,
)
def steps(system: SplitSystem, P: Matrix, t: int) -> Iterator[AtMost]:
    """The tilt F, the unstable block of the flow, the cross-information and the two block rows of B_t(P) L_F each obey
    the bound that our proof of Theorem 40 gives it. So does the cost of returning to the block's own coordinates."""
    start, flow = least_class(system, P), Trajectory.of(system.adapted, in_adapted_coordinates(system, P))
    span, F, bounds, u, s = flow.clock.at(t), flow.factors.F, start.steps(t), system.u, system.s
    cross = span.O[u, s] + (F @ flow.steady.backward_power(span)).T @ span.O[s, s]
    rows, P_t = flow.at(span).B @ flow.factors.L_F, flow.at(span).P
    yield nearly_at_most(norm(F) ** 2 + 1, start.tilt**2 + 1, "F")
    yield nearly_at_most(norm(P_t[u, u]), start.unstable_ceiling, "the unstable block")
    yield nearly_at_most(norm(cross), bounds.cross, "the cross-information")
    yield nearly_at_most(norm(rows[s, :]), bounds.bottom, "the stable row")
    last_factor = bounds.whole / sqrt(bounds.top**2 + bounds.bottom**2)
    yield nearly_at_most(norm(system.T @ flow.at(span).B @ system.T_inv), last_factor * norm(rows), "the coordinates")
    yield AtMost(norm(rows[u, :]), bounds.top, label="the unstable row", unlike={"half the bound": bounds.top / 2})
