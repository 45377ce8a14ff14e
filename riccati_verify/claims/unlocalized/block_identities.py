"""Appendix A.2: the identities in the coordinates that split a covariance into its unstable part and a residual."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from riccati_strategies import System as Given
from riccati_strategies import trajectories
from riccati_verify.arithmetic import Matrix, block, block_diagonal, eye, inv, number, ones, solve, total, zeros
from riccati_verify.evidence import Equal, Evidence, claim
from riccati_verify.theory.factorization import Factorization, Information
from riccati_verify.theory.riccati import batch_posterior, gramian, iterate, propagator
from riccati_verify.theory.system import SplitSystem

# Transposes and orderings are invisible unless both subspaces have two dimensions, t ≥ 2 and S_c ≠ 0.
GENERIC = {
    "system": Given.of([[2, 1, 0, 0], [0, 3, 0, 0], [0, 0, 1 / 2, 1], [0, 0, 0, 1 / 4]], [[1, 2, 1, -1]], r_u=2),
    "P": [[2, 1, 1, 0], [1, 3, 2, 1], [1, 2, 4, 1], [0, 1, 1, 2]],
    "t": 2,
}
ADAPTED: dict[str, Any] = {
    "cases": trajectories(admissible=True, skewed=False, min_stable=1, max_d=6, max_t=5),
    "pinned": [GENERIC],
}


@claim("appA.factorization", equations=(107, 108), **ADAPTED)
def factorization(system: SplitSystem, P: Matrix) -> Equal:
    """P = L_F diag(P_uu, S_c) L_F', where F = P_su P_uu^-1, S_c = P_ss - F P_us and L_F = [I 0; F I]."""
    f, s = Factorization(system, P), system.s
    return Equal(
        P,
        f.L_F @ f.D_P @ f.L_F.T,
        unlike={"P_ss for S_c": lambda: f.L_F @ block_diagonal([f.P_uu, P[s, s]]) @ f.L_F.T},
    )


@claim("appA.transformed-power", equations=(109, 123, 132), **ADAPTED)
def transformed_power(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """A_F = L_F^-1 A L_F has the powers [A_u^t 0; A_s^t F - F A_u^t, A_s^t].

    With H_F = H L_F, H_F A_F^t = [H_u A_u^t + H_s A_s^t F, H_s A_s^t].
    """
    f = Factorization(system, P)
    F, power, U, S = f.F, f.transformed.A**t, system.unstable.A**t, system.stable.A**t
    top = [U, zeros(system.r_u, system.r_s)]
    yield Equal(
        power,
        block([top, [S @ F - F @ U, S]]),
        label="(132)",
        unlike={"plus sign in the lower left block": lambda: block([top, [S @ F + F @ U, S]])},
    )
    yield Equal(f.transformed.H @ power, block([_responses(f, t)]), label="(123)")


def _responses(f: Factorization, l: int) -> list[Matrix]:
    """How the observation at time l depends on the two transformed components, (123)."""
    unstable, stable = (part.H @ part.A**l for part in (f.system.unstable, f.system.stable))
    return [unstable + stable @ f.F, stable]


@claim("appA.transformed-loop", equations=(110,), **ADAPTED)
def transformed_loop(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """B_t(P) = L_F A_F^t (I + D_P O_F,t)^-1 L_F^-1, and O_F,t = L_F' O_t L_F is the Gramian of (A_F, H_F)."""
    f = Factorization(system, P)
    information = f.at(t)
    left = f.L_F @ f.transformed.A**t @ inv(information.M)
    yield Equal(propagator(system, P, t), left @ f.L_F_inv, unlike={"L_F' for L_F^-1": lambda: left @ f.L_F.T})
    yield Equal(information.O_F, gramian(f.transformed, t), label="O_F,t")


@claim("appA.bottom-row", equations=(139, 140), **ADAPTED)
def bottom_row(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """The top row of A_F^t M_t^-1 is A_u^t X_1 and its bottom row is A_s^t (F X_1 + X_2) - F A_u^t X_1.

    Here X_1 and X_2 are the block rows of M_t^-1 in Lemma 26.
    """
    f = Factorization(system, P)
    x, F, U, S = f.at(t), f.F, system.unstable.A**t, system.stable.A**t
    whole, X_1, X_2 = f.transformed.A**t @ inv(x.M), block([[x.X11, x.X12]]), block([[x.X21, x.X22]])
    bottom, damped = whole[system.s, :], S @ (F @ X_1 + X_2)
    yield Equal(whole[system.u, :], U @ X_1, label="top row")
    yield Equal(bottom, (S @ F - F @ U) @ X_1 + S @ X_2, label="(139)")
    yield Equal(bottom, damped - F @ U @ X_1, label="(140)", unlike={"last term dropped": damped})


def _inverted(system: SplitSystem, P: Matrix, t: int) -> tuple[Information, Matrix]:
    """The blocks of Lemma 26, and M_t^-1 by elimination without regard to blocks."""
    x = Factorization(system, P).at(t)
    return x, inv(x.M)


@claim("lem26.x11", equations=(113, 114, 115, 116, 117), **ADAPTED)
def upper_left(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """M_t = I + D_P O_F,t has the blocks (114), and the upper left block of its inverse is Θ_t^-1 P_uu^-1."""
    x, inverse = _inverted(system, P, t)
    f, u = x.factors, system.u
    blocks = [[eye(system.r_u) + f.P_uu @ x.O_uu, f.P_uu @ x.O_us], [f.S_c @ x.O_us.T, x.Lambda]]
    yield Equal(x.M, block(blocks), label="(114)")
    yield Equal(inverse[u, u], x.X11, label="(117)", unlike={"factors swapped": lambda: f.P_uu_inv @ inv(x.Theta)})


@claim("lem26.x12", equations=(115, 118), **ADAPTED)
def upper_right(system: SplitSystem, P: Matrix, t: int) -> Equal:
    """The upper right block of M_t^-1 is -Θ_t^-1 O_us,t Λ_t^-1."""
    x, inverse = _inverted(system, P, t)
    return Equal(
        inverse[system.u, system.s], x.X12, unlike={"Λ transposed": lambda: -solve(x.Theta, x.O_us @ x.Lambda_inv.T)}
    )


@claim("lem26.x21", equations=(115, 119), **ADAPTED)
def lower_left(system: SplitSystem, P: Matrix, t: int) -> Equal:
    """The lower left block of M_t^-1 is -C_s,t O_su,t Θ_t^-1 P_uu^-1."""
    x, inverse = _inverted(system, P, t)
    return Equal(inverse[system.s, system.u], x.X21, unlike={"sign flipped": lambda: -x.X21})


@claim("lem26.x22", equations=(115, 120), **ADAPTED)
def lower_right(system: SplitSystem, P: Matrix, t: int) -> Equal:
    """The lower right block of M_t^-1 is Λ_t^-1 + C_s,t O_su,t Θ_t^-1 O_us,t Λ_t^-1."""
    x, inverse = _inverted(system, P, t)
    return Equal(inverse[system.s, system.s], x.X22, unlike={"Λ^-1 alone": x.Lambda_inv})


@claim("lem27.blocks", equations=(124, 125), **ADAPTED)
def information_blocks(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """O_ss,t is the Gramian of (A_s, H_s), and O_us,t is the sum of A_u^l' H_u' R^-1 H_s A_s^l plus F' O_ss,t."""
    x, U, S = Factorization(system, P).at(t), system.unstable, system.stable
    terms = ((U.H @ U.A**l).T @ solve(system.R, S.H @ S.A**l) for l in range(t))
    cross, O_ss = total(terms, zeros(system.r_u, system.r_s)), gramian(S, t)
    yield Equal(x.O_ss, O_ss, label="(124)")
    yield Equal(x.O_us, cross + x.factors.F.T @ O_ss, label="(125)", unlike={"F' O_ss dropped": cross})


@claim("lem28.variational", equations=(116, 129), **ADAPTED)
def variational_formula(system: SplitSystem, P: Matrix, t: int) -> Iterator[Equal]:
    """With S_c + ξ I for S_c, u' Q_t u is the minimum over w of the cost (129).

    That cost is w' (S_c + ξ I)^-1 w plus the sum over l < t of |R^(-1/2) (H_u A_u^l u + H_s A_s^l (F u + w))|².
    """
    r_u, r_s, xi = system.r_u, system.r_s, number(1) / (1 + t)
    f = Factorization(system, P)
    prior = inv(f.S_c + xi * eye(r_s))
    regularized = Factorization(system, P + block_diagonal([zeros(r_u, r_u), xi * eye(r_s)])).at(t)
    responses, R_inv = [_responses(f, l) for l in range(t)], inv(system.R)

    def cost(W: Matrix) -> Matrix:
        """The quadratic form in u, for w = W u."""
        return total(((a + b @ W).T @ R_inv @ (a + b @ W) for a, b in responses), W.T @ prior @ W)

    hessian = total((b.T @ R_inv @ b for _, b in responses), prior)
    best = -solve(hessian, total((b.T @ R_inv @ a for a, b in responses), zeros(r_s, r_u)))
    step = ones(r_s, r_u)
    yield Equal(
        cost(best),
        regularized.Q,
        label="at the minimizer",
        unlike={"F dropped": lambda: Factorization(system, regularized.factors.D_P).at(t).Q},
    )
    yield Equal(cost(best + step), regularized.Q + step.T @ solve(regularized.C_s, step), label="away from it")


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


IDENTITIES = (
    *(factorization, transformed_power, transformed_loop, bottom_row),
    *(upper_left, upper_right, lower_left, lower_right),
    *(information_blocks, variational_formula, unstable_block),
)


@claim("rem29.no-stable-part", cases=trajectories(admissible=True, skewed=False, max_stable=0, max_d=4, max_t=4))
def no_stable_part(system: SplitSystem, P: Matrix, t: int) -> Iterator[Evidence]:
    """When S = {0}, every identity of Appendix A.2 holds with the stable blocks omitted.

    Then Q_t = O_t, and B_t(P) = A^t (P^-1 + O_t)^-1 P^-1.
    """
    inputs = {"system": system, "P": P, "t": t}
    for other in IDENTITIES:
        result = other.check(**{name: inputs[name] for name in other.parameters})
        for piece in [result] if isinstance(result, Evidence) else result:
            # Their false variants go wrong in the stable blocks, and so are true here.
            yield replace(piece, label=f"{other.id} {piece.label}", unlike={})
    O, power = gramian(system, t), system.A**t
    yield Equal(Factorization(system, P).at(t).Q, O, label="Q_t")
    yield Equal(
        propagator(system, P, t),
        power @ solve(inv(P) + O, inv(P)),
        label="B_t(P)",
        unlike={"P^-1 omitted with the stable terms": lambda: power @ inv(inv(P) + O)},
    )
