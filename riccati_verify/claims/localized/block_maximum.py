"""Lemma 54 and Remark 16: maxima of Gaussian vectors, over the blocks and over time."""

from collections.abc import Iterator
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    chi_square_tail,
    exp,
    log,
    maximum,
    norm,
    number,
    positive_part,
    sqrt,
    to_float64,
    trace,
)
from riccati_verify.claims.localized.ensemble_cases import BLOCK_COUNTS
from riccati_verify.evidence import AtMost, Equal, Evidence, Rarely, Restatement, claim
from riccati_verify.theory.blocks import partition
from riccati_verify.theory.constants.gaussian_maximum import (
    maximum_moment,
    moment_bound,
    moment_scale,
    tail_radius,
    variance_error_tail,
)

TRIALS = 1000


@family
def standard_blocks(draw: Draw) -> dict[str, Any]:
    """J independent blocks of one `size`, each with covariance M I."""
    return {
        "size": draw.choice([1, 1, 1, *range(1, 17)]),
        "J": draw.choice(BLOCK_COUNTS),
        "M": draw.pick([1, 1 / 4, 9, 2]),
        "q": draw.pick([1, 2, 3 / 2, 3, 8, 64]),
        "x": draw.pick(range(1, 129)) ** 2 / 64,
    }


@claim(
    "lem54.tail",
    kind="probability",
    constant="paper",
    cases=standard_blocks(),
    pinned=[{"size": 1, "M": 1.0, "x": 64.0}],
)
def tail(size: int, M: Scalar, x: Scalar) -> AtMost:
    """By the exact χ law, a Gaussian block whose covariance has norm M and trace τ is longer than √τ + √(2 M x)
    with probability at most e^-x."""

    def beyond(x: Scalar) -> Scalar:
        return chi_square_tail(size, tail_radius(size * M, M, x) ** 2 / M)

    return AtMost(beyond(x), exp(-x), unlike={"√(M x) for √(2 M x)": lambda: AtMost(beyond(x / 2), exp(-x))})


@family
def correlated_blocks(draw: Draw) -> dict[str, Any]:
    """Z = F ξ, with blocks of the given `sizes`."""
    sizes = tuple(draw.size(1, 3) for _ in range(draw.dimension(1, 8)))
    F = draw.integers(sum(sizes), draw.size(1, 8))
    F[..., 0, 0] = draw.nonzero()
    return {"F": F, "sizes": sizes, "x": draw.pick([1, 2, 3, 1 / 2]), "seed": draw.seed()}


@claim(
    "lem54.union",
    kind="probability",
    constant="paper",
    cases=correlated_blocks(),
    pinned=[{"F": np.eye(96), "sizes": (1,) * 96, "x": 1 / 2, "seed": 0}],
)
def union(F: Matrix, sizes: tuple[int, ...], x: Scalar, seed: int) -> Rarely:
    """However the J blocks are correlated, the longest exceeds √τ + √(2 M (log J + x)) with probability at most
    e^-x."""
    rows = partition(sizes)
    blocks = [F[j, :] @ F[j, :].T for j in rows]
    tau, M = maximum(map(trace, blocks)), maximum(map(norm, blocks))
    Z = to_float64(F) @ RandomState(seed).standard_normal((F.shape[1], TRIALS))
    longest = np.max([np.linalg.norm(Z[j], axis=0) for j in rows], axis=0)
    return Rarely(
        longest > float(tail_radius(tau, M, log(len(sizes)) + x)),
        exp(-x),
        unlike={"no log J": lambda: longest > float(tail_radius(tau, M, x))},
    )


@claim(
    "lem54.moment",
    equations=(97, 229),
    kind="bound",
    constant="ours",
    cases=standard_blocks(),
    pinned=[{"size": 1, "J": J, "M": 1.0, "q": q} for J, q in [(1, 64.0), (1024, 1.0), (2**40, 1.0)]],
)
def moment(size: int, J: int, M: Scalar, q: Scalar) -> Iterator[AtMost]:
    """(E |Z|_max^q)^(1/q) ≤ √τ + √(M (2 log J + max(2, q))), which is at most √2 [√τ + √(M (q + log 2J))]. The
    moments are those of the exact law for independent blocks."""
    tau, root_2 = size * M, sqrt(number(2))
    actual, scale = sqrt(M) * maximum_moment(size, q, J), moment_scale(tau, M, q, J)
    yield AtMost(actual, moment_bound(tau, M, q, J), label="refined")
    yield AtMost(
        actual,
        root_2 * scale,
        label="(229)",
        unlike={
            "C = 1": lambda: scale,
            "no log J": lambda: root_2 * moment_scale(tau, M, q, 1),
            "no q": lambda: root_2 * moment_scale(tau, M, 1, J),
        },
    )


@claim("lem54.budget", equations=(229,), kind="bound", constant="ours", cases=standard_blocks(), stacked=True)
def budget(size: int, J: int, M: Scalar, q: Scalar, x: Scalar) -> Iterator[Equal]:
    """By Gaussian concentration, a block is longer than √τ + u with probability at most exp(-u² / 2M). That is e^-x
    at the radius of the tail bound, exp(-max(1, q/2)) / J at our bound on the moment, and √(e^-q / 2J) at (229)."""
    tau = size * M

    def exponent(radius: Scalar) -> Scalar:
        return (radius - sqrt(tau)) ** 2 / (2 * M)

    yield Equal(exponent(tail_radius(tau, M, x)), x, terms=size, label="tail")
    refined, wrong = exponent(moment_bound(tau, M, q, J)) - log(J), {"q/2 for every q": q / 2}
    yield Equal(refined, maximum([1, q / 2]), terms=size + log(J), label="moment", unlike=wrong)
    yield Equal(2 * exponent(moment_scale(tau, M, q, J)), q + log(2 * J), terms=size, label="(229)")


@family
def solvable_laws(draw: Draw) -> dict[str, Any]:
    return {"size": draw.size(1, 16), "k": draw.size(1, 32), "J": draw.size(1, 64), "s": draw.pick(range(1, 33)) / 16}


@claim("lem54.exact-laws", equations=(215, 229), kind="bound", constant="ours", cases=solvable_laws())
def exact_laws(size: int, k: int, J: int, s: Scalar) -> Iterator[Evidence]:
    """Our quadrature for the moments of the maximum has its stated accuracy of 1e-8: E |Z|^(2k) is a product for one
    block, and E |Z|_max² is twice a harmonic number for J planar ones. The variance of three members is exponential."""
    for label, ours, exact in [
        (
            "one block",
            maximum_moment(size, number(2 * k), 1),
            prod(number(size + 2 * i) for i in range(k)) ** (1 / number(2 * k)),
        ),
        ("planar blocks", maximum_moment(2, number(2), J), sqrt(sum(2 / number(j + 1) for j in range(J)))),
    ]:
        yield AtMost([ours, exact], [exact * (1 + 1e-8), ours * (1 + 1e-8)], ranked=False, label=label)
    above, below = exp(-1 - s), 1 - exp(-positive_part(1 - s))
    yield Equal(variance_error_tail(3, s), above + below, label="N = 3", unlike={"the upper tail alone": above})


initial_mean = Restatement(
    "eq232.initial_mean",
    "The initial mean error has covariance P_0 / N and is independent of the anomalies, so its q-th moment in the "
    "block maximum is at most √2 μ^(q).",
    of=("lem32.mean-law", "prop50.independent", "lem54.moment"),
    equations=(95, 98, 230, 232),
)


@claim(
    "rem16.unbounded",
    kind="probability",
    constant="ours",
    pinned=[
        {"rho": rho, "epsilon": epsilon, "steps": steps, "seed": 0}
        for rho, epsilon, steps in [(1 / 2, 1 / 8, 16), (-7 / 8, 1.0, 256), (0.0, 1 / 64, 1024), (1 / 4, 1 / 8, 4096)]
    ],
)
def unbounded(rho: Scalar, epsilon: Scalar, steps: int, seed: int) -> Iterator[Rarely]:
    """The running maximum of z_(t+1) = ρ z_t + ε ξ_t grows like √(log T). It stays below b with probability at most
    P(|ε ξ| ≤ b)^T, which tends to 0 for every b. With σ² = ε² / (1 - ρ²), it exceeds σ √(2 log 16T) with
    probability at most 1/8."""
    noise, decay = float(epsilon) * RandomState(seed).standard_normal((steps, 128)), float(rho)
    largest = abs(np.array(list(accumulate(noise, lambda z, xi: decay * z + xi)))).max(axis=0)
    low, sigma = sqrt(log(steps)), epsilon / sqrt(1 - rho**2)
    yield Rarely(largest <= float(epsilon * low), (1 - chi_square_tail(1, low**2)) ** steps, label="from below")
    yield Rarely(
        largest > float(sigma * sqrt(2 * log(16 * steps))),
        1 / 8,
        label="from above",
        unlike={"a bound free of T": lambda: largest > float(sigma * sqrt(2 * log(16)))},
    )
