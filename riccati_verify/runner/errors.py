"""Turning an exception in a claim into the reason for its status `error`."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from riccati_verify.evidence.gathering import gather

_ADVICE = {  # for errors that come from FLINT and NumPy
    "unsupported operand.*flint": "in exact arithmetic write number(0.5) or number(1) / 3, not a float",
    "nmods cannot be ordered": "declare arithmetics=RATIONAL",
    "[Ss]ingular matrix": "if the claim needs an invertible matrix, `require` it or draw one",
}


@contextmanager
def noting_crashes(problems: list[str]) -> Iterator[None]:
    """Note the exception, with the place in the claim's own code where it was raised."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [after for before, after in pairwise(frames) if before.name == gather.__name__]
        own = [frame for frame in own if frame.filename != gather.__code__.co_filename]
        place = f" (in {own[-1].name}, {Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        advice = "".join(f"; {remedy}" for symptom, remedy in _ADVICE.items() if re.search(symptom, str(error)))
        problems.append(f"{type(error).__name__}: {error}{place}{advice}")
