"""Proposition 18: exact Riccati identities."""

from collections.abc import Iterator

from riccati_strategies import GivenSystem, trajectories, trajectory_pairs
from riccati_verify.arithmetic import Matrix, fold, inv, norm, solve, sum_over, zeros
from riccati_verify.evidence import RATIONAL, AtMost, Equal, Loewner, claim
from riccati_verify.theory.conditioning import conditioned
from riccati_verify.theory.kalman import Gaussian
from riccati_verify.theory.riccati import (
    batch_posterior,
    congruent,
    gain,
    gramian,
    innovation_covariance,
    innovation_information,
    iterate,
    propagate,
    propagator,
    riccati,
)
from riccati_verify.theory.system import System


@claim("prop18.riccati", equations=(68, 69, 71), cases=trajectories())
def riccati_formula(system: System, P: Matrix, t: int) -> Iterator[Equal]:
    """Φ^t(P) = A^t C_t(P) A^t', where C_t(P) = (I + P O_t)^-1 P and O_t sums A^l' H' R^-1 H A^l over l < t."""
    power, R_inv = system.A**t, inv(system.R)
    observed = sum_over(t, lambda l: congruent((system.H @ system.A**l).T, R_inv), zeros(system.d, system.d))
    yield Equal(gramian(system, t), observed, label="(68)")
    yield Equal(
        iterate(system, P, t),
        power @ batch_posterior(system, P, t) @ power.T,
        label="(71)",
        unlike={"O_(t+1) for O_t": lambda: power @ batch_posterior(system, P, t + 1) @ power.T},
    )


@claim("prop18.push-through", equations=(69, 106), cases=trajectories())
def push_through(system: System, P: Matrix, t: int) -> Iterator[Equal]:
    """For a covariance Σ, singular or not, Σ^½ (I + Σ^½ O_t Σ^½)^-1 Σ^½ = (I + Σ O_t)^-1 Σ = Σ (I + O_t Σ)^-1."""
    root, Sigma, O, I = P, P @ P, gramian(system, t), system.identity  # the principal root is then rational
    C = root @ solve(I + root @ O @ root, root)
    yield Equal(C, batch_posterior(system, Sigma, t))
    yield Equal(C, Sigma @ inv(I + O @ Sigma), unlike={"Σ (I + Σ O_t)^-1": lambda: Sigma @ inv(I + Sigma @ O)})


@claim("prop18.batch-posterior", equations=(69,), cases=trajectories(max_t=4))
def batch_posterior_meaning(system: System, P: Matrix, t: int) -> Equal:
    """C_t(P) is the covariance of u_0 given y_0, ..., y_(t-1), when u_0 has covariance P."""
    prior = Gaussian(zeros(system.d, 1), P)
    data = [system.H @ prior.mean] * t  # the covariance does not depend on them
    return Equal(
        batch_posterior(system, P, t),
        conditioned(system, prior, data).covariance,
        unlike={"noise R^-1": lambda: conditioned(System(system.A, system.H, inv(system.R)), prior, data).covariance},
    )


@claim(
    "prop18.posterior-order",
    equations=(69, 106),
    kind="bound",
    constant="paper",
    cases=trajectories(),
    arithmetics=RATIONAL,
)
def posterior_order(system: System, P: Matrix, t: int) -> Iterator[Loewner]:
    """Observations only reduce the uncertainty about u_0: 0 ⪯ C_(t+1)(P) ⪯ C_t(P) ⪯ P."""
    C, later = batch_posterior(system, P, t), batch_posterior(system, P, t + 1)
    yield Loewner(0 * P, later, terms=P, label="0 ⪯ C_(t+1)")
    yield Loewner(later, C, terms=P, label="C_(t+1) ⪯ C_t")
    yield Loewner(
        C, P, trivial=t == 0, label="C_t ⪯ P", unlike={"Φ^t(P) ⪯ P": lambda: Loewner(iterate(system, P, t), P)}
    )


@claim("prop18.closed-loop", equations=(63, 70, 72), cases=trajectories())
def closed_loop_formula(system: System, P: Matrix, t: int) -> Equal:
    """The product of t closed-loop factors is B_t(P) = A^t (I + P O_t)^-1."""
    A, O, I = system.A, gramian(system, t), system.identity
    return Equal(
        propagator(system, P, t), A**t @ inv(I + P @ O), unlike={"factors swapped": lambda: A**t @ inv(I + O @ P)}
    )


@claim("prop18.difference", equations=(73,), cases=trajectory_pairs())
def difference_formula(system: System, P: Matrix, Q: Matrix, t: int) -> Equal:
    """Φ^t(P) - Φ^t(Q) = B_t(P) (P - Q) B_t(Q)'."""
    B = propagator(system, P, t)
    return Equal(
        iterate(system, P, t) - iterate(system, Q, t),
        B @ (P - Q) @ propagator(system, Q, t).T,
        unlike={"B_t(P) on both sides": lambda: B @ (P - Q) @ B.T},
    )


@claim("prop18.derivative", equations=(73, 75), cases=trajectory_pairs(max_t=6))
def derivative(system: System, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """The derivative of Φ^t at P in a symmetric direction Z is B_t(P) Z B_t(P)'.

    For Z = Q - P the remainder is exactly -B_t(Q) Z N_t(P) Z B_t(P)', where N_t(P) = O_t (I + P O_t)^-1.
    """
    A, H, Z = system.A, system.H, Q - P

    def product_rule(state: tuple[Matrix, Matrix], _: int) -> tuple[Matrix, Matrix]:
        """One step of (8)-(10), and its derivative."""
        P_s, dP = state
        K = gain(system, P_s)
        dK = (dP @ H.T - K @ H @ dP @ H.T) @ inv(innovation_covariance(system, P_s))
        return riccati(system, P_s, K), A @ (dP - dK @ H @ P_s - K @ H @ dP) @ A.T

    P_t, dP = fold((P, Z), product_rule, t)
    B = propagator(system, P, t)
    yield Equal(dP, B @ Z @ B.T, label="derivative", unlike={"B_t(P)' Z B_t(P)": lambda: B.T @ Z @ B})
    yield Equal(
        iterate(system, Q, t) - P_t - dP,
        -propagator(system, Q, t) @ Z @ innovation_information(system, P, t) @ Z @ B.T,
        label="remainder",
        unlike={"no remainder": 0 * P},
    )


@claim(
    "prop18.norm",
    equations=(74,),
    kind="bound",
    constant="paper",
    cases=trajectory_pairs(max_t=12),
    attained=[{"system": GivenSystem.of(2, 1), "P": [[1]], "Q": [[5]], "t": 3}],
    stacked=True,
)
def norm_of_difference(system: System, P: Matrix, Q: Matrix, t: int) -> AtMost:
    """|Φ^t(P) - Φ^t(Q)| ≤ |B_t(P)| |P - Q| |B_t(Q)|."""
    (P_t, B_P), (Q_t, B_Q) = propagate(system, P, t), propagate(system, Q, t)
    b_P, b_Q = norm(B_P), norm(B_Q)
    return AtMost(
        norm(P_t - Q_t),
        b_P * norm(P - Q) * b_Q,
        terms=(P_t, Q_t),
        trivial=t == 0,
        unlike={"|B_t(P)| on both sides": lambda: b_P**2 * norm(P - Q)},
    )
