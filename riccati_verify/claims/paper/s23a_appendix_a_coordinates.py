"""Appendix A.2: the closed loop in coordinates that split a covariance into its unstable part and a residual."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, Scalar, block, block_diagonal, inv, norm, zeros
from riccati_verify.claims.cases.adapted import ADAPTED, as_printed, responses_at
from riccati_verify.claims.cases.classes import HIDDEN, members
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.factorization import Factorization, Information
from riccati_verify.theory.riccati import gramian, propagator
from riccati_verify.theory.system import SplitSystem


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
    yield Equal(f.transformed.H @ power, block([responses_at(f, t)]), label="(123)")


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


@claim(
    "appA.top-row",
    equations=(133, 134, 135, 136, 137, 138, 141, 142),
    kind="bound",
    constant="ours",
    cases=members(min_t=0, max_t=6, min_gap=1 / 16),
    pinned=[HIDDEN],
)
def top_row(system: SplitSystem, p: Scalar, p_bar: Scalar, P: Matrix, t: int) -> Iterator[AtMost]:
    """From t_0 on, each of (133)-(138), (141) and (142) holds with the constants of Lemmas 25, 27 and 28."""
    bounds = CovarianceClass.of(system, p, p_bar)
    k, c_Q = bounds.t_0 + t, bounds.c_Q

    def read(at: Information) -> list[Matrix]:
        A, Theta_inv, O_us = at.factors.system.unstable.A**k, inv(at.Theta), at.O_us
        whole = at.factors.transformed.A**k @ inv(at.M)
        return [
            Theta_inv,
            A @ Theta_inv @ A.T,
            A @ at.X11,
            whole,
            O_us.T @ Theta_inv @ O_us,
            A @ at.X12,
            Theta_inv @ O_us,
        ]

    line_134, line_135, line_136, line_142, *crossed = map(norm, as_printed(system, P, k, read))
    span = bounds.clock.at(k)
    v, cross = norm(bounds.steady.backward_power(span)), bounds.cross_constant * bounds.steady.rate**k
    yield AtMost(line_135, 1 / c_Q, label="(133) and (135)", unlike={"c_Q = 2 λ_min(W)": 1 / (4 * c_Q)})
    yield AtMost([line_134, line_136], [v**2 / c_Q, v / (c_Q * p)], label="(134) and (136)")
    limits = [cross**2 / c_Q, cross * bounds.inverse_bound / c_Q, v * cross / c_Q]
    yield AtMost(crossed, limits, terms=limits, trivial=cross == 0, label="(137), (138) and (141)")
    yield AtMost(line_142, bounds.shear**2 * bounds.initial_loop_constant * bounds.steady.rate**k, label="(142)")
