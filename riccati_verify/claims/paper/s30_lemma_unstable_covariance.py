"""Lemma 30: uniform upper and lower bounds on the unstable covariance."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, Scalar, eye, norm, smallest_eigenvalue, solve
from riccati_verify.claims.cases.adapted import ADAPTED
from riccati_verify.claims.cases.classes import member, members, require_prompt_forgetting, untilted_member
from riccati_verify.claims.cases.named import RESONANT
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.trajectories import FINER, Trajectory
from riccati_verify.theory.factorization import Factorization
from riccati_verify.theory.riccati import batch_posterior, iterate, riccati
from riccati_verify.theory.system import SplitSystem


@claim("lem30.unstable-block", equations=(106, 144), **ADAPTED)
def unstable_block(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """The unstable block of Φ^t(P) is A_u^t Θ_t^-1 A_u^t', because C_t(P) = L_F M_t^-1 D_P L_F'."""
    f = Factorization(system, P)
    x, U = f.at(t), system.unstable.A**t
    yield Equal(
        iterate(system, P, t)[system.u, system.u],
        U @ solve(x.Theta, U.T),
        label="(144)",
        unlike={"O_uu,t for Q_t": lambda: U @ solve(f.P_uu_inv + x.O_uu, U.T)},
    )
    yield Equal(batch_posterior(system, P, t), f.L_F @ solve(x.M, f.D_P) @ f.L_F.T, label="C_t(P)")


@claim(
    "lem30.two-sided",
    equations=(143, 145, 146, 147, 148, 149),
    kind="bound",
    constant="ours",
    cases=members(max_t=6),
    attained=[member(RESONANT, 1, 2, [[1, 1], [1, 1]])],
    stacked=True,
)
def unstable_block_bounds(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """For P in C(p, p̄), the eigenvalues of [Φ^t(P)]_uu lie between 1/|J_t| and those of [Φ^t(p̄ I)]_uu.

    J_t bounds A_u^-t' Θ_t A_u^-t over the class. So they lie between p_* and p̄_u,* for all t.
    """
    bounds = CovarianceClass.of(system, p, p_bar)
    span, later = bounds.clock.at(t), Trajectory(bounds.steady, riccati(system, P))
    P_uu = system.unstable_block(iterate(system, P, t))

    lowest, least = smallest_eigenvalue(P_uu), 1 / norm(bounds.most_information(span))
    # The bounds are the trajectories of two members. With no stable mode in sight, only P_uu tells members apart.
    alone, P0_uu, I_u = bounds.steady.w == 0, system.unstable_block(P), eye(system.r_u)
    bottom = alone & (norm(P0_uu - p * I_u) == 0)
    top = (norm(P - bounds.top.P) == 0) | (alone & (norm(P0_uu - p_bar * I_u) == 0))

    def untilted() -> AtMost:
        return AtMost(
            smallest_eigenvalue(system.unstable_block(iterate(system, untilted_member(system, p), t))), lowest
        )

    wrong = {"diag(p I, 0) is the worst member": untilted}
    yield AtMost(least, lowest, terms=P_uu, trivial=bottom, label="below", unlike=wrong)
    yield AtMost(norm(P_uu), norm(system.unstable_block(bounds.top.at(span).P)), trivial=top, label="above")
    require_prompt_forgetting(system)
    yield AtMost(bounds.p_star, later.unstable_floor(FINER), label="below, for all t")
    yield AtMost(later.unstable_ceiling(FINER), bounds.p_bar_unstable, label="above, for all t")
