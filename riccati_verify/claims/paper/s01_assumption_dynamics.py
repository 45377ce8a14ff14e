"""Assumption 1: dynamics and initialization."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from riccati_strategies import (
    Draw,
    GivenSystem,
    draw_covariance,
    draw_factor,
    draw_system,
    draw_time,
    family,
    trajectories,
)
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block,
    block_diagonal,
    characteristic_polynomial,
    entry,
    eye,
    matrix,
    norm,
    number,
    rank,
    zeros,
)
from riccati_verify.claims.cases.named import TWO_UNSTABLE
from riccati_verify.claims.cases.ranks import scaled_rank, settles
from riccati_verify.evidence import RATIONAL, AtMost, Correction, Equal, Evidence, Loewner, claim
from riccati_verify.theory.conditioning import observability_matrix
from riccati_verify.theory.riccati import (
    closed_loop,
    gain,
    gramian,
    innovation_information,
    iterate,
    propagator,
    riccati,
    trajectory,
)
from riccati_verify.theory.steady import steady_state
from riccati_verify.theory.system import SplitSystem, System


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
    pinned=[{"system": GivenSystem.of([[2, 0], [0, second]], [[1, 1]], r_u=2)} for second in (2, 3)],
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
OBLIQUE = GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 0]]).in_basis([[1, -1], [0, 1]], [[1, 1], [0, 1]])


@claim("asm1.coordinates", equations=(6,), cases=trajectories(skewed=True))
def coordinates(system: SplitSystem, P: Matrix) -> Iterator[Equal]:
    """Φ, K and B commute with the change to an adapted basis."""
    T, T_inv, adapted = system.T, system.T_inv, system.adapted
    moved = T_inv @ P @ T_inv.T
    Phi = riccati(adapted, moved)
    yield Equal(riccati(system, P), T @ Phi @ T.T, label="Φ", unlike={"P moves as A does": T @ Phi @ T_inv})
    yield Equal(gain(system, P), T @ gain(adapted, moved), label="K")
    yield Equal(closed_loop(system, P), T @ closed_loop(adapted, moved) @ T_inv, label="B")


@claim(
    "asm1.unstable-rank",
    equations=(6,),
    cases=trajectories(skewed=True),
    pinned=[{"system": OBLIQUE, "P": [[1, -1], [-1, 1]]}],
    arithmetics=RATIONAL,
)
def unstable_rank(system: SplitSystem, P: Matrix) -> Iterator[Equal]:
    """P_uu ≻ 0 does not depend on the adapted basis.

    P_uu has the rank of χ(A) P χ(A)', where χ is the characteristic polynomial of A_s.
    """
    U = system.T[:, system.u]
    coefficients = characteristic_polynomial(system.stable.A)
    chi = reduce(lambda value, c: value @ system.A + c * system.identity, coefficients, 0 * P)
    yield Equal(
        rank(chi @ P @ chi.T),
        rank(system.unstable_block(P)),
        label="rank of P_uu",
        unlike={"P_uu is P restricted to U": lambda: rank(U.T @ P @ U)},
    )


@family
def hidden_modes(draw: Draw) -> dict[str, Any]:
    """A `system`, the eigenvalue `a` of one more mode that nothing observes, and a covariance `P` of the two."""
    system = draw_system(draw, max_d=3)
    a = draw.pick([2, -2, 3, 3 / 2, 9 / 8, 129 / 128])
    return {"system": system, "a": a, "P": draw_covariance(draw, system.d + 1), "t": draw_time(draw, 1, 8)}


@claim(
    "asm1.need-detectable",
    equations=(21,),
    kind="necessity",
    cases=hidden_modes(),
    pinned=[{"system": GivenSystem.of(1 / 2, 1, r_u=0), "a": 2.0, "P": np.eye(2), "t": 8}],
)
def need_detectable(system: System, a: Scalar, P: Matrix, t: int) -> Equal:
    """An error in the variance of an unobserved mode with eigenvalue a grows by the factor a^(2t)."""
    hidden = System(block_diagonal([a * eye(1), system.A]), block([[zeros(system.d_y, 1), system.H]]), system.R)
    D = block_diagonal([eye(1), 0 * system.A])
    error = iterate(hidden, P + D, t) - iterate(hidden, P, t)
    return Equal(
        error,
        a ** (2 * t) * D,
        unlike={"the error stays within 1000 times its start": lambda: AtMost(entry(error), 1000)},
    )


@family
def small_errors(draw: Draw) -> dict[str, Any]:
    """A symmetric 2 × 2 matrix `D` with entries up to 1/2, so that I + D is a covariance, and `t`."""
    upper = np.triu(draw.integers(2, 2, bound=8)) / 16
    return {"D": upper + np.triu(upper, 1).mT, "t": draw_time(draw, 1, 24)}


@claim(
    "asm1.persistent-direction",
    equations=(5, 21, 22),
    kind="necessity",
    constant="ours",
    cases=small_errors(),
    correction=Correction(
        reading="time-uniform accuracy needs every persistent direction to be observed",
        on={"D": [[1 / 4, 1 / 4], [1 / 4, 1 / 4]], "t": 64},
        note="Section 2.1 says that time-uniform control “requires that no dynamically persistent state direction "
        "remain invisible to the observations”. That is so for hyperbolic systems, and if control means that "
        "errors decay. But an unobserved direction that neither grows nor decays just keeps its initial error, "
        "and accuracy stays uniform in time. The sentence motivates Assumption 1, which excludes such modes; no "
        "theorem depends on it.",
        weight="wording",
        topic="An unobserved neutral mode does not spoil uniform accuracy",
        figures=("persistent directions that are never observed", "such directions that the sentence allows"),
    ),
)
def persistent_direction(D: Matrix, t: int) -> Iterator[Evidence]:
    """Accuracy is time-uniform for A = diag(2, 1), H = (1 0), R = 1 and P0 = I, which is not detectable.

    If no entry of D = P0^N - P0 exceeds ε ≤ 1/2, none of the covariance error exceeds 2ε. The mean error is
    B_t(P0^N) (e_0 + D ξ_t), where no entry of B_t exceeds 4/3 and ξ_t has covariance at most I.
    """
    system, I = System(matrix([[2, 0], [0, 1]]), matrix([[1, 0]]), eye(1)), eye(2)
    Q, o, epsilon = I + D, number(4**t - 1) / 3, abs(D.entries).max()
    sampled, power = iterate(system, Q, t), system.A**t
    yield Equal(sampled, power @ (Q - Q[:, :1] @ Q[:1, :] * o / (1 + o * entry(Q))) @ power, label="closed form")
    unseen = system.d - rank(observability_matrix(system, system.d))  # no direction of this A decays
    error = abs((sampled - iterate(system, I, t)).entries).max()
    yield AtMost(
        error,
        2 * epsilon,
        terms=sampled,
        label="covariance error",
        unlike={
            "time-uniform accuracy needs every persistent direction to be observed": lambda: AtMost(unseen, 0),
            "ε for 2ε": epsilon,
        },
    )
    yield AtMost(abs(propagator(system, Q, t).entries).max(), number(4) / 3, label="B_t")
    yield Loewner(innovation_information(system, I, t), I, label="covariance of ξ_t")


@family
def neutral_modes(draw: Draw) -> dict[str, Any]:
    """A scalar `system` with A = ±1, variances `P` > 0 and `Q`, and `t`."""
    A, H, R, I = draw.pick([1, -1], 1, 1), draw.nonzero(1, 1), draw.pick([1, 2, 1 / 2, 3], 1, 1), draw.eye(1)
    P, Q = draw_covariance(draw, 1, 1), draw_covariance(draw, 1)
    return {"system": GivenSystem(A, H, R, I, I, 0), "P": P, "Q": Q, "t": draw_time(draw, 1, 16)}


@claim(
    "asm1.need-hyperbolic",
    equations=(5, 78),
    kind="necessity",
    cases=neutral_modes(),
    pinned=[{"system": GivenSystem.of(1, 1, r_u=0), "P": [[1]], "Q": [[2]], "t": 80}],
)
def need_hyperbolic(system: System, P: Matrix, Q: Matrix, t: int) -> Iterator[Equal]:
    """For an observed scalar mode with A = ±1, |B_t(P)| = 1 / (1 + t P H²/R), so (78) holds at no geometric rate.

    The covariance error still decays, like 1/t².
    """
    b_P, b_Q = (1 / (1 + t * entry(V) * entry(system.H) ** 2 / entry(system.R)) for V in (P, Q))
    actual = norm(propagator(system, P, t))
    yield Equal(
        actual,
        b_P,
        label="|B_t(P)|",
        unlike={"(78) with C = 100 and ρ = 7/8": lambda: AtMost(actual, 100 * (number(7) / 8) ** t)},
    )
    yield Equal(iterate(system, Q, t) - iterate(system, P, t), b_P * b_Q * (Q - P), label="covariance error")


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
    first, *later = (scaled_rank(system.unstable_block(P_s)) for P_s in trajectory(system, P, t))
    steady = steady_state(system)
    yield Equal(later, [first] * t, label="rank along the trajectory")
    yield Equal(scaled_rank(system.unstable_block(steady)), system.r_u, label="rank at P∞")
    yield AtMost(
        first,
        system.r_u - 1,
        ranked=False,
        label="P_uu is singular",
        unlike={"P∞ attracts every nonzero P": lambda: settles(iterate(system, P, 32) - steady)},
    )
