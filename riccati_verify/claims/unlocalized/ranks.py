"""What the rank of a covariance allows: Algorithm 1, Assumption 1, Remark 4 and the term r_u of (20)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import (
    Draw,
    draw_admissible_factor,
    draw_covariance,
    draw_factor,
    draw_observations,
    draw_system,
    draw_time,
    ensemble_runs,
    family,
)
from riccati_strategies import System as Given
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block,
    block_diagonal,
    entry,
    eye,
    matrix,
    number,
    rank,
    solve,
    trace,
)
from riccati_verify.evidence import RATIONAL, AtMost, Correction, Equal, Evidence, Loewner, claim, require
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.riccati import analysis, iterate, riccati, trajectory
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem, System

TWO_UNSTABLE = Given.of([[2, 0], [0, 3]], np.eye(2), r_u=2)


def _rank(M: Matrix) -> int:
    """In mpmath a matrix that is all rounding has full rank; a unit entry beside it supplies the scale."""
    return rank(block_diagonal([M, eye(1)])) - 1


def _squared_size(M: Matrix) -> Scalar:
    """The squared Frobenius norm: rational, and at least |M|²."""
    return trace(M @ M.T)


@claim(
    "alg1.rank",
    equations=(15, 66),
    kind="bound",
    constant="paper",
    cases=ensemble_runs(max_t=6),
    attained=[{"system": TWO_UNSTABLE, "members": [[1, 0], [0, 1]], "t": 2}],
    arithmetics=RATIONAL,
)
def ensemble_rank(system: System, members: Matrix, t: int) -> Iterator[Evidence]:
    """The forecast and analysis covariances of N members have rank at most N - 1 at every time.

    That rank is the rank of A^t X, where X holds the initial anomalies: no analysis changes it.
    """
    start = Ensemble.of(members)
    path = trajectory(system, start.covariance, t)
    ranks = [_rank(P) for P in path]
    yield AtMost(ranks, start.N - 1, unlike={"rank at most N - 2": start.N - 2})
    yield Equal(
        [ranks[-1], _rank(analysis(system, path[-1]))],
        [_rank(system.A**t @ start.anomalies)] * 2,
        unlike={"rank N is reached": [min(start.N, system.d)] * 2},
    )


@family
def missing_directions(draw: Draw) -> dict[str, Any]:
    """A `system`, a covariance `P` with no variance in one unstable coordinate, and `t`."""
    system = draw_system(draw)
    Z = draw_factor(draw, system.d)
    Z[..., draw.size(0, system.r_u - 1), :] = 0
    return {"system": system, "P": system.T @ Z @ Z.mT @ system.T.mT, "t": draw_time(draw, 1, 6)}


@claim(
    "asm1.need-unstable-variance",
    equations=(76,),
    kind="necessity",
    cases=missing_directions(),
    pinned=[{"system": TWO_UNSTABLE, "P": [[1, 0], [0, 0]], "t": 2}],
)
def need_unstable_variance(system: SplitSystem, P: Matrix, t: int) -> Iterator[Evidence]:
    """The unstable block of Φ^t(P) keeps the rank of P_uu, while that of P∞ is definite.

    So if P_uu is singular, the trajectory enters no class (76) and never approaches P∞.
    """
    first, *later = (_rank(system.unstable_block(P_s)) for P_s in trajectory(system, P, t))
    steady = steady_state(system)
    yield Equal(later, [first] * t, label="rank along the trajectory")
    yield Equal(_rank(system.unstable_block(steady)), system.r_u, label="rank at P∞")
    yield AtMost(
        first,
        system.r_u - 1,
        ranked=False,
        label="P_uu is singular",
        unlike={"P∞ attracts every nonzero P": lambda: _settles(iterate(system, P, 32) - steady)},
    )


def _settles(error: Matrix) -> AtMost:
    """A false variant's prediction for an error after a long time."""
    return AtMost(_squared_size(error), 1)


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
        entry(v.T @ (iterate(system, eye(2), t) - P_N) @ v) / _squared_size(v),
        label="covariance error along v",
        unlike={
            "N = r_u suffices": lambda: _settles(iterate(system, start.covariance, 32) - iterate(system, eye(2), 32))
        },
    )
    yield Equal(entry(v.T @ miss), initial_miss, terms=members, label="the data never correct the mean along v")
    yield AtMost(4**t * initial_miss**2 / _squared_size(w), _squared_size(miss), label="squared error of the mean")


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
        on={"system": Given.of([[2, 0], [0, 1 / 2]], [[1, 1]]), "Z": [[1], [1]], "N": 200, "seed": 0},
        note="The text after (20) says that r_u ensures that the ensemble spans the unstable subspace. It is the "
        "projections of the anomalies on U, along S, that span it. The anomalies themselves almost surely do not "
        "when P0 is definite, S is not {0} and N ≤ d_u, and for a singular P0 they may not at any N. The proofs use "
        "only the projection, through (158), so no theorem depends on it.",
    ),
)
def projected_span(system: SplitSystem, Z: Matrix, N: int, seed: int) -> Iterator[Equal]:
    """Almost surely the projections of the initial anomalies on U, along S, have rank min(N - 1, r_u).

    The anomalies and U together span r_u + min(N - 1, rank (P0)_ss) dimensions.
    """
    normals = matrix(np.random.RandomState(seed).standard_normal((Z.shape[1], N)))
    X, U = Ensemble.of(Z @ normals).anomalies, system.T[:, system.u]
    spread, stable_part = X @ X.T, system.T_inv[system.s, :] @ Z
    joint = _rank(spread + U @ U.T)

    def spans_U() -> Equal:
        require(system.r_u < N, "too few members to span U")
        return Equal(joint, _rank(spread))

    yield Equal(
        _rank(system.unstable_block(spread)),
        min(N - 1, system.r_u),
        label="projection",
        unlike={"the anomalies span U itself": spans_U},
    )
    yield Equal(joint, system.r_u + min(N - 1, _rank(stable_part)), label="together with U")


@family
def noisy_models(draw: Draw) -> dict[str, Any]:
    """A `system`, `P`, process noise q I + `excess` with least eigenvalue `q`, `offsets` of members, and `t` ≥ 1."""
    system = draw_system(draw, d=draw.dimension(2, 5))
    d = system.d
    return {
        "system": system,
        "P": draw_covariance(draw, d),
        "q": draw.pick([1, 1 / 4, 4, 1 / 64]),
        "excess": draw_covariance(draw, d, draw.size(0, d - 1)),
        "offsets": draw_factor(draw, d, draw.size(1, d - 1)),
        "t": draw_time(draw, 1, 4),
    }


_ONLY_NOISE = {"P": np.zeros((2, 2)), "q": 1.0, "excess": np.zeros((2, 2)), "offsets": [[1], [1]], "t": 1}


@claim(
    "rem4.process-noise",
    equations=(2, 15),
    kind="necessity",
    constant="paper",
    cases=noisy_models(),
    attained=[{"system": Given.of([[2, 0], [0, 1 / 2]], np.eye(2), np.eye(2) / 64), **_ONLY_NOISE}],
)
def process_noise(system: System, P: Matrix, q: Scalar, excess: Matrix, offsets: Matrix, t: int) -> Iterator[Evidence]:
    """With process noise Q, the forecast covariance dominates Q for t ≥ 1.

    So the covariance of any N ≤ d_u members differs from it by at least λ_min(Q) in norm.
    """
    Q = q * system.identity + excess
    for _ in range(t):
        P = riccati(system, P) + Q
    P_N = Ensemble.of(block([[0 * offsets[:, :1], offsets]])).covariance
    unseen = system.identity - offsets @ solve(offsets.T @ offsets, offsets.T)
    yield Loewner(Q, P, label="Q ⪯ P_t")
    yield AtMost(
        q,
        trace(unseen @ (P - P_N)) / trace(unseen),  # a mean of Rayleigh quotients, so at most the norm
        terms=(P, P_N),
        label="error in the directions that the members miss",
        unlike={
            "the analysis error is as large": lambda: AtMost(
                q**2, _squared_size(analysis(system, P) - analysis(system, P_N))
            )
        },
    )
