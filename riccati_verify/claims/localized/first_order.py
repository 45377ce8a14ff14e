"""Proposition 10: the first-order response of the steady covariance."""

from collections.abc import Iterator

from riccati_strategies import weak_couplings
from riccati_verify.arithmetic import block_diagonal
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.blocks import diagonal_blocks
from riccati_verify.theory.coupled import first_order_response, uncoupled_steady_state
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import closed_loop, riccati


@claim("prop10.lyapunov", equations=(45, 46), cases=weak_couplings(max_J=3, min_gap=2**-7))
def lyapunov_equation(model: BlockModel) -> Iterator[Equal]:
    """The solution P^(1) of P^(1) - B P^(1) B' = 𝓔 Ψ(P) D' + D Ψ(P) 𝓔', at the uncoupled steady state P, cancels
    the derivative in ε of the Riccati residual. Its diagonal blocks are zero."""
    P = uncoupled_steady_state(model)
    P1, B, D = first_order_response(model, P), closed_loop(model.uncoupled, P), model.D
    # Φ is quadratic in ε, so a central difference is its derivative exactly.
    derivative = (riccati(model.with_epsilon(1), P) - riccati(model.with_epsilon(-1), P)) / 2
    yield Equal(
        P1 - B @ P1 @ B.T,
        derivative,
        unlike={"P in place of Ψ(P)": lambda: model.coupling @ P @ D.T + D @ P @ model.coupling.T},
    )
    yield Equal(block_diagonal(diagonal_blocks(P1, model.states)), 0 * P, label="diagonal blocks", terms=P1)
