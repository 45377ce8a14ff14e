"""Theorems 21 and 45: the exact filter of the coupled model stays near the block-diagonal reference flow."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from riccati_strategies import weak_couplings
from riccati_verify.arithmetic import Matrix, Scalar, number, stack
from riccati_verify.claims.localized.block_cases import coupled_pairs
from riccati_verify.claims.localized.weak_coupling import (
    MIXED_CHAIN,
    UNEVEN_PAIR,
    Certified,
    Starts,
    at_time_zero,
    chain,
    perturbed_starts,
)
from riccati_verify.evidence import AtMost, Equal, Restatement, Slope, claim
from riccati_verify.theory.blocks import decay_norm, largest_diagonal_block
from riccati_verify.theory.closed_forms.coupled import deviations
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis, closed_loop, gain, iterate, trajectory

# With no coupling and a start below the steady state, the majorant is the Riccati recursion itself.
UNCOUPLED = chain(1, fraction=0.0, share=1 / 2)


@claim("thm45.expansion", cases=coupled_pairs(max_J=3, max_t=2))
def expansion(model: BlockModel, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """For Z = P - P⁰, F = I - K(P⁰) H, G = H' S^-1 H and N = (I + Z G)^-1 Z: Ψ(P) - Ψ(P⁰) = F N F' and
    K(P) - K(P⁰) = F N H' S^-1. With the defect of (209), these carry the bias from one step to the next."""
    now = next(islice(deviations(model, Q, P - Q), t, None))
    P_t, Q_t, F = iterate(model, P, t), iterate(model.uncoupled, Q, t), now.centre.F
    terms = (P_t, Q_t, model.A)
    yield Equal(P_t - Q_t, now.Z, terms=terms, label="Z")
    yield Equal(
        analysis(model, P_t) - analysis(model, Q_t),
        now.analysis,
        terms=terms,
        label="Ψ",
        unlike={"Z in place of N": lambda: F @ now.Z @ F.T},
    )
    yield Equal(gain(model, P_t) - gain(model, Q_t), now.gain, terms=terms, label="K")
    yield Equal(
        closed_loop(model, P_t) - closed_loop(model.uncoupled, Q_t), now.closed_loop(model), terms=terms, label="B"
    )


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
    """|P_t - P⁰_t|_loc ≤ y_t ≤ z₋, also from a correlated start. The majorant y_t depends only on the uncoupled
    blocks, α, ε and the initial discrepancy, and is at most C ρ^t 𝔡_0 + C ε."""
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
    """Every block of P_t - P⁰_t, and so every off-diagonal block of P_t, is at most y_t (1 + |j - k|)^-α,
    where y_t ≤ z₋ is the majorant in the decay norm."""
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
    "thm45.diagonal",
    equations=(200,),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(always=True),
    attained=[UNCOUPLED],
    stacked=True,
)
def diagonal(model: BlockModel, starts: Starts, fraction: Scalar, direction: Matrix, share: Scalar, t: int) -> AtMost:
    """Every diagonal block of P_t - P⁰_t is at most the majorant y_t of the loc norm."""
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
    """Sharper than the paper: from P_0 = P⁰_0 the diagonal blocks of P_t - P⁰_t are O(ε²), uniformly in t and J.
    They are at most y_t less its linear part, since the first-order response has no diagonal blocks."""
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
    model: BlockModel, starts: Starts, fraction: Scalar, sharp: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In either norm, |Ψ(P_t) - Ψ(P⁰_t)| ≤ f² n(y_t) and |K(P_t) - K(P⁰_t)| ≤ f k n(y_t), where
    n(y) = y / (1 - c w y), and f, k and w bound I - K H, H' S^-1 and H' S^-1 H along the reference flow."""
    case = Certified.of(model, starts, fraction, sharp, share)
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


from_the_reference_start = Restatement(
    "thm21.bias",
    "From P_0 = P⁰_0 and for small ε, the forecast and analysis covariances and the gain stay within C ε of the "
    "reference flow, in the loc norm and in the decay norm.",
    of=("thm45.loc", "thm45.decay", "thm45.gain_analysis"),
    equations=(91,),
)
