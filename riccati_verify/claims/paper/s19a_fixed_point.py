"""Section 4.1: the steady covariance, and the expansion of the flow about it."""

from collections.abc import Iterator

from riccati_strategies import trajectories, trajectory_pairs
from riccati_verify.arithmetic import (
    Matrix,
    because,
    block_diagonal,
    characteristic_polynomial,
    inv,
    solve,
    sum_over,
)
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.riccati import (
    closed_loop,
    gramian,
    innovation_covariance,
    innovation_information,
    propagate,
    propagator,
    riccati,
)
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem, System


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
def expansion(system: System, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """B_t(Q) = B_t(P) (I + (Q - P) N_t(P))^-1, where N_t(P) = O_t (I + P O_t)^-1.

    N_t(P) is also the sum of B_l(P)' H' S_l^-1 H B_l(P) over l < t, which holds no growing power.
    """
    I, H, B, N = system.identity, system.H, propagator(system, P, t), innovation_information(system, P, t)

    def information(l: int) -> Matrix:
        P_l, B_l = propagate(system, P, l)
        return (H @ B_l).T @ solve(innovation_covariance(system, P_l), H @ B_l)

    yield Equal(sum_over(t, information, 0 * I), N, label="N_t(P)")
    O = gramian(system, t)
    ratio = because(I + (Q - P) @ N, lambda: (I + Q @ O) @ inv(I + P @ O))
    yield Equal(propagator(system, Q, t), B @ inv(ratio), unlike={"factors swapped": lambda: B @ inv(I + N @ (Q - P))})


@claim("fixedpoint.powers", equations=(72, 73), cases=trajectories(max_t=5))
def expansion_at_fixed_point(system: SplitSystem, P: Matrix, t: int) -> Equal:
    """B_t(P) = B(P∞)^t (I + (P - P∞) N_t(P∞))^-1: the powers of the steady closed loop, with a correction."""
    steady = steady_state(system)
    power = closed_loop(system, steady) ** t
    correction = inv(system.identity + (P - steady) @ innovation_information(system, steady, t))
    return Equal(propagator(system, P, t), power @ correction, unlike={"no correction": power})
