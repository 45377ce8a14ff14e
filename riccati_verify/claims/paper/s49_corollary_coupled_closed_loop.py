"""Corollary 49: full coupled closed-loop stability."""

from collections.abc import Iterator
from functools import partial

from riccati_verify.arithmetic import Matrix, Scalar, stack
from riccati_verify.claims.cases.blocks import coupled_pairs
from riccati_verify.claims.cases.weak_coupling import Certified, Starts, chain, largest_products, perturbed_starts
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.localized import BlockModel, blockwise
from riccati_verify.theory.riccati import analysis_factor, closed_loop, gain, iterate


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


@claim(
    "cor49.stability",
    equations=(213, 214),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(max_t=6),
    pinned=[chain(2, fraction=1 / 2)],
    stacked=True,
)
def coupled_closed_loop(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In either norm, products of consecutive closed-loop factors A (I - K(P_s) H) of the coupled model decay
    geometrically. Our bound for n factors is that of the reference flow plus a Gronwall sum, and does not depend on
    J."""
    case = Certified.of(model, starts, fraction, norm_name, share, stable=True)
    history, majorant, u = case.history(direction, t - 1), case.majorant, case.majorant.products(t)
    yield AtMost(
        case.size(history.closed_loop(case.model)),
        majorant.closed_loop_error(majorant.sequence(t - 1)),
        label="B_t - B⁰_t",
        ranked=False,
    )
    yield AtMost(
        largest_products(closed_loop(case.model, history.P), case.size),
        u[1:],
        unlike={
            "open loop A": lambda: AtMost(largest_products(stack([case.model.A] * t), case.size), u[1:]),
            "the uncoupled β_n": lambda: case.reference.betas(t)[1:],
        },
    )
    yield AtMost(u.sum(axis=0), majorant.product_sum, label="summable", ranked=False)
