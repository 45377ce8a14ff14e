"""Block models whose coupling is to be scaled into the range that a theorem certifies."""

from dataclasses import replace
from typing import Any

from riccati_strategies.blocks import draw_block_model
from riccati_strategies.cases import family
from riccati_strategies.covariance import draw_admissible
from riccati_strategies.draw import Draw
from riccati_strategies.families import draw_time


@family
def weak_couplings(
    draw: Draw, /, *, min_t: int = 1, max_t: int | None = None, min_J: int = 2, min_gap: float = 1 / 8, **options: Any
) -> dict[str, Any]:
    """A `model` with ε = 1, `starts`, a `fraction` in (0, 1] of the certified ε, and `t`.

    `starts` has an admissible covariance for each block, or is empty for a start at the steady state.
    Other keywords go to `draw_block_model`.
    """
    model = replace(draw_block_model(draw, min_J=min_J, min_gap=min_gap, **options), epsilon=1.0)
    draw.regimes.discard("ε = 0")
    steady = not draw.sometimes()
    draw.note("steady start" if steady else "transient start")
    drawn = {} if steady else {block: draw_admissible(draw, block) for block in dict.fromkeys(model.blocks)}
    return {
        "model": model,
        "starts": () if steady else tuple(drawn[block] for block in model.blocks),
        "fraction": draw.pick([1 / 2, 1, 1 / 8, 3 / 4, 1 / 64, 15 / 16]),
        "t": draw_time(draw, min_t, max_t, usual=12),
    }
