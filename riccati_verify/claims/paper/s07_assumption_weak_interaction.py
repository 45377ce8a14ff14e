"""Assumption 7: local observations and weak spatial interaction."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_block_model, draw_covariance, family, localized_runs
from riccati_verify.arithmetic import Matrix, Scalar, block, eye, log, matrix, number, rank, total
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.blocks import chains, coupled_pairs, twins
from riccati_verify.claims.cases.named import DOUBLING
from riccati_verify.evidence import ROUNDED, AtMost, Equal, Evidence, claim
from riccati_verify.theory.blocks import (
    bdiag,
    decay_norm,
    decay_weights,
    kernel_normalizer,
    kernel_tail,
    loc_norm,
    partition,
)
from riccati_verify.theory.closed_forms.chains import middle_row_bias
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis
from riccati_verify.theory.system import System


@claim("asm7.blockform", equations=(27, 29, 30), cases=localized_runs(max_t=0, max_block=3))
def block_form(model: BlockModel, members: Matrix) -> Iterator[Equal]:
    """Block j of A u is A_j u_j plus the sum of E_jk u_k over k ≠ j, and block j of H u is H_j u_j."""
    local, u = list(zip(model.blocks, model.states, strict=True)), members

    def step(E: Matrix) -> Matrix:
        return block(
            [[total((E[j, k] @ u[k, :] for k in model.states if k is not j), b.A @ u[j, :])] for b, j in local]
        )

    E = model.epsilon * model.coupling
    yield Equal(model.A @ u, step(E), label="dynamics", unlike={"E transposed": lambda: step(E.T)})
    yield Equal(model.H @ u, block([[b.H @ u[j, :]] for b, j in local]), label="observations")


@family
def dense_observations(draw: Draw) -> dict[str, Any]:
    model = draw_block_model(draw, min_J=2, max_J=3)
    H, R = draw.integers(model.d_y, model.d, bound=1), draw_covariance(draw, model.d_y, model.d_y)
    return {"model": model, "P": draw_covariance(draw, model.d, model.d), "H": H, "R": R}


@claim("asm7.local_obs", equations=(29, 38), kind="necessity", cases=dense_observations())
def local_observations(model: BlockModel, P: Matrix, H: Matrix, R: Matrix) -> Iterator[Equal]:
    """Ψ keeps a positive definite covariance block diagonal exactly when H' R^-1 H is block diagonal.
    That is so under (29), and fails for most other H or R even with no coupling."""

    def is_block_diagonal(M: Matrix) -> bool:
        return rank(M - bdiag(M, model.states)) == 0

    P = bdiag(P, model.states)
    yield Equal(is_block_diagonal(analysis(model, P)), True, label="under (29)")
    for name, system in {"H": System(model.D, H, model.R), "R": System(model.D, model.H, R)}.items():
        kept = is_block_diagonal(analysis(system, P))
        yield Equal(kept, is_block_diagonal(system.G), label=name, unlike={f"(38) for a dense {name}": True})


@claim(
    "asm7.summable",
    equations=(27, 28),
    kind="necessity",
    arithmetics=ROUNDED,
    pinned=[{"alpha": alpha, "J": J} for alpha in (1.0, 0.75, 0.5) for J in (5, 65, 1025, 16385)],
)
def needs_a_summable_kernel(alpha: Scalar, J: int) -> AtMost:
    """α > 1 is needed. For A = 2 I + E with E_jk = ε (1 + |j - k|)^-α, α ≤ 1 and H = R = I, the steady bias in
    the loc norm is at least 8 ε log((J + 3) / 4), however small ε is."""
    epsilon = number(1) / 64

    def bias(J: int) -> Scalar:
        return middle_row_bias(2, epsilon * number(np.arange(2, J + 1)) ** -alpha)

    def levels_off() -> AtMost:
        short, middle, long = bias(J), bias(2 * J - 1), bias(4 * J - 3)
        return AtMost(long - middle, middle - short)

    return AtMost(8 * epsilon * log(number(J + 3) / 4), bias(J), unlike={"the bias levels off in J": levels_off})


@claim(
    "asm7.norms",
    equations=(26, 27, 28),
    kind="bound",
    constant="ours",
    cases=coupled_pairs(min_J=2, max_J=8, max_t=0),
    pinned=[{"model": twins(DOUBLING, 7 / 64 - 2**-12)}],
    stacked=True,
)
def interaction(model: BlockModel) -> Iterator[AtMost]:
    """The block bounds (27) imply (28): the decay norm of E is at most ε / Z_α, and its loc norm at most
    ε (1 - 1/Z_α), which is less than ε."""
    E, epsilon, alpha, states = model.E, model.epsilon, model.alpha, model.states
    Z, size, zero = kernel_normalizer(alpha), decay_norm(E, alpha, states), epsilon == 0
    unnormalized = {"kernel without 1/Z_α": lambda: AtMost(Z * size, epsilon / Z)}
    yield AtMost(size, epsilon / Z, terms=epsilon, trivial=zero, label="decay norm", unlike=unnormalized)
    yield AtMost(loc_norm(E, states), epsilon * (1 - 1 / Z), terms=epsilon, trivial=zero, label="loc norm")


@claim(
    "asm7.saturated",
    equations=(27, 28),
    kind="bound",
    constant="ours",
    cases=chains(),
    pinned=[{"alpha": 2.0, "J": 1}, {"alpha": 2.0, "J": 3}, {"alpha": 2.0, "J": 1024}],
    stacked=True,
)
def saturated(alpha: Scalar, J: int) -> Iterator[Evidence]:
    """If every block bound in (27) is attained, the decay norm of E is ε / Z_α, and |E|_loc rises to ε (1 - 1/Z_α)
    with J: it falls short by at most the kernel's tail beyond the distance from the middle block to the nearer end."""
    Z, states = kernel_normalizer(alpha), partition([1] * J)
    E = (matrix(1 / decay_weights(alpha, J)) - eye(J)) / Z
    size = loc_norm(E, states)
    yield agree(decay_norm(E, alpha, states), (J > 1) / Z, label="decay norm")
    one_side = {"neighbours on one side only": lambda: (1 - 1 / Z) / 2}
    yield AtMost(size, 1 - 1 / Z, terms=1, label="from above", unlike=one_side)
    yield AtMost(1 - 1 / Z, size + kernel_tail(alpha, (J - 1) // 2) / Z, label="from below")
