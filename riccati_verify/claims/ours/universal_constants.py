"""C_0 = 6, our value of the universal constant in (18), and the other radii that concentration gives."""

from collections.abc import Iterator
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Scalar, entry, exp, eye, log, maximum, sqrt
from riccati_verify.claims.cases.gaussian import LEAST_L, wide_sizes
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.accuracy import gaussian_scale
from riccati_verify.theory.constants.mean_errors import InnovationBounds
from riccati_verify.theory.sampling import (
    relative_covariance_scale,
    relative_mean_scale,
    retained_variance,
    sharp_covariance_scale,
)
from riccati_verify.theory.steady import stein


@family
def innovation_sizes(draw: Draw) -> dict[str, Any]:
    M, x, beta = (draw.pick(range(1, 64)) / unit for unit in (8, 2, 64))
    return {"M": M, "tau": M * draw.pick([1, 5 / 4, 3, 100]), "beta": beta, "x": x}


@claim("lem36.budget", equations=(82, 172), kind="bound", constant="paper", cases=innovation_sizes(), stacked=True)
def weighted_budget(M: Scalar, tau: Scalar, beta: Scalar, x: Scalar) -> Iterator[Equal]:
    """The sum of β^t |ι_t| has a mean of at most √τ_ι Σ β^t, and the Lipschitz constant σ = √(M_ι Σ β^(2t)). At (172),
    Gaussian concentration spends exactly δ, and C_β is the larger of that mean and √2 σ."""
    bounds, I = InnovationBounds(M, tau), eye(1)
    mean, variance = entry(stein(sqrt(beta) * I, sqrt(tau) * I)), entry(stein(beta * I, M * I))
    radius = bounds.weighted_sum(beta, exp(-x))
    yield Equal((radius - mean) ** 2, 2 * variance * x, terms=radius**2, unlike={"σ² = M_ι": 2 * M * x})
    yield Equal(bounds.C_beta(beta), maximum([mean, sqrt(2 * variance)]), label="C_β")


@claim(
    "prop33.constant",
    equations=(18,),
    kind="bound",
    constant="ours",
    cases=wide_sizes(),
    pinned=[{"r_eff": 1.0, "N": 2.0, "L": LEAST_L}],
    stacked=True,
)
def rounding_up(r_eff: Scalar, N: Scalar, L: Scalar) -> AtMost:
    """2k + k² ≤ Δ_N(δ) / |P0| with C_0 = 6, where k = (√r_eff + √(1/2) + √(2 log(8/δ))) / √(N-1)."""
    delta = 4 * exp(-L)
    return AtMost(
        sharp_covariance_scale(r_eff, N, delta),
        relative_covariance_scale(r_eff, N, delta),
        unlike={"C_0 = 5": lambda: relative_covariance_scale(r_eff, N, delta, C_0=5)},
    )


@claim("prop33.budget", equations=(19, 156, 157, 158), kind="bound", constant="ours", cases=wide_sizes(), stacked=True)
def budget(r_eff: Scalar, r_u: Scalar, N: Scalar, L: Scalar) -> Iterator[Equal]:
    """A 1-Lipschitz function of standard Gaussians exceeds its mean by u with probability at most exp(-u²/2). By that
    bound, μ_N, the factor in (158), 2k + k² and ξ̄ each spend exactly their δ/4."""
    delta, n = 4 * exp(-L), N + 16 * (r_u + L)  # so many that the factor in (158) is positive
    k = sqrt(1 + sharp_covariance_scale(r_eff, N, delta)) - 1
    for label, sides, distance, mean in [
        ("μ_N", 1, sqrt(N) * relative_mean_scale(r_eff, N, delta), sqrt(r_eff)),
        ("(158)", 1, sqrt(n) * (1 - sqrt(retained_variance(r_u, n + 1, delta))), sqrt(r_u)),
        ("2k + k²", 2, sqrt(N - 1) * k, sqrt(r_eff) + 1 / sqrt(2)),
        ("ξ̄", 2, gaussian_scale(r_eff * r_u, r_u, delta) / sqrt(r_u), sqrt(r_eff)),  # Lévy's inequality doubles it
    ]:
        u, wrong = distance - mean, {"one tail where there are two": L - log(sides)}
        yield Equal(u**2 / 2 - log(sides), L, terms=distance**2 + sqrt(n) * u, label=label, unlike=wrong)
