"""From the majorant to constants for all time: its sums, its thresholds, and the bounds that dominate it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from riccati_strategies import Draw, family, weak_couplings
from riccati_verify.arithmetic import Scalar, sqrt, where
from riccati_verify.claims.cases.named import HIDDEN_MODE, NON_NORMAL
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import STEP, Starts, chain
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.localized_accuracy import Thresholds
from riccati_verify.theory.constants.majorant import NORMS, BlockNorm
from riccati_verify.theory.localized import BlockModel

HORIZON = 48


@family
def references(draw: Draw) -> dict[str, Any]:
    """As `weak_couplings`, with a `norm_name` and the `share` of its threshold that the start has."""
    case = weak_couplings(max_J=2).builder(draw)
    return {**case, "norm_name": draw.choice(NORMS), "share": draw.pick([1 / 2, 15 / 16, 1 / 64])}


BLOCKS = [chain(2, block=block, fraction=1 / 2, share=1 / 2) for block in (None, NON_NORMAL, HIDDEN_MODE)]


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
    """Our right sides of (219), (61) and (62), which do not depend on time, lie above our sharper bounds at each time,
    for a large or a small initial error and with or without coupling."""
    limits = Thresholds(reference_of(model.blocks, starts), BlockNorm("loc", model.alpha))
    yield AtMost(1, limits.forgetting.growth, ranked=False, label="ρ < 1")
    forgetting, faster = limits.forgetting, 1 + STEP * (limits.forgetting.growth - 1)
    feedback = where((faster < 2) & (forgetting.squares(faster)[-1] < 1), forgetting.feedback(faster), 1)
    yield AtMost((1 + forgetting.feedback(1)) / 2, feedback, ranked=False, label="beyond 1/ρ")
    for epsilon in (0, fraction * limits.epsilon):
        bounds = replace(limits.corner, epsilon=epsilon, z0=share * limits.theta)
        y, z0 = bounds.ensemble.sequence(HORIZON), bounds.z0
        wrong = {
            "twice the rate": lambda z0=z0, epsilon=epsilon: limits.forgetting.bound(z0, epsilon, 2 * HORIZON)[::2]
        }
        yield AtMost(y, limits.forgetting.bound(z0, epsilon, HORIZON), label="(219)", unlike=wrong)
        yield AtMost(bounds.covariance_error(HORIZON), limits.covariance_bound(z0, epsilon), label="(61)")
        deviations = sum(map(sqrt, bounds.mean_variances(10**6, HORIZON)))
        yield AtMost(deviations, limits.deviation_bound(z0, epsilon, 10**6), label="(62)")
