"""The constants of the reference flow, against closed forms and against a much longer run."""

import numpy as np
import pytest

from riccati_strategies import System, weak_couplings
from riccati_verify.arithmetic import Float64, Mpmath, matrix, norm, stack, using
from riccati_verify.runner.inputs import lift
from riccati_verify.theory.constants.majorant import BlockNorm, Majorant, certified, largest_start
from riccati_verify.theory.constants.reference import Centre, reference_constants
from riccati_verify.theory.constants.spans import TooSlow
from riccati_verify.theory.riccati import closed_loop, trajectory

ROUNDING = 1 + 1e-9


def constants(case):
    return reference_constants(lift(case["model"]).blocks, lift(case["starts"]))


def certified_epsilon(reference, name="loc"):
    block_norm = BlockNorm(name, 2.0)
    return certified(lambda epsilon: Majorant.exact_filter(reference, block_norm, epsilon).admissible)


def test_a_steady_scalar_block_has_its_closed_forms():
    r = reference_constants([lift(System.of(1.5, 1))])
    assert r.betas(30) == pytest.approx(1.5 ** -np.arange(31))
    assert [r.Lambda, r.beta_sum, r.f, r.w, r.k, r.psi, r.p] == pytest.approx([9 / 5, 3, *[4 / 9] * 3, 5 / 9, 5 / 4])
    assert Majorant.forced(r, 0).roots == pytest.approx((0, 5 / 4))


@pytest.mark.parametrize("seed", range(40))
def test_the_constants_bound_a_run_far_beyond_their_window(seed):
    case = weak_couplings().sample(np.random.default_rng(seed), wide=False)
    r = constants(case)
    for system, P0 in zip(lift(case["model"]).blocks, r.starts, strict=True):
        P = stack(trajectory(system, P0, 160))
        for part, bound in zip(Centre.at(system, P), (r.p, r.s, r.k, r.w, r.f, r.psi), strict=True):
            assert norm(part).max() <= bound * ROUNDING
        B, products = closed_loop(system, P).entries, np.eye(system.d)
        for n, beta in enumerate(r.betas(60)[1:]):
            products = B[n : n + 100] @ products
            assert norm(matrix(products)).max() <= beta * ROUNDING


@pytest.mark.parametrize("seed", range(10))
def test_the_certified_range_ends_where_the_roots_do(seed):
    r = constants(weak_couplings().sample(np.random.default_rng(seed), wide=False))
    epsilon, start, loc = certified_epsilon(r), largest_start(r), BlockNorm("loc", 2.0)
    inside = Majorant.exact_filter(r, loc, epsilon)
    assert inside.admissible
    assert inside.sequence(200).max() <= inside.level * ROUNDING
    assert not Majorant.exact_filter(r, loc, epsilon * 1.001).admissible
    assert [Majorant.forced(r, 0, share * start).admissible for share in (0.999, 1.001, 1e9)] == [True, False, False]


def test_mpmath_certifies_the_same_number():
    case = weak_couplings(max_J=2).sample(np.random.default_rng(0), wide=False)
    in_float64 = certified_epsilon(constants(case), "decay")
    with using(Mpmath()):
        assert certified_epsilon(constants(case), "decay") == in_float64


@pytest.mark.parametrize("seed", range(4))
def test_a_stack_of_cases_gets_a_range_for_each(seed):
    with using(Float64(5)):
        r = constants(weak_couplings().sample(np.random.default_rng(seed), 5, wide=False))
        majorant = Majorant.exact_filter(r, BlockNorm("loc", 2.0), certified_epsilon(r))
        assert majorant.admissible.tolist() == [True] * 5
        assert majorant.sequence(3).shape == majorant.products(3).shape == (4, 5)


def test_a_start_with_no_unstable_variance_is_refused():
    with pytest.raises(TooSlow, match="does not settle"):
        reference_constants([lift(System.of(2, 1))], [matrix([[0]])])


def test_a_block_settles_although_its_flow_is_noisy_in_float64():
    barely_observable = System.of([[-17.5, 25], [-9, 12.5]], [[8, -13]], r_u=2)
    assert reference_constants([lift(barely_observable)], [matrix(np.eye(2))]).head[-1] < 1
