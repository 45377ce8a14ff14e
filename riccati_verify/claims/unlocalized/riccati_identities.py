"""Proposition 18: the exact Riccati identities."""

from riccati_strategies import System as Given
from riccati_strategies import trajectories, trajectory_pairs
from riccati_verify.arithmetic import Matrix, inv, norm
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.riccati import gramian, iterate, propagator
from riccati_verify.theory.system import System


@claim("prop18.closed-loop", equations=(63, 70, 72), cases=trajectories())
def closed_loop_formula(system: System, P: Matrix, t: int) -> Equal:
    """The product of t closed-loop factors is B_t(P) = A^t (I + P O_t)^-1."""
    A, O, I = system.A, gramian(system, t), system.identity
    return Equal(
        propagator(system, P, t), A**t @ inv(I + P @ O), unlike={"factors swapped": lambda: A**t @ inv(I + O @ P)}
    )


@claim(
    "prop18.norm",
    equations=(74,),
    kind="bound",
    constant="paper",
    cases=trajectory_pairs(max_t=12),
    attained=[{"system": Given.of(2, 1), "P": [[1]], "Q": [[5]], "t": 3}],
    stacked=True,
)
def norm_of_difference(system: System, P: Matrix, Q: Matrix, t: int) -> AtMost:
    """|Φ^t(P) - Φ^t(Q)| ≤ |B_t(P)| |P - Q| |B_t(Q)|."""
    P_t, Q_t = iterate(system, P, t), iterate(system, Q, t)
    b_P, b_Q = norm(propagator(system, P, t)), norm(propagator(system, Q, t))
    return AtMost(
        norm(P_t - Q_t),
        b_P * norm(P - Q) * b_Q,
        terms=(P_t, Q_t),
        trivial=t == 0,
        unlike={"|B_t(P)| on both sides": lambda: b_P**2 * norm(P - Q)},
    )
