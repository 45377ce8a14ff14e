"""Over what range of a measure, such as R/P, the subject was right."""

from itertools import groupby
from typing import NamedTuple

from riccati_verify.conformance.records import ShownRange

# A fault that has nothing to do with the measure also leaves runs of good cases, but short ones.
_LEAST_CASES, _LEAST_SHARE = 8, 1 / 4
_ORDINARY = 1e4  # a range must come this near to 1


class RatedCase(NamedTuple):
    hardness: float
    accurate: bool
    usable: bool


def shown_range(label: str, cases: list[RatedCase]) -> ShownRange:
    return ShownRange(
        of=label,
        accurate=_longest_run([(case.hardness, case.accurate) for case in cases]),
        usable=_longest_run([(case.hardness, case.usable) for case in cases]),
        tried=(min(cases).hardness, max(cases).hardness),
    )


def _longest_run(cases: list[tuple[float, bool]]) -> tuple[float, float] | None:
    """The interval with the most cases in which every case is good, among those that reach ordinary values."""
    bad = {hardness for hardness, good in cases if not good}
    runs = [
        list(run) for failed, run in groupby(sorted(hardness for hardness, _ in cases), bad.__contains__) if not failed
    ]
    run = max((run for run in runs if run[0] <= _ORDINARY and run[-1] >= 1 / _ORDINARY), key=len, default=[])
    return (run[0], run[-1]) if len(run) >= min(len(cases), max(_LEAST_CASES, _LEAST_SHARE * len(cases))) else None
