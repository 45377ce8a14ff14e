"""Uniformity in J on chains of up to 1,024 blocks, and why it needs α > 1 and a small ε."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import riccati_strategies as given
from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar, block_diagonal, entry, eye, log, matrix, norm, number, ones
from riccati_verify.claims.localized.weak_coupling import HIDDEN_MODE, NON_NORMAL, Certified, chain, saturated_kernel
from riccati_verify.evidence import ROUNDED, AtMost, Equal, Evidence, claim
from riccati_verify.theory.blocks import decay_norm, partition
from riccati_verify.theory.closed_forms.chains import (
    detectability_limit,
    middle_row_bias,
    modal_bias,
    symmetric_steady_bias,
)
from riccati_verify.theory.constants.majorant import NORMS, BlockNorm, Majorant, certified
from riccati_verify.theory.constants.reference import Reference, reference_constants
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import iterate, riccati
from riccati_verify.theory.system import SplitSystem, System

SCALAR = {"block": given.System.of(3 / 2, 1), "link": [[1]], "P0": [[1]]}
PLANAR = {"block": NON_NORMAL, "link": [[0, 1], [-1, 0]], "P0": [[1, 0], [0, 1]]}


def of_lengths(lengths: tuple[int, ...], alpha: float, case: dict[str, Any]) -> list[dict[str, Any]]:
    return [{**case, "alpha": alpha, "J": J} for J in lengths]


def an_eighth_of_the_range(reference: Reference, norm: BlockNorm) -> Scalar:
    return certified(lambda epsilon: Majorant.exact_filter(reference, norm, epsilon).admissible) / 8


@family
def short_chains(draw: Draw) -> dict[str, Any]:
    return {
        **draw.choice([SCALAR, PLANAR]),
        "J": draw.choice([3, 5]),
        "alpha": draw.pick([2, 1, 3 / 2, 4]),
        "epsilon": draw.pick(range(1, 257)) / 1024,
        "t": draw.horizon(1, 3),
    }


@claim("thm45.closed_forms", equations=(39, 197), kind="bound", constant="ours", cases=short_chains())
def closed_forms(
    block: SplitSystem, link: Matrix, P0: Matrix, J: int, alpha: Scalar, epsilon: Scalar, t: int
) -> Iterator[Equal]:
    """The closed forms that reach long chains give, on short ones, the bias of the dense Riccati recursion and its
    fixed point."""
    links = epsilon * number(np.arange(2, J + 1)) ** -alpha
    E, I = matrix(np.append(0, links)[abs(np.arange(J)[:, None] - np.arange(J))]), eye(J)
    D, H, R, P = (block_diagonal([M] * J) for M in (block.A, block.H, block.R, P0))
    coupled = System(D + matrix(np.kron(E.entries, link.entries)), H, R)
    bias, P_t = modal_bias(block, link, E, P0, [t]), iterate(coupled, P, t)
    yield Equal(matrix(bias.entries[0]), P_t - iterate(System(D, H, R), P, t), terms=P_t, label="by modes")
    Z = symmetric_steady_bias(2, E)
    yield Equal(riccati(System(2 * I + E, I, I), 3 * I + Z), 3 * I + Z, label="steady")
    middle = entry(Z @ ones(J), J // 2)
    yield Equal(middle_row_bias(2, links), middle, label="middle row", unlike={"the first row": entry(Z @ ones(J))})


@claim(
    "thm45.uniform_J",
    equations=(197, 198),
    kind="bound",
    constant="ours",
    pinned=[
        *of_lengths((1, 2, 4, 16, 64, 256, 1024), 2.0, SCALAR),
        *of_lengths((6, 64), 4.0, SCALAR),
        *of_lengths((2, 64), 1.125, SCALAR),
        *of_lengths((1, 16, 64), 1.5, PLANAR),
    ],
)
def one_bound_for_every_length(block: SplitSystem, link: Matrix, P0: Matrix, alpha: Scalar, J: int) -> Iterator[AtMost]:
    """One range of ε and one majorant, computed from a single block, bound the bias of a chain of such blocks with
    the strongest coupling allowed, in both norms, from J = 1 to J = 1,024."""
    reference, norms = reference_constants([block], [P0]), [BlockNorm(name, alpha) for name in NORMS]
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


@claim(
    "thm9.uniform_J",
    equations=(39, 40, 44),
    kind="bound",
    constant="ours",
    pinned=[
        *of_lengths((1, 2, 4, 16, 64, 256, 1024), 2.0, SCALAR),
        *of_lengths((4, 256), 4.0, SCALAR),
        *of_lengths((4, 256), 1.125, SCALAR),
    ],
)
def steady_state_for_every_length(block: SplitSystem, alpha: Scalar, J: int) -> Iterator[AtMost]:
    """For A = a I + ε 𝓔 with the strongest symmetric coupling, P∞ - P⁰∞ = 2 a ε 𝓔 + ε² 𝓔². It and its second
    term obey the bounds of Theorem 9 and Proposition 10 with the same constants from J = 1 to J = 1,024."""
    r, size = reference_constants([block]), BlockNorm("decay", alpha)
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


@claim(
    "asm7.summable",
    equations=(27, 28),
    kind="necessity",
    arithmetics=ROUNDED,
    pinned=[{"alpha": alpha, "J": J} for alpha in (1.0, 0.75, 0.5) for J in (5, 65, 1025, 16385)],
)
def needs_a_summable_kernel(alpha: Scalar, J: int) -> AtMost:
    """α > 1 is needed. For A = 2 I + E with E_jk = ε (1 + |j - k|)^-α, α ≤ 1 and H = R = I, the steady bias in
    the loc norm is at least 8 ε log((J + 3) / 4), however small ε is."""
    epsilon = number(1) / 64

    def bias(J: int) -> Scalar:
        return middle_row_bias(2, epsilon * number(np.arange(2, J + 1)) ** -alpha)

    def levels_off() -> AtMost:
        short, middle, long = bias(J), bias(2 * J - 1), bias(4 * J - 3)
        return AtMost(long - middle, middle - short)

    return AtMost(8 * epsilon * log(number(J + 3) / 4), bias(J), unlike={"the bias levels off in J": levels_off})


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
        yield Equal(
            variance(share * limit), (s + share * (1 - s)) ** (2 * t), label=f"at {float(share):.1f} of the limit"
        )
    yield AtMost(Certified.of(model, (), 1, "loc").model.epsilon, limit, label="certified range", ranked=False)
    yield AtMost(limit, 1, ranked=False, label="limit", unlike={"every ε ≤ 1": lambda: AtMost(variance(1), 1)})
