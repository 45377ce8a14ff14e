"""Building a claim's cases from tapes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from riccati_strategies import Case, Reach, Tape, TapeDraw
from riccati_strategies.reach import PLAIN
from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence import Claim
from riccati_verify.runner.time_limit import time_limit

_PROBES = 16


def build(claim: Claim, tape: Tape, rng: np.random.Generator | None = None) -> tuple[Case, Tape]:
    """The claim's case from these choices, and the choices that it took."""
    draw = TapeDraw(tape, rng)
    return build_from(claim, draw), draw.played


def build_from(claim: Claim, draw: TapeDraw) -> Case:
    assert claim.family
    with time_limit(f"drawing a case of {claim.id}"):
        return claim.case(claim.family.build(draw))


def reaching(claim: Claim, reach: Reach, sizes: Tape | None = None) -> Tape:
    """An empty tape of this reach. Our own families state sizes only to keep the usual case cheap."""
    return replace(sizes or Tape(), reach=replace(reach, past_limits=reach.is_large and claim.place.role != "user"))


def adjustable_sizes(claim: Claim) -> set[str]:
    """Which of "dimension", "horizon" and "members" its family lets a search choose."""
    draws = [TapeDraw(Tape(), np.random.default_rng(seed)) for seed in range(_PROBES if claim.family else 0)]
    asked: set[str] = set()
    for draw in draws:
        build_from(claim, draw)
        if (asked := asked | draw.asked).issuperset(draw.fixed):
            break
    return asked


def is_spoilt_by_rounding(claim: Claim, tape: Tape) -> bool:
    """Whether the family's own sums and products round on this case, more than they do on small integers."""

    def roundings(tape: Tape) -> int:
        draw = TapeDraw(tape)
        draw.rounded = rounded = list[np.ufunc]()
        build_from(claim, draw)
        return len(rounded)

    unscaled = replace(tape, reach=replace(tape.reach, scales=0, units=0, grain=0))
    try:
        return tape.reach != PLAIN and 0 < roundings(tape) > roundings(unscaled)
    except Unfinished:
        raise
    except Exception:
        return False  # a builder that needs plain arrays cannot be watched


def refuse_ignored_sizes(claims: Sequence[Claim], dimension: int | None, horizon: int | None) -> None:
    """Raise InputError if `--dimension` or `--horizon` would have no effect, and so would overstate the search.

    Each of a user's families must obey. Of the many that we ship, one is enough; the scope tells the rest.
    """
    drawn = [claim for claim in claims if claim.family]
    for name, size in ("dimension", dimension), ("horizon", horizon):
        if size is None:
            continue
        ignoring = [claim for claim in drawn if name not in adjustable_sizes(claim)]
        # A claim with no time in it loses nothing by a fixed horizon.
        users = [c for c in ignoring if c.place.role == "user" and (name == "dimension" or "t" in c.parameters)]
        if users or len(ignoring) == len(drawn):
            whose = f"the family of {(users or ignoring)[0].id} ignores it" if ignoring else "no claim draws its cases"
            raise InputError(f"--{name} {size} cannot be met: {whose}. Choose that size with draw.{name}(...)")
