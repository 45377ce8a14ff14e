"""Ranks and sizes that stay rational, for the claims on what an assumption excludes."""

from riccati_verify.arithmetic import Matrix, Scalar, block_diagonal, eye, rank, trace
from riccati_verify.evidence import AtMost


def scaled_rank(M: Matrix) -> int:
    """In mpmath a matrix that is all rounding has full rank; a unit entry beside it supplies the scale."""
    return rank(block_diagonal([M, eye(1)])) - 1


def squared_size(M: Matrix) -> Scalar:
    """The squared Frobenius norm: rational, and at least |M|²."""
    return trace(M @ M.T)


def settles(error: Matrix) -> AtMost:
    """A false variant's prediction for an error after a long time."""
    return AtMost(squared_size(error), 1)
