import numpy as np
import pytest
from hypothesis import given, settings

from riccati_strategies import block_models, systems
from riccati_verify.arithmetic import Float64, Mpmath, matrix, rank, using
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.blocks import block_norms, decay_weights, partition, product_constant
from riccati_verify.theory.constants.hyperbolicity import circle_resolvent

seeded = settings(derandomize=True, deadline=None, max_examples=40)


@seeded
@given(block_models(max_block=3))
def test_block_norms_agree_with_one_norm_at_a_time(model):
    rows, columns = partition(block.d_y for block in model.blocks), partition(model.sizes)
    M = model.H @ model.A
    expected = [[np.linalg.norm(M[j, k], 2) for k in columns] for j in rows]
    np.testing.assert_allclose(block_norms(matrix(M), rows, columns), expected, rtol=1e-12)


@pytest.mark.parametrize("alpha", [1.125, 2.0, 3.0, 5.0])
def test_the_middle_of_the_chain_gives_the_product_constant(alpha):
    for J in range(1, 40):
        weights = decay_weights(alpha, J)
        assert product_constant(alpha, J) == pytest.approx((weights * ((1 / weights) @ (1 / weights))).max(), rel=1e-13)


def test_rounding_errors_have_no_rank():
    assert rank(matrix([[1e-17, 0], [0, 1e-16]])) == 0
    assert rank(matrix([[1e-3, 0], [0, 1e-16]])) == 1


@seeded
@given(systems(max_d=4, min_gap=1 / 16))
def test_the_resolvent_bound_holds_on_the_circle(system):
    circle = np.exp(1j * np.linspace(0, np.pi, 65))[:, None, None]
    resolvents = np.linalg.inv(circle * np.eye(system.d) - system.A)
    assert np.linalg.norm(resolvents, 2, axis=(1, 2)).max() <= circle_resolvent(lift(system)) * (1 + 1e-12)


@pytest.mark.parametrize(("arithmetic", "tolerance"), [(Float64(), 1e-6), (Mpmath(), 1e-15)])
def test_moduli_of_a_defective_and_a_complex_mode(arithmetic, tolerance):
    with using(arithmetic):
        moduli = matrix([[1, 1, 0, 0], [-1, 3, 0, 0], [1, 0, 3, 4], [0, 1, -4, 3]]).moduli()
        np.testing.assert_allclose(moduli.astype(float), [2, 2, 5, 5], rtol=tolerance)
