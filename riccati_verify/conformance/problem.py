"""One case: the inputs of a call, and the calls that lead up to it."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.promise import Promise
from riccati_verify.theory.blocks import partition

# By their letters. Members are in columns, H and R are never split into blocks, and time is the first axis.
Inputs: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Problem:
    inputs: Inputs
    units: Array  # of each state variable; in these units the variables are of one size
    blocks: tuple[tuple[int, int], ...] = ()  # d_y and d of each block, if H and R are given in blocks
    dynamics: Array | None = None  # forecasts each answer to the next cycle
    cycles: int = 1
    earlier: Inputs | None = None  # of a call made first, whose answer is dropped

    def with_inputs(self, **inputs: Array) -> "Problem":
        return replace(self, inputs=self.inputs | inputs)

    def rounded(self, promise: Promise) -> "Problem":
        """With the very floats that the subject will get."""
        return self.with_inputs(**{name: M.astype(promise.dtype).astype(float) for name, M in self.inputs.items()})

    @property
    def d(self) -> int:
        return len(self.units)

    @property
    def d_y(self) -> int:
        return int(self.inputs["H"].shape[-2])

    @property
    def entries(self) -> int:
        return sum(M.size for M in self.inputs.values())

    @property
    def bulk(self) -> tuple[int, int, int, int]:
        """Orders problems from the simplest: by their longest axis, variables, entries, and the bits of those."""
        numbers = np.concatenate([M.ravel() for M in self.inputs.values()])
        mantissas, exponents = np.frexp(np.nan_to_num(numbers, nan=0.75))
        whole = (abs(mantissas) * 2**53).astype(np.int64)
        bits = np.where(whole > 0, 54 - np.frexp(whole & -whole)[1], 0) + abs(exponents)
        return max(3, self.d, *self.inputs["H"].shape), self.d, self.entries, int(bits.sum())

    @property
    def slices(self) -> list[tuple[slice, slice]]:
        """The observations and the state variables of each block."""
        sensors, states = map(partition, zip(*(self.blocks or [(self.d_y, self.d)]), strict=True))
        return list(zip(sensors, states, strict=True))

    def after_a_twin(self, *names: str) -> "Problem":
        """After a call in which these inputs, by default all, were different: a cache keyed on too little is stale."""
        twins = {name: self.inputs[name] * (0.5 if name == "W" else 3) for name in names or self.inputs}
        return replace(self, earlier=self.inputs | twins)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for equal problems."""
        arrays = [*self.inputs.values(), *(self.earlier or {}).values(), np.array(self.dynamics, float), self.units]
        return self.blocks, self.cycles, *((M.shape, M.tobytes()) for M in arrays)

    @property
    def diverged(self) -> bool:
        return not all((abs(M) < 2.0**100).all() for M in self.inputs.values())


def in_units(inputs: Inputs, state: Array, data: Array) -> Inputs:
    """The same inputs or answers, with each state variable and each observation multiplied by its factor.

    The factors may have leading axes, and then broadcast against those of the inputs.
    """
    x, y = state[..., :, None], data[..., :, None]
    factors = {"E": x, "m": state, "P": x * x.mT, "A": x / x.mT, "Q": x * x.mT, "H": y / x.mT, "R": y * y.mT, "y": data}
    factors |= {"mean": state, "covariance": factors["P"], "cross-covariance": factors["P"], "gain": x / y.mT}
    return {name: M * factors.get(name, 1) for name, M in inputs.items()}
