"""The exact filter of a coupled model, seen from the uncoupled one."""

from riccati_verify.arithmetic import Matrix, block_diagonal
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, closed_loop
from riccati_verify.theory.steady import steady_state, stein


def uncoupled_steady_state(model: BlockModel) -> Matrix:
    """P⁰∞."""
    return block_diagonal(map(steady_state, model.blocks))


def first_order_forcing(model: BlockModel, P: Matrix) -> Matrix:
    """G^(1) = 𝓔 Ψ(P) D' + D Ψ(P) 𝓔', (46)."""
    half = model.coupling @ analysis(model, P) @ model.D.T
    return half + half.T


def first_order_response(model: BlockModel, P: Matrix) -> Matrix:
    """P^(1), the solution of (45) at P = P⁰∞."""
    return stein(closed_loop(model.uncoupled, P), first_order_forcing(model, P))
