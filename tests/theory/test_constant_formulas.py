"""Our constants against a second writing of their formulas. This guards against slips of the pen, and no more.

Such a check cannot find a wrong derivation, so none of these counts among the claims of the audit.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pytest

from riccati_strategies import Draw, family, trajectories
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    entry,
    exp,
    eye,
    log,
    maximum,
    minimum,
    norm,
    sqrt,
    where,
)
from riccati_verify.claims.cases.gaussian import standard_blocks, wide_sizes
from riccati_verify.claims.cases.weak_coupling import STEP, Certified, Starts
from riccati_verify.claims.ours.majorant import BLOCKS, HORIZON, references
from riccati_verify.claims.ours.reference_flow import LATE_SWING
from riccati_verify.claims.ours.scalar_worst_cases import draw_scalar_block, scalar_system
from riccati_verify.evidence import AtMost, Equal, Evidence, claim
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim
from riccati_verify.theory.constants.accuracy import gaussian_scale
from riccati_verify.theory.constants.gaussian_maximum import (
    moment_bound,
    moment_scale,
    tail_radius,
)
from riccati_verify.theory.constants.localized_accuracy import ProofConstants, Thresholds
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.constants.mean_errors import InnovationBounds
from riccati_verify.theory.constants.reference import SETTLED, Centre, reference_constants
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import (
    closed_loop,
)
from riccati_verify.theory.sampling import (
    relative_mean_scale,
    retained_variance,
    sharp_covariance_scale,
)
from riccati_verify.theory.steady import steady_state, stein
from riccati_verify.theory.system import SplitSystem


@claim("prop33.budget", equations=(19, 156, 157, 158), kind="bound", constant="ours", cases=wide_sizes(), stacked=True)
def initialization_budget(r_eff: Scalar, r_u: Scalar, N: Scalar, L: Scalar) -> Iterator[Equal]:
    """A 1-Lipschitz function of standard Gaussians exceeds its mean by u with probability at most exp(-u²/2). By that
    bound, μ_N, the factor in (158), 2k + k² and ξ̄ each spend exactly their δ/4."""
    delta, n = 4 * exp(-L), N + 16 * (r_u + L)  # so many that the factor in (158) is positive
    k = sqrt(1 + sharp_covariance_scale(r_eff, N, delta)) - 1
    for label, sides, distance, mean in [
        ("μ_N", 1, sqrt(N) * relative_mean_scale(r_eff, N, delta), sqrt(r_eff)),
        ("(158)", 1, sqrt(n) * (1 - sqrt(retained_variance(r_u, n + 1, delta))), sqrt(r_u)),
        ("2k + k²", 2, sqrt(N - 1) * k, sqrt(r_eff) + 1 / sqrt(2)),
        ("ξ̄", 2, gaussian_scale(r_eff * r_u, r_u, delta) / sqrt(r_u), sqrt(r_eff)),  # Lévy's inequality doubles it
    ]:
        u, wrong = distance - mean, {"one tail where there are two": L - log(sides)}
        yield Equal(u**2 / 2 - log(sides), L, terms=distance**2 + sqrt(n) * u, label=label, unlike=wrong)


@family
def innovation_sizes(draw: Draw) -> dict[str, Any]:
    M, x, beta = (draw.pick(range(1, 64)) / unit for unit in (8, 2, 64))
    return {"M": M, "tau": M * draw.pick([1, 5 / 4, 3, 100]), "beta": beta, "x": x}


@claim("lem36.budget", equations=(82, 172), kind="bound", constant="paper", cases=innovation_sizes(), stacked=True)
def weighted_budget(M: Scalar, tau: Scalar, beta: Scalar, x: Scalar) -> Iterator[Equal]:
    """The sum of β^t |ι_t| has a mean of at most √τ_ι Σ β^t, and the Lipschitz constant σ = √(M_ι Σ β^(2t)). At (172),
    Gaussian concentration spends exactly δ, and C_β is the larger of that mean and √2 σ."""
    bounds, I = InnovationBounds(M, tau), eye(1)
    mean, variance = entry(stein(sqrt(beta) * I, sqrt(tau) * I)), entry(stein(beta * I, M * I))
    radius = bounds.weighted_sum(beta, exp(-x))
    yield Equal((radius - mean) ** 2, 2 * variance * x, terms=radius**2, unlike={"σ² = M_ι": 2 * M * x})
    yield Equal(bounds.C_beta(beta), maximum([mean, sqrt(2 * variance)]), label="C_β")


@claim("lem54.budget", equations=(229,), kind="bound", constant="ours", cases=standard_blocks(), stacked=True)
def maximum_budget(size: int, J: int, M: Scalar, q: Scalar, x: Scalar) -> Iterator[Equal]:
    """By Gaussian concentration, a block is longer than √τ + u with probability at most exp(-u² / 2M). That is e^-x
    at the radius of the tail bound, exp(-max(1, q/2)) / J at our bound on the moment, and √(e^-q / 2J) at (229)."""
    tau = size * M

    def exponent(radius: Scalar) -> Scalar:
        return (radius - sqrt(tau)) ** 2 / (2 * M)

    yield Equal(exponent(tail_radius(tau, M, x)), x, terms=size, label="tail")
    refined, wrong = exponent(moment_bound(tau, M, q, J)) - log(J), {"q/2 for every q": q / 2}
    yield Equal(refined, maximum([1, q / 2]), terms=size + log(J), label="moment", unlike=wrong)
    yield Equal(2 * exponent(moment_scale(tau, M, q, J)), q + log(2 * J), terms=size, label="(229)")


@claim(
    "ref.tail",
    equations=(34, 180),
    kind="bound",
    constant="ours",
    cases=trajectories(admissible=True, max_d=2, min_gap=1 / 8),
    pinned=[LATE_SWING],
)
def constants_by_closed_forms(system: SplitSystem, P: Matrix) -> Iterator[Equal]:
    """The closed forms of Theorem 19 give the same p, s, k, w, f and ψ: each is the larger of its values up to the
    first time at which the flow is proved to stay within δ ≤ 0.03 / ν of P∞, and of the tail bound from there."""
    r, flow = reference_constants([system], [P]), Trajectory.of(system, P)
    steady, limit = flow.steady, Centre.at(system, flow.steady.P)
    gain = norm(stein(closed_loop(system, steady.P), system.identity))
    for T in count():
        x = steady.nu * flow.at(flow.clock.at(T)).distance
        if x < 1 and gain * x / (1 - x) <= SETTLED:
            break
    delta = gain * x / (1 - x) / steady.nu
    q, above = 1 / (1 - steady.nu * delta), steady.P + delta * system.identity
    tails = [norm(above), norm(limit.S) + norm(system.H @ (above - steady.P) @ system.H.T)]
    tails += [q * norm(part) for part in (limit.weight, limit.G, limit.F)]
    tails += [norm(limit.Psi) + q * norm(limit.F @ (above - steady.P) @ limit.F.T)]
    window = [norm(part).max() for part in Centre.at(system, flow.at(flow.clock.up_to(T)).P)]
    ours, expected = [r.p, r.s, r.k, r.w, r.f, r.psi], list(map(maximum, zip(window, tails, strict=True)))
    yield Equal(ours, expected, unlike={"no tail bound": window})
    yield Equal(r.P0, P, label="start")


@claim("thm45.level", equations=(197,), kind="bound", constant="ours", cases=references(), pinned=BLOCKS, stacked=True)
def level(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, share: Scalar, t: int
) -> Iterator[Evidence]:
    """A majorant that has stood at z₋ for all time stays there. With no forcing that level exists exactly for starts
    below 𝔡*. The sums of the β_n and of their squares are those of the sequence, continued without end."""
    case = Certified.of(model, starts, fraction, norm_name, share)
    r, majorant, z = case.reference, case.majorant, case.majorant.level
    betas = r.betas(2 * (len(r.head) - 1))
    for total, x in (r.beta_sum, betas), (r.Lambda, betas**2):
        yield Equal(total, x[:-1].sum(axis=0) + x[-1] * total, label="sum", unlike={"no tail": x[:-1].sum(axis=0)})
    fed_back = (r.Lambda - 1) * (majorant.n(z) - z) + r.Lambda * majorant.forcing(z)
    yield Equal(z, majorant.z0 * betas.max(axis=0) ** 2 + fed_back, terms=r.Lambda * z, label="z₋")

    threshold = largest_start(r, case.norm.c)
    found = certified(lambda x: Majorant.exact_filter(r, case.norm, 0, x * threshold / (share * 0.9)).admissible)
    yield AtMost([found, share * 0.9], [share * 0.9, STEP * found], ranked=False, label="𝔡*")
    yield Equal(
        [largest_start(r), certified(lambda x: x <= 1)], [threshold * case.norm.c, 1], label="𝔡* in the loc norm"
    )

    steady = replace(majorant, z0=0)
    linear = steady.first_order * np.cumsum(r.betas(t - 1) ** 2, axis=0)
    yield Equal(list(steady.sequence(t)[1:]), list(linear + steady.remainders(t)), label="first order")


@claim(
    "thm51.thresholds", equations=(217,), kind="bound", constant="ours", cases=references(), pinned=BLOCKS, stacked=True
)
def thresholds(model: BlockModel, starts: Starts) -> Iterator[Evidence]:
    """ϑ_emp is the largest start, up to 𝔡*/2, whose level at ε = 0 is bounded by one with a loop gain of 1/4. ε_0 is
    the largest ε ≤ 1, to 0.1%, that keeps the sum of the closed-loop products within twice the reference's."""
    r = reference_constants(model.blocks, starts)
    limits = Thresholds(r, BlockNorm("loc", model.alpha))
    alone, ceiling = replace(limits.corner, epsilon=0).ensemble, 2 * r.peak**2 * limits.theta
    yield AtMost(alone.level, ceiling, label="level at ε = 0", unlike={"the level is the peak": ceiling / 2})
    binding = maximum([2 * limits.theta / largest_start(r), 4 * alone.closed_loop_error(ceiling) * r.beta_sum])
    yield Equal(binding, 1, label="ϑ_emp")
    majorant = limits.corner.ensemble
    yield AtMost(majorant.products(HORIZON).sum(axis=0), 2 * r.beta_sum, label="Σ u_n")
    yield AtMost(majorant.product_sum, 2 * r.beta_sum, label="Σ u_n, to the end")
    beyond = replace(limits.corner, epsilon=STEP * limits.epsilon).ensemble
    gain = where(beyond.admissible & (limits.epsilon < 1), beyond.loop_gain, 1)
    yield AtMost(1 / 2, gain, ranked=False, label="beyond ε_0")


@family
def unequal_scalars(draw: Draw) -> dict[str, Any]:
    return {
        "blocks": tuple(tuple(draw_scalar_block(draw).values()) for _ in range(draw.size(1, 3))),
        "t": draw.horizon(1, 5),
    }


@claim(
    "thm51.proof_constants",
    equations=(183, 189, 222, 223, 225),
    kind="bound",
    constant="paper",
    cases=unequal_scalars(),
    stacked=True,
)
def constants_of_the_proof(blocks: tuple, t: int) -> Iterator[Equal]:
    """On scalar blocks, C_Φ, λ and c_ζ are attained at the ends of the narrowest class that (180) allows. The right
    side of (225) obeys x' = λ x + C_Φ c_ζ ε, and at the thresholds (222) it starts from ϑ_loc / 4."""
    systems = [scalar_system(*block) for block in blocks]
    proof, steady = ProofConstants.of(systems), [steady_state(system) for system in systems]
    p_loc, p_bar_loc = 2 * proof.radius, 2 * maximum(map(entry, steady))
    yield Equal(2 * p_loc, minimum(map(entry, steady)), label="(180) and (189)")
    from_below = maximum(Trajectory.of(system, p_loc * eye(1)).steady_factor for system in systems)
    yield Equal(proof.C, from_below**2, label="C_Φ", unlike={"one closed-loop product for two": from_below})
    yield Equal(proof.rate, maximum(map(entry, map(closed_loop, systems, steady))) ** 2, terms=1, label="λ")
    yield Equal(proof.defect, maximum(((a + 1) ** 2 - a**2) * p_bar_loc for a, _, _ in blocks), label="c_ζ")
    theta, epsilon = proof.thresholds
    yield Equal([proof.bound(theta, 0, 0), proof.bound(0, epsilon, 0)], [proof.radius / 8] * 2, label="(222)")
    before, after = (proof.bound(theta, epsilon, s) for s in (t - 1, t))
    yield Equal(after, proof.rate * before + proof.C * proof.defect * epsilon, label="(225)")


@pytest.mark.parametrize(
    "check",
    [
        initialization_budget,
        weighted_budget,
        maximum_budget,
        constants_by_closed_forms,
        level,
        thresholds,
        constants_of_the_proof,
    ],
    ids=lambda check: check.id,
)
def test_both_writings_agree(check):
    record = audit_claim(check, PROFILES["quick"], seed=0)
    assert (record.status, record.reason) == ("holds", "")
