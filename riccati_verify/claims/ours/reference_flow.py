"""The constants of the reference flow, on which every explicit bound of the localized theory rests."""

from collections.abc import Iterator

from riccati_strategies import GivenSystem, trajectories
from riccati_verify.arithmetic import Matrix, inv, norm, stack
from riccati_verify.claims.cases.agreement import nearly_at_most
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import largest_products
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.reference import Centre
from riccati_verify.theory.riccati import closed_loop, iterate, trajectory
from riccati_verify.theory.system import SplitSystem

_FURTHER = 4  # steps from each time that is examined
_LONGEST = 8  # of the products that start before it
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
def constants_hold(system: SplitSystem, P: Matrix, t: int) -> Iterator[AtMost]:
    """Our bounds on the reference flow, computed from a finite stretch of it and a tail bound, hold at all times.

    They bound the norms of P, S, H' S^-1, H' S^-1 H, I - K H and Ψ(P), and of products of closed-loop factors. The
    cruder bounds that follow from Assumption 8 hold as well.
    """
    r, later = reference_of([system], [P]), stack(trajectory(system, iterate(system, P, t), _FURTHER))
    actual, noise = [norm(part) for part in Centre.at(system, later)], norm(inv(system.R))
    at_the_start = [norm(part) for part in Centre.at(system, P)]
    bounds = r.p, r.s, r.k, r.w, r.f, r.psi
    for name, values, bound, first in zip(Centre._fields, actual, bounds, at_the_start, strict=True):
        yield AtMost(values, bound, terms=bound, label=name, unlike={f"|{name}| is largest at the start": first})
    yield AtMost(largest_products(closed_loop(system, later)), r.betas(_FURTHER + 1)[1:], label="β")
    # Early on, the bounds are often attained.
    earlier = stack(trajectory(system, P, t))
    for name, part, bound in zip(Centre._fields, Centre.at(system, earlier), bounds, strict=True):
        yield nearly_at_most(norm(part), bound, f"{name} at earlier times")
    products = largest_products(closed_loop(system, earlier), longest=_LONGEST)
    yield nearly_at_most(products, r.betas(len(products))[1:], "β from earlier times")
    uniform = [r.h * noise, r.h**2 * noise, 1 + r.p * r.h**2 * noise, r.p]
    yield AtMost([values.max(axis=0) for values in actual[2:]], uniform, label="from Assumption 8", ranked=False)
