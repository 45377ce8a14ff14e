"""What a family promises of every case that it draws. A proof covers all the inputs that keep these promises.

@family
@stating(lambda: {"system": AnySystem(), "Q": AnyMatrix(kind="semidefinite"), "v": AnyMatrix("d", 1)})
def noisy_systems(draw): ...
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

Builder = TypeVar("Builder", bound=Callable[..., Any])


@dataclass(frozen=True)
class AnySystem:
    """R is definite, and T_inv A T = diag(A_u, A_s) with an invertible A_u. If it is `adapted`, T = I."""

    adapted: bool = False
    has_stable_part: bool = True  # False promises that there is none


@dataclass(frozen=True)
class AnyBlockModel:
    """At least `min_J` blocks like AnySystem, with any ε and any coupling whose diagonal blocks are zero.

    If it is `symmetric`, A is symmetric and invertible, and H = R = I.
    """

    min_J: int = 1
    symmetric: bool = False


@dataclass(frozen=True)
class AnyMatrix:
    """A size is a number or a name: the system's "d", "d_y", "r_u" or "r_s", "N" for members, or one of your own.

    "admissible" means semidefinite with a definite P_uu. A matrix `above` another input is ⪰ that input.
    """

    rows: str | int = "d"
    columns: str | int = "d"
    kind: Literal["any", "invertible", "symmetric", "semidefinite", "definite", "admissible"] = "any"
    above: str | None = None


@dataclass(frozen=True)
class InClass:
    """A member of the class (76), for an adapted system and the endpoints that these inputs hold."""

    p: str = "p"
    p_bar: str = "p_bar"


@dataclass(frozen=True)
class AnyNumber:
    """A "weight" is strictly between 0 and 1."""

    kind: Literal["any", "positive", "weight"] = "any"


@dataclass(frozen=True)
class AnyTime:
    """The input `t`, a whole number."""

    least: int = 0


@dataclass(frozen=True)
class EachTime:
    """A tuple of such matrices, one for each time from 0 to t."""

    item: AnyMatrix


Hypothesis: TypeAlias = AnySystem | AnyBlockModel | AnyMatrix | InClass | AnyNumber | AnyTime | EachTime
COVARIANCE = AnyMatrix(kind="semidefinite")


def stating(hypotheses: Callable[..., Mapping[str, Hypothesis]]) -> Callable[[Builder], Builder]:
    """Goes under `@family`. `hypotheses` takes the family's options, and describes its inputs by name."""

    def attach(builder: Builder) -> Builder:
        vars(builder)["hypotheses"] = hypotheses
        return builder

    return attach
