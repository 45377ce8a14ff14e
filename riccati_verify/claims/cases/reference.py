"""The constants of the reference flow, at a cost that an audit can pay for every case."""

from collections.abc import Sequence

from riccati_verify.arithmetic import Matrix
from riccati_verify.theory.constants.reference import Reference, reference_constants
from riccati_verify.theory.system import SplitSystem


def reference_of(blocks: Sequence[SplitSystem], starts: Sequence[Matrix] = ()) -> Reference:
    """The work grows with the square of the time that a block takes to settle. Past 128 steps a case is unresolved."""
    return reference_constants(blocks, starts, longest=128)
