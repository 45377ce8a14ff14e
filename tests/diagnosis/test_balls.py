"""Each ball holds the exact result for members of its arguments, computed in mpmath."""

import mpmath
import numpy as np
import pytest

from riccati_verify.diagnosis.balls import NormBall, TooWide

OPERATIONS = {
    "sum": (lambda A, B: A + B, lambda A, B: A + B),
    "multiple": (lambda A, B: A * 0.1, lambda A, B: A * 0.1),
    "product": (lambda A, B: A @ B, lambda A, B: A * B),
    "inverse": (lambda A, B: A.inverse(), lambda A, B: A**-1),
    "exponential": (lambda A, B: A.exp(), lambda A, B: mpmath.expm(A)),
    "change of basis": (lambda A, B: A.in_basis(B, B.inverse()), lambda A, B: B**-1 * A * B),
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("radius", [0, 1e-9])
def test_the_exact_result_is_inside(name, radius):
    rng, (ours, exact) = np.random.default_rng(0), OPERATIONS[name]
    for _ in range(10):
        centres, errors = rng.normal(size=(2, 2, 4, 4))
        errors *= 0.999 * radius / np.linalg.norm(errors, 2, axis=(1, 2), keepdims=True)
        ball = ours(*(NormBall(centre, radius) for centre in centres))
        with mpmath.workprec(200):
            result = exact(*(mpmath.matrix(M) + mpmath.matrix(E) for M, E in zip(centres, errors, strict=True)))
            distance = np.linalg.norm(np.array((result - mpmath.matrix(ball.centre)).tolist(), float), 2)
        assert 0 < distance <= ball.radius < 1e-3


def test_a_ball_that_holds_a_singular_matrix_proves_nothing():
    ball = NormBall(np.diag([1, 1e-6]), 1e-6)
    assert ball.least_eigenvalue() <= 0 and ball.least_singular_value() <= 0
    with pytest.raises(TooWide):
        ball.inverse()
