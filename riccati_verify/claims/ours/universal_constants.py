"""C_0 = 6, our value of the universal constant in (18), and the other radii that concentration gives."""

from riccati_verify.arithmetic import Scalar, exp
from riccati_verify.claims.cases.gaussian import LEAST_L, wide_sizes
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.sampling import (
    relative_covariance_scale,
    sharp_covariance_scale,
)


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
    """C_0 = 6 suffices in (18). Gordon's comparison bounds |P0^N - P0| / |P0| by 2k + k², where k = (√r_eff + √(1/2) +
    √(2 log(8/δ))) / √(N-1), and that is at most Δ_N(δ) / |P0|."""
    delta = 4 * exp(-L)
    return AtMost(
        sharp_covariance_scale(r_eff, N, delta),
        relative_covariance_scale(r_eff, N, delta),
        unlike={"C_0 = 5": lambda: relative_covariance_scale(r_eff, N, delta, C_0=5)},
    )
