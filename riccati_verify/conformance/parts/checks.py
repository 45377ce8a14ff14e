"""The checks that kinds have in common, and the declarations that rule a check out."""

from collections.abc import Callable

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.kind import Check, Hardness
from riccati_verify.conformance.parts import changes
from riccati_verify.conformance.parts.members import moments
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Contract, Promise


def only_definite(promise: Promise) -> str:
    return "the subject takes only definite covariances" * promise.definite_p


def only_diagonal_r(promise: Promise) -> str:
    return "the subject takes only diagonal R" * promise.diagonal_r


def fixed(*names: str) -> Callable[[Promise], str]:
    return lambda promise: "the subject's sizes are fixed" * all(getattr(promise, name) for name in names)


def fixed_at_one(name: str) -> Callable[[Promise], str]:
    return lambda promise: f"the subject has --{name} 1" * (getattr(promise, name) == 1)


def under(*contracts: Contract) -> Callable[[Promise], str]:
    return lambda promise: f"the contract {promise.contract} does not promise this" * (promise.contract in contracts)


def _not_two_members(promise: Promise) -> str:
    return "the subject's sizes are fixed" * (promise.members not in (None, 2))


def _many_members(promise: Promise) -> str:
    return "the subject's sizes are fixed" * ((promise.members or 2) > (promise.dimension or np.inf))


def _noise_variances(problem: Problem) -> Array:
    """At the first time, if there are several."""
    return np.asarray(problem.inputs["R"].reshape(-1, problem.d_y, problem.d_y)[0].diagonal())


def _noise_to_prior(problem: Problem) -> float:
    inputs = problem.inputs
    H, P = inputs["H"].reshape(-1, problem.d_y, problem.d)[0], moments(inputs["E"])[1] if "E" in inputs else inputs["P"]
    signal = ((H @ P * H).sum(axis=1) / _noise_variances(problem)).max()
    return float(1 / signal) if signal > 0 else np.nan


def _units(problem: Problem) -> Array:
    return np.concatenate([problem.units, np.sqrt(_noise_variances(problem))])


NOISE_TO_PRIOR = Hardness("R/P", _noise_to_prior)
SIZE = Hardness("sizes", lambda problem: max(problem.d, problem.d_y))
_UNITS = Hardness("units", lambda problem: max(_units(problem), key=lambda unit: abs(np.log(unit))))
_RATIO = Hardness("ratios of units", lambda problem: _units(problem).max() / _units(problem).min())
_OFFSET = Hardness(
    "distances from the origin", lambda each: 1 + abs(each.inputs["E" if "E" in each.inputs else "m"]).max()
)

# fmt: off
SINGULAR_P = Check("singular-p", "A singular prior covariance.", {"prior": "singular"}, unless=(only_definite,))
ZERO_SPREAD = Check("zero-spread", "No spread in some variables, or in all.", {"prior": "zero spread"},
                    unless=(only_definite,))
TWO_MEMBERS = Check("two-members", "N = 2.", {"prior": "two members"}, unless=(only_definite, _not_two_members))
FEW_MEMBERS = Check("few-members", "N ≤ d.", {"prior": "few members"}, unless=(only_definite, _many_members))
CORRELATED_R = Check("correlated-r", "Correlated observation errors.", {"noise": "correlated"},
                     unless=(only_diagonal_r, fixed_at_one("observations")))
TINY_R = Check("tiny-r", "R down to 2^-60, for all observations or for some.", change=changes.with_tiny_noise,
               hardness=NOISE_TO_PRIOR)
HUGE_R = Check("huge-r", "R up to 2^60.", change=changes.with_huge_noise, hardness=NOISE_TO_PRIOR)
INNOVATIONS = Check("innovations",
                    "Observations from 2^-40 to 2^40 off the forecast, and equal to it, to 0 or to -999.",
                    change=changes.with_any_innovation)
JOINT_UNITS = Check("joint-units", "The state, the observations or both in units up to 2^(±40).",
                    change=changes.in_joint_units, hardness=_UNITS)
MIXED_UNITS = Check("mixed-units", "Each variable and observation in units of its own, up to 2^(±40).",
                    change=changes.in_mixed_units, hardness=_RATIO)
ORIGIN = Check("origin", "The origin up to 2^30 deviations away.", change=changes.far_from_origin, hardness=_OFFSET)
KEPT_STATE = Check("kept-state", "The answer does not depend on the call before.", change=changes.after_another_call)
