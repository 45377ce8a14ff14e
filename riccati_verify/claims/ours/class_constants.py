"""Our constants for Theorems 3 and 6 and for Lemmas 28 and 35: what they need, and where they are attained."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riccati_strategies import Draw, GivenSystem, draw_admissible, draw_covariance, draw_system, family
from riccati_verify.arithmetic import (
    Matrix,
    Scalar,
    block,
    block_diagonal,
    entry,
    eye,
    maximum,
    minimum,
    norm,
    number,
    sqrt,
)
from riccati_verify.claims.cases.sampled import sampled_starts
from riccati_verify.claims.cases.weak_coupling import scaled
from riccati_verify.evidence import AtMost, Equal, Evidence, claim
from riccati_verify.theory.constants.accuracy import Accuracy, covariance_error
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.lipschitz import (
    printed_analysis_lipschitz,
    printed_gain_lipschitz,
    resolvent_bound,
)
from riccati_verify.theory.constants.mean_errors import unforced_error
from riccati_verify.theory.constants.trajectories import Pair, Trajectory
from riccati_verify.theory.factorization import Factorization, shear
from riccati_verify.theory.riccati import innovation_covariance
from riccati_verify.theory.system import SplitSystem, System


@family
def planes(draw: Draw) -> dict[str, Any]:
    """A = diag(a, s) and H = (1, h), all positive; p̄ = (1 + f²) p."""
    a, s, h, f, p = (draw.pick(range(1, 32)) / 32 for _ in range(5))
    return {"a": 1 + 4 * a, "s": s, "h": 2 * h, "f": 2 * f, "p": 4 * p, "t": draw.horizon(1, 4)}


@claim("lem28.sharp", equations=(112, 127, 131), kind="bound", constant="ours", cases=planes(), stacked=True)
def sharp_information(a: Scalar, s: Scalar, h: Scalar, f: Scalar, p: Scalar, t: int) -> Iterator[Equal]:
    """Our constants for Lemmas 25 and 28 cannot be improved. For one unstable and one stable mode, suitable members of
    the class attain the bound on L_F, the lower bound on Q_1, and each of the three terms of our bound on the distance
    of A_u^-t' Q_t A_u^-t from its limit."""
    I, p_bar = eye(1), (1 + f**2) * p
    system = SplitSystem(block_diagonal([a * I, s * I]), block([[I, h * I]]), I, eye(2), eye(2), 1)
    bounds = CovarianceClass.of(system, p, p_bar)
    hidden, upright, seen = (
        Factorization(system, shear(F * I) @ block_diagonal([p * I, p_bar * I]) @ shear(F * I).T)
        for F in (-minimum([f, 1 / h]), 0, f)
    )
    yield Equal(bounds.shear, norm(seen.L_F), label="L_F", unlike={"the Frobenius norm": sqrt(2 + f**2)})
    yield Equal(bounds.least_information(bounds.clock.at(1)), entry(hidden.at(1).Q) / a**2, terms=1, label="q_1")
    W, W_t, at = entry(bounds.steady.W), entry(upright.at(t).O_uu) / a ** (2 * t), seen.at(t)
    terms = [W - W_t, entry(at.O_uu) / a ** (2 * t) - W_t, p_bar * (entry(at.O_us) / a**t) ** 2]
    yield Equal(bounds.information_gap(bounds.clock.at(t)), sum(terms), terms=W, label="limit")


@family
def scalar_sensors(draw: Draw) -> dict[str, Any]:
    return {name: draw.pick(range(1, 65)) / 16 for name in ("h", "r", "p_bar")}


@claim("lem35.sharp", equations=(126, 168), kind="bound", constant="ours", cases=scalar_sensors(), stacked=True)
def sharp_constants(h: Scalar, r: Scalar, p_bar: Scalar) -> Iterator[Evidence]:
    """For a scalar sensor, the constants (168) are the slopes of Ψ and K at P = 0, times S(p̄)/R for each factor I - K
    H. Our sharper bound on such a factor is 1 plus the largest value of √a σ / (1 + σ²) over σ² ≤ a, where a = p̄
    H²/R."""
    I = eye(1)
    system, a = System(I, h * I, r * I), p_bar * h**2 / r
    growth = entry(innovation_covariance(system, p_bar * I)) / r
    yield Equal(printed_analysis_lipschitz(system, p_bar), growth**2, label="C_Ψ", unlike={"one factor": growth})
    yield Equal(printed_gain_lipschitz(system, p_bar), growth * h / r, label="C_K")
    sigmas = [minimum([sqrt(a), number(k) / 4]) for k in range(1, 9)]
    yield Equal(resolvent_bound(a), 1 + maximum(sqrt(a) * sigma / (1 + sigma**2) for sigma in sigmas), label="g")


@family
def skewed_pairs(draw: Draw) -> dict[str, Any]:
    """A `system` in skewed coordinates, `P0`, a covariance `Q` towards which P0 moves, and a mean error `e_0`."""
    system = draw_system(draw, max_d=3, skewed=True, min_gap=1 / 8)
    P0, Q = draw_admissible(draw, system), draw_covariance(draw, system.d)
    return {"system": system, "P0": P0, "Q": Q, "e_0": draw.nonzero(system.d, 1)}


# Two modes that grow by 2 and -2, along directions 14° apart. In adapted coordinates P0 = H = R = I.
_NARROW = {
    "system": GivenSystem.of([[2, 0], [0, -2]], np.eye(2), r_u=2).in_basis([[1, 4], [0, 1]], [[1, -4], [0, 1]]),
    "P0": [[17, 4], [4, 1]],
    "Q": [[17, 4], [4, 2]],
    "e_0": [[0], [1]],
}


@claim("thm3.condition", equations=(21, 22, 161), kind="bound", constant="ours", cases=skewed_pairs(), pinned=[_NARROW])
def condition_number(system: SplitSystem, P0: Matrix, Q: Matrix, e_0: Matrix) -> Iterator[AtMost]:
    """Our constants for Theorems 3 and 6, which `check` prints, hold in the user's coordinates for every start in the
    common class. They need their factor cond(T), the condition number of the adapted basis."""
    accuracy = Accuracy.of(system, P0)
    pair = Pair.of(accuracy.flow.steady, P0, P0 + scaled(Q - P0, maximum([norm(Q - P0), norm(P0)]), norm(P0) / 4))
    for label, actual, bound in [
        ("(21)", covariance_error(pair), accuracy.covariance_constant * norm(pair.D)),
        ("(22)", unforced_error(pair.second, e_0), accuracy.mean_constant * norm(e_0)),
    ]:
        wrong = {f"{label} without cond(T)": bound / (norm(system.T) * norm(system.T_inv))}
        yield AtMost(actual, bound, trivial=bound == 0, label=label, unlike=wrong)


@claim(
    "thm3.sharp",
    equations=(21, 22),
    kind="bound",
    constant="ours",
    cases=sampled_starts(max_d=3, min_gap=1 / 8),
)
def sharp_for_large_ensembles(system: SplitSystem, P0: Matrix) -> Iterator[AtMost]:
    """For large ensembles, our constant of Theorem 3 is the best possible in every model: the start P_0 + s I attains
    it as s falls to 0.

    Our constant of Theorem 6 lies between the largest and the sum of the errors that unit initial errors along the axes
    cause, so in one dimension it is the best possible too.
    """
    accuracy, eta = Accuracy.of(system, P0), number(1) / 64
    flow = accuracy.flow
    s = eta / (flow.nu + 1 / norm(P0))  # in the ball, and in the common class
    pair = Pair(flow, Trajectory(flow.steady, P0 + s * system.identity), s * system.identity)
    error, bound = covariance_error(pair), accuracy.covariance_error_within(s)
    yield AtMost(error, bound, label="(21), from above", unlike={"half the constant": bound / 2})
    yield AtMost(bound * (1 - eta) / (1 + eta), error, label="(21), from below")
    axes = [system.identity[:, k : k + 1] for k in range(system.d)]
    errors, C = [unforced_error(flow, e) for e in axes], accuracy.mean_constant_within(s)
    yield AtMost(errors, C, label="(22), from above")
    yield AtMost(C * (1 - eta), sum(errors), trivial=system.d == 1, label="(22), from below")
