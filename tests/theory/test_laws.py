"""The fast routes under the laws and the long runs, against slow ones."""

from math import exp, lgamma, log, sqrt

import numpy as np
import pytest

from riccati_verify.arithmetic import matrix, norm
from riccati_verify.claims.cases.large import MATRIX_BLOCKS, sampled_chain
from riccati_verify.claims.cases.named import GROWING
from riccati_verify.claims.cases.weak_coupling import saturated_kernel
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.closed_forms.comparison import ThreeFlows
from riccati_verify.theory.closed_forms.equal_blocks import EqualBlocks
from riccati_verify.theory.closed_forms.laws import AlignedChain, critical_coupling
from riccati_verify.theory.constants.gaussian_maximum import (
    log_count,
    maximum_moment,
    probability_of_any,
    scalar_maximum_moment,
    variance_error_quantile,
    variance_error_tail,
)
from riccati_verify.theory.localized import BlockModel


@pytest.mark.parametrize("N", [3, 50])
def test_the_stacked_chain_is_the_dense_recursion_also_after_the_kalman_filter_has_come_to_rest(N):
    block, link, P0 = (lift(MATRIX_BLOCKS[name]) for name in ("block", "link", "P0"))
    chain, t = EqualBlocks(block, link, saturated_kernel(2.0, 3) / 4, P0), 60
    X = sampled_chain(chain, N, 2, 0)
    model = BlockModel.of([block] * 3, matrix(np.kron(chain.kernel, link.entries)), 2.0, 1.0)
    dense = ThreeFlows(model, matrix((X @ X.T).entries[1]), chain.stacked(P0), t)
    assert [errors[1] for errors in chain.covariance_errors(chain.local_covariances(X, t))] == pytest.approx(
        dense.covariance_error
    )
    stacked = [[Sigma.entries[1] for Sigma in step] for step in chain.mean_errors(chain.local_covariances(X, t), N)]
    expected = [Sigma.entries for Sigma in dense.mean_errors(dense.P / N)]
    assert np.swapaxes(stacked, 0, 1) == pytest.approx(np.array(expected))


def test_the_laws_for_matrix_blocks_reduce_to_those_stated_for_scalar_ones():
    a, E = 3 / 2, saturated_kernel(2.0, 5) / 8
    law, L = AlignedChain(lift(GROWING), matrix([[1]]), E), np.diag(E.sum(axis=1)) - E
    assert law.covariance_error == pytest.approx(2 * a * E.sum(axis=1).max() * (1 + a**-4))
    assert law.mean_error.entries == pytest.approx(4 * L @ L / (a**2 - 1))


@pytest.mark.parametrize("alpha", [2.5, 4.0])
def test_the_slowest_mode_of_a_long_chain_is_neutral_at_the_critical_coupling(alpha):
    E = critical_coupling(1.05, alpha) * matrix(saturated_kernel(alpha, 200))
    assert E.eigenvalues()[0] == pytest.approx(-0.05, rel=1e-3)
    assert norm(E) < 1


@pytest.mark.parametrize(("q", "J"), [(1, 1), (2, 2), (64, 3), (1, 1024), (8, 2**64)])
def test_the_two_quadratures_for_the_maximum_agree(q, J):
    assert scalar_maximum_moment(q, J) == pytest.approx(maximum_moment(1, q, J), rel=1e-6)


def test_the_moment_of_the_maximum_at_huge_orders_and_counts():
    q, J = 2.0**22, 2**2**22
    assert scalar_maximum_moment(q, 1) == pytest.approx(sqrt(2) * exp((lgamma((q + 1) / 2) - lgamma(1 / 2)) / q))
    assert scalar_maximum_moment(1, J) == pytest.approx(sqrt(2 * log(J) - log(np.pi * log(J))), rel=1e-6)
    assert log_count(J) == pytest.approx(log(J), rel=1e-14)


@pytest.mark.parametrize(("N", "J"), [(3, 1), (100, 64), (10**6, 2**1000)])
def test_the_quantile_inverts_the_law(N, J):
    assert probability_of_any(variance_error_tail(N, variance_error_quantile(N, J, 1 / 8)), J) == pytest.approx(1 / 8)
