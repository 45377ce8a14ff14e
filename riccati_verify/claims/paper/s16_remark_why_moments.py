"""Remark 16: why the result is formulated in moments."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from numpy.random import RandomState

from riccati_verify.arithmetic import (
    Scalar,
    block,
    block_diagonal,
    chi_square_tail,
    eye,
    log,
    matrix,
    number,
    sqrt,
)
from riccati_verify.claims.cases.chains import block_pairs
from riccati_verify.evidence import HIGH_PRECISION, Equal, Rarely, claim
from riccati_verify.theory.blocks import loc_norm
from riccati_verify.theory.closed_forms.localized_flow import local_gain, localized_trajectory
from riccati_verify.theory.closed_forms.two_blocks import TwoBlocks
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import gain, riccati
from riccati_verify.theory.system import SplitSystem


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


@claim(
    "rem16.persistent",
    equations=(99, 237),
    cases=block_pairs(),
    pinned=[{"a": 2.0, "e": 0.0, "f": 1 / 32}],
    arithmetics=HIGH_PRECISION,
)
def persistent_gain_error(a: Scalar, e: Scalar, f: Scalar) -> Iterator[Equal]:
    """A gain error of order ε persists for all time. Two blocks diag(a, 1/2) are coupled by e from the unstable
    coordinate and by f from the stable one. In the steady state the gain error is (a - e)^-2 - (a + e)^-2, whatever f
    is."""
    pair, I, alpha = TwoBlocks(a, e), eye(2), number(2)
    local, link = SplitSystem(matrix([[a, 0], [0, 1 / 2]]), matrix([[1, 1]]), eye(1), I, I, 1), matrix([[e, f], [0, f]])
    model = BlockModel.of([local] * 2, block([[0 * I, link], [link, 0 * I]]), alpha, 1)
    U = block_diagonal([I[:, :1]] * 2)
    P_N, P = U @ pair.localized_limit @ U.T, U @ pair.exact_limit @ U.T
    yield Equal([localized_trajectory(model, P_N, 1)[1], riccati(model, P)], [P_N, P], label="steady")
    error = local_gain(model, P_N) - gain(model, P)
    yield Equal(
        loc_norm(error, model.states, model.sensors),
        pair.gain_error,
        terms=1,
        unlike={"the gain error dies out": 0, "it is of order e²": e * pair.gain_error},
    )
