"""C_0 = 6 and C_init = 48: the steps that derive them, and the cases whose laws are known exactly.

Each claim takes L = log(4/δ), since exact laws reach probabilities that no simulation does.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Scalar, chi_square_distribution, chi_square_tail, exp, log, positive_part, sqrt
from riccati_verify.evidence import AtMost, Equal, claim
from riccati_verify.theory.constants.accuracy import gaussian_scale
from riccati_verify.theory.sampling import (
    C_INIT,
    relative_covariance_scale,
    relative_mean_scale,
    retained_variance,
    sharp_covariance_scale,
    size_threshold,
)

LEAST_L = 1420 / 1024  # just above log 4, where δ = 1


@family
def sizes(draw: Draw) -> dict[str, Any]:
    """`r_eff`, `r_u`, `N` and `L`, each over several orders of magnitude."""
    r_eff, r_u, N, L = (2 ** draw.pick(range(octaves)) for octaves in (20, 10, 30, 8))
    return {
        "r_eff": r_eff * draw.pick([1, 5 / 4, 3 / 2, 7 / 4]),
        "r_u": r_u + draw.pick(range(4)),
        "N": 1 + N,
        "L": L * draw.pick([LEAST_L, 3 / 2, 2, 5 / 2]),
    }


@claim(
    "prop33.constant",
    equations=(18,),
    kind="bound",
    constant="ours",
    cases=sizes(),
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


@claim("prop33.budget", equations=(19, 156, 157, 158), kind="bound", constant="ours", cases=sizes(), stacked=True)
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


@family
def chi_square_cases(draw: Draw) -> dict[str, Any]:
    """A number of `degrees` of freedom, and `L`."""
    return {"degrees": 1 + draw.pick(range(100)), "L": draw.pick([LEAST_L, 3 / 2, 2, 3, 5, 8, 12, 20, 30, 50])}


@claim(
    "prop33.exact-laws",
    equations=(18, 157, 158),
    kind="probability",
    constant="ours",
    cases=chi_square_cases(),
    pinned=[{"degrees": 100.0, "L": 220.0}, {"degrees": 100.0, "L": 3.0}],
    stacked=True,
)
def exact_laws(degrees: Scalar, L: Scalar) -> Iterator[AtMost]:
    """Where they are χ² probabilities, (157) and (158) each fail with probability at most δ/4.

    That is so for one dimension and any N, and for P0 = I in any dimension with N = 2.
    """
    delta, n, d = 4 * exp(-L), degrees, degrees

    def scalar(scale: Callable[..., Scalar]) -> Scalar:
        radius = scale(1, n + 1, delta)
        return chi_square_tail(n, n * (1 + radius)) + chi_square_distribution(n, n * positive_part(1 - radius))

    def two_members(scale: Callable[..., Scalar]) -> Scalar:
        """P0^N - I = g g' - I has the eigenvalues |g|² - 1 and -1, and every radius here is above 1."""
        return chi_square_tail(d, 1 + scale(d, 2, delta))

    scales = (relative_covariance_scale, sharp_covariance_scale)
    yield AtMost([scalar(scale) for scale in scales], delta / 4, label="(157) in one dimension")
    yield AtMost(
        [two_members(scale) for scale in scales],
        delta / 4,
        label="(157) at N = 2",
        unlike={"C_0 = 2": lambda: AtMost(two_members(partial(relative_covariance_scale, C_0=2)), delta / 4)},
    )
    share = retained_variance(1, n + 1, delta)
    yield AtMost(
        chi_square_distribution(n, n * share),
        delta / 4,
        trivial=share == 0,
        label="(158) at r_u = 1",
        unlike={"log term dropped": lambda: AtMost(chi_square_distribution(n, (sqrt(n) - 1) ** 2), delta / 4)},
    )


@claim(
    "cor34.thresholds",
    equations=(20, 160, 162),
    kind="bound",
    constant="ours",
    cases=sizes(),
    pinned=[{"r_eff": 1.0, "r_u": 100.0, "L": 200.0}, {"r_eff": 2.0**20, "r_u": 1.0, "L": 2.0}],
    attained=[{"r_eff": 1.0, "r_u": 4.0, "L": 2.0}],
    stacked=True,
)
def thresholds(r_eff: Scalar, r_u: Scalar, L: Scalar) -> Iterator[AtMost]:
    """Under (20) with C_init = 48 and C_0 = 6, the factor in (158) is at least 1/4 and Δ_N(δ) ≤ |P0|.

    On the way, √r_u + √(2L) ≤ √(2 (r_u + 2L)), where L = log(4/δ).
    """
    delta = 4 * exp(-L)

    def N(C_init: int = C_INIT) -> Scalar:
        """Both inequalities improve with N, so the threshold itself is the hardest case."""
        return 1 + size_threshold(r_eff, r_u, delta, C_init)

    yield AtMost(
        1 / 4,
        retained_variance(r_u, N(), delta),
        label="unstable variance",
        unlike={"C_init = 11 for the unstable variance": lambda: retained_variance(r_u, N(11), delta)},
    )
    yield AtMost(
        relative_covariance_scale(r_eff, N(), delta),
        1,
        label="Δ_N / |P0|",
        unlike={"C_init = 47": lambda: AtMost(relative_covariance_scale(r_eff, N(C_INIT - 1), delta), 1)},
    )
    yield AtMost(sqrt(r_u) + sqrt(2 * L), sqrt(2 * (r_u + 2 * L)), label="(162)")
