"""Lemma 35: the Lipschitz constants of Ψ and K on covariances of norm at most p̄."""

from riccati_verify.arithmetic import Scalar, norm, smallest_eigenvalue, sqrt, where
from riccati_verify.theory.system import System


def resolvent_bound(a: Scalar) -> Scalar:
    """Bounds |(I + X Y)^-1| for positive semidefinite X and Y with |X| |Y| ≤ a."""
    return 1 + where(a <= 1, a / (1 + a), sqrt(a) / 2)


def analysis_factor_bound(system: System, p_bar: Scalar) -> Scalar:
    """Bounds |I - K(P) H| = |(I + P G)^-1|."""
    return resolvent_bound(p_bar * norm(system.G))


def innovation_weight(system: System) -> Scalar:
    """Bounds |H' S^-1| for every P."""
    return sqrt(norm(system.G) / smallest_eigenvalue(system.R))


def analysis_lipschitz(system: System, p_bar: Scalar) -> Scalar:
    """Our C_Ψ, from (165)."""
    return analysis_factor_bound(system, p_bar) ** 2


def gain_lipschitz(system: System, p_bar: Scalar) -> Scalar:
    """Our C_K, from K(Q) - K(P) = (I - K(Q) H) (Q - P) H' S_P^-1."""
    return analysis_factor_bound(system, p_bar) * innovation_weight(system)


def printed_analysis_lipschitz(system: System, p_bar: Scalar) -> Scalar:
    """C_Ψ of (168)."""
    return (1 + p_bar * norm(system.H) ** 2 / smallest_eigenvalue(system.R)) ** 2


def printed_gain_lipschitz(system: System, p_bar: Scalar) -> Scalar:
    """C_K of (168)."""
    h, r = norm(system.H), smallest_eigenvalue(system.R)
    return h / r + p_bar * h**3 / r**2
