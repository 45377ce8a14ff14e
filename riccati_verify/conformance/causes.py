"""The likely cause of a wrong answer: the one known mistake that gives the same answer on several cases."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.linalg import LinAlgError

from riccati_verify.conformance.kind import Kind
from riccati_verify.conformance.trial import Outcome

KEPT_STATE = "state is kept between calls: the same input is answered rightly as a first call"
RANDOM = "the answer changes from call to call; the contract for a filter that is meant to be random is stochastic"
TRANSPOSED = "E is expected the other way round; --members-in-rows makes it N × d, and without that it is d × N"
UNREPEATED = "it did not happen again, so it depends on earlier calls or on chance"
_LEAST_CASES, _MOST_CASES = 3, 12


def differ(first: Outcome, second: Outcome) -> bool:
    """Whether two runs of one problem disagree by a good part of their error."""
    one = first.comparison
    if not (one and second.comparison and first.problem.cycles == second.problem.cycles):
        return False
    other = second.comparison
    same_part = (one.expected.quantity, one.expected.label) == (other.expected.quantity, other.expected.label)
    return not same_part or one.distance(other.got) > one.error / 100 > 1e-7


def likely_cause(kind: Kind, outcomes: Iterable[Outcome], among: Collection[str] | None = None) -> str:
    """What explains all of these wrong answers, if exactly one thing does. Only the mistakes `among` are tried.

    A mistake needs several cases, since one small case fits too many. A symptom shows in the answer itself.
    """
    symptoms: set[str] | None = None
    used = 0
    for used, outcome in enumerate(islice((each for each in outcomes if each.comparison), _MOST_CASES), 1):
        with np.errstate(all="ignore"):
            among = set(_fitting_mistakes(kind, outcome, among))
            symptoms = _symptoms(kind, outcome) & symptoms if symptoms is not None else _symptoms(kind, outcome)
        if len(among | symptoms) <= (used > _LEAST_CASES):
            break
    causes = {*(symptoms or ()), *(among or ())}
    return causes.pop() if len(causes) == 1 and (symptoms or used >= _LEAST_CASES) else ""


def _symptoms(kind: Kind, outcome: Outcome) -> set[str]:
    with suppress(LinAlgError, ArithmeticError):
        return set(kind.symptoms(outcome))
    return set()


def _fitting_mistakes(kind: Kind, outcome: Outcome, among: Collection[str] | None) -> Iterator[str]:
    seen = outcome.comparison
    assert seen
    for cause, answer in kind.mistakes(outcome.step) if among is None or any(among) else ():
        if among is None or cause in among:
            with suppress(LinAlgError, ArithmeticError):
                value = answer().get(seen.expected.quantity)
                close = max(seen.error / 1000, min(seen.limits[0] / 100, seen.error / 10))
                if value is not None and seen.distance(value[seen.expected.where]) <= close:
                    yield cause
