"""Theorem 14: time-uniform localized mean accuracy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riccati_strategies import localized_runs
from riccati_verify.arithmetic import Matrix, Scalar, entry, maximum, norm, number, ordered_product, sqrt, total, trace
from riccati_verify.claims.cases.blocks import LONG_RUN, Data, printed_analysis
from riccati_verify.claims.cases.ensembles import (
    BIAS_ALONE,
    SAMPLING_ALONE,
    SATURATED,
    CertifiedEnsemble,
    certified_moments,
    chain_of,
)
from riccati_verify.claims.cases.large import MATRIX_BLOCKS, SCALAR_BLOCKS, long_runs_of, mean_outcomes
from riccati_verify.claims.cases.named import NON_NORMAL
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, Evidence, Rarely, Slope, claim
from riccati_verify.theory.blocks import diagonal_blocks, kernel
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.closed_forms.localized_flow import mean_errors
from riccati_verify.theory.closed_forms.two_blocks import TwoBlocks, from_modes
from riccati_verify.theory.constants.gaussian_maximum import maximum_moment, moment_bound, scalar_maximum_moment
from riccati_verify.theory.constants.localized_accuracy import Thresholds, local_covariance_scale, local_size_threshold
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.ensemble import Ensemble, ensemble_filter, ensemble_forecast
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.localized import BlockModel, localized_gain
from riccati_verify.theory.riccati import gain
from riccati_verify.theory.system import SplitSystem


@claim(
    "thm14.recursion",
    equations=(101, 102, 103),
    cases=localized_runs(max_t=1, max_J=2, max_N=3),
    pinned=[LONG_RUN],
    arithmetics=HIGH_PRECISION,
)
def error_recursion(model: BlockModel, members: Matrix, m: Matrix, P: Matrix, observations: Data) -> Iterator[Equal]:
    """The mean of Algorithm 2 differs from the Kalman mean by e_t = (I - K_t^N H) ê_t + (K_t^N - K_t) ι_t after the
    analysis and by ê_(t+1) = A e_t after the forecast; unrolled, that is the sum (103)."""
    A, H, first = model.A, model.H, Ensemble.of(members)
    run = ensemble_filter(model, first, observations, printed_analysis)
    runs = run, kalman_filter(model, Gaussian(m, P), observations)
    factors, drives, terms = [], [], (members, m, *observations)
    for y, (forecast, analysed), (prior, posterior) in zip(observations, *runs, strict=True):
        K_N = localized_gain(model, forecast)
        factors.append(model.identity - K_N @ H)
        drives.append((K_N - gain(model, prior.covariance)) @ (y - H @ prior.mean))
        carried = factors[-1] @ (forecast.mean - prior.mean)
        yield Equal(
            analysed.mean - posterior.mean,
            carried + drives[-1],
            terms=terms,
            label="(101)",
            unlike={"sign of the gain error": carried - drives[-1]},
        )

    def unrolled(A: Matrix) -> Matrix:
        loops = [A @ F for F in factors]
        inputs = [first.mean - m, *(A @ drive for drive in drives)]
        return total(ordered_product(loops[s:], model.d) @ x for s, x in enumerate(inputs))

    yield Equal(
        ensemble_forecast(model, analysed).mean - A @ posterior.mean,
        unrolled(A),
        terms=terms,
        label="(103)",
        unlike={"D for A": lambda: unrolled(model.D)},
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
def mean_error(
    model: BlockModel,
    t: int,
    starts: Starts,
    fraction: Scalar,
    offset: Scalar,
    tilt: Matrix,
    correlation: Matrix,
    q: Scalar,
    N: int,
) -> Iterator[AtMost]:
    """For every ensemble whose blocks start within e_0 ≤ ϑ_emp of P_0, the two moments of (62) sum to at most C √(q +
    log 2J) (N^(-1/2) + e_0 + ε).

    The standard deviations of the mean errors are also below a sharper bound at each time, which unrolls (103) with our
    bounds on the closed loop and on the gain error.
    """
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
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
    yield AtMost(moments, setup.thresholds.mean_bound(bounds.z0, bounds.epsilon, N, q, model.J), label="(62)")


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
        run = ThreeFlows(model.with_epsilon(epsilon), I * (1 + root_N), I, t)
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


@claim(
    "thm14.probability",
    equations=(48, 58, 60, 62),
    kind="probability",
    constant="ours",
    pinned=[*long_runs_of(SCALAR_BLOCKS, 1, 2**-9, 2**30), *long_runs_of(MATRIX_BLOCKS, 1, 2**-10)],
)
def long_chain(
    block: SplitSystem,
    link: Matrix,
    P0: Matrix,
    J: int,
    alpha: Scalar,
    share: Scalar,
    delta: Scalar,
    t: int,
    stream: int,
) -> Iterator[Evidence]:
    """Theorem 14 as stated, on chains of 64 scalar or matrix blocks for 1,000 steps, which is more than 18 / ε. At
    ε = ε_0 and the ensemble size (60), sampled anomalies break (62) for q = 2 with probability at most δ.

    The same C also serves about 100 members, far fewer than our constant in (60) asks for.
    """
    errors, bound, sampling_term = mean_outcomes(t, 2.0, block, link, P0, J, alpha, share, delta, stream)
    yield Rarely(errors > bound, delta, unlike={"sampling terms alone": errors > sampling_term})
    yield AtMost(np.median(errors), bound, label="(62)")


@claim(
    "thm14.many_blocks",
    equations=(58, 60, 62),
    kind="bound",
    constant="ours",
    pinned=[
        {"a": 3 / 2, "log2_J": log2_J, "q": float(q)}
        for log2_J, q in [(1, 1), (10, 8), (64, 64), (2**22, 1), (1, 2**22), (2**12, 2**12)]
    ],
)
def many_blocks(a: Scalar, log2_J: int, q: Scalar) -> AtMost:
    """The factor √(q + log 2J) of (62) suffices for any q and J, and needs both its terms.

    The model is J/2 separate pairs of scalar blocks a at ε = ε_0, with far more members than (60) asks for. Its steady
    mean errors have an exact Gaussian law. The check goes up to q = 2^22 and log₂ J = 2^22, where a lost term outweighs
    the slack in our constant.
    """
    alpha, delta, J = number(2), number(1) / 8, 2**log2_J
    thresholds = Thresholds(reference_of(TwoBlocks(a, 0).model.blocks), BlockNorm("loc", alpha))
    pair, starts = TwoBlocks(a, thresholds.epsilon * kernel(alpha, 1)), thresholds.reference.starts
    N = 2**20 * local_size_threshold(starts, J, delta, thresholds.theta)
    errors = next(
        mean_errors(pair.model, pair.localized_limit, pair.exact_limit, from_modes(0, 2 * pair.mean_error_variance))
    )
    moments = sum(sqrt(entry(Sigma)) for Sigma in errors) * scalar_maximum_moment(float(q), J // 2)

    def bound(q: Scalar, counted: int) -> Scalar:
        return thresholds.mean_bound(local_covariance_scale(starts, J, N, delta), thresholds.epsilon, N, q, counted)

    return AtMost(moments, bound(q, J), label="(62)", unlike={"no log J": bound(q, 1), "no q": bound(1, J)})
