"""A case's inputs in an arithmetic, and how large the case is."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import riccati_strategies as strategies
from riccati_verify.arithmetic import Array, current
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.system import SplitSystem


def is_matrix(value: Any) -> bool:
    """Nested lists and arrays of two or more axes are matrices; tuples are sequences of inputs."""
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim >= 2)


def lift(value: Any) -> Any:
    """The input in the current arithmetic. Integers and strings are sizes and names, and stay."""
    match value:
        case int() | str():
            return value
        case tuple():
            return tuple(map(lift, value))
        case strategies.System():
            A, H, R, T, T_inv = map(lift, (value.A, value.H, value.R, value.T, value.T_inv))
            return SplitSystem(A, H, R, T, T_inv, value.r_u)
        case strategies.BlockModel():
            return BlockModel.of(*map(lift, (value.blocks, value.coupling, value.alpha, value.epsilon)))
        case list() if np.ndim(value) < 2:
            raise TypeError(f"the input {value} is no matrix: write a vector as [[1], [2]], and a sequence as (1, 2)")
        case _ if is_matrix(value):
            return current().matrix(value)
        case np.ndarray():
            return current().number(value[()])
        case float() | Fraction() | np.number():
            return current().number(value)
    raise TypeError(f"a case holds numbers, matrices, systems and tuples of them, not {type(value).__name__}")


def arrays(value: Any) -> Iterator[Array]:
    """Every number of an input."""
    match value:
        case str():
            return
        case tuple():
            for item in value:
                yield from arrays(item)
        case strategies.System():
            yield from arrays((value.A, value.H, value.R, value.T))
        case strategies.BlockModel():
            yield from arrays((value.blocks, value.coupling, value.alpha, value.epsilon))
        case _:
            yield np.asarray(value, float)


def dimension(case: strategies.Case) -> int:
    """The most rows of any matrix, or the inputs d and J where a closed form stands in for the matrices."""
    rows = [array.shape[-2] for array in arrays(tuple(case.values.values())) if array.ndim >= 2]
    return max([0, *rows, *(_whole(case, name) for name in ("d", "J"))])


def _whole(case: strategies.Case, name: str) -> int:
    return value if isinstance(value := case.values.get(name), int) else 0


def lost_bits(case: strategies.Case) -> int:
    """How many bits a formula may well lose on this case, to its steps and to the spread of its scales."""
    numbers = np.concatenate([[], *(array.ravel() for array in arrays(tuple(case.values.values())) if array.ndim)])
    exponents = np.frexp(numbers[numbers != 0])[1]
    spread = int(exponents.max(initial=0) - exponents.min(initial=0))
    # The closed forms (71) and (72) lose up to 4 log2|A| bits a step.
    return 8 * _whole(case, "t") + 64 * (spread // 24)


def bulk(case: strategies.Case) -> tuple[int, int, float]:
    """Orders cases from the simplest: by dimension, then by count of numbers, then by their length."""
    numbers = np.concatenate([[], *(array.ravel() for array in arrays(tuple(case.values.values())))])
    digits = sum((abs(a) * b).bit_length() for a, b in map(float.as_integer_ratio, numbers.tolist()))
    return dimension(case), len(numbers), digits


def fingerprint(case: strategies.Case) -> int:
    """Equal for equal inputs, so that a repeated case is counted once."""
    return fingerprints(case, None)[0]


def fingerprints(stack: strategies.Case, count: int | None) -> list[int]:
    """That of each of the `count` cases of a stack."""
    values = tuple(stack.values.values())
    parts = [a if count and a.ndim in (1, 3) else a[None].repeat(count or 1, axis=0) for a in arrays(values)]
    frame = hash((*(value for value in values if isinstance(value, str)), *(part.shape[1:] for part in parts)))
    rows = np.concatenate([np.empty((count or 1, 0)), *(part.reshape(count or 1, -1) for part in parts)], axis=1)
    return [hash((frame, row.tobytes())) for row in rows]
