"""Assumptions 7 and 8: the weakly coupled model, and why each of its conditions is there."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, draw_system, family, localized_runs
from riccati_verify.arithmetic import Matrix, block, rank, total
from riccati_verify.evidence import RATIONAL, Equal, claim
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import gramian
from riccati_verify.theory.system import SplitSystem


@claim("asm7.blockform", equations=(27, 29, 30), cases=localized_runs(max_t=0, max_block=3))
def block_form(model: BlockModel, members: Matrix) -> Iterator[Equal]:
    """Block j of A u is A_j u_j plus the sum of E_jk u_k over k ≠ j, and block j of H u is H_j u_j."""
    local, u = list(zip(model.blocks, model.states, strict=True)), members

    def step(E: Matrix) -> Matrix:
        return block([[total((E[j, k] @ u[k, :] for k in model.states if k != j), b.A @ u[j, :])] for b, j in local])

    E = model.epsilon * model.coupling
    yield Equal(model.A @ u, step(E), label="dynamics", unlike={"E transposed": lambda: step(E.T)})
    yield Equal(model.H @ u, block([[b.H @ u[j, :]] for b, j in local]), label="observations")


@family
def detectable_or_not(draw: Draw) -> dict[str, Any]:
    return {"system": draw_system(draw, breaks="detectable" if draw.sometimes(3) else None)}


@claim("asm8.detectable", equations=(37,), cases=detectable_or_not(), arithmetics=RATIONAL)
def detectable(system: SplitSystem) -> Equal:
    """A hyperbolic block is detectable exactly when the Gramian (37) of its unstable part is positive definite
    for L = r_u."""
    observed = [[system.H @ system.A**l] for l in range(system.d)]
    # What is never observed must decay, and so have no unstable component.
    hidden_states_decay = rank(block([*observed, [system.T_inv[system.u, :]]])) == rank(block(observed))

    def positive(L: int) -> bool:
        return rank(gramian(system.unstable, L)) == system.r_u

    return Equal(hidden_states_decay, positive(system.r_u), unlike={"L = 1 suffices": lambda: positive(1)})
