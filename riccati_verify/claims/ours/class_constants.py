"""Our constants for Lemmas 28 and 35 are attained in one and two dimensions."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Scalar, block, block_diagonal, entry, eye, maximum, minimum, norm, number, sqrt
from riccati_verify.evidence import Equal, Evidence, claim
from riccati_verify.theory.constants.covariance_class import CovarianceClass
from riccati_verify.theory.constants.lipschitz import (
    printed_analysis_lipschitz,
    printed_gain_lipschitz,
    resolvent_bound,
)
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
