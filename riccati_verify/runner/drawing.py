"""The cases of an audit that Hypothesis draws."""

from collections.abc import Callable
from contextlib import suppress

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity

from riccati_strategies import Case, Tape
from riccati_strategies.tape import BytesDraw
from riccati_verify.evidence import Claim
from riccati_verify.runner.building import build_from


class _DrawnEnough(BaseException):
    """Ends a Hypothesis run early; it would treat an ordinary exception as a failure, and run the case again."""


def draw_cases(claim: Claim, examples: int, seed: int, visit: Callable[[Case, Tape], bool], *, wide: bool) -> None:
    """Show `visit` up to so many cases, until it returns True. With `wide`, half of them are wide."""
    crashes: list[Exception] = []
    # Every setting is explicit, since Hypothesis loads another profile when CI is set.
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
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
    @hypothesis.given(BytesDraw.strategy)
    def example(octets: bytes) -> None:
        try:
            draw = BytesDraw(octets, wide=wide)
            done = visit(build_from(claim, draw), draw.played)
        except Exception as error:
            crashes.append(error)
            done = True
        if done:
            raise _DrawnEnough

    with suppress(_DrawnEnough):
        example()
    if crashes:
        raise crashes[0]
