"""Lemma 43: uniform local gain and analysis regularity."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, GivenSystem, draw_admissible, draw_block_model, family
from riccati_strategies.dyadic import times
from riccati_verify.arithmetic import Matrix, eye, maximum, minimum, norm, smallest_eigenvalue
from riccati_verify.claims.cases.blocks import HALF_SEEN, twins
from riccati_verify.claims.cases.lipschitz import STEEP
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.lipschitz import printed_analysis_lipschitz, printed_gain_lipschitz
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, gain
from riccati_verify.theory.system import System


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
        {"model": twins(GivenSystem.of(2, 1, 1 / 4)), "P": ([[2**-20]],) * 2, "Q": ([[2**-19]],) * 2},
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
    for system, P_j, Q_j in zip(model.blocks, P, Q, strict=True):
        distance, K_P, K_Q = norm(P_j - Q_j), gain(system, P_j), gain(system, Q_j)
        yield AtMost(
            norm(K_P - K_Q),
            L_K * distance,
            terms=(K_P, K_Q),
            trivial=distance == 0,
            label="K",
            unlike={"L_K without 1/r₋": without_r * distance},
        )
        yield AtMost(
            norm(analysis(system, P_j) - analysis(system, Q_j)),
            L_Psi * distance,
            terms=(P_j, Q_j),
            trivial=distance == 0,
            label="Ψ",
            unlike={"L_Ψ = 1": distance},
        )
