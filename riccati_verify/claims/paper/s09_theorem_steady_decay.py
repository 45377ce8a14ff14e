"""Theorem 9: spatial decay of the stabilizing Kalman covariance."""

from collections.abc import Iterator
from itertools import accumulate
from operator import matmul
from typing import Any

import numpy as np

from riccati_strategies import (
    AnyBlockModel,
    Draw,
    GivenModel,
    GivenSystem,
    draw_block_matrix,
    family,
    stating,
    weak_couplings,
)
from riccati_strategies.blocks import ALPHAS, COUPLINGS
from riccati_verify.arithmetic import Matrix, Scalar, diagonal, inv, matrix, norm, number, stack
from riccati_verify.claims.cases.agreement import agree
from riccati_verify.claims.cases.chains import SCALAR_CHAIN, an_eighth_of_the_range, of_lengths
from riccati_verify.claims.cases.named import HIDDEN_MODE
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import (
    HIGH_POWER,
    MIXED_CHAIN,
    UNEVEN_PAIR,
    Certified,
    Starts,
    chain,
    perturbed_starts,
    saturated_kernel,
)
from riccati_verify.evidence import AtMost, Equal, Evidence, Slope, claim
from riccati_verify.theory.blocks import block_norms, decay_norm, largest_diagonal_block, partition
from riccati_verify.theory.closed_forms.chains import symmetric_steady_bias
from riccati_verify.theory.closed_forms.coupled import steady_deviation, uncoupled_steady_state
from riccati_verify.theory.constants.majorant import NORMS, BlockNorm, Majorant
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import closed_loop, iterate, propagators, riccati, trajectory
from riccati_verify.theory.system import SplitSystem


@family
@stating(lambda: {"model": AnyBlockModel(symmetric=True)})
def symmetric_chains(draw: Draw) -> dict[str, Any]:
    """Scalar blocks with H = R = 1 and a symmetric coupling, too weak to move a mode inside the circle."""
    J, alpha = draw.dimension(1, 4), draw.choice(ALPHAS)
    one = draw.eye(1)
    blocks = tuple(GivenSystem(draw.pick([2, -2, 3, 7 / 4, -5 / 2], 1, 1), one, one, one, one, 1) for _ in range(J))
    upper = np.triu(draw_block_matrix(draw, [1] * J, [1] * J, saturated_kernel(alpha, J), draw.choice(COUPLINGS)))
    model = GivenModel(blocks, upper + upper.mT, alpha, 1.0)
    return {"model": model, "fraction": draw.pick([1 / 2, 1, 1 / 8, 1 / 64]), "norm_name": draw.choice(NORMS)}


@claim("thm9.symmetric", cases=symmetric_chains())
def symmetric_closed_form(model: BlockModel) -> Iterator[Equal]:
    """For a symmetric A and H = R = I, A² - I is a fixed point of Φ, and its closed loop is A^-1."""
    P, B = model.A**2 - model.identity, inv(model.A)
    yield Equal(riccati(model, P), P, unlike={"D² - I": lambda: model.D**2 - model.identity})
    yield Equal(closed_loop(model, P), B, terms=model.A, label="closed loop")


@claim(
    "thm9.exists",
    equations=(241, 242, 243, 244),
    kind="bound",
    constant="ours",
    cases=weak_couplings(),
    pinned=[chain(2, 2.0, HIDDEN_MODE)],
    stacked=True,
)
def exists(model: BlockModel, fraction: Scalar) -> Iterator[Evidence]:
    """For ε in a range that does not depend on J, Φ has a fixed point within O(ε) of the uncoupled one in the decay
    norm, and its closed loop is stable."""
    case = Certified.of(model, (), fraction, "decay", stable=True)
    steady, r = case.steady, case.reference

    def stabilizes(model: BlockModel, P: Matrix, **unlike: Any) -> AtMost:
        return AtMost(
            norm(closed_loop(model, P) ** HIGH_POWER), 1, terms=1, ranked=False, label="stable", unlike=unlike
        )

    yield agree(steady.forecast(case.model), steady.Z, terms=(r.a * r.f) ** 2 * steady.Z, label="fixed point")
    yield AtMost(case.size(steady.Z), case.majorant.level, label="distance")
    yield stabilizes(case.model, steady.P, **{"every ε ≤ 1": lambda: stabilizes(model, iterate(model, r.P0, 8))})


@claim(
    "thm9.unique",
    kind="bound",
    constant="ours",
    cases=symmetric_chains(),
    pinned=[chain(3, fraction=1 / 2, norm_name="decay")],
    attained=[chain(1, fraction=0.0)],
)
def unique(model: BlockModel, fraction: Scalar, norm_name: str) -> Iterator[Evidence]:
    """The stabilizing fixed point is the only one within an explicit radius of the uncoupled one, in either norm. A
    symmetric model has one fixed point for each set of its modes; those that leave out one mode, or the first few, are
    checked to lie outside."""
    case = Certified.of(model, (), fraction, norm_name)
    values, V = case.model.A.eigh()
    kept = 1 - np.vstack([np.eye(model.J, dtype=int), np.tri(model.J, dtype=int)])
    others = V @ diagonal(kept * (values**2 - 1)) @ V.T
    outer, distances = case.majorant.roots[1], case.size(others - case.reference.P0)
    yield agree(riccati(case.model, others), others, terms=case.reference.P0, label="fixed points")
    yield AtMost(outer, distances, unlike={"radius 1.01 z₊": lambda: AtMost(outer * 101 / 100, distances)})


@claim(
    "thm9.perturbation",
    equations=(39,),
    kind="bound",
    constant="ours",
    cases=weak_couplings(),
    pinned=[chain(2)],
    stacked=True,
)
def perturbation(model: BlockModel, fraction: Scalar) -> Iterator[AtMost]:
    """In the decay norm, the steady covariance, gain and closed loop are each within C ε of the uncoupled ones, with
    explicit constants that do not depend on J."""
    case = Certified.of(model, (), fraction, "decay")
    steady, majorant, z = case.steady, case.majorant, case.majorant.level
    for name, actual, bound in [
        ("P", case.size(steady.Z), z),
        ("K", case.gain_size(steady.gain), majorant.gain_error(z)),
        ("B", case.size(steady.closed_loop(case.model)), majorant.closed_loop_error(z)),
    ]:
        yield AtMost(actual, bound, label=name, unlike={f"{name} moves by O(ε²)": bound * case.model.epsilon})


@claim(
    "thm9.decay",
    equations=(40,),
    kind="bound",
    constant="ours",
    cases=weak_couplings(min_J=3, max_J=8, max_d_y=1),
    pinned=[chain(4, 2.0)],
    stacked=True,
)
def decay(model: BlockModel, fraction: Scalar) -> AtMost:
    """The off-diagonal blocks of the steady covariance obey |(P∞)_jk| ≤ C ε (1 + |j - k|)^-α, where C does not depend
    on J."""
    case = Certified.of(model, (), fraction, "decay")
    blocks, z, alpha = block_norms(case.steady.P, model.states), case.majorant.level, model.alpha
    distances = range(1, model.J)
    return AtMost(
        [blocks.diagonal(d, -2, -1).max(axis=-1) for d in distances],
        [z * number(1 + d) ** -alpha for d in distances],
        unlike={
            "exponent α + 1/2": lambda: [z * number(1 + d) ** -(alpha + 0.5) for d in distances],
            "exponential decay": lambda: [z * number(2) ** (-alpha * d) for d in distances],
        },
    )


@claim("thm9.diagonal", equations=(41,), kind="rate", pinned=[UNEVEN_PAIR, MIXED_CHAIN])
def diagonal_order(model: BlockModel) -> Slope:
    """The diagonal blocks of P∞ - P⁰∞ are of order ε², which is sharper than the O(ε) of (41)."""
    P0, epsilons = uncoupled_steady_state(model), [number(4) ** -k for k in range(3, 7)]
    biases = [steady_deviation(model.with_epsilon(epsilon), P0).Z for epsilon in epsilons]
    return Slope(
        epsilons, [largest_diagonal_block(Z, model.states) for Z in biases], 2, along="ε", unlike={"order ε": 1}
    )


@claim(
    "thm9.convergence",
    equations=(42, 43, 243),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(max_t=8),
    pinned=[chain(2, share=1 / 64)],
    stacked=True,
)
def convergence(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> AtMost:
    """The Kalman covariance converges to P∞ geometrically, in either norm and uniformly in J: |P_t - P∞| ≤ c² u_t² |P_0
    - P∞|. Here u_t is our bound on a product of t closed-loop factors, and c is the norm's constant for products."""
    case = Certified.of(model, starts, fraction, norm_name, share, stable=True)
    P0, Z0, u = case.reference.P0, case.discrepancy(direction), case.majorant.products(t)[1:]
    steady = steady_deviation(case.model, uncoupled_steady_state(model) if starts else P0)
    start, B = P0 - steady.centre.P + Z0 - steady.Z, closed_loop(case.model, steady.P)
    # The difference formula (73) has no cancellation.
    left, right = propagators(case.model, P0 + Z0, t)[1:], accumulate([B] * t, matmul)
    bound = (case.norm.c * u) ** 2 * case.size(start)
    return AtMost(case.size(stack(left) @ start @ stack(right).T), bound, unlike={"u_t³": lambda: bound * u})


@claim("thm9.convergence_rate", equations=(43,), kind="rate", pinned=[chain(2, 2.0), chain(4, 1.5)])
def convergence_rate(model: BlockModel) -> Slope:
    """The distance of P_t from P∞ falls like ρ(B∞)^(2t). In a symmetric model, ρ(B∞) = |A^-1|."""
    rho, times = norm(inv(model.A)), (10, 16, 22, 28)
    flow, steady = trajectory(model, 4 * model.identity, times[-1]), model.A**2 - model.identity
    return Slope(
        [rho**t for t in times], [norm(flow[t] - steady) for t in times], 2, along="ρ^t", unlike={"ρ^t": 1, "ρ^(3t)": 3}
    )


@claim(
    "thm9.uniform_J",
    equations=(39, 40, 44),
    kind="bound",
    constant="ours",
    pinned=[
        *of_lengths((1, 2, 4, 16, 64, 256, 1024), 2.0, SCALAR_CHAIN),
        *of_lengths((4, 256), 4.0, SCALAR_CHAIN),
        *of_lengths((4, 256), 1.125, SCALAR_CHAIN),
    ],
)
def steady_state_for_every_length(block: SplitSystem, alpha: Scalar, J: int) -> Iterator[AtMost]:
    """For A = a I + ε 𝓔 with the strongest symmetric coupling, P∞ - P⁰∞ = 2 a ε 𝓔 + ε² 𝓔². It and its second
    term obey the bounds of Theorem 9 and Proposition 10 with the same constants from J = 1 to J = 1,024."""
    r, size = reference_of([block]), BlockNorm("decay", alpha)
    epsilon, states = an_eighth_of_the_range(r, size), partition([1] * J)
    majorant, E = Majorant.exact_filter(r, size, epsilon), epsilon * matrix(saturated_kernel(float(alpha), J))
    Z, z = symmetric_steady_bias(r.a, E), majorant.level
    yield AtMost(
        size(Z, states),
        z,
        terms=z,
        unlike={"exponent α + 1/2": lambda: AtMost(decay_norm(Z, alpha + 0.5, states), z, terms=z)},
    )
    yield AtMost(size(Z - 2 * r.a * E, states), z - r.Lambda * majorant.first_order, terms=z, label="remainder")
