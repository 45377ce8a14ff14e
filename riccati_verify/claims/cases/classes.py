"""Cases that the bounds over the class C(p, p̄) share."""

from typing import Any

from riccati_strategies import Draw, GivenSystem, class_members, family, stating
from riccati_verify.arithmetic import Matrix, Scalar, block_diagonal, eye, zeros
from riccati_verify.claims.cases.named import RESONANT
from riccati_verify.evidence import require
from riccati_verify.theory.constants.settling import SteadyFilter
from riccati_verify.theory.system import SplitSystem


@family
@stating(lambda **options: class_members(**{"min_t": 1, **options}).hypotheses)
def members(draw: Draw, /, *, max_t: int = 10, **options: Any) -> dict[str, Any]:
    """`class_members` for t ≥ 1, with a time `s` from which a product of closed-loop factors may start."""
    case = class_members(**{"min_t": 1, "max_t": max_t, "max_d": 4, **options}).builder(draw)
    return {**case, "s": draw.choice([0, 0, 0, 1, 2, 5])}


def member(system: GivenSystem, p: float, p_bar: float, P: Any, t: int = 1, **others: Any) -> dict[str, Any]:
    """A pinned case like those of `members`."""
    return {"system": system, "p": float(p), "p_bar": float(p_bar), "P": P, "Q": P, "t": t, "s": 0, **others}


# P = [1; F][1; F]' with F = -1 is as tilted as C(1, 2) allows, and the first observation of RESONANT misses it.
HIDDEN = member(RESONANT, 1, 2, [[1, -1], [-1, 1]], t=2)


def untilted_member(system: SplitSystem, p: Scalar) -> Matrix:
    """diag(p I, 0), which looks like the least member and is not."""
    return block_diagonal([p * eye(system.r_u), zeros(system.r_s, system.r_s)])


def require_prompt_forgetting(system: SplitSystem) -> None:
    """Skip the rest of a claim if its suprema over all time would take too many steps to reach their tail bound."""
    require(
        SteadyFilter(system).exact_rate <= 1 - 2**-8, "a mode within 2^-8 of the circle makes a supremum too costly"
    )
