"""Families of cases, and models written down by hand, that several parts of the localized theory share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riccati_strategies import (
    Draw,
    GivenModel,
    GivenSystem,
    draw_block_matrix,
    draw_block_model,
    draw_covariance,
    draw_time,
    family,
    localized_runs,
)
from riccati_strategies.blocks import ALPHAS, COUPLINGS, decay_matrix
from riccati_strategies.hypotheses import COVARIANCE, AnyBlockModel, AnyMatrix, AnyTime, Hypothesis, stating
from riccati_verify.arithmetic import Matrix, Scalar, zeros
from riccati_verify.claims.cases.named import DOUBLING, SHEARED
from riccati_verify.theory.blocks import largest_diagonal_block
from riccati_verify.theory.ensemble import Ensemble, ensemble_forecast, literal_analysis
from riccati_verify.theory.localized import BlockModel, blockwise, localized_analysis
from riccati_verify.theory.riccati import riccati

Sizes: TypeAlias = tuple[int, ...]


def twins(block: GivenSystem, E_12: Any = 1 / 16) -> GivenModel:
    """Two copies of a block, with E_12 = E_21. At α = 2, Assumption 7 allows |E_12| up to 0.109."""
    return GivenModel((block, block), np.kron([[0, 1], [1, 0]], E_12), 2.0, 1.0)


TWINS = twins(DOUBLING)
HALF_SEEN = twins(GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 0]]), np.eye(2) / 16)
# Drawn runs are short, since each cycle costs a root in high precision.
LONG_RUN = {
    "model": GivenModel((DOUBLING, SHEARED), np.array([[0, 1, 1], [-1, 0, 0], [1, 0, 0]]) / 16, alpha=2.0, epsilon=1.0),
    "members": [[1, 0, -3, 2], [2, -1, 0, 1], [0, 1, 1, -2]],
    "m": [[1], [0], [-1]],
    "P": [[2, 1, 0], [1, 2, 1], [0, 1, 1]],
    "observations": tuple([[s - 2], [(-1) ** s]] for s in range(7)),
    "t": 6,
}


@family
def decaying_factors(draw: Draw, *, max_J: int = 8, max_block: int = 3) -> dict[str, Any]:
    """M1 and M2 with rectangular blocks of the sizes `rows` × `inner` and `inner` × `columns`, and x to fit M1."""
    J, alpha, largest = draw.dimension(1, max_J), draw.choice(ALPHAS), draw.size(1, max_block)
    rows, inner, columns = (tuple(draw.size(1, largest) for _ in range(J)) for _ in range(3))
    form = draw.choice(COUPLINGS)
    draw.note(f"{form} blocks")
    draw.note("unequal blocks", len({*rows, *inner}) > 1)
    draw.note("J = 1", J == 1)
    limits = decay_matrix(alpha if draw.sometimes() else draw.choice([alpha, 0, 2 * alpha]), J)
    M1, M2 = (draw_block_matrix(draw, *sizes, limits, form) for sizes in [(rows, inner), (inner, columns)])
    x = draw.integers(sum(inner), 1)
    return {"M1": M1, "M2": M2, "x": x, "alpha": alpha, "rows": rows, "inner": inner, "columns": columns}


def scalar_blocks(M: list[list[Any]], **more: Any) -> dict[str, Any]:
    """A case like those of `decaying_factors`, with M1 = M2 = M."""
    return {"M1": M, "M2": M, **dict.fromkeys(["rows", "inner", "columns"], (1,) * len(M)), **more}


@family
def chains(draw: Draw) -> dict[str, Any]:
    """A decay exponent `alpha` in (1, 5], and a number of blocks `J`."""
    return {"alpha": 1 + draw.pick(range(1, 257)) / 64, "J": draw.dimension(1, 192)}


def _of_coupled_pairs(*, min_J: int = 1, min_t: int = 0, **_: Any) -> dict[str, Hypothesis]:
    return {"model": AnyBlockModel(min_J), "P": COVARIANCE, "Q": COVARIANCE, "t": AnyTime(min_t)}


def _of_analysis_steps(**options: Any) -> dict[str, Hypothesis]:
    stated, y = localized_runs(**options).hypotheses, AnyMatrix("d_y", 1)
    return {**stated, "y": y, "other_members": stated["members"], "other_y": y}


@family
@stating(_of_coupled_pairs)
def coupled_pairs(draw: Draw, /, *, min_t: int = 0, max_t: int = 4, **options: Any) -> dict[str, Any]:
    """A `model`, two full covariances `P` and `Q` of any rank, and `t`."""
    model = draw_block_model(draw, **options)
    P, Q = (draw_covariance(draw, model.d) for _ in range(2))
    return {"model": model, "P": P, "Q": Q, "t": draw_time(draw, min_t, max_t)}


@family
@stating(_of_analysis_steps)
def analysis_steps(draw: Draw, /, **options: Any) -> dict[str, Any]:
    """A `model`, `members` and data `y`, with `other_members`, `other_y`, a vector `m` and a block index `j`.

    The ensemble is arbitrary, so what holds for this one cycle holds at every time.
    """
    case = localized_runs(max_t=0, **options).builder(draw)
    model, members = case["model"], case["members"]
    return {
        **case,
        "y": case["observations"][0],
        "other_members": draw.integers(*members.shape[-2:]),
        "other_y": draw.integers(model.d_y, 1),
        "j": draw.size(0, len(model.blocks) - 1),
    }


def printed_analysis(model: BlockModel, forecast: Ensemble, y: Matrix) -> Ensemble:
    """The analysis of Algorithm 2 with its N×N roots. `alg2.transform` ties it to the thin form."""
    return localized_analysis(model, forecast, y, literal_analysis)


Data = tuple[Matrix, ...]


class Defect(NamedTuple):
    """What one cycle of Algorithm 2 gives for (178) and (179)."""

    zeta: Scalar  # the largest |ζ_j|
    p_bar: Scalar  # the largest analysed |P_j|
    a: Scalar
    terms: tuple[Matrix, Matrix]

    @classmethod
    def of(cls, model: BlockModel, forecast: Ensemble) -> "Defect":
        analysed = localized_analysis(model, forecast, zeros(model.d_y, 1))
        before, after = forecast.covariance, ensemble_forecast(model, analysed).covariance
        sizes = after - blockwise(riccati, model, before), analysed.covariance, model.D
        zeta, p_bar, a = (largest_diagonal_block(M, model.states) for M in sizes)
        return cls(zeta, p_bar, a, (before, after))
