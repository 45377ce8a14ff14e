"""The block-diagonal reference flow (34), and the exact identities that compare other flows with it."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from riccati_strategies import Draw, draw_covariance, draw_system, draw_time, family
from riccati_verify.arithmetic import Matrix, maximum, norm, solve, total
from riccati_verify.claims.localized.block_cases import coupled_pairs
from riccati_verify.evidence import HIGH_PRECISION, Equal, claim
from riccati_verify.theory.blocks import bdiag, diagonal_blocks, loc_norm
from riccati_verify.theory.localized import BlockModel, blockwise
from riccati_verify.theory.riccati import (
    analysis,
    analysis_factor,
    closed_loop,
    gain,
    innovation_covariance,
    iterate,
    propagator,
    riccati,
)
from riccati_verify.theory.system import System


@family
def forced_trajectories(draw: Draw) -> dict[str, Any]:
    """Any sequence of covariances is a forced trajectory, with a forcing of either sign."""
    system, t = draw_system(draw, max_d=3), draw_time(draw, 1, 4)
    P, *Q = (draw_covariance(draw, system.d) for _ in range(t + 2))
    return {"system": system, "P": P, "Q": tuple(Q), "t": t}


@claim("ref.blockwise", equations=(31, 32, 33, 34, 38, 88, 185), cases=coupled_pairs())
def maps_act_blockwise(model: BlockModel, P: Matrix, t: int) -> Iterator[Equal]:
    """On a block-diagonal covariance, K, Ψ, B_D and the iterates of Φ_D are the local maps, stacked diagonally."""
    start = bdiag(P, model.states)
    reference = blockwise(partial(iterate, t=t), model, start)
    yield Equal(
        reference,
        iterate(model.uncoupled, start, t),
        label="Φ_D",
        unlike={"Φ for Φ_D": lambda: iterate(model, start, t)},
    )
    for label, system, local in [("K", model, gain), ("Ψ", model, analysis), ("B_D", model.uncoupled, closed_loop)]:
        yield Equal(local(system, reference), blockwise(local, model, reference), terms=reference, label=label)


@claim(
    "cor41.stack",
    equations=(185, 186, 187, 188),
    cases=coupled_pairs(max_J=3, max_d_y=1, min_t=1, max_t=1),
    arithmetics=HIGH_PRECISION,
)
def largest_block(model: BlockModel, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """From block-diagonal starts, the loc norms of Φ_D^t(P) - Φ_D^t(Q) and of the closed-loop product are
    the largest among the norms of their local counterparts."""
    D, states = model.uncoupled, model.states
    P, Q = bdiag(P, states), bdiag(Q, states)
    local = list(zip(model.blocks, diagonal_blocks(P, states), diagonal_blocks(Q, states), strict=True))
    P_t, products = iterate(D, P, t), [norm(propagator(b, P_j, t)) for b, P_j, _ in local]
    yield Equal(
        loc_norm(P_t - iterate(D, Q, t), states),
        maximum(norm(iterate(b, P_j, t) - iterate(b, Q_j, t)) for b, P_j, Q_j in local),
        terms=P_t,
        label="difference",
    )
    yield Equal(
        loc_norm(propagator(D, P, t), states),
        maximum(products),
        label="product",
        unlike={"sum over blocks": lambda: sum(products)},
    )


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


@claim("lem46.derivative", equations=(206,), cases=coupled_pairs(max_t=0))
def derivative(model: BlockModel, P: Matrix, Q: Matrix) -> Equal:
    """Φ_D(P + Z) - Φ_D(P) is B_D Z B_D' less the quadratic remainder B_D Z G (I + Z G)^-1 Z B_D', where
    G = H' S^-1 H at P. So the derivative of Φ_D is Z ↦ B_D Z B_D', also where P is not block diagonal."""
    D, Z = model.uncoupled, Q - P
    B, G = closed_loop(D, P), D.H.T @ solve(innovation_covariance(D, P), D.H)
    remainder = B @ Z @ G @ solve(D.identity + Z @ G, Z) @ B.T
    return Equal(
        riccati(D, Q) - riccati(D, P) + remainder,
        B @ Z @ B.T,
        terms=(P, Q),
        unlike={
            "transpose dropped": lambda: B @ Z @ B,
            "B for B_D": lambda: closed_loop(model, P) @ Z @ closed_loop(model, P).T,
        },
    )


@claim("cor49.split", equations=(213,), cases=coupled_pairs())
def closed_loop_split(model: BlockModel, P: Matrix, Q: Matrix, t: int) -> Equal:
    """B_t - B_t^0 = E (I - K_t H) + D (K_t^0 - K_t) H, for the coupled and the reference closed loops."""
    P_t, reference = iterate(model, P, t), blockwise(partial(iterate, t=t), model, Q)
    through_gain = model.D @ (gain(model, reference) - gain(model, P_t)) @ model.H
    return Equal(
        closed_loop(model, P_t) - blockwise(closed_loop, model, reference),
        model.E @ analysis_factor(model, P_t) + through_gain,
        terms=model.A,
        unlike={"E term dropped": through_gain},
    )
