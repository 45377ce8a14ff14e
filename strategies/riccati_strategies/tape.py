"""Random choices that are remembered, so that a case can be built again, varied or simplified."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from riccati_strategies.draw import Draw


@dataclass(frozen=True, eq=False)
class Tape:
    """The choices of shape, and the bytes behind the entries: one row of them for each case of a stack."""

    shape: tuple[int, ...] = ()
    entries: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))
    dimension: int | None = None
    horizon: int | None = None

    def member(self, index: int) -> "Tape":
        """One case of a stack. A single case is its own member."""
        return replace(self, entries=self.entries[index]) if self.entries.ndim > 1 else self

    def blank(self, count: int | None = None) -> "Tape":
        """The same shape with no entries yet, for one case or for a stack."""
        return replace(self, entries=np.zeros((0,) if count is None else (count, 0), np.uint8))


class TapeDraw(Draw):
    """Plays a tape. Past its end, choices are random if there is a generator, and otherwise the simplest."""

    def __init__(self, tape: Tape, rng: np.random.Generator | None = None) -> None:
        super().__init__(tape.entries.shape[:-1], tape.dimension, tape.horizon)
        self._tape, self._rng, self._entries = tape, rng, tape.entries
        self._shape: list[int] = []
        self._used = 0

    def index(self, count: int) -> int:
        if len(self._shape) < len(self._tape.shape):
            index = min(self._tape.shape[len(self._shape)], count - 1)
        else:
            index = int(self._rng.random() * count) if self._rng else 0
        self._shape.append(index)
        return index

    def octets(self, count: int) -> NDArray[np.uint8]:
        start, self._used = self._used, self._used + count
        if self._used > self._entries.shape[-1]:
            size = (*self.batch, max(self._used, 128))
            more = self._rng.integers(256, size=size, dtype=np.uint8) if self._rng else np.zeros(size, np.uint8)
            self._entries = np.concatenate([self._entries, more], axis=-1)
        return self._entries[..., start : self._used]

    @property
    def played(self) -> Tape:
        """Exactly the choices made so far."""
        return replace(self._tape, shape=tuple(self._shape), entries=self._entries[..., : self._used])
