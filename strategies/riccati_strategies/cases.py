"""A family of cases is one builder, which serves Hypothesis and NumPy alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, is_dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from hypothesis import strategies as st

from riccati_strategies.draw import Draw
from riccati_strategies.hypotheses import Hypothesis
from riccati_strategies.reach import PLAIN, choose_reach
from riccati_strategies.tape import HypothesisDraw, Tape, TapeDraw

Options = ParamSpec("Options")
Built = TypeVar("Built")


@dataclass(frozen=True)
class Case:
    """Named inputs, and the regimes that they are in. Every float is an exact dyadic rational."""

    values: Mapping[str, Any]
    regimes: frozenset[str] = frozenset()

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def member(self, index: int) -> "Case":
        """One case of a stack, with the regimes of the whole stack."""
        return Case({name: _member(value, index) for name, value in self.values.items()}, self.regimes)


def _member(value: Any, index: int) -> Any:
    if isinstance(value, np.ndarray):
        return value[index] if value.ndim in (1, 3) else value
    if isinstance(value, tuple):
        return tuple(_member(item, index) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return type(value)(*(_member(part, index) for part in vars(value).values()))
    return value


@dataclass(frozen=True)
class Family:
    builder: Callable[[Draw], Mapping[str, Any]]
    hypotheses: Mapping[str, Hypothesis] = field(default_factory=dict, compare=False)  # from `stating`

    def build(self, draw: Draw) -> Case:
        values = self.builder(draw)
        return Case(values, frozenset(draw.regimes))

    def strategy(self, *, wide: bool = True) -> st.SearchStrategy[Case]:
        """The family as a Hypothesis strategy. With `wide=False` it keeps to small, well-scaled cases."""
        return from_builder(self.build, wide=wide)

    def sample(self, rng: np.random.Generator, count: int | None = None, *, wide: bool = True) -> Case:
        """One random case, or `count` cases of one shape stacked along a leading axis."""
        reach = choose_reach(lambda options: int(rng.integers(options))) if wide else PLAIN
        return self.build(TapeDraw(Tape(reach=reach).blank(count), rng))


def family(builder: Callable[Concatenate[Draw, Options], Mapping[str, Any]]) -> Callable[Options, Family]:
    """Turn `builder(draw, **options) -> {name: value}` into a function from options to a Family."""

    @wraps(builder)
    def with_options(*arguments: Options.args, **options: Options.kwargs) -> Family:
        stated = getattr(builder, "hypotheses", None)
        hypotheses = stated(*arguments, **options) if stated else {}
        return Family(lambda draw: builder(draw, *arguments, **options), hypotheses)

    return with_options


def from_builder(builder: Callable[[TapeDraw], Built], *, wide: bool = False) -> st.SearchStrategy[Built]:
    """A Hypothesis strategy of whatever the builder makes."""

    @st.composite
    def built(draw: st.DrawFn) -> Built:
        return builder(HypothesisDraw(draw, wide=wide))

    return built()
