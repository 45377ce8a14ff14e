"""Points in a tube around the reference flow, for Lemmas 46 and 47."""

from typing import Any

import numpy as np

from riccati_strategies import Draw, family
from riccati_verify.arithmetic import Matrix, Scalar
from riccati_verify.claims.cases.reference import reference_of
from riccati_verify.claims.cases.weak_coupling import Starts, chain, draw_direction, perturbed_starts, scaled
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.constants.tubes import Tube
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.riccati import iterate


@family
def tube_points(draw: Draw, /, **options: Any) -> dict[str, Any]:
    """Two points near the reference flow at time `t`: `direction` and `other`, at shares of the radius."""
    case = perturbed_starts(always=True, min_t=0, max_t=3, **options).builder(draw)
    model, close = case["model"], draw.sometimes(3)
    draw.note("close pair", close)
    other = case["direction"] if close else draw_direction(draw, model.sizes, model.alpha)
    return {**case, "other": other, "share": draw.pick([255 / 256, 255 / 256, 1 / 2, 1 / 16])}


class Near:
    """The tube of a model, with its centre at time t."""

    def __init__(self, model: BlockModel, starts: Starts, norm_name: str, t: int) -> None:
        self.model, self.reference = model, reference_of(model.blocks, starts)
        self.tube = Tube(self.reference, BlockNorm(norm_name, model.alpha))
        self.centre = iterate(model.uncoupled, self.reference.P0, t)

    def size(self, M: Matrix) -> Scalar:
        return self.tube.norm(M, self.model.states)

    def offset(self, direction: Matrix, size: Scalar) -> Matrix:
        return scaled(direction, self.size(direction), size)


def on_the_boundary(J: int, sign: int, **others: Any) -> dict[str, Any]:
    """A pinned case: a chain whose variances are all at the upper or the lower edge of the tube."""
    return chain(J, **{"direction": sign * np.eye(J), "other": sign * np.eye(J), "share": 1.0, "t": 0, **others})
