"""Proposition 44: forced local Riccati estimate."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from riccati_strategies import (
    AnySystem,
    AnyTime,
    Draw,
    EachTime,
    draw_admissible,
    draw_class,
    draw_covariance,
    draw_member,
    draw_system,
    draw_time,
    family,
    stating,
)
from riccati_strategies.hypotheses import COVARIANCE
from riccati_verify.arithmetic import Matrix, Scalar, maximum, norm, stack, total
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import Starts, draw_direction, scaled
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.closed_forms.coupled import Deviation
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.majorant import Majorant, largest_start
from riccati_verify.theory.constants.reference import Centre
from riccati_verify.theory.riccati import iterate, propagator, riccati, trajectory
from riccati_verify.theory.system import SplitSystem, System


@family
def forced_blocks(draw: Draw) -> dict[str, Any]:
    """One block, and the `directions` and relative `sizes` of Q_0 - P_0 and of ζ_0, ..., ζ_(t-1)."""
    system, t, constant = draw_system(draw, max_d=3, min_gap=1 / 8), draw_time(draw, 1, 10), draw.sometimes()
    draw.note("constant direction", constant)
    count = 1 if constant else 3
    directions = [draw_direction(draw, [system.d], 2.0) for _ in range(count)]
    return {
        "system": system,
        "starts": (draw_admissible(draw, system),) if draw.sometimes() else (),
        "directions": tuple(directions[s % count] for s in range(t + 1)),
        "sizes": tuple(draw.pick([15 / 16, 1 / 2, 1 / 8, 1 / 64]) for _ in range(t + 1)),
        "t": t,
    }


@claim(
    "prop44.forced",
    equations=(194, 195),
    kind="bound",
    constant="ours",
    cases=forced_blocks(),
    attained=[
        {
            "system": DOUBLING,
            "starts": (),
            "directions": ([[-1]],) * 7,
            "sizes": (1 / 64, *[15 / 16] * 6),
            "t": 6,
        }
    ],
    stacked=True,
)
def forced(
    system: SplitSystem, starts: Starts, directions: tuple[Matrix, ...], sizes: tuple[Scalar, ...], t: int
) -> Iterator[AtMost]:
    """A Riccati flow with a small forcing stays within O(|Q_0 - P_0| + sup |ζ_s|) of the free flow for all time, with
    no hypothesis on its class. At each time, the initial error and each ζ_s are weighted by the squared bound on the
    closed-loop products since then, with a quadratic correction."""
    r = reference_of([system], starts)
    z0 = sizes[0] * largest_start(r)
    zeta = (largest_start(r) - z0) * r.peak**2 / r.Lambda  # what the smallness condition leaves for the forcing
    forcings = [size * zeta for size in sizes[1:]]
    Z, *zetas = (scaled(M, norm(M), size) for M, size in zip(directions, [z0, *forcings], strict=True))
    errors = []
    for P, forcing in zip(trajectory(system, r.P0, t - 1), zetas, strict=True):
        Z = system.A @ Deviation(Centre.at(system, P), Z).analysis @ system.A.T + forcing
        errors.append(Z)
    actual, majorant = norm(stack(errors)), Majorant.forced(r, maximum(forcings), z0)
    yield AtMost(
        actual,
        majorant.sequence(t, forcings)[1:],
        unlike={"no quadratic term": lambda: replace(majorant, c=0).sequence(t, forcings)[1:]},
    )
    yield AtMost(
        actual,
        majorant.level,
        label="uniform in time",
        unlike={"no 1 / (1 - ρ)": lambda: r.peak**2 * (z0 + majorant.g0)},
    )


@family
def walks_in_a_class(draw: Draw) -> dict[str, Any]:
    """A member P of the class C(p, p̄), and t + 1 more in Q. Any such sequence is a forced trajectory."""
    system, t = draw_system(draw, max_d=3, skewed=False, min_gap=1 / 8), draw_time(draw, 1, 4)
    p, p_bar = draw_class(draw)
    P, *Q = (draw_member(draw, system, p, p_bar) for _ in range(t + 2))
    return {"system": system, "p": p, "p_bar": p_bar, "P": P, "Q": tuple(Q), "t": t}


@claim(
    "prop44.in_class",
    equations=(194, 195),
    kind="bound",
    constant="ours",
    cases=walks_in_a_class(),
    pinned=[{"system": DOUBLING, "p": 3.0, "p_bar": 4.0, "P": [[3]], "Q": ([[3]], [[4]], [[4]]), "t": 2}],
)
def forced_within_a_class(
    system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, Q: tuple[Matrix, ...], t: int
) -> AtMost:
    """For a forcing of any size that keeps Q_t in a class, |Q_t - P_t| ≤ C ρ^t |Q_0 - P_0| + C Σ ρ^(t-1-s) |ζ_s|,
    where C and ρ are the squares of the constants of (78) for that class."""
    bounds = CovarianceClass.of(system, p, p_bar)
    C, rho = bounds.loop_constant**2, bounds.steady.rate**2
    forcings = [norm(after - riccati(system, before)) for before, after in pairwise(Q)]

    def bound(step: Scalar) -> list[Scalar]:
        sums = accumulate(forcings, lambda past, zeta: rho * past + step * zeta, initial=norm(Q[0] - P))
        return [C * value for value in sums][1:]

    return AtMost(
        norm(stack(Q) - stack(trajectory(system, P, t)))[1:],
        bound(1),
        terms=Q,
        unlike={"exponent t - s": lambda: bound(rho)},
    )


@family
@stating(lambda: {"system": AnySystem(), "P": COVARIANCE, "Q": EachTime(COVARIANCE), "t": AnyTime(1)})
def forced_trajectories(draw: Draw) -> dict[str, Any]:
    """Any sequence of covariances is a forced trajectory, with a forcing of either sign."""
    system, t = draw_system(draw, max_d=3), draw_time(draw, 1, 4)
    P, *Q = (draw_covariance(draw, system.d) for _ in range(t + 2))
    return {"system": system, "P": P, "Q": tuple(Q), "t": t}


@claim("prop44.telescope", equations=(224,), cases=forced_trajectories())
def telescope(system: System, P: Matrix, Q: tuple[Matrix, ...], t: int) -> Iterator[Equal]:
    """If Q_(s+1) = Φ(Q_s) + ζ_s, then Q_t - Φ^t(P) is Φ^t(Q_0) - Φ^t(P) plus the sum over s < t of
    Φ^(t-1-s)(Q_(s+1)) - Φ^(t-1-s)(Φ(Q_s)). Each term is ζ_s between two closed-loop products."""
    steps = [(after, riccati(system, before), t - 1 - s) for s, (before, after) in enumerate(pairwise(Q))]
    P_t = iterate(system, P, t)
    initial = iterate(system, Q[0], t) - P_t

    def brackets(more: int = 0) -> list[Matrix]:
        return [iterate(system, forced, n + more) - iterate(system, free, n + more) for forced, free, n in steps]

    terms = brackets()
    yield Equal(
        Q[t] - P_t, total(terms, initial), terms=Q, unlike={"exponent t - s": lambda: total(brackets(1), initial)}
    )
    yield Equal(
        terms,
        [propagator(system, forced, n) @ (forced - free) @ propagator(system, free, n).T for forced, free, n in steps],
        terms=Q,
        label="terms",
    )
