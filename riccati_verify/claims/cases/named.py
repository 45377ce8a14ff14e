"""The small systems that pinned cases refer to by name."""

import numpy as np

from riccati_strategies import GivenSystem

DOUBLING = GivenSystem.of(2, 1)
# Both modes forget at the rate 1/2, and one sensor sees their sum.
RESONANT = GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 1]])
# A stable Jordan block, whose powers rise before they fall.
TRANSIENT = GivenSystem.of([[2, 0, 0], [0, 1 / 2, 4], [0, 0, 1 / 2]], [[1, 0, 0]])
# A = [[2, -15], [0, 1/2]] and H = (1, 0). The unstable coordinate is W u, with W = (1, -10).
SHEARED = GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 10]]).in_basis([[1, 10], [0, 1]], [[1, -10], [0, 1]])
GROWING = GivenSystem.of(3 / 2, 1)
# A mode that is observed and unstable, beside one that is hidden and barely stable.
HIDDEN_MODE = GivenSystem.of([[3 / 2, 0], [0, 15 / 16]], [[1, 0]])
# The closed loop of this block grows before it decays.
NON_NORMAL = GivenSystem.of([[2, 0], [0, 1 / 2]], [[1, 1]]).in_basis([[1, 2], [0, 1]], [[1, -2], [0, 1]])
TWO_UNSTABLE = GivenSystem.of([[2, 0], [0, 3]], np.eye(2), r_u=2)
