"""Uniform hyperbolicity, (36), and how much interaction it withstands."""

from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    eye,
    inv,
    largest_eigenvalue,
    maximum,
    norm,
    positive_part,
    smallest_eigenvalue,
    sqrt,
)
from riccati_verify.theory.steady import stein
from riccati_verify.theory.system import SplitSystem


def decay_constants(M: Matrix) -> tuple[Scalar, Scalar]:
    """C and γ with |M^t| ≤ C γ^t, as in (36). With X = M X M' + I, one has M X M' ⪯ γ² X."""
    X = stein(M, eye(M.shape[0]))
    largest = largest_eigenvalue(X)
    return sqrt(largest / smallest_eigenvalue(X)), sqrt(positive_part(1 - 1 / largest))


def circle_resolvent(system: SplitSystem) -> Scalar:
    """At least |(z - A)^-1| on the unit circle, by the Neumann series in A_s and in A_u^-1."""
    C, gamma = decay_constants(inv(system.unstable.A))
    sums = [C * gamma / (1 - gamma)]
    if system.r_s:
        C, gamma = decay_constants(system.stable.A)
        sums.append(C / (1 - gamma))
    return norm(system.T) * norm(system.T_inv) * maximum(sums)
