"""Lemma 48 and Corollary 49: stable products survive a small perturbation of their factors."""

from collections.abc import Callable, Iterator
from itertools import accumulate, count
from operator import matmul
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_time, family, weak_couplings
from riccati_strategies.dyadic import draw_shears, scaled_to
from riccati_verify.arithmetic import Array, Matrix, Scalar, matrix, maximum, norm, stack
from riccati_verify.claims.localized.steady_bias import LONG
from riccati_verify.claims.localized.weak_coupling import (
    HIDDEN_MODE,
    Certified,
    Starts,
    chain,
    perturbed_starts,
    scaled,
)
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.constants.majorant import BlockNorm, certified, perturbed_products
from riccati_verify.theory.constants.reference import reference_constants
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import analysis_factor, closed_loop

Factors = tuple[Matrix, ...]


def largest_products(factors: Matrix, size: Callable[[Matrix], Scalar] = norm) -> Array:
    """For n = 1, 2, ..., the largest norm of a product of n consecutive factors of a stack."""
    products, largest = factors.entries, [size(factors).max(axis=0)]
    for n in range(1, len(products)):
        products = factors.entries[n:] @ products[:-1]
        largest.append(size(matrix(products)).max(axis=0))
    return np.array(largest)


@family
def perturbed_factors(draw: Draw) -> dict[str, Any]:
    """t `factors` that decay at the rate `rho`, the `directions` that move them, and a `fraction` of η*.

    The factors are contractions in a basis that changes with time, with a period of up to 3.
    """
    d, t, period = draw.dimension(1, 3), draw_time(draw, 2, 12), draw.size(1, 3)
    rho, positive = draw.pick([13 / 16, 7 / 16, 15 / 16, 3 / 16]), draw.sometimes()
    draw.note("positive perturbations", positive)
    bases = [draw_shears(draw, d) for _ in range(period)]
    factors = [
        bases[(s + 1) % period][0] @ scaled_to(draw.nonzero(d, d), rho * 255 / 256) @ bases[s][1] for s in range(period)
    ]
    directions = [abs(M) if positive else M for M in (draw.nonzero(d, d) for _ in range(period))]
    return {
        "factors": tuple(factors[s % period] for s in range(t)),
        "directions": tuple(directions[s % period] for s in range(t)),
        "rho": rho,
        "fraction": draw.pick([15 / 16, 1 / 2, 1 / 8]),
    }


def constant_factors(factor: Any, direction: Any) -> dict[str, Any]:
    return {"factors": (factor,) * 8, "directions": (direction,) * 8, "rho": 7 / 16, "fraction": 15 / 16}


SCALARS = constant_factors([[7 / 16]], [[1]])


def least_constant(factors: Factors, rho: Scalar) -> Scalar:
    """C_ref: the least constant with which these factors, followed by zeros, meet the lemma's hypothesis."""
    return maximum([1, *(size / rho**n for n, size in enumerate(largest_products(stack(factors)), 1))])


def moved_by(eta: Scalar, factors: Factors, directions: Factors) -> Array:
    return largest_products(stack(factors) + scaled(stack(directions), norm(stack(directions)), eta))


@claim(
    "lem48.robust",
    equations=(212,),
    kind="bound",
    constant="ours",
    cases=perturbed_factors(),
    pinned=[constant_factors([[7 / 16, 2], [0, 0]], [[0, 0], [1, 0]])],
    attained=[SCALARS],
    stacked=True,
)
def robust(factors: Factors, directions: Factors, rho: Scalar, fraction: Scalar) -> AtMost:
    """If products of n factors are at most C ρ^n and each factor moves by at most η, the new products are at most
    C (ρ + C η)^n. So any η* < (1 - ρ) / C will do."""
    C, lengths = least_constant(factors, rho), range(1, len(factors) + 1)
    eta = fraction * (1 - rho) / C
    return AtMost(
        moved_by(eta, factors, directions),
        [C * (rho + C * eta) ** n for n in lengths],
        unlike={
            "rate ρ + η": lambda: [C * (rho + eta) ** n for n in lengths],
            "η* = 1.01 (1 - ρ)": lambda: AtMost(moved_by((1 - rho) * 101 / 100, factors, directions), C),
        },
    )


@claim("lem48.proof", equations=(212,), kind="bound", constant="paper", cases=perturbed_factors(), pinned=[SCALARS])
def with_the_constants_of_the_proof(factors: Factors, directions: Factors, rho: Scalar) -> AtMost:
    """With C ρ^T ≤ 1/4 and η* = 1 / (4 T (C ρ + 1)^(T-1)), a product of q T + r perturbed factors, r < T, is at most
    2^-q (C ρ + 1)^r."""
    C = least_constant(factors, rho)
    T = next(T for T in count(1) if C * rho**T <= 1 / 4)
    eta = 1 / (4 * T * (C * rho + 1) ** (T - 1))
    bound = [(C * rho + 1) ** (n % T) / 2 ** (n // T) for n in range(1, len(factors) + 1)]
    return AtMost(
        moved_by(eta, factors, directions),
        bound,
        unlike={"η* = 1": lambda: AtMost(moved_by(1, factors, directions), bound)},
    )


@claim(
    "cor49.stability",
    equations=(213, 214),
    kind="bound",
    constant="ours",
    cases=perturbed_starts(max_t=6),
    pinned=[chain(2, fraction=1 / 2)],
    stacked=True,
)
def coupled_closed_loop(
    model: BlockModel, starts: Starts, fraction: Scalar, sharp: str, direction: Matrix, share: Scalar, t: int
) -> Iterator[AtMost]:
    """In either norm, every product of n consecutive factors A (I - K(P_s) H) is at most u_n, where u_n is β_n
    plus a Gronwall sum. The u_n decay geometrically and do not depend on J."""
    case = Certified.of(model, starts, fraction, sharp, share, stable=True)
    history, majorant, u = case.history(direction, t - 1), case.majorant, case.majorant.products(t)
    yield AtMost(
        case.size(history.closed_loop(case.model)),
        majorant.closed_loop_error(majorant.sequence(t - 1)),
        label="B_t - B⁰_t",
        ranked=False,
    )
    yield AtMost(
        largest_products(closed_loop(case.model, history.P), case.size),
        u[1:],
        unlike={
            "open loop A": lambda: AtMost(largest_products(stack([case.model.A] * t), case.size), u[1:]),
            "the uncoupled β_n": lambda: case.reference.betas(t)[1:],
        },
    )
    yield AtMost(u.sum(axis=0), majorant.product_sum, label="summable", ranked=False)


@claim(
    "asm8.coupled_detectable",
    equations=(37,),
    kind="bound",
    constant="ours",
    cases=weak_couplings(),
    pinned=[chain(2, 2.0, HIDDEN_MODE, fraction=1.0)],
    stacked=True,
)
def coupled_pair_is_detectable(model: BlockModel, fraction: Scalar, t: int) -> Iterator[AtMost]:
    """While |E|_loc f Σ β_n < 1, the uncoupled steady gain K⁰ makes A (I - K⁰ H) stable, so that (A, H) is
    detectable. Its powers obey the Gronwall bound u_n."""
    r, loc = reference_constants(model.blocks), BlockNorm("loc", model.alpha)
    epsilon = fraction * certified(lambda x: x * loc.coupling * r.f * r.beta_sum < 1)
    F = analysis_factor(model, r.P0)
    B = model.with_epsilon(epsilon).A @ F
    yield AtMost(
        loc(stack(accumulate([B] * t, matmul)), model.states),
        perturbed_products(r.betas(t), epsilon * loc.coupling * r.f)[1:],
        label="powers",
    )
    yield AtMost(
        norm(B**LONG),
        1,
        terms=1,
        ranked=False,
        label="stable",
        unlike={"every ε ≤ 1": lambda: AtMost(norm((model.A @ F) ** LONG), 1)},
    )
