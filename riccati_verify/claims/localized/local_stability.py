"""Appendix B.2: the Riccati estimates for each block, and the neighbourhood in which they hold."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from riccati_strategies import Draw, draw_admissible, draw_block_model, draw_covariance, draw_system, family
from riccati_strategies import System as Given
from riccati_strategies.dyadic import times
from riccati_verify.arithmetic import Matrix, Scalar, eye, maximum, minimum, norm, smallest_eigenvalue
from riccati_verify.claims.localized.block_cases import HALF_SEEN, SHEARED, twins
from riccati_verify.claims.unlocalized.regularity import STEEP
from riccati_verify.evidence import AtMost, Correction, Restatement, claim
from riccati_verify.theory.constants.lipschitz import printed_analysis_lipschitz, printed_gain_lipschitz
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, gain
from riccati_verify.theory.system import SplitSystem, System

classes = Restatement(
    "thm40.classes",
    "Each local reference flow stays in one covariance class, and so does every flow that starts in that class. "
    "The widest class among the kinds of block serves every J.",
    of=("thm19.invariant-class",),
    equations=(87, 180, 181),
)

closed_loop = Restatement(
    "thm40.closed_loop",
    "In each block, the product of the closed-loop factors from time s to t has norm at most C_B ρ_B^(t-s). "
    "The largest C_B and ρ_B among the kinds of block serve every J.",
    of=("thm19.closed-loop",),
    equations=(89, 182),
)

forgetting = Restatement(
    "thm40.forgetting",
    "In each block, the distance between two flows shrinks from time s to t by the factor C_B² ρ_B^(2(t-s)).",
    of=("thm19.forgetting",),
    equations=(90, 183, 184),
)

stability = Restatement(
    "thm21.stability",
    "The local reference flows stay in one class, on which closed-loop products decay and the start is forgotten.",
    of=("thm40.*",),
    equations=(87, 88, 89, 90),
)

stacked = Restatement(
    "cor41.stability",
    "On block-diagonal covariances, Φ_D and B_D obey the estimates of Theorem 40 in the loc norm, "
    "with the same constants.",
    of=("ref.blockwise", "cor41.stack", "thm40.closed_loop", "thm40.forgetting"),
    equations=(186, 187, 188),
)


@family
def centres(draw: Draw) -> dict[str, Any]:
    """An admissible P, and a covariance Q that gives the direction in which to leave it."""
    system = draw_system(draw, max_d=4)
    Q = draw_admissible(draw, system) if draw.sometimes(4) else draw_covariance(draw, system.d)
    return {"system": system, "P": draw_admissible(draw, system), "Q": Q}


@claim(
    "lem42.neighborhood",
    equations=(189, 190, 191),
    kind="bound",
    constant="ours",
    cases=centres(),
    stacked=True,
    correction=Correction(
        reading="the radius (189) in the original coordinates",
        on={
            "system": SHEARED,
            "P": [[3, 0], [0, 0]],
            "Q": [[3, Fraction(3, 10)], [Fraction(3, 10), Fraction(3, 100)]],
        },
        note="Lemma 42 is true with norms in adapted coordinates. With norms in the original ones, a ball of the "
        "radius (189) about a steady state can hold a covariance with P_uu = 0. Dividing p_loc in (189) by |W|², where "
        "W is the unstable rows of the inverse adapted basis, repairs it. Theorem 51 uses the lemma, and only its "
        "constants change.",
    ),
)
def neighborhood(system: SplitSystem, P: Matrix, Q: Matrix) -> Iterator[AtMost]:
    """If P is in the class C(2 p, p̄/2), every covariance within min(p/|W|², p̄/2) / 2 of it is in C(p, p̄).
    Here P_uu = W P W'; in adapted coordinates |W| = 1."""

    def least_unstable(P: Matrix) -> Scalar:
        return smallest_eigenvalue(system.unstable_block(P))

    p, p_bar = least_unstable(P) / 2, 2 * norm(P)

    def towards_Q(p: Scalar) -> Matrix:
        radius = minimum([p, p_bar / 2]) / 2
        step: Matrix = radius / maximum([norm(Q - P), radius]) * (Q - P)
        return P + step

    moved = towards_Q(p / norm(system.T_inv[system.u, :]) ** 2)
    yield AtMost(
        p,
        least_unstable(moved),
        label="lower",
        unlike={"the radius (189) in the original coordinates": lambda: least_unstable(towards_Q(p))},
    )
    yield AtMost(norm(moved), p_bar, label="upper")


@family
def local_pairs(draw: Draw) -> dict[str, Any]:
    """Two admissible covariances for each block. The constants are tight for small ones."""
    model, scale = draw_block_model(draw, max_block=3), draw.pick([1, 2.0**-6, 2.0**-12, 16])
    P, Q = (tuple(times(scale, draw_admissible(draw, system)) for system in model.blocks) for _ in range(2))
    return {"model": model, "P": P, "Q": Q}


@claim(
    "lem43.lipschitz",
    equations=(192, 193),
    kind="bound",
    constant="paper",
    cases=local_pairs(),
    pinned=[
        {"model": twins(Given.of(2, 1, 1 / 4)), "P": ([[2**-20]],) * 2, "Q": ([[2**-19]],) * 2},
        {"model": HALF_SEEN, "P": (STEEP["P"],) * 2, "Q": (STEEP["Q"],) * 2},
    ],
    stacked=True,
)
def lipschitz(model: BlockModel, P: tuple[Matrix, ...], Q: tuple[Matrix, ...]) -> Iterator[AtMost]:
    """On covariances of norm at most p̄, every K_j has the Lipschitz constant h₊/r₋ + p̄ h₊³/r₋², and every Ψ_j
    has (1 + p̄ h₊²/r₋)². Here |H_j| ≤ h₊ and R_j ⪰ r₋ I."""
    one, p_bar = eye(1), maximum(map(norm, P + Q))
    h, r = maximum(norm(b.H) for b in model.blocks), minimum(smallest_eigenvalue(b.R) for b in model.blocks)
    worst = System(one, h * one, r * one)
    L_K, L_Psi = printed_gain_lipschitz(worst, p_bar), printed_analysis_lipschitz(worst, p_bar)
    without_r = printed_gain_lipschitz(System(one, h * one, one), p_bar)
    for j, (system, P_j, Q_j) in enumerate(zip(model.blocks, P, Q, strict=True), 1):
        distance, K_P, K_Q = norm(P_j - Q_j), gain(system, P_j), gain(system, Q_j)
        yield AtMost(
            norm(K_P - K_Q),
            L_K * distance,
            terms=(K_P, K_Q),
            trivial=distance == 0,
            label=f"K_{j}",
            unlike={"L_K without 1/r₋": without_r * distance},
        )
        yield AtMost(
            norm(analysis(system, P_j) - analysis(system, Q_j)),
            L_Psi * distance,
            terms=(P_j, Q_j),
            trivial=distance == 0,
            label=f"Ψ_{j}",
            unlike={"L_Ψ = 1": distance},
        )
