"""Lemma 26: matrix inverse."""

from collections.abc import Iterator

from riccati_verify.arithmetic import Matrix, block, eye, inv, solve
from riccati_verify.claims.cases.adapted import ADAPTED
from riccati_verify.evidence import Equal, claim
from riccati_verify.theory.factorization import Factorization, Information
from riccati_verify.theory.system import SplitSystem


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
