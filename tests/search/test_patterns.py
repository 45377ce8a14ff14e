"""Conjectures that fail only on large cases with a structure, which random entries never come near."""

import numpy as np
import pytest

from riccati_strategies import Tape, TapeDraw, draw_matrix, ensemble_runs, family, matrices, time_varying_models
from riccati_strategies.reach import PATTERNED
from riccati_verify import AtMost, claim
from riccati_verify.arithmetic import hadamard, largest_eigenvalue, matrix, norm, trace
from riccati_verify.runner import search
from riccati_verify.runner.patterns import Pattern
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.theory.ensemble import Ensemble
from riccati_verify.theory.noisy import varying_trajectory


@family
def cascades(draw):
    d = draw.dimension(2)
    return {"A": np.triu(draw_matrix(draw, d, d), 1)}


def logarithmic_norm(A):
    """False for the shift, from d = 9."""
    return AtMost(largest_eigenvalue(A + A.T) / 2, norm(A) * 95 / 100)


def triangular_part(X):
    """The best constant grows like log d."""
    return AtMost(norm(hadamard(matrix(np.tri(X.shape[0])), X)), norm(X) * 3 / 2)


def four_spreads(members):
    """False for one outlier among 18 members."""
    ensemble = Ensemble.of(members)
    return AtMost(norm(ensemble.anomalies[:, :1]) ** 2, 16 * trace(ensemble.covariance))


def cost_of_inflation(A, H, R, Q, P):
    """False after 40 steps with no process noise."""
    plain, inflated = (varying_trajectory([A_l * k / 100 for A_l in A], H, R, Q, P)[-1] for k in (100, 101))
    return AtMost(100 * trace(inflated), (100 + 3 * len(A)) * trace(plain))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "cases"),
    [
        (logarithmic_norm, cascades()),
        (triangular_part, matrices(X="general")),
        (four_spreads, ensemble_runs(max_t=0)),
        (cost_of_inflation, time_varying_models()),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_default_audit_refutes(check, cases, monkeypatch):
    monkeypatch.setattr(search, "_SHRINKING_SECONDS", 0)
    untimed = PROFILES["standard"]._replace(users=PROFILES["standard"].users._replace(seconds=300))
    declared = claim("test", kind="bound", cases=cases)(check)
    assert search.audit_claim(declared, untimed, 0, needs_variant=False).status == "violated"


@pytest.mark.parametrize("seed", range(10))
def test_a_pattern_leaves_few_free_entries_and_keeps_them(seed):
    rng = np.random.default_rng(seed)
    draw = TapeDraw(Tape(reach=PATTERNED[0]), rng)
    draw.reals(20, 20)
    pattern = Pattern.at_random(draw, rng)
    free = pattern.reduced(draw.played)
    M = TapeDraw(pattern.expanded(free)).reals(20, 20)
    assert 3 <= len(free.entries) <= 39 and np.array_equal(M[2:-2, 2:-2], M[4:, 4:])
    assert np.array_equal(pattern.reduced(pattern.expanded(free)).entries, free.entries)


@pytest.mark.parametrize(("max_N", "N"), [(None, 32), (5, 5)])
def test_an_ensemble_grows_unless_its_size_is_limited(max_N, N):
    case = ensemble_runs(max_N=max_N).build(TapeDraw(Tape(reach=PATTERNED[0].at("members", 32))))
    assert case["members"].shape[-1] == N
