"""The cases of an audit that Hypothesis draws."""

from collections.abc import Callable
from contextlib import suppress

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st

from riccati_strategies import Case, Tape
from riccati_strategies.tape import BytesDraw
from riccati_verify.evidence import Claim
from riccati_verify.runner.building import build_from

_CASES_OF_AN_EXAMPLE = 4  # Hypothesis's own work on an example takes longer than many a claim


class _DrawnEnough(BaseException):
    """Ends a Hypothesis run early; it would treat an ordinary exception as a failure, and run the case again."""


def draw_cases(claim: Claim, count: int, seed: int, visit: Callable[[Case, Tape], bool], *, wide: bool) -> None:
    """Show `visit` about so many cases, until it returns True. With `wide`, half of them are wide."""
    crashes, size = list[Exception](), _CASES_OF_AN_EXAMPLE * BytesDraw.length
    # Every setting is explicit, since Hypothesis loads another profile when CI is set.
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=1 + count // _CASES_OF_AN_EXAMPLE,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )

    @hypothesis.seed(seed)
    @settings
    @hypothesis.given(st.binary(min_size=size, max_size=size))
    def example(octets: bytes) -> None:
        try:
            draws = (BytesDraw(octets[k : k + BytesDraw.length], wide=wide) for k in range(0, size, BytesDraw.length))
            done = any(visit(build_from(claim, draw), draw.played) for draw in draws)
        except Exception as error:
            crashes.append(error)
            done = True
        if done:
            raise _DrawnEnough

    with suppress(_DrawnEnough):
        example()
    if crashes:
        raise crashes[0]
