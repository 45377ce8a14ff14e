"""The constants of the reference flow, on which every explicit bound of the localized theory rests."""

from collections.abc import Iterator
from itertools import count

from riccati_strategies import System as GivenSystem
from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, inv, maximum, norm, stack
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.claims.cases.weak_coupling import largest_products
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.reference import SETTLED, Centre, reference_constants
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.riccati import closed_loop, iterate, trajectory
from riccati_verify.theory.steady import stein
from riccati_verify.theory.system import SplitSystem

_FURTHER = 4  # steps from each time that is examined
# This flow swings past its steady state after it has settled, so only the tail bound covers its largest values.
LATE_SWING = {
    "system": GivenSystem.of([[-1 / 2, 7 / 4], [-7 / 4, -1 / 2]], [[2, 0]], r_u=2),
    "P": [[4, -4], [-4, 8]],
    "t": 6,
}


@claim(
    "ref.constants",
    equations=(34, 38, 180, 188),
    kind="bound",
    constant="ours",
    cases=trajectories(admissible=True, max_d=2, min_t=8, max_t=32, min_gap=1 / 8),
    pinned=[{"system": DOUBLING, "P": [[P]], "t": 12} for P in (2, 4)] + [LATE_SWING],
    stacked=True,
)
def constants_hold_later(system: SplitSystem, P: Matrix, t: int) -> Iterator[AtMost]:
    """The suprema p, s, k, w, f, ψ and β_n, which come from a finite stretch of a block's flow and a tail bound,
    hold at later times too. By Assumption 8, k ≤ h₊/r₋, w ≤ h₊²/r₋, f ≤ 1 + p w and ψ ≤ p would also do."""
    r, later = reference_constants([system], [P]), stack(trajectory(system, iterate(system, P, t), _FURTHER))
    actual, noise = [norm(part) for part in Centre.at(system, later)], norm(inv(system.R))
    at_the_start = [norm(part) for part in Centre.at(system, P)]
    for name, values, bound, first in zip(
        Centre._fields, actual, (r.p, r.s, r.k, r.w, r.f, r.psi), at_the_start, strict=True
    ):
        yield AtMost(values, bound, terms=bound, label=name, unlike={f"|{name}| is largest at the start": first})
    yield AtMost(largest_products(closed_loop(system, later)), r.betas(_FURTHER + 1)[1:], label="β")
    uniform = [r.h * noise, r.h**2 * noise, 1 + r.p * r.h**2 * noise, r.p]
    yield AtMost([values.max(axis=0) for values in actual[2:]], uniform, label="from Assumption 8", ranked=False)


@claim(
    "ref.tail",
    equations=(34, 180),
    kind="bound",
    constant="ours",
    cases=trajectories(admissible=True, max_d=2, min_gap=1 / 8),
    pinned=[LATE_SWING],
)
def constants_by_closed_forms(system: SplitSystem, P: Matrix) -> Iterator[Equal]:
    """The closed forms of Theorem 19 give the same p, s, k, w, f and ψ: each is the larger of its values up to the
    first time at which the flow is proved to stay within δ ≤ 0.03 / ν of P∞, and of the tail bound from there."""
    r, flow = reference_constants([system], [P]), Trajectory.of(system, P)
    steady, limit = flow.steady, Centre.at(system, flow.steady.P)
    gain = norm(stein(closed_loop(system, steady.P), system.identity))
    for T in count():
        x = steady.nu * flow.at(flow.clock.at(T)).distance
        if x < 1 and gain * x / (1 - x) <= SETTLED:
            break
    delta = gain * x / (1 - x) / steady.nu
    q, above = 1 / (1 - steady.nu * delta), steady.P + delta * system.identity
    tails = [norm(above), norm(limit.S) + norm(system.H @ (above - steady.P) @ system.H.T)]
    tails += [q * norm(part) for part in (limit.weight, limit.G, limit.F)]
    tails += [norm(limit.Psi) + q * norm(limit.F @ (above - steady.P) @ limit.F.T)]
    window = [norm(part).max() for part in Centre.at(system, flow.at(flow.clock.up_to(T)).P)]
    ours, expected = [r.p, r.s, r.k, r.w, r.f, r.psi], list(map(maximum, zip(window, tails, strict=True)))
    yield Equal(ours, expected, unlike={"no tail bound": window})
    yield Equal(r.P0, P, label="start")
