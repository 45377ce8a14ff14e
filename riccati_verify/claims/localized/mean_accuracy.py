"""Theorem 14 and Proposition 23: time-uniform accuracy of the localized mean."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, log, matrix, maximum, norm, number, sqrt, stack, trace
from riccati_verify.claims.localized.ensemble_cases import (
    BIAS_ALONE,
    SAMPLING_ALONE,
    SATURATED,
    Experiment,
    Setting,
    certified_ensembles,
    chain_of,
    pinned_chain,
)
from riccati_verify.claims.localized.weak_coupling import NON_NORMAL
from riccati_verify.evidence import AtMost, Correction, Restatement, Slope, claim
from riccati_verify.theory.blocks import diagonal_blocks, loc_norm
from riccati_verify.theory.closed_forms.comparison import Comparison
from riccati_verify.theory.closed_forms.two_blocks import TwoBlocks
from riccati_verify.theory.constants.gaussian_maximum import maximum_moment, moment_bound, moment_scale
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import gain, innovation_covariance


@family
def certified_moments(draw: Draw) -> dict[str, Any]:
    """Also the order `q` of a moment, and the `N` that scales the initial mean error."""
    case = certified_ensembles(max_t=5).builder(draw)
    return {**case, "q": draw.pick([1, 2, 4, 32]), "N": draw.choice([10**16, 10**8, 100])}


@claim(
    "lem55.moment",
    equations=(96, 98, 231, 233),
    kind="bound",
    constant="ours",
    cases=certified_moments(),
    pinned=[{**pinned_chain(chain_of(3), 3, fraction=1, offset=0), "q": 1.0}],
    stacked=True,
    correction=Correction(
        reading="I_q is independent of J",
        on={**BIAS_ALONE, "q": 1.0},
        note="Loose wording only. Of the constants in (231), M and τ are bounded independently of J, while I_q "
        "contains log 2J by its definition. The proof of Theorem 14 keeps that factor, and is unaffected.",
    ),
)
def innovations(model: BlockModel, t: int, setting: Setting, q: Scalar) -> Iterator[AtMost]:
    """Each diagonal block of S_t has norm at most M = sup |S_t^0| + h² z₋, and so trace at most τ = d_(y,loc) M.
    Neither depends on J; by Lemma 54 the innovations have moments at most √2 [√τ + √(M (q + log 2J))]."""
    setup = Experiment(model, t, *setting)
    bounds, size = setup.accuracy, max(block.d_y for block in model.blocks)
    blocks = diagonal_blocks(innovation_covariance(model, setup.run.exact), model.sensors)
    norms, tau, M = maximum(map(norm, blocks)), maximum(map(trace, blocks)), bounds.innovation
    yield AtMost(norms, M, label="M", unlike={"the uncoupled value of M": lambda: bounds.reference.s})
    scale = moment_scale(size * M, M, q, model.J)
    yield AtMost(
        moment_bound(tau, norms, q, model.J),
        sqrt(number(2)) * scale,
        label="(233)",
        unlike={"I_q is independent of J": lambda: AtMost(scale, moment_scale(size * M, M, q, 1))},
    )


@claim(
    "prop56.sampling",
    equations=(99, 234, 236),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(min_offset=2**-10),
    attained=[SAMPLING_ALONE],
    stacked=True,
)
def sampling_part(model: BlockModel, t: int, setting: Setting) -> AtMost:
    """|Γ^sam_t|_loc ≤ f k n(y_t), where y_t is the majorant with no coupling: it starts at e_0 and decays
    geometrically."""
    setup = Experiment(model, t, *setting)
    run, majorant = setup.run, replace(setup.accuracy, epsilon=0).ensemble
    bound = majorant.gain_error(majorant.sequence(t))
    return AtMost(
        run.gain_distance(gain(model, run.uncoupled(run.P_N)), gain(model, run.reference)),
        bound,
        terms=majorant.reference.p * majorant.reference.k,
        unlike={
            "it vanishes at t = 0": lambda: np.concatenate([0 * bound[:1], bound[1:]]),
            "three closed-loop products for two": lambda: bound * majorant.reference.betas(t),
        },
    )


@claim(
    "prop56.localization",
    equations=(99, 235, 237, 238),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[{**BIAS_ALONE, "t": 6}, SATURATED],
    stacked=True,
)
def localization_part(model: BlockModel, t: int, setting: Setting) -> Iterator[AtMost]:
    """|Γ^loc_t|_loc ≤ C ε, whatever the sampling error e_0 ≤ ϑ_emp. The whole gain error is at most γ_t, the sum of
    f k n(y_t) over the majorants of the ensemble and of the exact filter."""
    setup = Experiment(model, t, *setting)
    run, bounds = setup.run, setup.accuracy
    K, sampling = gain(model, run.exact), gain(model, run.uncoupled(run.P_N)) - gain(model, run.reference)
    bound, size = bounds.localization_gain_error, bounds.reference.p * bounds.reference.k
    yield AtMost(
        run.gain_distance(run.gains, K + sampling)[1:],
        bound,
        terms=size,
        label="(237)",
        unlike={"order ε²": lambda: bound * bounds.epsilon, "it decays": lambda: bound * bounds.reference.betas(t)[1:]},
    )
    yield AtMost(run.gain_distance(run.gains, K)[1:], bounds.gain_error(t)[1:], terms=size, label="γ_t")


@claim(
    "lem57.stability",
    equations=(100, 239),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[SAMPLING_ALONE, pinned_chain(chain_of(2), 2, fraction=1, offset=0), SATURATED],
    stacked=True,
)
def closed_loop_products(model: BlockModel, t: int, setting: Setting) -> AtMost:
    """Every product of n consecutive factors A (I - K^(N,loc)_s H) has loc norm at most u_n, a Gronwall bound that
    decays geometrically and is the same for all J and N."""
    setup = Experiment(model, t, *setting)
    A, bounds = setup.model.A, setup.accuracy
    factors = A @ (model.identity - setup.run.gains @ model.H)

    def largest(factors: Matrix) -> list[Scalar]:
        products, norms = factors, []
        for n in range(1, t + 1):
            norms.append(loc_norm(products, model.states).max(axis=0))
            products = matrix(factors.entries[n:]) @ matrix(products.entries[:-1])
        return norms

    u = bounds.ensemble.products(t)[1:]
    return AtMost(
        largest(factors),
        u,
        unlike={
            "A for the closed loop": lambda: AtMost(largest(stack([A] * (t + 1))), u),
            "the bound of the reference flow": lambda: bounds.reference.betas(t)[1:],
        },
    )


@claim(
    "thm14.bound",
    equations=(62, 97, 104, 105),
    kind="bound",
    constant="ours",
    cases=certified_moments(),
    pinned=[
        {**case, "q": 2.0, "N": N} for case, N in [(BIAS_ALONE, 10**16), (SAMPLING_ALONE, 10**16), (SATURATED, 100)]
    ],
    stacked=True,
)
def mean_error(model: BlockModel, t: int, setting: Setting, q: Scalar, N: int) -> Iterator[AtMost]:
    """Given the anomalies, the forecast mean error has covariance at most u_t² p̄_0/N + (a + ε)² M Σ u_(t-1-s)² γ_s².
    With Lemma 54, the two moments of (62) sum to at most C √(q + log 2J) (N^(-1/2) + e_0 + ε)."""
    setup = Experiment(model, t, *setting)
    bounds, errors = setup.accuracy, setup.run.mean_errors(setup.run.P / N)
    deviations = [sqrt(norm(Sigma))[1:] for Sigma in errors]

    def bound(N: Scalar = N, **changes: Scalar) -> list[Scalar]:
        return [sqrt(variances)[1:] for variances in replace(bounds, **changes).mean_variances(N, t)]

    yield AtMost(
        deviations,
        bound(),
        label="standard deviations",
        unlike={
            "no ε term": lambda: bound(epsilon=0),
            "no term in e_0": lambda: bound(z0=0),
            "1/N for N^(-1/2)": lambda: bound(number(N) ** 2),
        },
    )
    blocks = [diagonal_blocks(Sigma, model.states) for Sigma in errors]
    moments = sum(moment_bound(maximum(map(trace, B)), maximum(map(norm, B)), q, model.J) for B in blocks)
    per_deviation = sqrt(2 * (q + log(2 * model.J))) * (1 + sqrt(max(block.d for block in model.blocks)))
    yield AtMost(moments, per_deviation * setup.thresholds.deviation_bound(bounds.z0, bounds.epsilon, N), label="(62)")


@claim(
    "thm14.rates",
    equations=(62,),
    kind="rate",
    pinned=[
        {"model": model, "t": t}
        for model, t in [(chain_of(2), 2), (chain_of(3, block=NON_NORMAL), 12), (chain_of(16, alpha=1.5), 20)]
    ],
)
def rates(model: BlockModel, t: int) -> Iterator[Slope]:
    """The standard deviation of a block's mean error is of order ε for an infinite ensemble, and of order N^(-1/2)
    without coupling, where the sample covariance is off by N^(-1/2)."""
    I, scales = model.identity, [number(1) / 4**k for k in range(4, 8)]

    def deviation(epsilon: Scalar, root_N: Scalar) -> Scalar:
        run = Comparison(model.with_epsilon(epsilon), I * (1 + root_N), I, t)
        return sqrt(run.largest_block(run.mean_errors(I * root_N**2).forecast)[-1])

    yield Slope(scales, [deviation(x, 0) for x in scales], 1, along="ε", label="ε", unlike={"order ε²": 2})
    sizes = [1 / x**2 for x in scales]
    yield Slope(sizes, [deviation(0, x) for x in scales], -1 / 2, label="N", unlike={"order 1/N": -1})


@claim("thm14.rate_J", equations=(62,), kind="rate", pinned=[{"a": 3 / 2, "e": 1 / 16, "q": 2.0}])
def steady_rates(a: Scalar, e: Scalar, q: Scalar) -> Iterator[Slope]:
    """On J/2 separate pairs of coupled blocks the steady mean error has an exact law. Its moments in the block
    maximum grow like √(log J), from J = 2 to 2^64, and are of order e."""
    deviation, exponents = sqrt(TwoBlocks(a, e).mean_error_variance), (1, 4, 16, 64)
    moments = [deviation * maximum_moment(1, q, 2 ** (k - 1)) for k in exponents]
    yield Slope(exponents, moments, 1 / 2, along="log₂ J", label="log J", unlike={"like log J": 1, "bounded in J": 0})
    couplings = [e / 4**k for k in range(4)]
    deviations = [sqrt(TwoBlocks(a, x).mean_error_variance) for x in couplings]
    yield Slope(couplings, deviations, 1, label="e", unlike={"order ε²": 2})


sharper = Restatement(
    "rem15.sharper",
    "The sharper estimate (105) keeps the initial mean, the gain error and the innovations apart.",
    of=("thm14.bound",),
    equations=(105,),
)

parts = Restatement(
    "prop23.parts",
    "The moments of the initial mean and the innovations, the split of the gain error, and the closed loop's decay.",
    of=("eq232.*", "lem55.*", "prop56.*", "lem57.*"),
    equations=(97, 98, 99, 100),
)
