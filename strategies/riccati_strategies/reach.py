"""How far from small, well-scaled integers a case may go."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Reach:
    """The default is a plain case. A `wide` one may also have flat and graded spectra, and what the numbers allow."""

    wide: bool = False
    scales: int = 0  # H, R and each covariance are scaled by up to 2^±scales; eigenvalues near the circle as closely
    units: int = 0  # each variable has its own unit, up to 2^±units
    grain: int = 0  # entries have so many bits after the point
    dimension: int | None = None  # sizes to grow to, where the family states no limit
    horizon: int | None = None
    past_limits: bool = False  # grow even where it states one
    members: int | None = None  # of an ensemble, likewise

    def at(self, name: str, size: int) -> "Reach":
        """The same, grown to this "dimension", "horizon" or number of "members"."""
        sizes: dict[str, Any] = {name: size}
        return replace(self, **sizes)

    @property
    def is_large(self) -> bool:
        return (self.dimension or 0) > 3 or self.horizon is not None or self.members is not None


PLAIN = Reach()
MOST_GRAIN = 10
MOST_SCALES = 24
WIDEST = Reach(True, scales=MOST_SCALES)

# The moderate ones matter as much as the extreme ones, where most formulas saturate.
WIDE = (
    Reach(True, scales=3),
    WIDEST,
    Reach(True, scales=2, grain=MOST_GRAIN),
    Reach(True, scales=8, units=2),
    Reach(True, scales=MOST_SCALES, units=10),
    Reach(True, scales=8, grain=MOST_GRAIN),
    Reach(True, scales=2, units=10),
    Reach(True, scales=MOST_SCALES, grain=MOST_GRAIN),
)

# Fine entries, mostly at moderate scales and in few dimensions, where an optimizer converges.
CLIMBED = tuple(
    Reach(True, scales, units, MOST_GRAIN, dimension)
    for scales, units, dimension in [
        *[(8, 3, 2), (2, 0, None), (8, 0, 2), (8, 0, 1), (12, 3, 2), (2, 0, 3), (8, 3, 2), (MOST_SCALES, 0, None)],
        *[(8, 3, 2), (2, 0, 2), (12, 3, 2), (8, 3, None), (8, 3, 2), (MOST_SCALES, 10, 2), (8, 3, 3)],
    ]
)
PATTERNED = Reach(True, scales=2, grain=MOST_GRAIN), Reach(True, scales=12, grain=MOST_GRAIN)
MODERATE = Reach(True, scales=4, grain=MOST_GRAIN, dimension=2)


def choose_reach(index: Callable[[int], int], *, grow: bool = True) -> Reach:
    """Plain half of the time. If sizes may `grow`, one wide case in eight has d up to 12, and one has t up to 40."""
    if not index(2):
        return PLAIN
    reach = WIDE[index(len(WIDE))]
    match index(8) if grow else 0:
        case 6:
            return replace(reach, horizon=10 * (1 + index(4)))
        case 7:
            return replace(reach, dimension=6 + 2 * index(4))
    return reach
