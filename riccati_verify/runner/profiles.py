"""How much work the audit spends on each claim."""

from math import inf
from typing import NamedTuple


class Sizes(NamedTuple):
    """None leaves one at its usual size."""

    dimension: int | None = None  # d, or J
    horizon: int | None = None
    members: int | None = None


class Effort(NamedTuple):
    cases: int  # distinct cases that must be decided
    drawn: int  # of those, at least so many come from Hypothesis, half of them wide
    rechecks: int  # cases unresolved in float64 that go on to mpmath
    small: int  # the largest dimension of a recheck, and of the mpmath cross-check
    sizes: tuple[Sizes, ...] = ()  # each is tried until one such case is decided
    of_a_size: int = 1  # and then for up to so many, if they are quick
    stretches: int = 0  # cases tried, to take each norm and the gap to the ends of its range
    surveys: int = 0  # stacks of random cases, each of one shape
    climbs: int = 0
    patterned: int = 0  # further climbs, at those sizes, over cases with few distinct entries
    moderate: bool = False  # whether they keep to the scales at which a short climb gets furthest
    shapes: int = 2  # surveyed for the start of a climb
    population: int = 16
    generations: int = 8
    work: float = inf  # matrices that the claim may compute in one climb; a stack counts as one
    seconds: float = inf  # of processor time, after which a slow claim gets no more sizes, surveys or climbs


class Profile(NamedTuple):
    """A user has few claims, and they may well be false, so each gets more work than one of the hundreds we ship."""

    shipped: Effort
    users: Effort

    def effort(self, role: str) -> Effort:
        return self.users if role == "user" else self.shipped


_GROWN = Sizes(12), Sizes(horizon=40)
_LADDER = Sizes(7, 12), *_GROWN, Sizes(members=32), Sizes(12, 40), Sizes(20), Sizes(horizon=100), Sizes(32)
_QUICK = Effort(cases=8, drawn=8, rechecks=0, small=2)
_SHIPPED = Effort(
    cases=100, drawn=24, rechecks=0, small=6, sizes=_GROWN, stretches=10,
    climbs=1, moderate=True, shapes=1, generations=16, work=8000,
)  # fmt: skip
_USERS = Effort(
    cases=100, drawn=100, rechecks=100, small=12, sizes=_LADDER, of_a_size=32, stretches=16,
    surveys=120, climbs=96, patterned=48, population=40, generations=150, seconds=20,
)  # fmt: skip
_DEEP = _USERS._replace(cases=1000, drawn=1000, stretches=40)

PROFILES = {
    "quick": Profile(_QUICK, _QUICK),
    "standard": Profile(_SHIPPED, _USERS),
    "deep": Profile(
        _DEEP._replace(rechecks=20, surveys=40, climbs=8, patterned=4, population=48, generations=30, seconds=10),
        _DEEP._replace(rechecks=1000, surveys=1200, climbs=960, patterned=320, population=64, seconds=150),
    ),
}

# A shard of a stress campaign is bounded by time, not by a count of cases.
STRESS = Effort(cases=0, drawn=0, rechecks=0, small=3)
