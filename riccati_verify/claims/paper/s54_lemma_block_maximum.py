"""Lemma 54: Gaussian block-maximum moment bound."""

from collections.abc import Iterator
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
    sqrt,
    to_float64,
    trace,
)
from riccati_verify.claims.cases.gaussian import standard_blocks
from riccati_verify.evidence import AtMost, Rarely, claim
from riccati_verify.theory.blocks import partition
from riccati_verify.theory.constants.gaussian_maximum import maximum_moment, moment_bound, moment_scale, tail_radius

TRIALS = 1000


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
