"""How much work the audit spends on each claim."""

from typing import NamedTuple


class Profile(NamedTuple):
    cases: int  # distinct drawn cases that must be decided
    climb: int  # further examples, with Hypothesis raising the ratio actual / bound
    rechecks: int  # cases unresolved in float64 that go on to mpmath
    small: int  # the largest dimension of the mpmath cross-check


PROFILES = {
    "quick": Profile(cases=8, climb=0, rechecks=0, small=2),
    "standard": Profile(cases=100, climb=40, rechecks=2, small=6),
    "deep": Profile(cases=1000, climb=1000, rechecks=20, small=12),
}

# A shard of a stress campaign is bounded by time, not by a count of cases.
STRESS = Profile(cases=0, climb=0, rechecks=1, small=3)
