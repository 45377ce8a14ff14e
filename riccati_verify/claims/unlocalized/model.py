"""Section 2: the model, the equivalent forms of Assumption 1, and the effective rank."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from riccati_strategies import Draw, draw_factor, draw_system, ensemble_runs, family, trajectories
from riccati_strategies import System as Given
from riccati_verify.arithmetic import Matrix, block, characteristic_polynomial, eye, rank, reflection
from riccati_verify.evidence import RATIONAL, AtMost, Equal, Evidence, claim
from riccati_verify.theory.conditioning import conditioned, observability_matrix
from riccati_verify.theory.kalman import Gaussian, kalman_filter
from riccati_verify.theory.riccati import closed_loop, effective_rank, gain, gramian, riccati
from riccati_verify.theory.system import SplitSystem, System


@claim("model.kalman-posterior", equations=(1, 2, 3, 4, 11, 12, 13, 170), cases=ensemble_runs(max_d=4, max_t=3))
def kalman_posterior(system: System, m: Matrix, P: Matrix, observations: tuple[Matrix, ...], t: int) -> Iterator[Equal]:
    """The Kalman recursions give the mean and covariance of u_t given y_0, ..., y_(t-1), and given y_t too."""
    prior, power = Gaussian(m, P), system.A**t
    *_, (forecast, analysed) = kalman_filter(system, prior, observations)
    before, after = (
        (power @ law.mean, power @ law.covariance @ power.T)
        for law in (conditioned(system, prior, observations[:t]), conditioned(system, prior, observations))
    )
    yield Equal(forecast, before, label="forecast", unlike={"the forecast has seen y_t": after})
    yield Equal(analysed, after, label="analysis")


@family
def any_sensors(draw: Draw) -> dict[str, Any]:
    """Hyperbolic systems that are detectable, that hide an unstable mode, or whose sensors are sparse at random."""
    system = draw_system(draw, breaks=draw.choice([None, "detectable"]))
    if draw.sometimes(3):
        system = replace(system, H=draw.pick([0, 1, 0, -1], system.d_y, system.d) @ system.T_inv)
        draw.regimes.difference_update({"breaks detectable", "unobserved stable modes", "rank-deficient H"})
        draw.note("sparse sensors")
    return {"system": system}


@claim(
    "asm1.detectability",
    equations=(5, 6, 7),
    cases=any_sensors(),
    pinned=[{"system": Given.of([[2, 0], [0, second]], [[1, 1]], r_u=2)} for second in (2, 3)],
    arithmetics=RATIONAL,
)
def detectability(system: SplitSystem) -> Equal:
    """A hyperbolic pair (A, H) is detectable exactly when (7) holds, and then L = r_u serves.

    That is, every unobservable direction is stable exactly when the Gramian O_L of (A_u, H_u) is definite.
    """
    seen, unstable_coordinates = observability_matrix(system, system.d), system.T_inv[system.u, :]
    detectable = rank(block([[seen], [unstable_coordinates]])) == rank(seen)

    def definite(L: int) -> int:
        return int(rank(gramian(system.unstable, L)) == system.r_u)

    return Equal(int(detectable), definite(system.r_u), unlike={"L = 1 always serves": lambda: definite(1)})


# S is spanned by (1, -1), so the pinned covariance along it has variance in the direction of U, yet P_uu = 0.
OBLIQUE = Given.of([[2, 0], [0, 1 / 2]], [[1, 0]]).in_basis([[1, -1], [0, 1]], [[1, 1], [0, 1]])


@claim(
    "asm1.coordinates",
    equations=(6,),
    cases=trajectories(skewed=True),
    pinned=[{"system": OBLIQUE, "P": [[1, -1], [-1, 1]]}],
    arithmetics=RATIONAL,
)
def coordinates(system: SplitSystem, P: Matrix) -> Iterator[Equal]:
    """Φ, K and B commute with a change of basis, and P_uu ≻ 0 does not depend on the adapted basis.

    P_uu has the rank of χ(A) P χ(A)', where χ is the characteristic polynomial of A_s.
    """
    T, T_inv, adapted = system.T, system.T_inv, system.adapted
    moved, U = T_inv @ P @ T_inv.T, T[:, system.u]
    yield Equal(riccati(system, P), T @ riccati(adapted, moved) @ T.T, label="Φ")
    yield Equal(gain(system, P), T @ gain(adapted, moved), label="K")
    yield Equal(closed_loop(system, P), T @ closed_loop(adapted, moved) @ T_inv, label="B")
    coefficients = characteristic_polynomial(system.stable.A)
    chi = reduce(lambda value, c: value @ system.A + c * system.identity, coefficients, 0 * P)
    yield Equal(
        rank(chi @ P @ chi.T),
        rank(system.unstable_block(P)),
        label="rank of P_uu",
        unlike={"P_uu is P restricted to U": lambda: rank(U.T @ P @ U)},
    )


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
    """1 ≤ r_eff(P) ≤ rank P, and r_eff is unchanged by scaling and by an orthogonal change of basis."""
    P, (d, rank_of_P) = Z @ Z.T, Z.shape
    r_eff, U, stretch = effective_rank(P), reflection(v), eye(d) + v @ v.T
    yield AtMost([1, r_eff], [r_eff, rank_of_P])
    yield Equal(
        r_eff,
        effective_rank(3 * U @ P @ U.T),
        unlike={"unchanged by every change of basis": lambda: effective_rank(stretch @ P @ stretch.T)},
    )
