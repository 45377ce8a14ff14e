"""Wide cases are still exact, keep every stated limit, and really reach their ranges."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from flint import arb, ctx, fmpq, fmpq_mat
from hypothesis import find, settings

from riccati_strategies import (
    Tape,
    TapeDraw,
    class_members,
    draw_covariance,
    draw_system,
    ensemble_runs,
    family,
    localized_runs,
    systems,
    trajectories,
    trajectory_pairs,
)
from riccati_strategies.reach import WIDE
from riccati_verify.runner.case_files import to_case_file

SEEDS = range(8)


def exact(M):
    return fmpq_mat(*M.shape, [fmpq(*x.as_integer_ratio()) for x in M.ravel().tolist()])


def part(M, rows, columns):
    return fmpq_mat(len(rows), len(columns), [M[i, j] for i in rows for j in columns])


def semidefinite(M):
    return M.transpose() == M and all(c >= 0 for c in (-M).charpoly().coeffs())


def moduli(M):
    with ctx.workprec(128):
        return [abs(root) for root, _ in M.charpoly().complex_roots()]


def cases(chosen, reach, dimensions=(None, None, None, 12)):
    for seed in SEEDS:
        for k, dimension in enumerate(dimensions):
            rng = np.random.default_rng([seed, WIDE.index(reach), k])
            yield chosen.build(TapeDraw(Tape(reach=replace(reach, dimension=dimension)), rng))


def assert_meets_assumption_1(system, gap=2**-22):
    u, s, sensors = range(system.r_u), range(system.r_u, system.d), range(system.d_y)
    assert exact(system.T) * exact(system.T_inv) == exact(np.eye(system.d))
    A, H = exact(system.T_inv) * exact(system.A) * exact(system.T), exact(system.H) * exact(system.T)
    assert not any(part(A, u, s).entries()) and not any(part(A, s, u).entries())
    assert all(r > 1 + arb(gap * 0.999) for r in moduli(part(A, u, u)))
    assert all(r < 1 - arb(gap * 0.999) for r in moduli(part(A, s, s)))
    rows, observed = part(H, sensors, u), []
    for _ in u:
        observed, rows = observed + rows.tolist(), rows * part(A, u, u)
    assert fmpq_mat(observed).rank() == system.r_u
    assert semidefinite(exact(system.R)) and exact(system.R).det() > 0


@pytest.mark.parametrize("reach", WIDE)
def test_wide_systems_and_admissible_pairs_keep_their_structure(reach):
    for case in cases(trajectory_pairs(admissible=True), reach):
        assert_meets_assumption_1(system := case["system"])
        W = exact(system.T_inv[: system.r_u])
        for P in map(exact, (case["P"], case["Q"])):
            assert semidefinite(P) and (W * P * W.transpose()).det() > 0
        assert "close pair" not in case.regimes or (exact(case["Q"]) - exact(case["P"])).rank() == 1


@pytest.mark.parametrize("reach", WIDE)
def test_wide_covariances_have_their_rank_at_every_size(reach):
    @family
    def deficient(draw):
        d = draw.dimension(1)
        return {"P": draw_covariance(draw, d, d // 2 + 1), "rank": d // 2 + 1}

    for case in cases(deficient(), reach, (None, 12, 64)):
        assert exact(case["P"]).rank() == case["rank"] and (case["P"] == case["P"].T).all()


@pytest.mark.parametrize("reach", WIDE)
def test_the_largest_systems_are_split_exactly(reach):
    for seed in SEEDS[: len(SEEDS) // 4]:
        system = draw_system(TapeDraw(Tape(dimension=64, reach=reach), np.random.default_rng(seed)), skewed=True)
        A, u, s = exact(system.T_inv) * exact(system.A) * exact(system.T), range(system.r_u), range(system.r_u, 64)
        assert not any(part(A, u, s).entries()) and not any(part(A, s, u).entries())


@pytest.mark.parametrize("reach", WIDE)
def test_wide_class_members_are_in_their_class(reach):
    for case in cases(class_members(), reach):
        d, r = case["system"].d, case["system"].r_u
        assert (np.eye(d) == case["system"].T).all()
        for P in case["P"], case["Q"]:
            assert semidefinite(exact(P)) and semidefinite(exact(P[:r, :r]) - exact(case["p"] * np.eye(r)))
            assert semidefinite(exact(case["p_bar"] * np.eye(d)) - exact(P))


@pytest.mark.parametrize("reach", WIDE)
def test_a_stated_range_is_kept(reach):
    stated = ensemble_runs(max_d=4, max_d_y=1, max_t=3, max_N=4, min_gap=1 / 32)
    for seed in SEEDS:
        case = stated.build(
            TapeDraw(Tape(reach=replace(reach, dimension=64, horizon=200)), np.random.default_rng(seed))
        )
        assert (case["system"].d, case["system"].d_y, case["t"]) == (4, 1, 3) and case["members"].shape[1] <= 4
        assert_meets_assumption_1(case["system"], 1 / 32)


def test_families_reach_their_ranges_by_default():
    rng = np.random.default_rng(0)
    drawn = [trajectories().sample(rng) for _ in range(600)]
    for matrices in zip(*((case["system"].H, case["system"].R, case["P"]) for case in drawn), strict=True):
        norms = [np.linalg.norm(M, 2) for M in matrices if M.any()]
        assert min(norms) < 2**-20 and max(norms) > 2**20
    assert min(abs(float(r) - 1) for case in drawn for r in moduli(exact(case["system"].A))) <= 2**-20
    assert max(case["system"].d for case in drawn) == 12 and max(case["t"] for case in drawn) == 40
    assert {"flat covariance", "graded covariance", "flat spectrum"} <= {r for case in drawn for r in case.regimes}


@pytest.mark.parametrize("chosen", [trajectory_pairs(admissible=True), class_members(), localized_runs()])
@pytest.mark.parametrize("reach", WIDE)
def test_a_wide_stack_holds_the_cases_that_its_tape_builds_alone(chosen, reach):
    for seed in SEEDS[:3]:
        draw = TapeDraw(Tape(reach=reach).blank(3), np.random.default_rng(seed))
        stack = chosen.build(draw)
        for index in range(3):
            alone = chosen.build(TapeDraw(draw.played.member(index)))
            assert to_case_file("", stack.member(index)).values == to_case_file("", alone).values


@pytest.mark.slow
def test_hypothesis_mostly_shrinks_to_the_least_dimension():
    properties = [lambda s: s.r_u >= 2, lambda s: s.d > s.r_u and s.H[:, -1].any()]
    found = [
        find(systems(), p, settings=settings(database=None), random=Random(k)) for p in properties for k in range(8)
    ]
    assert sum(system.d == 2 for system in found) >= 12 and max(system.d for system in found) <= 3
