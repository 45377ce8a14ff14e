"""Assumptions 7 and 8: the weakly coupled model, and why each of its conditions is there."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from riccati_strategies import (
    Draw,
    draw_block_model,
    draw_covariance,
    draw_factor,
    draw_time,
    family,
    localized_runs,
    trajectories,
)
from riccati_strategies import System as Given
from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    block,
    block_diagonal,
    inv,
    maximum,
    minimum,
    norm,
    rank,
    total,
)
from riccati_verify.claims.localized.block_cases import twins
from riccati_verify.evidence import AtMost, Equal, Restatement, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.constants.hyperbolicity import circle_resolvent
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, iterate
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem, System


@claim("asm7.blockform", equations=(27, 29, 30), cases=localized_runs(max_t=0, max_block=3))
def block_form(model: BlockModel, members: Matrix) -> Iterator[Equal]:
    """Block j of A u is A_j u_j plus the sum of E_jk u_k over k ≠ j, and block j of H u is H_j u_j."""
    local, u = list(zip(model.blocks, model.states, strict=True)), members

    def step(E: Matrix) -> Matrix:
        return block([[total((E[j, k] @ u[k, :] for k in model.states if k != j), b.A @ u[j, :])] for b, j in local])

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


detectable = Restatement(
    "asm8.detectable",
    "A hyperbolic block is detectable exactly when the Gramian (37) of its unstable part is definite for L = r_u.",
    of=("asm1.detectability",),
    equations=(37,),
)


@family
def perturbations(draw: Draw) -> dict[str, Any]:
    """A `model` whose coupling is to be scaled to a `fraction` of the certified size."""
    model = draw_block_model(draw, min_J=2, max_block=draw.size(1, 3), coupling=draw.choice(["saturated", "positive"]))
    draw.regimes.discard("ε = 0")
    return {"model": replace(model, epsilon=1.0), "fraction": draw.pick([255 / 256, 15 / 16, 1 / 2])}


@claim(
    "asm8.resolvent",
    equations=(36,),
    kind="bound",
    constant="ours",
    cases=trajectories(max_d=4),
    attained=[{"system": Given.of([[a, 0], [0, s]], [[1, 1]])} for a, s in [(9 / 8, 1 / 2), (3, -7 / 8)]],
    stacked=True,
)
def resolvent(system: SplitSystem) -> AtMost:
    """At z = ±1, |(z - A)^-1| is at most κ max(C_s / (1 - γ_s), C_u γ_u / (1 - γ_u)), where κ is the condition number
    of the adapted basis. A diagonal A attains it."""
    actual = [norm(inv(z * system.identity - system.A)) for z in (1, -1)]
    return AtMost(actual, circle_resolvent(system), unlike={"κ = 1": lambda: circle_resolvent(system.adapted)})


@claim(
    "asm8.coupled_hyperbolic",
    equations=(36,),
    kind="bound",
    constant="ours",
    cases=perturbations(),
    pinned=[
        {"model": twins(Given.of([[9 / 8, 8], [0, 9 / 8]], [[1, 0]], r_u=2), [[0, 0], [1 / 16, 0]]), "fraction": 1 / 2}
    ],
    attained=[{"model": twins(Given.of(17 / 16, 1), 3 / 32), "fraction": 1.0}],
    stacked=True,
)
def stays_hyperbolic(model: BlockModel, fraction: Scalar) -> AtMost:
    """While |E| is below the least of (1 - γ_s) / (κ C) and (1 - γ_u) / (γ_u κ C) over the blocks, no eigenvalue of
    D + E reaches the unit circle: A is hyperbolic, and its unstable dimension is the sum of the r_(u,j)."""
    r_s, uncoupled = sum(system.r_s for system in model.blocks), model.D.moduli()

    def gaps(moduli: Array) -> list[Scalar]:
        """From the circle to the nearest eigenvalue that should be outside it, and to the nearest one inside."""
        return [moduli[..., r_s] - 1, 1 - moduli[..., r_s - 1]][: 1 + (r_s > 0)]

    def no_crossing(size: Scalar) -> AtMost:
        after = gaps((model.D + size / norm(model.E) * model.E).moduli())
        closed = [was - now for was, now in zip(gaps(uncoupled), after, strict=True)]
        return AtMost(closed, gaps(uncoupled), terms=1)

    radius = 1 / maximum(map(circle_resolvent, model.blocks))
    return replace(
        no_crossing(fraction * radius),
        unlike={
            "every ε ≤ 1": lambda: no_crossing(norm(model.E)),
            "the spectral gap for the radius": lambda: no_crossing(fraction * minimum(gaps(uncoupled))),
        },
    )


@family
def blind_starts(draw: Draw) -> dict[str, Any]:
    """P has rank `r` < r_u on the unstable subspace of block j, and anything elsewhere."""
    model = draw_block_model(draw, max_J=3, max_block=3)
    j = draw.size(0, len(model.blocks) - 1)
    blind = model.blocks[j]
    r = draw.size(0, blind.r_u - 1)
    draw.note("no unstable variance", r == 0)
    factors = [draw_factor(draw, system.d, system.d) for system in model.blocks]
    factors[j][..., r : blind.r_u, :] = 0
    starts = (system.T @ Z @ Z.mT @ system.T.mT for system, Z in zip(model.blocks, factors, strict=True))
    return {"model": model, "starts": tuple(starts), "j": j, "r": r, "t": draw_time(draw, 1, 12)}


@claim("asm8.init", equations=(35,), kind="necessity", cases=blind_starts())
def missing_direction(model: BlockModel, starts: tuple[Matrix, ...], j: int, r: int, t: int) -> Iterator[Equal]:
    """If one block starts with a singular P_uu, the uncoupled flow keeps the rank of that P_uu for ever, and so
    never reaches the stabilizing covariance, where it is full."""
    system, rows = model.blocks[j], model.states[j]
    P_t = iterate(model.uncoupled, block_diagonal(starts), t)[rows, rows]
    yield Equal(rank(system.unstable_block(P_t)), r, unlike={"(35) dropped": system.r_u})
    yield Equal(rank(system.unstable_block(steady_state(system))), system.r_u, label="stabilizing")
