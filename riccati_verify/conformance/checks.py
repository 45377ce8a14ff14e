"""The list of checks. An id is the same on the command line, in pytest, in the report and in the docs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from riccati_strategies import Draw
from riccati_verify.conformance import families
from riccati_verify.conformance.families import analysis_problem, cycling_problem, riccati_problem
from riccati_verify.conformance.problem import Problem
from riccati_verify.conformance.promise import Contract, Kind, Promise
from riccati_verify.errors import InputError

Quantity: TypeAlias = Literal["mean", "covariance", "cross-covariance"]
_MEMBERS: tuple[Kind, ...] = ("ensemble", "localized")
_FILTERS: tuple[Kind, ...] = (*_MEMBERS, "kalman")


def _plain(draw: Draw, promise: Promise, **options: object) -> Problem:
    build: Callable[..., Problem] = riccati_problem if promise.kind == "riccati" else analysis_problem
    return build(draw, promise, **options)


def _often_uncorrelated(draw: Draw, promise: Promise) -> Problem:
    uncorrelated = promise.kind != "riccati" and not draw.sometimes()
    return families.uncorrelated_problem(draw, promise) if uncorrelated else _plain(draw, promise)


@dataclass(frozen=True)
class Check:
    id: str
    summary: str
    base: Callable[[Draw, Promise], Problem] = _plain
    change: Callable[[Draw, Promise, Problem], Problem] | None = None
    kinds: tuple[Kind, ...] = (*_FILTERS, "riccati")
    quantities: tuple[Quantity, ...] = ("mean", "covariance")
    needs: Literal["singular P", "correlated R"] | None = None
    not_under: tuple[Contract, ...] = ()
    cost: int = 1  # it draws this many times fewer cases

    def draw(self, draw: Draw, promise: Promise) -> Problem:
        problem = self.base(draw, promise)
        return (self.change(draw, promise, problem) if self.change else problem).rounded(promise)

    def exemption(self, promise: Promise) -> str:
        """Why the check does not apply to this subject, if it does not."""
        if promise.contract in self.not_under:
            return f"the contract {promise.contract} does not promise this"
        if self.needs == "singular P" and promise.definite_p:
            return f"the subject takes only definite {'Q' if promise.kind == 'riccati' else 'P'}"
        if self.needs == "correlated R" and promise.diagonal_r:
            return "the subject takes only diagonal R"
        return ""


_ordinary = partial(analysis_problem, prior="definite", noise="diagonal")
_several_blocks = partial(analysis_problem, least_blocks=2)
_SOLVERS: tuple[Kind, ...] = ("riccati",)

CHECKS = (
    Check("mean", "The analysis mean, on ordinary input.", _ordinary, families.with_all_digits, _FILTERS, ("mean",)),
    Check("covariance", "The analysis covariance, on ordinary input.", _ordinary, families.with_all_digits,
          _FILTERS, ("covariance",), not_under=("mean",)),
    Check("forward-error", "The steady covariance, on ordinary input.",
          partial(riccati_problem, Q="definite", noise="diagonal"), families.with_all_digits, _SOLVERS),
    Check("stabilizing", "Q = 0, where P = 0 solves the equation too but does not stabilize.",
          partial(riccati_problem, Q="zero"), kinds=_SOLVERS, needs="singular P"),
    Check("singular-q", "A singular Q, which may miss the unstable modes.",
          partial(riccati_problem, Q="singular"), kinds=_SOLVERS, needs="singular P"),
    Check("stable-a", "No unstable mode.", partial(riccati_problem, A="stable"), kinds=_SOLVERS),
    Check("slow-modes", "Eigenvalues as near as 2^-16 to the unit circle.",
          partial(riccati_problem, A="slow"), kinds=_SOLVERS),
    Check("unit-circle", "An eigenvalue 1 or -1, with a definite Q.",
          partial(riccati_problem, Q="definite", A="neutral"), kinds=_SOLVERS),
    Check("singular-p", "A singular prior covariance.",
          partial(analysis_problem, prior="singular"), kinds=_FILTERS, needs="singular P"),
    Check("zero-spread", "No spread in some variables, or in all.",
          partial(analysis_problem, prior="zero spread"), kinds=_FILTERS, needs="singular P"),
    Check("two-members", "N = 2.", partial(analysis_problem, prior="two members"), kinds=_MEMBERS, needs="singular P"),
    Check("few-members", "N ≤ d.", partial(analysis_problem, prior="few members"), kinds=_MEMBERS, needs="singular P"),
    Check("many-observations", "More observations than members, or than variables for a Kalman filter.",
          partial(analysis_problem, crowded=True), kinds=_FILTERS),
    Check("correlated-r", "Correlated observation errors.", partial(_plain, noise="correlated"), needs="correlated R"),
    Check("tiny-r", "R down to 2^-54, for all observations or for some.", change=families.with_tiny_noise),
    Check("huge-r", "R up to 2^60.", change=families.with_huge_noise),
    Check("innovations", "Observations from 2^-40 to 2^40 off the forecast, and equal to it, to 0 or to -999.",
          change=families.with_any_innovation, kinds=_FILTERS),
    Check("joint-units", "The state, the observations or both in units up to 2^(±40).", change=families.in_joint_units),
    Check("mixed-units", "Each variable and observation in units of its own, up to 2^(±40).",
          _often_uncorrelated, families.in_mixed_units),
    Check("origin", "The origin up to 2^30 deviations away.", change=families.far_from_origin, kinds=_FILTERS),
    Check("larger", "Up to 24 variables and observations and 135 members; 12 variables for a solver.",
          partial(_plain, large=True), cost=4),
    Check("locality", "No block feels another's observations.", _several_blocks, families.with_a_loud_block,
          ("localized",)),
    Check("cross-covariance", "The covariances between blocks are those of Algorithm 2.", _several_blocks, None,
          ("localized",), ("cross-covariance",), not_under=("mean", "stochastic"), cost=3),
    Check("cycles", f"{families.CYCLES} cycles on an unstable system, each answer fed back as it is.", cycling_problem,
          kinds=_FILTERS, not_under=("mean",), cost=5),
    Check("kept-state", "The answer does not depend on the call before.", change=families.after_another_call),
)  # fmt: skip


def select(kind: Kind, ids: Iterable[str] = ()) -> list[Check]:
    """The checks of a kind, or those of them with these ids."""
    checks, wanted = {check.id: check for check in CHECKS if kind in check.kinds}, list(ids)
    if unknown := [id for id in wanted if id not in checks]:
        raise InputError(f"the kind {kind} has no check {unknown[0]!r}; its checks are {', '.join(checks)}")
    return [check for id, check in checks.items() if id in wanted or not wanted]
