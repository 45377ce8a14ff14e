"""How much work the audit spends on each claim."""

from typing import NamedTuple, TypeAlias

Sizes: TypeAlias = tuple[int | None, int | None]  # d (or J) and t; None leaves one at its usual size


class Effort(NamedTuple):
    cases: int  # distinct cases from Hypothesis that must be decided
    rechecks: int  # cases unresolved in float64 that go on to mpmath
    small: int  # the largest dimension of a recheck, and of the mpmath cross-check
    sizes: tuple[Sizes, ...] = ()  # each is tried until one such case is decided
    surveys: int = 0  # stacks of random cases, each of one shape
    climbs: int = 0
    population: int = 16
    generations: int = 8
    mixed: int = 0  # if given, only among so many of the first `cases` are half of them wide
    seconds: float = 0  # of processor time, after which a slow claim gets no more sizes, surveys or climbs


class Profile(NamedTuple):
    """A user has few claims, and they may well be false, so each gets more work than one of the hundreds we ship."""

    shipped: Effort
    users: Effort

    def effort(self, role: str) -> Effort:
        return self.users if role == "user" else self.shipped


_GROWN: tuple[Sizes, ...] = ((12, None), (None, 40))
_LADDER: tuple[Sizes, ...] = ((7, 12), *_GROWN, (12, 40), (20, None), (None, 100), (32, None))
_QUICK = Effort(cases=8, rechecks=0, small=2)
_DEEP = Effort(1000, 20, 12, _LADDER, surveys=40, climbs=8, population=48, generations=30, seconds=10)

PROFILES = {
    "quick": Profile(_QUICK, _QUICK),
    "standard": Profile(
        Effort(100, 2, 6, _GROWN, climbs=1, mixed=40, seconds=1),
        Effort(100, 100, 12, _LADDER, surveys=120, climbs=96, population=40, generations=150, seconds=15),
    ),
    "deep": Profile(
        _DEEP, Effort(1000, 1000, 12, _LADDER, surveys=1200, climbs=960, population=64, generations=150, seconds=150)
    ),
}

# A shard of a stress campaign is bounded by time, not by a count of cases.
STRESS = Effort(cases=0, rechecks=0, small=3)
