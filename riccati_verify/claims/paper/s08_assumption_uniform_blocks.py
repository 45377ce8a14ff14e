"""Assumption 8: uniform local dynamics and initialization."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from operator import matmul
from typing import Any

from riccati_strategies import (
    Draw,
    GivenSystem,
    draw_block_model,
    draw_factor,
    draw_time,
    family,
    trajectories,
    weak_couplings,
)
from riccati_verify.arithmetic import (
    Array,
    Matrix,
    Scalar,
    block_diagonal,
    entry,
    inv,
    maximum,
    minimum,
    norm,
    number,
    rank,
    stack,
)
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.blocks import twins
from riccati_verify.claims.cases.named import HIDDEN_MODE
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import HIGH_POWER, Certified, chain
from riccati_verify.evidence import ROUNDED, AtMost, Equal, Evidence, Restatement, claim
from riccati_verify.theory.closed_forms.chains import detectability_limit
from riccati_verify.theory.constants.hyperbolicity import circle_resolvent
from riccati_verify.theory.constants.majorant import BlockNorm, certified, perturbed_products
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis_factor, iterate
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem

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
    attained=[{"system": GivenSystem.of([[a, 0], [0, s]], [[1, 1]])} for a, s in [(9 / 8, 1 / 2), (3, -7 / 8)]],
    stacked=True,
)
def resolvent(system: SplitSystem) -> AtMost:
    """Uniform hyperbolicity bounds the resolvent on the unit circle. At z = ±1, |(z - A)^-1| is at most κ max(C_s / (1
    - γ_s), C_u γ_u / (1 - γ_u)), where κ is the condition number of the adapted basis. A diagonal A attains it."""
    actual = [norm(inv(z * system.identity - system.A)) for z in (1, -1)]
    return AtMost(actual, circle_resolvent(system), unlike={"κ = 1": lambda: circle_resolvent(system.adapted)})


@claim(
    "asm8.coupled_hyperbolic",
    equations=(36,),
    kind="bound",
    constant="ours",
    cases=perturbations(),
    pinned=[
        {
            "model": twins(GivenSystem.of([[9 / 8, 8], [0, 9 / 8]], [[1, 0]], r_u=2), [[0, 0], [1 / 16, 0]]),
            "fraction": 1 / 2,
        }
    ],
    attained=[{"model": twins(GivenSystem.of(17 / 16, 1), 3 / 32), "fraction": 1.0}],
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


@claim(
    "asm8.small_eps",
    equations=(27, 197),
    kind="necessity",
    arithmetics=ROUNDED,
    pinned=[chain(2, 2.0, HIDDEN_MODE, t=12), chain(16, 2.0, HIDDEN_MODE, t=200), chain(8, 1.5, HIDDEN_MODE, t=100)],
)
def needs_a_small_coupling(model: BlockModel, t: int) -> Iterator[Evidence]:
    """A small ε is needed. Where each block hides a stable mode s, the coupling joins these into a mode s + ε λ,
    and the exact filter's variance there is (s + ε λ)^(2t). It grows without bound from an ε below 1, which is
    above the certified range."""
    hidden, s = slice(1, None, 2), entry(model.blocks[0].A, 1, 1)
    limit = detectability_limit(s, model.coupling[hidden, hidden])

    def variance(epsilon: Scalar) -> Scalar:
        return norm(iterate(model.with_epsilon(epsilon), model.identity, t)[hidden, hidden])

    for share in (number(4) / 5, number(6) / 5):
        yield agree(
            variance(share * limit), (s + share * (1 - s)) ** (2 * t), label=f"at {float(share):.1f} of the limit"
        )
    yield AtMost(Certified.of(model, (), 1, "loc").model.epsilon, limit, label="certified range", ranked=False)
    yield AtMost(limit, 1, ranked=False, label="limit", unlike={"every ε ≤ 1": lambda: AtMost(variance(1), 1)})


@claim(
    "asm8.coupled_detectable",
    equations=(37,),
    kind="bound",
    constant="ours",
    cases=weak_couplings(),
    pinned=[chain(2, 2.0, HIDDEN_MODE, fraction=1.0)],
    stacked=True,
)
def coupled_pair_is_detectable(model: BlockModel, fraction: Scalar, t: int) -> Iterator[AtMost]:
    """For a weak enough coupling, (A, H) is detectable: the uncoupled steady gain K⁰ makes A (I - K⁰ H) stable. Its
    powers obey the Gronwall bound of Lemma 48."""
    r, loc = reference_of(model.blocks), BlockNorm("loc", model.alpha)
    epsilon = fraction * certified(lambda x: x * loc.coupling * r.f * r.beta_sum < 1)
    F = analysis_factor(model, r.P0)
    B = model.with_epsilon(epsilon).A @ F
    yield AtMost(
        loc(stack(accumulate([B] * t, matmul)), model.states),
        perturbed_products(r.betas(t), epsilon * loc.coupling * r.f)[1:],
        label="powers",
    )
    yield AtMost(
        norm(B**HIGH_POWER),
        1,
        terms=1,
        ranked=False,
        label="stable",
        unlike={"every ε ≤ 1": lambda: AtMost(norm((model.A @ F) ** HIGH_POWER), 1)},
    )
