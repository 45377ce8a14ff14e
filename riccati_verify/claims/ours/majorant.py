"""From the majorant to constants for all time: its sums, its thresholds, and the bounds that dominate it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from riccati_strategies import Draw, family, weak_couplings
from riccati_verify.arithmetic import Scalar, maximum, sqrt, where
from riccati_verify.claims.cases.named import HIDDEN_MODE, NON_NORMAL
from riccati_verify.claims.cases.weak_coupling import STEP, Certified, Starts, chain
from riccati_verify.evidence import AtMost, Equal, Evidence, claim
from riccati_verify.theory.constants.localized_accuracy import Thresholds
from riccati_verify.theory.constants.majorant import NORMS, BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.constants.reference import reference_constants
from riccati_verify.theory.localized import BlockModel

HORIZON = 48


@family
def references(draw: Draw) -> dict[str, Any]:
    """As `weak_couplings`, with the name of a norm, `sharp`, and the `share` of its threshold that the start has."""
    case = weak_couplings(max_J=2).builder(draw)
    return {**case, "sharp": draw.choice(NORMS), "share": draw.pick([1 / 2, 15 / 16, 1 / 64])}


BLOCKS = [chain(2, block=block, fraction=1 / 2, share=1 / 2) for block in (None, NON_NORMAL, HIDDEN_MODE)]


@claim("thm45.level", equations=(197,), kind="bound", constant="ours", cases=references(), pinned=BLOCKS, stacked=True)
def level(model: BlockModel, starts: Starts, fraction: Scalar, sharp: str, share: Scalar, t: int) -> Iterator[Evidence]:
    """A majorant that has stood at z₋ for all time stays there. With no forcing that level exists exactly for starts
    below 𝔡*. The sums of the β_n and of their squares are those of the sequence, continued without end."""
    case = Certified.of(model, starts, fraction, sharp, share)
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


@claim(
    "thm51.uniform_t",
    equations=(61, 62, 219),
    kind="bound",
    constant="ours",
    cases=references(),
    pinned=BLOCKS,
    stacked=True,
)
def dominated(model: BlockModel, starts: Starts, fraction: Scalar, share: Scalar) -> Iterator[AtMost]:
    """Our right sides of (219), (61) and (62) are above the bounds that hold at each time, for a large or a small
    start and with or without coupling."""
    limits = Thresholds(reference_constants(model.blocks, starts), BlockNorm("loc", model.alpha))
    yield AtMost(1, limits.forgetting.growth, ranked=False, label="ρ < 1")
    forgetting, faster = limits.forgetting, 1 + STEP * (limits.forgetting.growth - 1)
    feedback = where((faster < 2) & (forgetting.squares(faster)[-1] < 1), forgetting.feedback(faster), 1)
    yield AtMost((1 + forgetting.feedback(1)) / 2, feedback, ranked=False, label="beyond 1/ρ")
    for epsilon in (0, fraction * limits.epsilon):
        bounds = replace(limits.corner, epsilon=epsilon, z0=share * limits.theta)
        y, z0 = bounds.ensemble.sequence(HORIZON), bounds.z0
        wrong = {
            "twice the rate": lambda z0=z0, epsilon=epsilon: limits.forgetting_bound(z0, epsilon, 2 * HORIZON)[::2]
        }
        yield AtMost(y, limits.forgetting_bound(z0, epsilon, HORIZON), label="(219)", unlike=wrong)
        yield AtMost(bounds.covariance_error(HORIZON), limits.covariance_bound(z0, epsilon), label="(61)")
        deviations = sum(map(sqrt, bounds.mean_variances(10**6, HORIZON)))
        yield AtMost(deviations, limits.deviation_bound(z0, epsilon, 10**6), label="(62)")
