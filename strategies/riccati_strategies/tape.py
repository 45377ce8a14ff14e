"""Choices from NumPy or Hypothesis, remembered so that a case can be built again, varied or simplified."""

import io
from dataclasses import dataclass, field, replace

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from riccati_strategies.draw import Draw
from riccati_strategies.reach import PLAIN, Reach, choose_reach


@dataclass(frozen=True, eq=False)
class Tape:
    """The choices of shape, and the words behind the entries: one row of them for each case of a stack.

    `dimension` and `horizon` fix those sizes, whatever the family states.
    """

    shape: tuple[int, ...] = ()
    entries: NDArray[np.uint16] = field(default_factory=lambda: np.zeros(0, np.uint16))
    dimension: int | None = None
    horizon: int | None = None
    reach: Reach = PLAIN

    def member(self, index: int) -> "Tape":
        """One case of a stack. A single case is its own member."""
        return replace(self, entries=self.entries[index]) if self.entries.ndim > 1 else self

    def blank(self, count: int | None = None) -> "Tape":
        """The same shape with no entries yet, for one case or for a stack."""
        return replace(self, entries=np.zeros((0,) if count is None else (count, 0), np.uint16))


class TapeDraw(Draw):
    """Plays a tape. Past its end, choices are random if there is a generator, and otherwise the simplest."""

    def __init__(self, tape: Tape, rng: np.random.Generator | None = None) -> None:
        super().__init__(tape.entries.shape[:-1], tape.dimension, tape.horizon, tape.reach)
        self._tape, self._rng, self._entries = tape, rng, tape.entries
        self._shape: list[int] = []

    def index(self, count: int) -> int:
        if len(self._shape) < len(self._tape.shape):
            index = min(self._tape.shape[len(self._shape)], count - 1)
        else:
            index = self._new_index(count)
        self._shape.append(index)
        return index

    def words(self, count: int) -> NDArray[np.uint16]:
        start, self.used = self.used, self.used + count
        while self.used > self._entries.shape[-1]:
            self._entries = np.concatenate([self._entries, self._new_words()], axis=-1)
        return self._entries[..., start : self.used]

    def _new_index(self, count: int) -> int:
        return int(self._rng.random() * count) if self._rng else 0

    def _new_words(self) -> NDArray[np.uint16]:
        size = (*self.batch, max(self.used, 128))
        return self._rng.integers(2**16, size=size, dtype=np.uint16) if self._rng else np.zeros(size, np.uint16)

    @property
    def played(self) -> Tape:
        """Exactly the choices made so far."""
        return replace(self._tape, shape=tuple(self._shape), entries=self._entries[..., : self.used])


class HypothesisDraw(TapeDraw):
    """One case whose shape Hypothesis chooses, integer by integer, and so can shrink."""

    def __init__(self, draw: st.DrawFn, *, wide: bool = False) -> None:
        self._draw = draw
        super().__init__(Tape(reach=choose_reach(self._new_index) if wide else PLAIN))

    def _new_index(self, count: int) -> int:
        return self._draw(st.integers(0, count - 1))

    def _new_words(self) -> NDArray[np.uint16]:
        octets = np.frombuffer(self._draw(_ENTRY_BYTES), np.uint8)
        if self._entries.size < _MOST_DRAWN:
            return np.array(256 * octets.astype(int), np.uint16)
        # Hypothesis refuses long examples, so now a few bytes seed many. Zeros still give the simplest entries.
        return np.random.default_rng(octets).integers(2**16 if octets.any() else 1, size=self.used, dtype=np.uint16)


class BytesDraw(TapeDraw):
    """One case cut from a string of bytes, which is quick and uniform. It is for a search that shrinks by itself.

    Past the end of the string, its first bytes seed the choices. Zeros give the simplest case.
    """

    length = 64

    def __init__(self, octets: bytes, *, wide: bool = True) -> None:
        self._for_shape = io.BytesIO(octets[:_SHAPE_BYTES])
        reach = choose_reach(self._new_index, grow=False) if wide else PLAIN
        rng = np.random.default_rng(int.from_bytes(octets[:16])) if any(octets) else None
        super().__init__(Tape(entries=np.frombuffer(octets[_SHAPE_BYTES:], "<u2").copy(), reach=reach), rng)

    def _new_index(self, count: int) -> int:
        taken = self._for_shape.read(length := (count.bit_length() + 7) // 8)
        return int.from_bytes(taken) % count if len(taken) == length else super()._new_index(count)


_ENTRY_BYTES = st.binary(min_size=96, max_size=96)
_SHAPE_BYTES, _MOST_DRAWN = 32, 768
