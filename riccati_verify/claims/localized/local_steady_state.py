"""Proposition 58: the steady states of the uncoupled blocks."""

from riccati_verify.arithmetic import block_diagonal, characteristic_polynomial
from riccati_verify.claims.localized.reference_flow import coupled_pairs
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import closed_loop
from riccati_verify.theory.steady import steady_state


@claim("prop58.stable", cases=coupled_pairs(max_J=3, max_block=3, max_t=0))
def closed_loop_spectrum(model: BlockModel) -> Equal:
    """The eigenvalues of the steady closed loop B_∞^0 are the stable eigenvalues of the blocks A_j and the
    reciprocals of the unstable ones. So it is stable, at the rate of the slowest block."""
    B = closed_loop(model.uncoupled, block_diagonal(map(steady_state, model.blocks)))

    def with_power(n: int) -> list[object]:
        return characteristic_polynomial(block_diagonal(M for b in model.blocks for M in (b.unstable.A**n, b.stable.A)))

    return Equal(
        characteristic_polynomial(B), with_power(-1), terms=1, unlike={"squared reciprocals": lambda: with_power(-2)}
    )
