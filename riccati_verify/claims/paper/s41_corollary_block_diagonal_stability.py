"""Corollary 41: block-diagonal stability."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, maximum, norm
from riccati_verify.claims.cases.blocks import coupled_pairs
from riccati_verify.evidence import HIGH_PRECISION, Equal, Restatement, claim
from riccati_verify.theory.blocks import bdiag, diagonal_blocks, loc_norm
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import iterate, propagator

stacked = Restatement(
    "cor41.stability",
    "On block-diagonal covariances, Φ_D and B_D obey the estimates of Theorem 40 in the loc norm, "
    "with the same constants.",
    of=("ref.blockwise", "cor41.stack", "thm40.closed_loop", "thm40.forgetting"),
    equations=(186, 187, 188),
)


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
