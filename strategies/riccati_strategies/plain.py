"""Hypothesis strategies for single objects, for use in anyone's tests."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from hypothesis import strategies as st

from riccati_strategies.blocks import GivenModel, draw_block_model
from riccati_strategies.cases import from_builder
from riccati_strategies.covariance import draw_covariance, draw_ensemble
from riccati_strategies.draw import Array, Draw
from riccati_strategies.system import GivenSystem, draw_system

Model = TypeVar("Model", GivenSystem, GivenModel)
Size = int | st.SearchStrategy[int]


def systems(*, wide: bool = False, **options: Any) -> st.SearchStrategy[GivenSystem]:
    """Hyperbolic, detectable systems; the options are those of `draw_system`.

    Each strategy here draws small, well-scaled numbers, and with `wide=True` all that the families do.
    """
    return _naming_regimes(lambda draw: draw_system(draw, **options), wide)


def block_models(*, wide: bool = False, **options: Any) -> st.SearchStrategy[GivenModel]:
    """Weakly coupled models; the options are those of `draw_block_model`."""
    return _naming_regimes(lambda draw: draw_block_model(draw, **options), wide)


def covariances(d: Size, *, rank: int | None = None, wide: bool = False) -> st.SearchStrategy[Array]:
    """Positive semidefinite d × d matrices of the given rank, or of any."""
    return _sized(d, lambda draw, size: draw_covariance(draw, size, rank), wide)


def ensembles(d: Size, *, N: int | None = None, max_N: int = 6, wide: bool = False) -> st.SearchStrategy[Array]:
    """d × N matrices with the members in columns."""
    return _sized(d, lambda draw, size: draw_ensemble(draw, size, N, max_N=max_N), wide)


def _naming_regimes(builder: Callable[[Draw], Model], wide: bool) -> st.SearchStrategy[Model]:
    return from_builder(lambda draw: replace(builder(draw), regimes=frozenset(draw.regimes)), wide=wide)


def _sized(d: Size, builder: Callable[[Draw, int], Array], wide: bool) -> st.SearchStrategy[Array]:
    sizes = d if isinstance(d, st.SearchStrategy) else st.just(d)
    return sizes.flatmap(lambda size: from_builder(lambda draw: builder(draw, size), wide=wide))
