"""The checks that kinds have in common, and the declarations that rule a check out."""

from collections.abc import Callable

from riccati_verify.conformance.kind import Check
from riccati_verify.conformance.parts import changes
from riccati_verify.conformance.promise import Contract, Promise


def only_definite(promise: Promise) -> str:
    return "the subject takes only definite covariances" * promise.definite_p


def only_diagonal_r(promise: Promise) -> str:
    return "the subject takes only diagonal R" * promise.diagonal_r


def fixed_at_one(name: str) -> Callable[[Promise], str]:
    return lambda promise: f"the subject has --{name} 1" * (getattr(promise, name) == 1)


def under(*contracts: Contract) -> Callable[[Promise], str]:
    return lambda promise: f"the contract {promise.contract} does not promise this" * (promise.contract in contracts)


CORRELATED_R = Check(
    "correlated-r",
    "Correlated observation errors.",
    {"noise": "correlated"},
    unless=(only_diagonal_r, fixed_at_one("observations")),
)
TINY_R = Check("tiny-r", "R down to 2^-54, for all observations or for some.", change=changes.with_tiny_noise)
HUGE_R = Check("huge-r", "R up to 2^60.", change=changes.with_huge_noise)
INNOVATIONS = Check(
    "innovations",
    "Observations from 2^-40 to 2^40 off the forecast, and equal to it, to 0 or to -999.",
    change=changes.with_any_innovation,
)
JOINT_UNITS = Check(
    "joint-units", "The state, the observations or both in units up to 2^(±40).", change=changes.in_joint_units
)
MIXED_UNITS = Check(
    "mixed-units", "Each variable and observation in units of its own, up to 2^(±40).", change=changes.in_mixed_units
)
ORIGIN = Check("origin", "The origin up to 2^30 deviations away.", change=changes.far_from_origin)
KEPT_STATE = Check("kept-state", "The answer does not depend on the call before.", change=changes.after_another_call)
