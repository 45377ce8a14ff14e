"""Section 3.1.1: the block-diagonal reference flow (34)."""

from collections.abc import Iterator
from functools import partial

from riccati_verify.arithmetic import Matrix
from riccati_verify.claims.cases.blocks import coupled_pairs
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.localized import BlockModel, blockwise
from riccati_verify.theory.riccati import analysis, closed_loop, gain, iterate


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
