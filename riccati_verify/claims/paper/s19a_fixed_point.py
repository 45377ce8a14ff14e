"""Section 4.1: the steady covariance, and the expansion of the flow about it."""

from collections.abc import Iterator

from riccati_strategies import trajectories, trajectory_pairs
from riccati_verify.arithmetic import Matrix, block_diagonal, characteristic_polynomial, inv, solve, total
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.riccati import (
    closed_loop,
    innovation_covariance,
    innovation_information,
    propagator,
    propagators,
    riccati,
    trajectory,
)
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem


@claim("fixedpoint.stein", equations=(10, 63), cases=trajectories(max_d=6))
def fixed_point(system: SplitSystem) -> Iterator[Equal]:
    """P∞ = diag(W^-1, 0) in adapted coordinates is a fixed point of Φ, where A_u' W A_u = W + H_u' R^-1 H_u.

    B(P∞) has the characteristic polynomial of diag(A_u^-1, A_s), so it is stable.
    """
    P, A_u, A_s = steady_state(system), system.unstable.A, system.stable.A
    yield Equal(riccati(system, P), P, label="Φ(P∞)")
    yield Equal(
        characteristic_polynomial(closed_loop(system, P)),
        characteristic_polynomial(block_diagonal([inv(A_u), A_s])),
        label="spectrum",
        unlike={"A_u for A_u^-1": lambda: characteristic_polynomial(system.A)},
    )


@claim("fixedpoint.expansion", equations=(72, 73), cases=trajectory_pairs(max_t=5))
def expansion(system: SplitSystem, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """B_t(Q) = B_t(P) (I + (Q - P) N_t(P))^-1, where N_t(P) = O_t (I + P O_t)^-1 and B_t(P∞) = B(P∞)^t.

    N_t(P) is also the sum of B_l(P)' H' S_l^-1 H B_l(P) over l < t, which holds no growing power.
    """
    I, H, B_Q, steady = system.identity, system.H, propagator(system, Q, t), steady_state(system)
    B, N = propagators(system, P, t), innovation_information(system, P, t)
    S = [innovation_covariance(system, P_l) for P_l in trajectory(system, P, t)]
    yield Equal(N, total(((H @ B[l]).T @ solve(S[l], H @ B[l]) for l in range(t)), 0 * I), label="N_t(P)")
    yield Equal(B_Q, B[t] @ inv(I + (Q - P) @ N), unlike={"factors swapped": lambda: B[t] @ inv(I + N @ (Q - P))})
    correction = inv(I + (Q - steady) @ innovation_information(system, steady, t))
    yield Equal(B_Q, closed_loop(system, steady) ** t @ correction, label="at P∞")
