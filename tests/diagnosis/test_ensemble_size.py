"""The recommended ensemble size, against plain runs of the printed algorithms."""

from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import binomtest, chi2

from riccati_verify import check
from riccati_verify.arithmetic import Mpmath, matrix, to_float64, using
from riccati_verify.diagnosis import examination, flow, local_simulation
from riccati_verify.diagnosis.flow import Flow
from riccati_verify.diagnosis.local_simulation import Blocks, LocalExperiment
from riccati_verify.diagnosis.reading.reader import Reader
from riccati_verify.diagnosis.records import Settings
from riccati_verify.diagnosis.simulation import GlobalExperiment, sampled_starts
from riccati_verify.theory.blocks import partition
from riccati_verify.theory.riccati import trajectory
from riccati_verify.theory.system import System

EXAMPLES = Path(__file__).parents[2] / "examples/models"
SETTINGS = Settings(0.1, 0.05, None, 2, 0, False)


@pytest.fixture(autouse=True)
def without_constants(monkeypatch):
    monkeypatch.setattr(examination.Examination, "_add_constants", lambda *_: None)


def literal_covariances(A, H, R, X, parts=((slice(None), slice(None)),)):
    """Algorithm 1 as printed or, with several parts, Algorithm 2, on a stack of anomalies X."""
    n = X.shape[-1] - 1
    while True:
        forecast, X = X @ X.mT / n, X.copy()
        for j, k in parts:
            Y = H[k, j] @ X[:, j]
            values, V = np.linalg.eigh(np.eye(n + 1) + Y.mT @ np.linalg.solve(R[k, k], Y) / n)
            X[:, j] = X[:, j] @ (V / np.sqrt(values)[:, None]) @ V.mT
        yield np.stack([forecast, X @ X.mT / n], axis=1)
        X = A @ X


def kalman_covariances(A, H, R, P):
    while True:
        analysed = P - P @ H.T @ np.linalg.solve(H @ P @ H.T + R, H @ P)
        yield np.stack([P, analysed], axis=-3)
        P = A @ (analysed + analysed.mT) / 2 @ A.T


def literal_errors(model, N, trials, steps, parts=None):
    """The worst relative error (21), or (61) with parts, in each trial."""
    A, H, R = model.system.A.entries, model.H, model.R
    members = np.linalg.cholesky(model.P0) @ np.random.default_rng(N).normal(size=(trials, len(A), N))
    parts = parts or [(slice(None), slice(None))]
    ensembles = literal_covariances(A, H, R, members - members.mean(axis=-1, keepdims=True), parts)

    def size(P):
        return np.max([abs(np.linalg.eigvalsh(P[..., j, j])).max(axis=-1) for j, _ in parts], axis=0).sum(axis=-1)

    pairs = islice(zip(ensembles, kalman_covariances(A, H, R, model.P0), strict=True), steps)
    errors, scales = zip(*((size(ours - exact), size(exact)) for ours, exact in pairs), strict=True)
    return np.max(errors, axis=0) / max(scales)


def assert_confirmed(size, errors_at, tolerance, delta):
    """The recommended size fails no more often than δ allows, and one well below the interval fails more often."""
    for N, side in ((size.high, "less"), (int(0.7 * size.low), "greater")):
        errors = errors_at(N)
        test = binomtest(int(np.sum(errors > tolerance)), len(errors), delta, "greater")
        assert (test.pvalue < 0.01) == (side == "greater"), (N, test)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "tolerance", "steps"), [("reaction_diffusion", 0.6, 10), ("pendulum_chain", 0.25, 20)]
)
def test_the_literal_algorithm_confirms_the_ensemble_size(name, tolerance, steps):
    path, use = EXAMPLES / f"{name}.json", {"blocks": None, "obs_blocks": None}
    model, size = Reader(path, use).model(0.1), check(path, dt=0.1, use=use, tolerance=tolerance).ensemble.members
    assert_confirmed(size, lambda N: literal_errors(model, N, 800, steps), tolerance, 0.05)


@pytest.mark.slow
def test_the_literal_localized_algorithm_confirms_its_ensemble_size():
    path = EXAMPLES / "pendulum_chain.json"
    model, found = Reader(path, {}).model(0.1), check(path, dt=0.1, tolerance=0.2).localization
    parts = list(zip(partition(model.blocks), partition(model.obs_blocks), strict=True))
    assert_confirmed(found.with_localization.members, lambda N: literal_errors(model, N, 600, 20, parts), 0.2, 0.05)


def test_the_intervals_cover_the_exact_answers_for_one_unobserved_state():
    """The error is that of the sample variance at t = 0, whose law is χ²."""

    def failure(N, tolerance):
        return chi2.cdf((N - 1) * (1 - tolerance), N - 1) + chi2.sf((N - 1) * (1 + tolerance), N - 1)

    found = [check({"A": 0.5, "H": 0}, discrete=True, members=30, seed=seed).ensemble for seed in range(40)]
    sizes = [failure(x.members.high, 0.1) <= 0.05 < failure(x.members.low - 1, 0.1) for x in found]
    errors = [failure(30, x.error_at_members.high) <= 0.05 <= failure(30, x.error_at_members.low) for x in found]
    for covered in (sizes, errors):
        assert binomtest(int(np.sum(covered)), len(found), 0.95, "less").pvalue > 1e-3


@pytest.mark.parametrize("R", [1e-8, 1, 1e8])
def test_the_leaps_agree_with_single_steps_in_high_precision(R):
    A, H = np.array([[1.5, 1, 0], [0, 1.01, 1], [0, 0, 0.99]]), np.array([[1.0, 0, 1]])
    P0, D = np.diag([1.0, 4, 0.25]), np.array([[0.2, 0.1, 0], [0.1, -0.3, 0.1], [0, 0.1, 0.1]])
    found = Flow(System(matrix(A), matrix(H), matrix([[R]])), P0, measure=lambda P: abs(P).max(axis=(-2, -1)))
    with using(Mpmath(200)):
        system = System(matrix(A), matrix(H), matrix([[R]]))
        exact, sampled = (trajectory(system, matrix(P), 150) for P in (P0, P0 + found.Z @ D @ found.Z.T))
        errors = [to_float64(Q - P) for Q, P in zip(sampled, exact, strict=True)]
    for t, (forecast, _) in zip(found.times, found.responses, strict=True):
        if t <= 150:
            assert abs(forecast.error(np.linalg.inv(D)) - errors[t]).max() <= 1e-5 * np.max(np.abs(errors))


def test_the_bias_of_two_scalar_blocks_has_its_closed_form():
    """The localized forecast variance tends to (a + e)² - 1, and the exact one to a² + e² - 1."""
    a, e = 1.5, 0.02
    system = System(matrix([[a, e], [e, a]]), matrix(np.eye(2)), matrix(np.eye(2)))
    blocks = Blocks(system, partition([1, 1]), partition([1, 1]))
    local = LocalExperiment(system, np.eye(2), blocks, 3, 0, e, SETTINGS)
    analysis_bias = (1 - (a + e) ** -2) - (1 - ((a + e) ** -2 + (a - e) ** -2) / 2)
    assert local.settled and local.floor * local.scale == pytest.approx(2 * a * e + analysis_bias, rel=0.01)


def oscillator(modulus, angle, skew):
    return modulus * np.array([[np.cos(angle), -np.sin(angle) / skew], [skew * np.sin(angle), np.cos(angle)]])


def hard_model(kind, seed=0, d=0):
    """A model whose error peaks late or briefly, padded with idle states, and enough steps to pass its peaks."""
    rng = np.random.default_rng(seed)
    angle, P0 = rng.uniform(0.3, 1.5), None
    if kind == "growing oscillation":
        A, R, steps = oscillator(1.06, angle, 10), 1e4, 110
    elif kind == "slow oscillation":
        A, R, steps = oscillator(1.002, angle / 20, 5), 1e5, 2500
    elif kind == "beats":
        A, R, steps = block_diag(oscillator(1.02, angle, 4), oscillator(1.02, 1.1 * angle, 6)), 1e4, 300
    elif kind == "non-normal":
        A, R, steps = np.diag([1.02, *rng.uniform(0.7, 0.9, 4)]) + 0.6 * np.eye(5, k=1), 1e7, 400
    elif kind == "slow forgetting":
        A, R, steps = np.diag([1.003, 0.999, 0.99]), 1e3, 2500
    elif kind == "pulse on a ring":  # the one state with variance is magnified once in 23 steps
        units, P0 = np.where(np.arange(23) == rng.integers(9, 22), 30, 1), np.r_[1, np.full(22, 1e-6)]
        A, R, steps = 1.02 * np.roll(np.eye(23), 1, axis=0) * units[:, None] / units, 30, 800
    idle = max(d - len(A), 0)
    H = np.pad(np.resize([[1.0, 0]], (1, len(A))) if kind == "beats" else np.eye(1, len(A)), [(0, 0), (0, idle)])
    return {"A": block_diag(A, np.eye(idle) / 2), "H": H, "R": R, "P0": P0}, steps


KINDS = ["growing oscillation", "slow oscillation", "beats", "non-normal", "slow forgetting", "pulse on a ring"]


@pytest.mark.parametrize(("members", "work"), [(30, 0), (30, 1e12), (3000, 1e12)])
@pytest.mark.parametrize(("kind", "d"), [*((kind, 0) for kind in KINDS), ("growing oscillation", 20), ("beats", 24)])
def test_the_bounds_enclose_the_worst_error_of_every_single_step(kind, d, members, work):
    arrays, steps = hard_model(kind, d=d)
    model = Reader(arrays, {}).model(None)
    found = Flow(model.system, model.P0)
    experiment = GlobalExperiment(found, 2, SETTINGS)
    experiment.trials, experiment.work = 12, work
    experiment.ranks = experiment.ranks._replace(low=-1, high=11)
    attained, bound = experiment.run(members)

    starts = found.Z @ next(sampled_starts(np.eye(len(model.A)), members, 12, 0)) @ found.Z.T
    runs = kalman_covariances(model.A, model.H, model.R, np.concatenate([[model.P0], starts]))
    errors = [abs(np.linalg.eigvalsh(P[1:] - P[0])).max(axis=-1).sum(axis=-1) for P in islice(runs, steps)]
    worst = np.max(errors, axis=0) / found.scale
    assert (attained <= 1.001 * worst).all() and (worst <= 1.0001 * bound).all()
    assert not work or (bound <= 1.03 * worst).all()


def exceedances(arrays, members, trials, steps, tolerance):
    """Of a plain square-root filter for one sensor, from members that are drawn one by one."""
    model = Reader(arrays, {}).model(None)
    X = np.sqrt(model.P0) @ np.random.default_rng(1).normal(size=(trials, len(model.A), members))
    X, worst, scale = (X - X.mean(axis=-1, keepdims=True)) / np.sqrt(members - 1), 0, 0
    for t, exact in enumerate(islice(kalman_covariances(model.A, model.H, model.R, model.P0), steps)):
        Y = model.H @ X / np.sqrt(model.R)
        root = np.sqrt(1 + Y @ Y.mT)
        analysed = X - X @ Y.mT @ Y / (root * (1 + root))
        live = slice(None) if t < 12 else model.A.diagonal() != 0.5  # the idle states have decayed to 1e-7
        parts = [(Z[:, live] @ Z[:, live].mT - P[live][:, live], P) for Z, P in zip((X, analysed), exact, strict=True)]
        worst = np.maximum(worst, sum(abs(np.linalg.eigvalsh(error)).max(axis=-1) for error, _ in parts))
        scale, X = max(scale, sum(np.linalg.eigvalsh(P)[-1] for _, P in parts)), model.A @ analysed
    return int(np.sum(worst > tolerance * scale))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "d"),
    [*(("growing oscillation", d) for d in (30, 31, 61)), *((kind, 0) for kind in KINDS[2:5])],
)
def test_plain_runs_keep_the_promise_of_the_recommended_size(kind, d):
    arrays, steps = hard_model(kind, seed=d + 1, d=d)
    members = check(arrays, discrete=True, tolerance=0.2).ensemble.members.high
    failures = exceedances(arrays, members, 200, steps, 0.2)
    assert binomtest(failures, 200, 0.05, "greater").pvalue > 0.01, (members, failures)


def test_the_size_is_withheld_if_the_peaks_cannot_be_followed(monkeypatch):
    monkeypatch.setattr(flow, "_WORK", 3e9)
    record = check({"A": oscillator(1.00001, 0.3, 10), "H": [[1, 0]], "R": 1e12}, discrete=True)
    assert record.ensemble is None and any("still changing quickly" in note for note in record.notes)


def test_the_localized_size_is_withheld_if_its_run_ends_before_the_peak(monkeypatch):
    monkeypatch.setattr(local_simulation, "_MOST_STEPS", 64)
    model = {"A": [[1.02, 1e-5], [1e-5, 1.02]], "H": np.eye(2), "R": 1e6, "blocks": 1, "obs_blocks": 1}
    record = check(model, discrete=True)
    assert record.localization.with_localization is None and any("not settled" in note for note in record.notes)


@pytest.mark.slow
def test_the_localized_size_keeps_its_promise_at_a_late_peak():
    block = oscillator(1.06, 0.7, 6)
    A = block_diag(block, block) + 1e-4 * np.eye(4)[[2, 3, 0, 1]]
    arrays = {"A": A, "H": np.eye(4)[::2], "R": 1e3, "blocks": 2, "obs_blocks": 1}
    found, model = check(arrays, discrete=True, tolerance=0.3).localization, Reader(arrays, {}).model(None)
    parts = list(zip(partition(model.blocks), partition(model.obs_blocks), strict=True))
    assert_confirmed(found.with_localization.members, lambda N: literal_errors(model, N, 200, 70, parts), 0.3, 0.05)
