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
_LEAST_CASES, _MOST_CASES = 3, 12


def differ(first: Outcome, second: Outcome) -> bool:
    """Whether two runs of one problem disagree by a good part of their error."""
    one = first.comparison
    if not (one and second.comparison and first.problem.cycles == second.problem.cycles):
        return False
    other = second.comparison
    same_part = (one.expected.quantity, one.expected.where) == (other.expected.quantity, other.expected.where)
    return not same_part or one.distance(other.got) > one.error / 100 > 1e-7


def likely_cause(kind: Kind, outcomes: Iterable[Outcome]) -> str:
    """The mistake that explains all of these wrong answers, if exactly one does. One small case fits too many."""
    causes: set[str] | None = None
    used = 0
    for used, outcome in enumerate(islice((each for each in outcomes if each.comparison), _MOST_CASES), 1):
        with np.errstate(all="ignore"):
            causes = set(_explanations(kind, outcome, causes))
        if not causes or (len(causes) == 1 and used > _LEAST_CASES):
            break
    return causes.pop() if causes and len(causes) == 1 and used >= _LEAST_CASES else ""


def _explanations(kind: Kind, outcome: Outcome, among: Collection[str] | None) -> Iterator[str]:
    seen = outcome.comparison
    assert seen
    with suppress(LinAlgError, ArithmeticError):
        yield from (cause for cause in kind.symptoms(outcome) if among is None or cause in among)
    for cause, answer in kind.mistakes(outcome.step):
        if among is None or cause in among:
            with suppress(LinAlgError, ArithmeticError):
                value = answer().get(seen.expected.quantity)
                close = max(seen.error / 1000, min(seen.expected.stable, seen.error / 10))
                if value is not None and seen.distance(value[seen.expected.where]) <= close:
                    yield cause
