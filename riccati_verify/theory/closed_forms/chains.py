"""Closed forms for the exact filter on a chain of identical blocks, where the dense recursion is too costly."""

from collections.abc import Sequence

import numpy as np

from riccati_verify.arithmetic import Array, Matrix, Scalar, current, largest_eigenvalue, number, stack
from riccati_verify.theory.riccati import trajectory
from riccati_verify.theory.system import System


def modal_bias(block: System, link: Matrix, kernel: Matrix, P0: Matrix, times: Sequence[int]) -> Matrix:
    """P_t - P⁰_t at these times, as a stack, for E = kernel ⊗ link and P0 in every block.

    The kernel is symmetric, so its eigenvectors split the chain into single blocks with A_j + λ link.
    """
    values, V = kernel.eigh()
    modes = trajectory(System(block.A + values * link, block.H, block.R), P0, max(times))
    alone = trajectory(block, P0, max(times))
    by_mode = stack(modes[t] - alone[t] for t in times).entries  # time, mode, row, column
    by_entry = (V.entries * np.moveaxis(by_mode, 1, -1)[..., None, :]) @ V.T.entries  # time, row, column, j, k
    size = len(values) * block.d
    return current().assemble(by_entry.transpose(0, 3, 1, 4, 2).reshape(len(times), size, size))


def symmetric_steady_bias(a: Scalar, E: Matrix) -> Matrix:
    """P∞ - P⁰∞ for A = a I + E and H = R = I. A symmetric A with no stable part has P∞ = A² - I."""
    bias: Matrix = 2 * a * E + E @ E
    return bias


def middle_row_bias(a: Scalar, links: Array) -> Scalar:
    """The middle row sum of `symmetric_steady_bias` in O(J) steps, for E_jk = links[|j - k| - 1] and odd J."""
    reach = np.cumsum([number(0), *links])
    row_sums, half = reach + reach[::-1], len(links) // 2
    return 2 * a * row_sums[half] + 2 * (links[:half] * row_sums[half + 1 :]).sum()


def detectability_limit(s: Scalar, kernel: Matrix) -> Scalar:
    """The ε at which unobserved modes s, one in each block and joined by ε kernel, reach the unit circle."""
    return (1 - s) / largest_eigenvalue(kernel)
