"""Cases and exact evaluation for the block formulas of Appendix A.2."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from riccati_strategies import AnyMatrix, Draw, GivenSystem, family, stating, trajectories
from riccati_verify.arithmetic import Matrix, Rational, matrix, using
from riccati_verify.theory.constants.spans import converted
from riccati_verify.theory.factorization import Factorization, Information
from riccati_verify.theory.system import SplitSystem


def as_printed(system: SplitSystem, P: Matrix, t: int, read: Callable[[Information], list[Matrix]]) -> list[Matrix]:
    """Matrices of (113)-(120) as printed. Their growing powers cancel, so they are formed exactly and then rounded."""
    with using(Rational()):
        exact = read(Factorization(*converted((system, P))).at(t))
    fractions = np.frompyfunc(lambda x: Fraction(int(x.numerator), int(x.denominator)), 1, 1)
    return [matrix(fractions(M.entries)) for M in exact]


# Transposes and orderings are invisible unless both subspaces have two dimensions, t ≥ 2 and S_c ≠ 0.
GENERIC = {
    "system": GivenSystem.of([[2, 1, 0, 0], [0, 3, 0, 0], [0, 0, 1 / 2, 1], [0, 0, 0, 1 / 4]], [[1, 2, 1, -1]], r_u=2),
    "P": [[2, 1, 1, 0], [1, 3, 2, 1], [1, 2, 4, 1], [0, 1, 1, 2]],
    "t": 2,
}
_ADMISSIBLE: dict[str, Any] = {"admissible": True, "skewed": False}
ADAPTED: dict[str, Any] = {
    "cases": trajectories(**_ADMISSIBLE, min_stable=1, max_d=6, max_t=5),
    "pinned": [GENERIC],
}


@family
@stating(lambda **options: {**trajectories(**_ADMISSIBLE, **options).hypotheses, "step": AnyMatrix("r_s", "r_u")})
def adapted_with_step(draw: Draw, /, **options: Any) -> dict[str, Any]:
    """An adapted `system`, an admissible `P` and `t`, with a `step` away from the minimizer of (129)."""
    case = trajectories(**_ADMISSIBLE, **options).builder(draw)
    system = case["system"]
    return {**case, "step": draw.integers(system.d - system.r_u, system.r_u)}


def responses_at(f: Factorization, l: int) -> list[Matrix]:
    """How the observation at time l depends on the two transformed components, (123)."""
    unstable, stable = (part.H @ part.A**l for part in (f.system.unstable, f.system.stable))
    return [unstable + stable @ f.F, stable]
