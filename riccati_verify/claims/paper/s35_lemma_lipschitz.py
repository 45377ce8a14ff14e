"""Lemma 35: analysis and gain regularity."""

from collections.abc import Iterator

from riccati_strategies import trajectory_pairs
from riccati_verify.arithmetic import Matrix, inv, norm, solve
from riccati_verify.claims.cases.lipschitz import FAINT, STEEP, scaled_pairs, size_and_distance
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.lipschitz import printed_analysis_lipschitz, printed_gain_lipschitz
from riccati_verify.theory.riccati import analysis, analysis_factor, gain, innovation_covariance
from riccati_verify.theory.system import System


@claim("lem35.difference", equations=(9, 165), cases=trajectory_pairs())
def analysis_difference(system: System, P: Matrix, Q: Matrix) -> Equal:
    """Ψ(P) - Ψ(Q) = (I - K(P) H) (P - Q) (I - K(Q) H)'."""
    left, right = analysis_factor(system, P) @ (P - Q), analysis_factor(system, Q)
    return Equal(analysis(system, P) - analysis(system, Q), left @ right.T, unlike={"transpose dropped": left @ right})


@claim("lem35.resolvent", equations=(8, 9), cases=trajectory_pairs())
def resolvents(system: System, P: Matrix, Q: Matrix) -> Iterator[Equal]:
    """With G = H' R^-1 H, I - K(P) H = (I + P G)^-1 and Ψ(P) = (I + P G)^-1 P = P (I + G P)^-1.

    With S_P = H P H' + R, K(P) - K(Q) = (P - Q) H' S_P^-1 + Q H' (S_P^-1 - S_Q^-1) = (I - K(Q) H) (P - Q) H' S_P^-1.
    """
    I, G, H, D = system.identity, system.G, system.H, P - Q
    yield Equal(analysis_factor(system, P), inv(I + P @ G), unlike={"(I + G P)^-1": lambda: inv(I + G @ P)})
    yield Equal([analysis(system, P)] * 2, [solve(I + P @ G, P), P @ inv(I + G @ P)], label="Ψ(P)")
    S_P_inv, S_Q_inv = inv(innovation_covariance(system, P)), inv(innovation_covariance(system, Q))
    yield Equal(S_P_inv - S_Q_inv, -S_P_inv @ H @ D @ H.T @ S_Q_inv, label="S_P^-1 - S_Q^-1")
    change, common = gain(system, P) - gain(system, Q), analysis_factor(system, Q) @ D @ H.T
    yield Equal(change, D @ H.T @ S_P_inv + Q @ H.T @ (S_P_inv - S_Q_inv), label="gains, as a sum")
    yield Equal(change, common @ S_P_inv, label="gains, as a product", unlike={"S_Q for S_P": common @ S_Q_inv})


@claim(
    "lem35.analysis-lipschitz",
    equations=(166, 168),
    kind="bound",
    constant="paper",
    cases=scaled_pairs(),
    pinned=[STEEP, FAINT],
    stacked=True,
)
def analysis_is_lipschitz(system: System, P: Matrix, Q: Matrix) -> AtMost:
    """If |P|, |Q| ≤ p̄, then |Ψ(P) - Ψ(Q)| ≤ (1 + p̄ |H|² / λ_min(R))² |P - Q|."""
    p_bar, distance = size_and_distance(P, Q)
    actual, C = norm(analysis(system, P) - analysis(system, Q)), printed_analysis_lipschitz(system, p_bar)
    return AtMost(actual, C * distance, terms=(P, Q), trivial=distance == 0, unlike={"C_Ψ = 1": distance})


@claim(
    "lem35.gain-lipschitz",
    equations=(167, 168),
    kind="bound",
    constant="paper",
    cases=scaled_pairs(),
    pinned=[STEEP, FAINT],
    stacked=True,
)
def gain_is_lipschitz(system: System, P: Matrix, Q: Matrix) -> AtMost:
    """If |P|, |Q| ≤ p̄, then |K(P) - K(Q)| ≤ (|H| / λ_min(R) + p̄ |H|³ / λ_min(R)²) |P - Q|."""
    (p_bar, distance), K_P, K_Q = size_and_distance(P, Q), gain(system, P), gain(system, Q)
    return AtMost(
        norm(K_P - K_Q),
        printed_gain_lipschitz(system, p_bar) * distance,
        terms=(K_P, K_Q),
        trivial=distance == 0,
        unlike={"the first term of C_K alone": lambda: printed_gain_lipschitz(system, 0) * distance},
    )
