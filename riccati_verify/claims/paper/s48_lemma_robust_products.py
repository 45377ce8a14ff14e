"""Lemma 48: robustness of exponentially stable products."""

from itertools import count
from typing import Any

from riccati_strategies import Draw, draw_time, family
from riccati_strategies.dyadic import draw_shears, scaled_to
from riccati_verify.arithmetic import Array, Matrix, Scalar, maximum, norm, stack
from riccati_verify.claims.cases.weak_coupling import largest_products, scaled
from riccati_verify.evidence import AtMost, claim

Factors = tuple[Matrix, ...]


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
