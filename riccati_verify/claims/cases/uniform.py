"""Blocks for the constants that depend only on the parameters of Assumption 8."""

from typing import Any

from riccati_strategies import Draw, GivenSystem, draw_admissible, draw_system, draw_time, family
from riccati_verify.arithmetic import Matrix, maximum, minimum, norm, smallest_eigenvalue
from riccati_verify.theory.constants.uniform import BlockParameters, UniformClass
from riccati_verify.theory.system import SplitSystem

# The bounds are nearly attained by a scalar block that grows fast, from a variance far below its steady one.
FAST_BLOCK = {"system": GivenSystem.of(16, 1), "P": [[2**-10]], "Q": [[2**-10 + 2**-20]], "s": 0, "t": 6}


@family
def blocks_with_starts(draw: Draw) -> dict[str, Any]:
    """One block in any coordinates, two admissible covariances `P` and `Q`, a starting time `s` and `t` more steps."""
    system = draw_system(draw)
    P, Q = (draw_admissible(draw, system) for _ in range(2))
    return {"system": system, "P": P, "Q": Q, "s": draw.choice([0, 0, 1, 3]), "t": draw_time(draw, 1, 12)}


def in_adapted_coordinates(system: SplitSystem, P: Matrix) -> Matrix:
    return (system.T_inv @ P @ system.T_inv.T).symmetrized()


def least_class(system: SplitSystem, *starts: Matrix) -> UniformClass:
    """The narrowest class that holds these covariances, with the tightest parameters that we can show the block to
    meet. The bounds grow with each parameter, so what passes here passes with those of any library of blocks."""
    adapted = [in_adapted_coordinates(system, P) for P in starts]
    p, p_bar = minimum(smallest_eigenvalue(P[system.u, system.u]) for P in adapted), maximum(map(norm, adapted))
    return UniformClass(BlockParameters.met_by(system), minimum([p, p_bar]), p_bar)
