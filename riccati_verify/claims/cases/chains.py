"""Chains of equal blocks, from two to 1,024."""

from typing import Any

from riccati_strategies import Draw, GivenSystem, family
from riccati_verify.arithmetic import Scalar
from riccati_verify.claims.cases.named import NON_NORMAL
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, certified
from riccati_verify.theory.constants.reference import Reference

INVERSE_COUPLINGS = (16, 64, 256, 1024)
GROWTHS = [{"a": a} for a in (9 / 8, 3 / 2, 3.0)]


@family
def block_pairs(draw: Draw) -> dict[str, Any]:
    """The parameters of `TwoBlocks`, a start, and a number of `steps` on either side of 1/e."""
    return {
        "a": draw.pick(range(72, 193)) / 64,
        "e": draw.pick(range(1, 97)) / 1024,
        "f": draw.pick([0, 1 / 128, -1 / 128, 1 / 256]),
        "p": draw.pick([1, 1 / 4, 3, 16]),
        "correlation": draw.pick([0, 1 / 2, -3 / 4, 1]),
        "steps": draw.choice([0, 1, 2, 7, 40, 1000]),
    }


SCALAR_CHAIN = {"block": GivenSystem.of(3 / 2, 1), "link": [[1]], "P0": [[1]]}
PLANAR_CHAIN = {"block": NON_NORMAL, "link": [[0, 1], [-1, 0]], "P0": [[1, 0], [0, 1]]}


def of_lengths(lengths: tuple[int, ...], alpha: float, case: dict[str, Any]) -> list[dict[str, Any]]:
    return [{**case, "alpha": alpha, "J": J} for J in lengths]


def an_eighth_of_the_range(reference: Reference, norm: BlockNorm) -> Scalar:
    """An eighth of the largest ε for which our bound on the bias holds."""
    return certified(lambda epsilon: Majorant.exact_filter(reference, norm, epsilon).admissible) / 8
