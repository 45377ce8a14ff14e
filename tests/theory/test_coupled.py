"""The shortcuts for the coupled exact filter, against the dense recursion and the Schur form."""

import numpy as np
import pytest

from riccati_strategies import weak_couplings
from riccati_verify.arithmetic import matrix, stack, to_float64
from riccati_verify.claims.cases.named import NON_NORMAL
from riccati_verify.claims.cases.weak_coupling import Certified, chain, saturated_kernel
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.closed_forms.chains import middle_row_bias, modal_bias, symmetric_steady_bias
from riccati_verify.theory.riccati import iterate
from riccati_verify.theory.solvers.schur import ordered_schur
from riccati_verify.theory.steady import steady_state_on


@pytest.mark.parametrize("J", [1, 2, 7])
def test_the_modes_of_a_chain_give_the_bias_of_the_dense_filter(J):
    link, times = [[0, 1], [-1, 0]], [1, 9]
    model = lift(chain(J, 2.0, NON_NORMAL, link)["model"])
    dense = stack(iterate(model, model.identity, t) - iterate(model.uncoupled, model.identity, t) for t in times)
    modal = modal_bias(model.blocks[0], matrix(link), matrix(saturated_kernel(2.0, J)), matrix(np.eye(2)), times)
    assert modal.entries == pytest.approx(dense.entries, abs=1e-10)


@pytest.mark.parametrize("J", [3, 5, 21])
def test_the_symmetric_closed_form_is_the_limit_of_the_dense_filter(J):
    model = lift(chain(J, 1.5)["model"])
    dense = iterate(model, model.identity, 200).entries - np.eye(J) * 5 / 4
    assert symmetric_steady_bias(3 / 2, model.E).entries == pytest.approx(dense, abs=1e-12)
    assert middle_row_bias(3 / 2, model.E.entries[0, 1:]) == pytest.approx(dense[J // 2].sum())


@pytest.mark.parametrize("seed", range(30))
def test_the_steady_deviation_agrees_with_the_unstable_subspace(seed):
    case = Certified.of(lift(weak_couplings().sample(np.random.default_rng(seed), wide=False)["model"]), (), 1, "loc")
    schur = ordered_schur(to_float64(case.model.A))
    expected = steady_state_on(matrix(schur.U), schur.unstable(case.model)).entries
    assert case.steady.P.entries == pytest.approx(expected, abs=1e-11 * abs(expected).max())
