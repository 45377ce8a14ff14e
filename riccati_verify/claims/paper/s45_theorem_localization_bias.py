"""Theorem 45: spatially decaying deterministic localization bias."""

from collections.abc import Iterator
from dataclasses import replace

from riccati_strategies import weak_couplings
from riccati_verify.arithmetic import Matrix, Scalar, log, matrix, number, stack
from riccati_verify.claims.cases.chains import PLANAR_CHAIN, SCALAR_CHAIN, an_eighth_of_the_range, of_lengths
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import (
    MIXED_CHAIN,
    UNEVEN_PAIR,
    Certified,
    Starts,
    at_time_zero,
    chain,
    perturbed_starts,
    saturated_kernel,
    scaled,
)
from riccati_verify.evidence import AtMost, Slope, claim
from riccati_verify.theory.blocks import decay_norm, largest_diagonal_block, partition
from riccati_verify.theory.closed_forms.chains import modal_bias
from riccati_verify.theory.closed_forms.coupled import deviation_history
from riccati_verify.theory.constants.localized_accuracy import Forgetting
from riccati_verify.theory.constants.majorant import NORMS, BlockNorm, Majorant
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import trajectory
from riccati_verify.theory.system import SplitSystem

# With no coupling and a start below the steady state, the majorant is the Riccati recursion itself.
UNCOUPLED = chain(1, fraction=0.0, share=1 / 2)


@claim(
    "thm45.loc",
    equations=(196, 197),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(),
    pinned=[chain(9)],
    attained=[UNCOUPLED],
    stacked=True,
)
def in_loc_norm(
    model: BlockModel, starts: Starts, fraction: Scalar, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In the loc norm, the Kalman covariance stays near the reference flow at all times, also from a start that is not
    block diagonal.

    Our bound at each time is the majorant: a scalar recursion that depends only on the uncoupled blocks, α, ε and the
    initial distance. It stays below one level for all time.
    """
    case = Certified.of(model, starts, fraction, "loc", share)
    majorant, y = case.majorant, case.majorant.sequence(t)
    yield AtMost(
        case.size(case.history(direction, t).Z),
        y,
        trivial=at_time_zero(t),
        unlike={
            "forcing without the factor 2": lambda: replace(majorant, g0=majorant.g0 / 2).sequence(t),
            "O(ε²)": lambda: replace(majorant, g0=majorant.g0 * majorant.e).sequence(t),
            "no quadratic term": lambda: replace(majorant, c=0).sequence(t),
        },
    )
    yield AtMost(y[1:], majorant.level, label="uniform in time", ranked=False)


@claim(
    "thm45.decay",
    equations=(196, 198, 199, 201),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(),
    pinned=[chain(3, 2.0)],
    stacked=True,
)
def in_decay_norm(
    model: BlockModel, starts: Starts, fraction: Scalar, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """The Kalman covariance stays near the reference flow in the decay norm too: every block of P_t - P⁰_t, and so
    every off-diagonal block of P_t, is at most (1 + |j - k|)^-α times a bound that is uniform in t and J."""
    case = Certified.of(model, starts, fraction, "decay", share)
    Z, y = case.history(direction, t).Z, case.majorant.sequence(t)
    yield AtMost(
        case.size(Z),
        y,
        trivial=at_time_zero(t),
        unlike={"exponent α + 1/2": lambda: AtMost(decay_norm(Z, model.alpha + 0.5, model.states), y)},
    )
    yield AtMost(y[1:], case.majorant.level, label="uniform in time", ranked=False)


@claim(
    "thm45.geometric",
    equations=(197, 198),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(always=True),
    pinned=[chain(1, fraction=0.0, share=1.0, t=24), chain(5, fraction=1.0, t=24)],
    stacked=True,
)
def geometric(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In either norm, |P_t - P⁰_t| ≤ C ρ^t 𝔡_0 + C ε with ρ < 1, for 𝔡_0 ≤ 𝔡_* and ε ≤ ε_*. All these constants
    come from the uncoupled blocks and α."""
    corner = Certified.of(model, starts, 1 / 2, norm_name, 1 / 2)
    constants = Forgetting(corner.majorant, corner.model.epsilon)
    distance, epsilon = share * corner.majorant.z0, fraction * corner.model.epsilon
    Z0 = scaled(direction, corner.size(direction), distance)
    yield AtMost(1, constants.growth, ranked=False, label="ρ < 1")
    yield AtMost(
        corner.size(deviation_history(model.with_epsilon(epsilon), corner.reference.P0, Z0, t).Z),
        constants.bound(distance, epsilon, t),
        label="(197)" if norm_name == "loc" else "(198)",
        unlike={
            "no term in 𝔡_0": lambda: constants.bound(0, epsilon, t),
            "no ε term": lambda: constants.bound(distance, 0, t),
            "ρ³ for ρ": lambda: constants.bound(distance, epsilon, 3 * t)[::3],
        },
    )


@claim(
    "thm45.diagonal",
    equations=(200,),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(always=True),
    attained=[UNCOUPLED],
    stacked=True,
)
def diagonal(model: BlockModel, starts: Starts, fraction: Scalar, direction: Matrix, share: Scalar, t: int) -> AtMost:
    """Every diagonal block of the Kalman covariance stays as near the reference flow as our bound in the loc norm
    says."""
    case = Certified.of(model, starts, fraction, "loc", share)
    return AtMost(
        largest_diagonal_block(case.history(direction, t).Z, model.states),
        case.majorant.sequence(t),
        trivial=at_time_zero(t),
        unlike={"no transient term": lambda: replace(case.majorant, z0=0).sequence(t)},
    )


@claim(
    "thm45.diagonal_second_order",
    equations=(200,),
    kind="bound",
    constant="ours",
    cases=weak_couplings(),
    pinned=[chain(3, fraction=1 / 2)],
    stacked=True,
)
def diagonal_is_second_order(model: BlockModel, starts: Starts, fraction: Scalar, t: int) -> AtMost:
    """From P_0 = P⁰_0, the diagonal blocks of P_t - P⁰_t are O(ε²), uniformly in t and J. This is sharper than (200),
    and holds because the first-order response has no diagonal blocks."""
    case = Certified.of(model, starts, fraction, "loc")
    remainders = case.majorant.remainders(t)
    return AtMost(
        largest_diagonal_block(case.history(0 * model.A, t).Z, model.states)[1:],
        remainders,
        terms=remainders,
        unlike={"O(ε³)": lambda: case.model.epsilon * remainders},
    )


@claim(
    "thm45.rates",
    equations=(197, 200),
    kind="rate",
    pinned=[
        {**UNEVEN_PAIR, "starts": ([[1]], [[3]]), "t": 6},
        {**MIXED_CHAIN, "starts": ([[1, 0], [0, 1]],) * 3, "t": 12},
    ],
)
def orders(model: BlockModel, starts: Starts, t: int) -> Iterator[Slope]:
    """From P_0 = P⁰_0, the largest bias up to time t is of order ε in the loc norm and of order ε² on the
    diagonal blocks. Neither order can be improved."""
    case = Certified.of(model, starts, 0, "loc")
    epsilons, P0 = [number(4) ** -k for k in range(3, 7)], case.reference.P0
    reference = stack(trajectory(model.uncoupled, P0, t))
    biases = [stack(trajectory(model.with_epsilon(epsilon), P0, t)) - reference for epsilon in epsilons]
    yield Slope(
        epsilons, [case.size(Z).max() for Z in biases], 1, along="ε", label="loc norm", unlike={"bias of order ε²": 2}
    )
    yield Slope(
        epsilons,
        [largest_diagonal_block(Z, model.states).max() for Z in biases],
        2,
        label="diagonal",
        unlike={"diagonal bias of exact order ε": 1},
    )


@claim(
    "thm45.gain_analysis",
    equations=(38, 197, 198),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(max_t=8),
    pinned=[chain(2)],
    attained=[UNCOUPLED],
    stacked=True,
)
def gain_and_analysis(
    model: BlockModel, starts: Starts, fraction: Scalar, norm_name: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In either norm, the analysis covariance and the gain of the coupled model stay near those of the reference flow.

    If y bounds the distance of the forecast covariances, the bounds are f² n and f k n, with n = y / (1 - c w y). Here
    f, k and w bound I - K H, H' S^-1 and H' S^-1 H along the reference flow, and c is the norm's constant for products.
    """
    case = Certified.of(model, starts, fraction, norm_name, share)
    history, majorant, y = case.history(direction, t), case.majorant, case.majorant.sequence(t)
    gains = case.gain_size(history.gain)
    yield AtMost(
        case.size(history.analysis),
        majorant.analysis_error(y),
        trivial=at_time_zero(t),
        label="analysis",
        unlike={"y_t in place of n(y_t)": lambda: case.reference.f**2 * y},
    )
    yield AtMost(
        gains,
        majorant.gain_error(y),
        trivial=at_time_zero(t),
        label="gain",
        unlike={"K block diagonal": lambda: largest_diagonal_block(history.gain, model.states, model.sensors)},
    )


@claim(
    "thm45.uniform_J",
    equations=(197, 198),
    kind="bound",
    constant="ours",
    pinned=[
        *of_lengths((1, 2, 4, 16, 64, 256, 1024), 2.0, SCALAR_CHAIN),
        *of_lengths((6, 64), 4.0, SCALAR_CHAIN),
        *of_lengths((2, 64), 1.125, SCALAR_CHAIN),
        *of_lengths((1, 16, 64), 1.5, PLANAR_CHAIN),
    ],
)
def one_bound_for_every_length(block: SplitSystem, link: Matrix, P0: Matrix, alpha: Scalar, J: int) -> Iterator[AtMost]:
    """The bias is bounded uniformly in J. One range of ε and one bound, computed from a single block, serve chains of 1
    to 1,024 such blocks with the strongest coupling allowed, in both norms."""
    reference, norms = reference_of([block], [P0]), [BlockNorm(name, alpha) for name in NORMS]
    epsilon, times = an_eighth_of_the_range(reference, norms[-1]), [2, 16]

    def bias(J: int) -> Matrix:
        return modal_bias(block, epsilon * link, matrix(saturated_kernel(float(alpha), J)), P0, times)

    Z, states = bias(J), partition([block.d] * J)
    loc, decay = (size(Z, states) for size in norms)
    loc_bound, decay_bound = (Majorant.exact_filter(reference, size, epsilon).sequence(16)[times] for size in norms)
    yield AtMost(
        loc,
        loc_bound,
        terms=P0,
        label="loc",
        unlike={"bias ∝ log J": lambda: AtMost(norms[0](bias(2), states[:2]) * log(J) / log(2), loc, terms=P0)},
    )
    yield AtMost(decay, decay_bound, terms=number(J) ** alpha * epsilon, label="decay")
