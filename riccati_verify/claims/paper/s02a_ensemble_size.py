"""Section 2.3: the effective rank (17) and the ensemble size (20)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import (
    Draw,
    GivenSystem,
    draw_admissible_factor,
    draw_factor,
    draw_observations,
    draw_system,
    draw_time,
    family,
)
from riccati_verify.arithmetic import Matrix, entry, eye, matrix, number, reflection
from riccati_verify.claims.cases.ranks import scaled_rank, settles, squared_size
from riccati_verify.evidence import RATIONAL, AtMost, Correction, Equal, Evidence, claim, require
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.riccati import effective_rank, iterate
from riccati_verify.theory.system import SplitSystem, System


@family
def factors(draw: Draw) -> dict[str, Any]:
    """Z of full column rank, at least 2: at rank 1 the two bounds meet, and a pinned case covers that."""
    d = draw.dimension(2, 6)
    return {"Z": draw_factor(draw, d, draw.size(2, d)), "v": draw_factor(draw, d, 1)}


@claim(
    "eq17.effective-rank",
    equations=(17,),
    kind="bound",
    constant="ours",
    cases=factors(),
    attained=[{"Z": np.eye(2), "v": [[1], [2]]}, {"Z": [[1], [2]], "v": [[1], [1]]}],
    stacked=True,
)
def effective_rank_range(Z: Matrix, v: Matrix) -> Iterator[Evidence]:
    """r_eff(P) is the sum of the eigenvalues of P over the largest. It lies between 1 and rank P, and is unchanged by
    scaling and by an orthogonal change of basis."""
    P, (d, rank_of_P) = Z @ Z.T, Z.shape
    r_eff, U, stretch = effective_rank(P), reflection(v), eye(d) + v @ v.T
    yield AtMost([1, r_eff], [r_eff, rank_of_P])
    spectrum = Z.svd()[1] ** 2
    yield Equal(r_eff, spectrum.sum(axis=-1) / spectrum[..., 0], label="Σ λ_k / λ_1")
    yield Equal(
        r_eff,
        effective_rank(3 * U @ P @ U.T),
        unlike={"unchanged by every change of basis": lambda: effective_rank(stretch @ P @ stretch.T)},
    )


@family
def two_members(draw: Draw) -> dict[str, Any]:
    """Two distinct `members` in the plane, the true state `u_0`, and observation `noises` up to time `t`."""
    first, t = draw.integers(2, 1), draw_time(draw, 0, 8)
    members = np.concatenate([first, first + draw_factor(draw, 2, 1)], axis=-1)
    return {"members": members, "u_0": draw.integers(2, 1), "noises": draw_observations(draw, 2, t), "t": t}


@claim("eq20.need-ensemble-size", equations=(20, 21, 22), kind="necessity", cases=two_members())
def need_ensemble_size(members: Matrix, u_0: Matrix, noises: tuple[Matrix, ...], t: int) -> Iterator[Evidence]:
    """N = r_u members are too few: take A = diag(2, 3), H = R = P0 = I and N = 2.

    The covariance error is at least 3 / (1 + 2/4^t), and the ensemble mean is at least 2^t |w' (m_0^N - u_0)| from
    the true state, where w is the unit normal to the anomalies.
    """
    system, start = System(matrix([[2, 0], [0, 3]]), eye(2), eye(2)), Ensemble.of(members)
    data = [system.A**s @ u_0 + noise for s, noise in enumerate(noises)]
    *_, ((m_N, P_N), _) = kalman_filter(system, Gaussian(start.mean, start.covariance), data)
    w = matrix([[0, 1], [-1, 0]]) @ start.anomalies[:, :1]
    v, miss = system.A**-t @ w, m_N - system.A**t @ u_0  # the ensemble has no spread along v
    initial_miss = entry(w.T @ (start.mean - u_0))
    yield AtMost(
        3 / (1 + number(2) / 4**t),
        entry(v.T @ (iterate(system, eye(2), t) - P_N) @ v) / squared_size(v),
        label="covariance error along v",
        unlike={
            "N = r_u suffices": lambda: settles(iterate(system, start.covariance, 32) - iterate(system, eye(2), 32))
        },
    )
    yield Equal(entry(v.T @ miss), initial_miss, terms=members, label="the data never correct the mean along v")
    yield AtMost(4**t * initial_miss**2 / squared_size(w), squared_size(miss), label="squared error of the mean")


@family
def gaussian_starts(draw: Draw) -> dict[str, Any]:
    """A `system`, a factor `Z` of an admissible P0, an ensemble size `N` and a `seed`."""
    system = draw_system(draw, max_d=6)
    return {"system": system, "Z": draw_admissible_factor(draw, system), "N": draw.size(2, 7), "seed": draw.seed()}


@claim(
    "eq20.projected-span",
    equations=(14, 20),
    cases=gaussian_starts(),
    arithmetics=RATIONAL,
    correction=Correction(
        reading="the anomalies span U itself",
        # Every member lies on the line through (1, 1). This N meets (20) for δ = 1/2.
        on={"system": GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 1]]), "Z": [[1], [1]], "N": 200, "seed": 0},
        note="The text after (20) says that the ensemble “spans the unstable subspace”. It does so in projection on "
        "U, along S, which is what the proofs use through (158). The anomalies themselves need not span U. No "
        "theorem depends on the wording.",
        weight="wording",
        topic="The ensemble spans the unstable subspace in projection",
        figures=("dimension spanned by the anomalies together with U", "dimension spanned by the anomalies alone"),
    ),
)
def projected_span(system: SplitSystem, Z: Matrix, N: int, seed: int) -> Iterator[Equal]:
    """Almost surely the projections of the initial anomalies on U, along S, have rank min(N - 1, r_u).

    The anomalies and U together span r_u + min(N - 1, rank (P0)_ss) dimensions.
    """
    normals = matrix(np.random.RandomState(seed).standard_normal((Z.shape[1], N)))
    X, U = Ensemble.of(Z @ normals).anomalies, system.T[:, system.u]
    spread, stable_part = X @ X.T, system.T_inv[system.s, :] @ Z
    joint = scaled_rank(spread + U @ U.T)

    def spans_U() -> Equal:
        require(system.r_u < N, "too few members to span U")
        return Equal(joint, scaled_rank(spread))

    yield Equal(
        scaled_rank(system.unstable_block(spread)),
        min(N - 1, system.r_u),
        label="projection",
        unlike={"the anomalies span U itself": spans_U},
    )
    yield Equal(joint, system.r_u + min(N - 1, scaled_rank(stable_part)), label="together with U")
