"""Section 3.3: the local effective rank, (59), and what localization saves."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.random import RandomState

from riccati_strategies import Draw, GivenSystem, draw_ensemble, family, trajectories
from riccati_verify.arithmetic import (
    Array,
    Float64,
    Matrix,
    Scalar,
    diagonal,
    eye,
    matrix,
    maximum,
    norm,
    rank,
    smallest_eigenvalue,
    trace,
    using,
)
from riccati_verify.claims.cases.named import SHEARED
from riccati_verify.evidence import AtMost, Correction, SampledSlope, claim
from riccati_verify.theory.blocks import bdiag
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.riccati import analysis, effective_rank, iterate, trajectory
from riccati_verify.theory.sampling import sample_covariances
from riccati_verify.theory.system import SplitSystem, System


@family
def too_few_members(draw: Draw) -> dict[str, Any]:
    J = draw.dimension(2, 12)
    return {"members": draw_ensemble(draw, J, max_N=J), "a": draw.pick([2, 3 / 2, -5 / 4]), "t": draw.horizon(1, 6)}


@claim(
    "sec33.global_needs_J",
    equations=(20, 60),
    kind="necessity",
    cases=too_few_members(),
    pinned=[{"members": [[1, -1, 0], [0, 1, -1], [1, 0, -1], [2, -1, -1]], "a": 2.0, "t": 4}],
)
def without_localization(members: Matrix, a: Scalar, t: int) -> Iterator[AtMost]:
    """On J uncoupled scalar blocks a, whose true variance is p = a² - 1, the unlocalized filter needs N > J. Its
    covariance has rank below N, so an error of at least p, and a mean variance of at most p (N-1) / (J (1 - a^-2t))."""
    (J, N), p, start = members.shape, a**2 - 1, Ensemble.of(members).covariance
    system = System(a * eye(J), eye(J), eye(J))
    P = iterate(system, start, t)

    def as_good_as_localized() -> AtMost:
        localized = iterate(system, bdiag(start, [slice(j, j + 1) for j in range(J)]), t)
        return AtMost(*(abs(M.entries.diagonal() - p).max() for M in (P, localized)))

    yield AtMost(rank(P), N - 1, label="rank", ranked=False)
    yield AtMost(
        trace(P) / J,
        p * (N - 1) / (J * (1 - 1 / a ** (2 * t))),
        unlike={"as few members suffice without localization": as_good_as_localized},
    )


@cache
def _padded_errors(size: int, seed: int) -> Array:
    """Samples of (61) for four uncoupled blocks, each an unstable mode and stable ones of total variance 1/4."""
    padding = np.ones(size - 1)
    with using(Float64()):
        A, P0 = (diagonal(np.r_[first, rest * padding]) for first, rest in [(3 / 2, 1 / 2), (1, 1 / 4 / (size - 1))])
        system = System(A, matrix([np.r_[1, padding / np.sqrt(size - 1)]]), eye(1))
        sampled = matrix(sample_covariances(P0, 400, 4 * 96, RandomState(seed)))
        pairs = zip(trajectory(system, sampled, 2), trajectory(system, P0, 2), strict=True)
        errors = maximum(norm(Q - P) + norm(analysis(system, Q) - analysis(system, P)) for Q, P in pairs)
    return np.asarray(errors.reshape(4, -1).max(axis=0))


@claim("sec33.intrinsic", equations=(57, 60), kind="rate", pinned=[{"sizes": (2, 8, 24), "seed": 0}])
def intrinsic_dimension(sizes: tuple[int, ...], seed: int) -> SampledSlope:
    """The error follows the effective rank of a block and not its size: stable modes of a fixed total variance add
    nothing. This is more than Theorem 11 says, since its constants may depend on the largest block size."""
    return SampledSlope(
        sizes, [_padded_errors(size, seed) for size in sizes], 0, along="block size", unlike={"√(block size)": 1 / 2}
    )


@claim(
    "eq59.rank",
    equations=(35, 57, 59),
    kind="bound",
    constant="ours",
    cases=trajectories(admissible=True),
    attained=[{"system": GivenSystem.of([[2, 0], [0, 3]], [[1, 1]], r_u=2), "P": [[1, 0], [0, 1]]}],
    stacked=True,
    correction=Correction(
        reading="trace and norm in the original coordinates",
        on={"system": SHEARED, "P": [[1, 0], [0, 1]]},
        note="Section 2.1 says that estimates in adapted coordinates “transfer to the original Euclidean norm by norm "
        "equivalence”. They do, and Assumption 8 bounds the cost by κ_sp; only two explicit constants change on "
        "the way. One is in (59), which is true as printed in adapted coordinates. With the trace and the norm "
        "in the original ones it needs the factor |W|², where W is the unstable rows of the inverse adapted "
        "basis. For basis vectors of unit length, |W| ≤ κ_sp. No theorem depends on (59).",
        weight="remark",
        topic="Two explicit constants change outside adapted coordinates",
        figures=("r_u", "right side of (59) in the original coordinates"),
    ),
)
def unstable_dimension(system: SplitSystem, P: Matrix) -> AtMost:
    """r_u ≤ |W|² (p̄/p) r_eff, where P_uu = W P W' ⪰ p I and |P| ≤ p̄. In adapted coordinates |W| = 1."""
    p, p_bar = smallest_eigenvalue(system.unstable_block(P)), norm(P)
    as_printed = p_bar / p * effective_rank(P)
    return AtMost(
        system.r_u,
        norm(system.T_inv[system.u, :]) ** 2 * as_printed,
        unlike={"trace and norm in the original coordinates": lambda: as_printed},
    )
