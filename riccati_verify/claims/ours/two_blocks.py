"""The bias of the localized ensemble: of order ε² at first, and of order ε, for every N, after about 1/ε steps."""

from collections.abc import Iterator
from itertools import islice

from numpy.random import RandomState

from riccati_verify.arithmetic import Scalar, entry, eye, matrix, number, sqrt
from riccati_verify.claims.cases.chains import GROWTHS, INVERSE_COUPLINGS, block_pairs
from riccati_verify.claims.cases.ensembles import chain_of
from riccati_verify.claims.cases.named import NON_NORMAL
from riccati_verify.evidence import HIGH_PRECISION, AtMost, Equal, Slope, claim
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.closed_forms.localized_flow import localized_flow, localized_trajectory, mean_errors
from riccati_verify.theory.closed_forms.two_blocks import TwoBlocks, from_modes
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import riccati
from riccati_verify.theory.sampling import sample_covariances


@claim("thm11.two_blocks", equations=(61,), cases=block_pairs(), arithmetics=HIGH_PRECISION)
def two_blocks(a: Scalar, e: Scalar, p: Scalar, correlation: Scalar, steps: int) -> Iterator[Equal]:
    """For A = [[a, e], [e, a]] and H = R = I both filters have closed forms. The exact variances tend to a² + e² - 1
    and the ensemble's to (a + e)² - 1. So the bias is exactly 2 a e, and the bracket of (61) is 2 a e + ((a - e)^-2 -
    (a + e)^-2) / 2."""
    pair = TwoBlocks(a, e)
    yield Equal(pair.exact(p, 0), p * eye(2), label="exact start")
    yield Equal(pair.localized(p, correlation, 0), p * from_modes(1 + correlation, 1 - correlation), label="start")
    for P, following in [(pair.exact(p, steps), pair.exact(p, steps + 1)), (pair.exact_limit,) * 2]:
        yield Equal(riccati(pair.model, P), following, label="exact step")
    for P, following in [[pair.localized(p, correlation, steps + s) for s in (0, 1)], [pair.localized_limit] * 2]:
        yield Equal(localized_trajectory(pair.model, P, 1)[1], following, label="localized step")
    bias = entry(pair.localized_limit - pair.exact_limit)
    yield Equal(bias, 2 * a * e, terms=a**2, label="bias", unlike={"e²": e**2, "a e": a * e})
    bracket = ThreeFlows(pair.model, pair.localized_limit, pair.exact_limit, 2).covariance_error
    yield Equal(list(bracket), [2 * a * e + ((a - e) ** -2 - (a + e) ** -2) / 2] * 3, terms=a**2, label="(61)")


@claim("thm11.bias", equations=(61,), kind="rate", pinned=GROWTHS)
def both_regimes(a: Scalar) -> Iterator[Slope]:
    """On two blocks with coupling e, the bias of an infinite ensemble is of order e at t = 20/e. A short run
    misleads: at t = 8 it is of order e²."""
    couplings, p = [number(1) / (16 * n) for n in INVERSE_COUPLINGS], a**2 - 1

    def bias(e: Scalar, t: int) -> Scalar:
        return entry(TwoBlocks(a, e).localized(p, 0, t) - TwoBlocks(a, e).exact(p, t))

    late = [bias(e, int(20 / e)) for e in couplings]
    yield Slope(couplings, late, 1, along="e", label="t = 20/e", unlike={"order ε² at all times": 2})
    yield Slope(couplings, [bias(e, 8) for e in couplings], 2, label="t = 8", unlike={"order ε from the start": 1})


@claim(
    "thm11.bias_early",
    equations=(61,),
    kind="rate",
    pinned=[
        {"model": model, "t": t}
        for model, t in [(chain_of(2), 3), (chain_of(3, block=NON_NORMAL), 12), (chain_of(16, alpha=1.5), 40)]
    ],
)
def early_bias(model: BlockModel, t: int) -> Slope:
    """On chains of scalar and of non-normal blocks, too, the error (61) of an infinite ensemble is of order ε² at
    any fixed time."""
    couplings = [number(1) / (4 * n) for n in INVERSE_COUPLINGS]
    runs = (ThreeFlows(model.with_epsilon(epsilon), model.identity, model.identity, t) for epsilon in couplings)
    return Slope(
        couplings, [run.covariance_error[-1] for run in runs], 2, along="ε", unlike={"order ε from the start": 1}
    )


@claim(
    "thm11.bias_any_N",
    equations=(61,),
    kind="rate",
    constant="ours",
    pinned=[
        {"model": chain_of(J, epsilon=epsilon), "N": N, "wait": wait, "seed": 0}
        for J, epsilon, N, wait in [
            (2, 1.0, 3, 5),
            (2, 1.0, 10**9, 5),
            (3, 1 / 4, 3, 20),
            (4, 1 / 4, 20, 20),
            (8, 1 / 2, 2000, 20),
            (8, 1 / 4, 10**9, 20),
        ]
    ],
)
def late_bias(model: BlockModel, N: int, wait: int, seed: int) -> Iterator[AtMost]:
    """For sampled ensembles of 3 to 10^9 members on a chain of scalar blocks a, long after t = 1/e, every block's
    bias lies between 2 a e₋ - e² and 2 a e + e², where e₋ and e are the least and largest row sums of E."""
    a, sums = entry(model.D), model.E.entries.sum(axis=-1)
    least, e = sums.min(), sums.max()
    start = matrix(sample_covariances((a**2 - 1) * model.identity, N, 1, RandomState(seed))[0])
    P_N = next(islice(localized_flow(model, start), int(wait / float(e)), None))
    # A is symmetric and wholly unstable, so the Kalman covariance has long been A² - I.
    bias = (P_N - model.A @ model.A + model.identity).entries.diagonal()
    yield AtMost(2 * a * least - e**2, bias, terms=a**2, label="from below")
    yield AtMost(
        bias,
        2 * a * e + e**2,
        terms=a**2,
        label="from above",
        unlike={"order ε²": lambda: 2 * a * e**2 + e**2, "it vanishes as N grows": lambda: 2 * a * e / sqrt(N) + e**2},
    )


@claim("thm14.two_blocks", equations=(62, 102), cases=block_pairs(), arithmetics=HIGH_PRECISION)
def steady_mean_error(a: Scalar, e: Scalar) -> Equal:
    """For A = [[a, e], [e, a]] and H = R = I, the mean errors of the two blocks become opposite. With λ± = a ± e, each
    has the steady variance (λ₊² - λ₋²)² / (2 (λ₊⁴ - λ₋²))."""
    pair = TwoBlocks(a, e)
    Sigma = from_modes(0, 2 * pair.mean_error_variance)
    _, following = islice(mean_errors(pair.model, pair.localized_limit, pair.exact_limit, Sigma), 2)
    return Equal(following.forecast, Sigma, terms=eye(1), unlike={"equal errors": from_modes(2 * entry(Sigma), 0)})
