"""One case: the inputs of a call, and the calls that lead up to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from riccati_verify.arithmetic import Array
from riccati_verify.conformance.promise import Promise
from riccati_verify.theory.blocks import partition

# By the names of the signature, in its order. Members are in columns, and H and R are never split into blocks.
Inputs: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Problem:
    inputs: Inputs
    units: Array  # of each state variable; in these units the variables are of one size
    blocks: tuple[tuple[int, int], ...] = ()  # d_y and d of each block, for a localized filter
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
    def slices(self) -> list[tuple[slice, slice]]:
        """The observations and the state variables of each block."""
        sensors, states = map(partition, zip(*(self.blocks or [self.inputs["H"].shape]), strict=True))
        return list(zip(sensors, states, strict=True))

    def local(self) -> Iterator["Problem"]:
        """Each block as a problem of its own."""
        if not self.blocks:
            yield self
            return
        E, H, R, y = self.inputs.values()
        for k, j in self.slices:
            yield Problem({"E": E[j], "H": H[k, j], "R": R[k, k], "y": y[k]}, self.units[j])

    def arguments(self, promise: Promise) -> list[Any]:
        """The inputs as the subject takes them."""
        given: dict[str, Any] = {name: M.astype(promise.dtype) for name, M in self.inputs.items()}
        if promise.members_in_rows:
            given["E"] = given["E"].T.copy()
        if self.blocks:
            given["H"] = [given["H"][k, j].copy() for k, j in self.slices]
            given["R"] = [given["R"][k, k].copy() for k, _ in self.slices]
        return list(given.values())

    def after_a_twin(self, *names: str) -> "Problem":
        """After a call in which these inputs, by default all, were tripled: a cache keyed on too little is stale."""
        return replace(self, earlier=self.inputs | {name: 3 * self.inputs[name] for name in names or self.inputs})

    @property
    def key(self) -> tuple[object, ...]:
        arrays = [*self.inputs.values(), *(self.earlier or {}).values(), np.array(self.dynamics, float), self.units]
        return self.blocks, self.cycles, *((M.shape, M.tobytes()) for M in arrays)

    @property
    def diverged(self) -> bool:
        return not all((abs(M) < 2.0**100).all() for M in self.inputs.values())
