"""Ranks and sizes that stay rational, for the claims on what an assumption excludes."""

from riccati_verify.arithmetic import Matrix, Scalar, block_diagonal, eye, rank, trace
from riccati_verify.evidence import AtMost


def scaled_rank(M: Matrix) -> int:
    """The rank of M, counting what is all rounding as zero: in mpmath a unit entry beside it supplies the scale."""
    return rank(block_diagonal([M, eye(1)])) - 1


def squared_size(M: Matrix) -> Scalar:
    """The squared Frobenius norm: rational, and at least |M|²."""
    return trace(M @ M.T)


def settles(error: Matrix) -> AtMost:
    """The evidence that an error has died down after a long time, for use as a false variant."""
    return AtMost(squared_size(error), 1)
