"""What the strategies really produce, by computations that share nothing with their construction."""

from collections import Counter

import numpy as np
import pytest
from flint import ctx, fmpq, fmpq_mat
from hypothesis import find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from riccati_strategies import (
    Tape,
    TapeDraw,
    block_models,
    class_members,
    covariances,
    draw_system,
    ensemble_runs,
    ensembles,
    localized_runs,
    systems,
    trajectories,
    trajectory_pairs,
)
from riccati_strategies.tape import BytesDraw
from riccati_verify.runner.case_files import to_case_file


def exact(M):
    return fmpq_mat(*M.shape, [fmpq(*x.as_integer_ratio()) for x in M.ravel().tolist()])


def semidefinite(M):
    return M.transpose() == M and all(c >= 0 for c in (-M).charpoly().coeffs())


def eigenvalues(A):
    with ctx.workprec(200):
        return [complex(root) for root, times in exact(A).charpoly().complex_roots() for _ in range(times)]


def observed_dimension(A, H):
    rows = [row for k in range(len(A)) for row in (exact(H) * exact(A) ** k).tolist()]
    return fmpq_mat(rows).rank()


def assumptions(system):
    moduli = np.abs(eigenvalues(system.A))
    adapted, H, r = system.T_inv @ system.A @ system.T, system.H @ system.T, system.r_u
    assert exact(system.T) * exact(system.T_inv) == exact(np.eye(system.d))
    assert exact(system.A) * exact(system.T) == exact(system.T) * exact(adapted)
    assert not adapted[:r, r:].any() and not adapted[r:, :r].any()
    assert np.sum(moduli > 1) == np.sum(np.abs(eigenvalues(adapted[:r, :r])) > 1) == r
    assert semidefinite(exact(system.R)) and exact(system.R).det() > 0
    return {
        "hyperbolic": 1 not in moduli,
        "detectable": r == 0 or observed_dimension(adapted[:r, :r], H[:, :r]) == r,
        "has_unstable_part": r > 0,
    }


@given(systems(max_d=7))
def test_systems_meet_assumption_1(system):
    assert all(assumptions(system).values())


@pytest.mark.parametrize("broken", ["hyperbolic", "detectable", "has_unstable_part"])
@given(data=st.data())
@settings(max_examples=40)
def test_a_broken_system_fails_only_the_named_assumption(broken, data):
    results = assumptions(data.draw(systems(breaks=broken)))
    assert [name for name, holds in results.items() if not holds] == [broken]


@pytest.mark.parametrize("seed", range(3))
def test_large_systems_stay_exact_and_well_conditioned(seed):
    system = draw_system(TapeDraw(Tape(dimension=64), np.random.default_rng(seed)), skewed=True)
    adapted = exact(system.T_inv) * exact(system.A) * exact(system.T)
    assert system.d == 64 and np.linalg.cond(system.T) < 18
    assert all(adapted[i, j] == adapted[j, i] == 0 for i in range(system.r_u) for j in range(system.r_u, 64))


def is_defective(A):
    polynomial = exact(A).minpoly()
    return polynomial.gcd(polynomial.derivative()).degree() > 0


SYSTEM_REGIMES = {
    "real unstable mode": lambda s: any(z.imag == 0 and abs(z) > 1 for z in eigenvalues(s.A)),
    "negative unstable mode": lambda s: any(z.imag == 0 and z.real < -1 for z in eigenvalues(s.A)),
    "complex unstable mode": lambda s: any(z.imag != 0 and abs(z) > 1 for z in eigenvalues(s.A)),
    "complex stable mode": lambda s: any(z.imag != 0 and abs(z) < 1 for z in eigenvalues(s.A)),
    "Jordan unstable mode": lambda s: is_defective(s.A),
    "Jordan stable mode": lambda s: is_defective(s.A),
    "repeated eigenvalue": lambda s: exact(s.A).minpoly().degree() < s.d,
    "non-normal": lambda s: not np.array_equal(s.A @ s.A.T, s.A.T @ s.A),
    "singular A": lambda s: exact(s.A).det() == 0,
    "no stable part": lambda s: min(np.abs(eigenvalues(s.A))) > 1,
    "unobserved stable modes": lambda s: observed_dimension(s.A, s.H) < s.d,
    "rank-deficient H": lambda s: exact(s.H).rank() < s.d_y,
    "d_y > d": lambda s: s.H.shape[0] > s.H.shape[1],
    "dense R": lambda s: np.count_nonzero(s.R) > s.d_y,
    "near the circle": lambda s: min(abs(np.abs(eigenvalues(s.A)) - 1)) <= 1 / 16,
    "adapted coordinates": lambda s: np.array_equal(s.T, np.eye(s.d)),
    "skewed coordinates": lambda s: not np.array_equal(s.T, np.eye(s.d)),
}


def test_each_regime_occurs_and_is_named_truthfully():
    seen = Counter()

    @given(systems())
    @settings(max_examples=400)
    def collect(system):
        seen.update(system.regimes)
        for regime in system.regimes & set(SYSTEM_REGIMES):
            assert SYSTEM_REGIMES[regime](system), regime

    collect()
    assert [regime for regime in SYSTEM_REGIMES if seen[regime] < 4] == []


@pytest.mark.parametrize(
    ("family", "regimes"),
    [
        (trajectory_pairs(), {"singular P", "P = 0", "close pair", "t = 0"}),
        (class_members(), {f"member: {m}" for m in ("p̄ I", "diag(p I, 0)", "tilted", "tilted with kernel")}),
        (ensemble_runs(), {"N = 2", "N ≤ d"}),
        (localized_runs(), {"J = 1", "unequal blocks", "identical blocks", "random coupling", "saturated coupling"}),
    ],
)
def test_families_reach_their_regimes_and_reject_nothing(family, regimes):
    seen, started, built = set(), [], []

    @given(st.binary(min_size=BytesDraw.length, max_size=BytesDraw.length))
    @settings(max_examples=200)
    def collect(octets):
        started.append(1)
        seen.update(family.build(BytesDraw(octets)).regimes)
        built.append(1)

    collect()
    assert regimes <= seen
    assert len(built) == len(started) == 200


@given(st.integers(1, 6), st.data())
def test_covariances_have_the_rank_asked_for(d, data):
    rank = data.draw(st.integers(0, d))
    P = exact(data.draw(covariances(d, rank=rank)))
    assert semidefinite(P) and P.rank() == rank


@given(trajectories(admissible=True).strategy())
def test_admissible_covariances_are_definite_on_the_unstable_part(case):
    W = exact(case["system"].T_inv[: case["system"].r_u])
    assert semidefinite(exact(case["P"])) and (W * exact(case["P"]) * W.transpose()).det() > 0


@given(class_members().strategy())
@settings(max_examples=300)
def test_class_members_are_in_their_class(case):
    d, r = case["system"].d, case["system"].r_u
    for P in case["P"], case["Q"]:
        assert semidefinite(exact(P))
        assert semidefinite(exact(P[:r, :r]) - exact(case["p"] * np.eye(r)))
        assert semidefinite(exact(case["p_bar"] * np.eye(d)) - exact(P))


def test_tilted_members_reach_both_ends_of_the_class():
    cases = (class_members(min_stable=1).sample(np.random.default_rng(seed)) for seed in range(200))
    tilted = [case for case in cases if {r for r in case.regimes if "member" in r} == {"member: tilted"}]
    assert tilted
    for case in tilted:
        assert np.linalg.norm(case["P"], 2) > 0.995 * case["p_bar"]
        assert case["P"][0, 0] == case["p"]


@given(block_models(max_J=6, max_block=3))
@settings(max_examples=60)
def test_block_models_meet_assumption_7(model):
    edges = np.cumsum([0, *model.sizes])
    normalizer = (
        2 * np.sum(np.arange(1.0, 1e4) ** -model.alpha) + 2 * 9999.5 ** (1 - model.alpha) / (model.alpha - 1) - 1
    )
    assert model.alpha > 1 and 0 <= model.epsilon <= 1
    for j, k in np.ndindex(len(model.sizes), len(model.sizes)):
        share = np.linalg.norm(model.coupling[edges[j] : edges[j + 1], edges[k] : edges[k + 1]], 2)
        share *= normalizer * (1 + abs(j - k)) ** model.alpha
        assert share == 0 if j == k else share <= 1
        assert j == k or "random coupling" in model.regimes or share > 0.997
    assert all(all(assumptions(block).values()) for block in model.blocks)


@pytest.mark.parametrize("family", [trajectory_pairs(), class_members(), ensemble_runs(), localized_runs()])
@pytest.mark.parametrize("seed", range(10))
def test_a_stack_holds_the_cases_that_its_tape_builds_alone(family, seed):
    draw = TapeDraw(Tape().blank(5), np.random.default_rng(seed))
    stack = family.build(draw)
    for index in range(5):
        alone = family.build(TapeDraw(draw.played.member(index)))
        assert to_case_file("", stack.member(index)).values == to_case_file("", alone).values


def test_failures_shrink_to_small_integers():
    system = find(systems(), lambda s: s.r_u >= 2, settings=settings(database=None))
    assert system.d == 2 and all(np.array_equal(M, M.round()) and abs(M).max() <= 3 for M in (system.A, system.H))


@pytest.mark.parametrize(
    "strategy",
    [systems(breaks="stable"), systems(max_d=1, min_stable=1), covariances(2, rank=3), ensembles(2, N=1)],
)
def test_bad_arguments_are_named(strategy):
    with pytest.raises(InvalidArgument):
        find(strategy, lambda _: True)


@given(covariances(100, rank=90), ensembles(200, N=50))
@settings(max_examples=5)
def test_large_draws_pass_the_health_checks(P, E):
    assert P.shape == (100, 100) and (P == P.T).all() and E.shape == (200, 50)
