"""The rounding error that float64 measures for itself covers the true one, on cases whose units are far apart."""

import numpy as np
import pytest

from riccati_strategies import Tape, TapeDraw, trajectories
from riccati_strategies.reach import Reach
from riccati_verify import AtMost
from riccati_verify.arithmetic import Float64, Mpmath, inverse_square_root, smallest_eigenvalue, trace, using
from riccati_verify.arithmetic.jitter import wary
from riccati_verify.evidence.judge import Reading
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.riccati import innovation_covariance

QUANTITIES = {
    "the least eigenvalue of R": lambda system, P: smallest_eigenvalue(system.R),
    "the least eigenvalue of S": lambda system, P: smallest_eigenvalue(innovation_covariance(system, P).symmetrized()),
    "an inverse root": lambda system, P: trace(inverse_square_root(system.R)),
}


@pytest.mark.parametrize("quantity", QUANTITIES.values(), ids=QUANTITIES)
def test_the_measured_error_covers_the_true_one(quantity):
    rng, uncovered = np.random.default_rng(0), []
    for _ in range(150):
        case = trajectories().build(TapeDraw(Tape(reach=Reach(True, scales=24, units=10)), rng))

        def read(arithmetic, case=case):
            with using(arithmetic), np.errstate(all="ignore"):
                return Reading([AtMost(quantity(lift(case["system"]), lift(case["P"])), 0)])

        marks, exact = wary(Float64()).judge(read), float(read(Mpmath(400)).left[0])
        if abs(marks.points.left[0] - exact) > max(marks.noise[0], abs(exact) / 2**20):
            uncovered.append(case)
    assert not uncovered
