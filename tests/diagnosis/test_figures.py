"""Steady covariances and ensemble sizes, against independent routes."""

import json
from itertools import islice
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are
from scipy.stats import binomtest, chi2

from riccati_verify import InputError, check
from riccati_verify.arithmetic import Mpmath, matrix, to_float64, using
from riccati_verify.diagnosis import examination
from riccati_verify.diagnosis.local_simulation import Blocks, LocalExperiment
from riccati_verify.diagnosis.model import Reader
from riccati_verify.diagnosis.records import Settings
from riccati_verify.diagnosis.simulation import Flow, GlobalExperiment
from riccati_verify.theory.blocks import partition
from riccati_verify.theory.riccati import trajectory
from riccati_verify.theory.system import System

ROOT = Path(__file__).parents[2]
EXAMPLES, BENCHMARKS = ROOT / "examples/models", ROOT.parent / "shared/models"
needs_benchmarks = pytest.mark.skipif(not BENCHMARKS.is_dir(), reason="the benchmark models are not here")


@pytest.fixture
def without_simulation(monkeypatch):
    monkeypatch.setattr(examination, "LARGE", 0)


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
        yield np.stack([P, analysed])
        P = A @ (analysed + analysed.T) / 2 @ A.T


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
    flow = Flow(System(matrix(A), matrix(H), matrix([[R]])), P0)
    with using(Mpmath(200)):
        system = System(matrix(A), matrix(H), matrix([[R]]))
        exact, sampled = (trajectory(system, matrix(P), 150) for P in (P0, P0 + flow.Z @ D @ flow.Z.T))
        errors = [to_float64(Q - P) for Q, P in zip(sampled, exact, strict=True)]
    for t, moment in zip(flow.times, flow.moments, strict=True):
        if t <= 150:
            assert abs(moment.responses[0].error(np.linalg.inv(D)) - errors[t]).max() <= 1e-5 * np.max(np.abs(errors))


def test_the_bias_of_two_scalar_blocks_has_its_closed_form():
    """The localized forecast variance tends to (a + e)² - 1, and the exact one to a² + e² - 1."""
    a, e = 1.5, 0.02
    system = System(matrix([[a, e], [e, a]]), matrix(np.eye(2)), matrix(np.eye(2)))
    blocks = Blocks(system, partition([1, 1]), partition([1, 1]))
    local = LocalExperiment(system, np.eye(2), blocks, 3, Settings(0.1, 0.05, None, 2, 0, False))
    analysis_bias = (1 - (a + e) ** -2) - (1 - ((a + e) ** -2 + (a - e) ** -2) / 2)
    assert local.settled and local.floor * local.scale == pytest.approx(2 * a * e + analysis_bias, rel=0.01)


@pytest.mark.parametrize(("growth", "r_u"), [(50, 2), pytest.param(1100, 10, marks=pytest.mark.slow)])
def test_the_steady_covariance_of_a_pde_matches_its_modal_sum(without_simulation, tmp_path, growth, r_u):
    """With ten growing modes and one sensor, the Gramian is singular in float64."""
    n, dt, point = 200, 0.001, 36
    A = (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n)) * (n + 1) ** 2 + growth * np.eye(n)
    angles = np.pi * np.arange(1, r_u + 1) / (n + 1)
    V = np.sin(np.outer(np.arange(1, n + 1), angles))
    with mpmath.workprec(300):
        z = [mpmath.exp(dt * mpmath.mpf(growth - 4 * (n + 1) ** 2 * np.sin(angle / 2) ** 2)) for angle in angles]
        cauchy = mpmath.matrix([[1 / (x * y - 1) for x in z] for y in z])
        expected = V / V[point] @ np.array((cauchy**-1).tolist(), float) @ (V / V[point]).T
    units = np.exp2(np.random.default_rng(0).integers(-20, 21, n))
    for s in (np.ones(n), units):
        check({"A": A * s[:, None] / s, "H": np.eye(n)[[point]] / s}, dt=dt, out=tmp_path)
        P = np.load(tmp_path / "steady.npz")["forecast_covariance"] / s / s[:, None]
        assert np.linalg.norm(P - expected, 2) <= 1e-8 * np.linalg.norm(expected, 2)


def test_process_noise_is_outside_the_theory():
    A, H, Q = expm(np.array([[0.1, 1], [0, -1]])), np.array([[1.0, 0]]), np.diag([0.5, 0.25])
    record = check({"A": A, "H": H, "Q": Q}, discrete=True, members=2)
    assert (record.exit_code, record.ensemble, record.process_noise.error_floor) == (1, None, 0.25)
    assert record.steady_covariance.trace == pytest.approx(np.trace(solve_discrete_are(A.T, H.T, Q, 1)))


def benchmark_models():
    return json.loads((BENCHMARKS / "expected.json").read_text())["models"] if BENCHMARKS.is_dir() else {"": None}


@needs_benchmarks
@pytest.mark.parametrize("name", benchmark_models())
def test_benchmark_models(without_simulation, name):
    expected = benchmark_models()[name]
    record = check(BENCHMARKS / expected["file"], discrete=True)
    failed = {failure.replace("r_u>=1", "has_unstable_part") for failure in expected["failed_assumptions"]}
    assert record.assumptions == {part: "fails" if part in failed else "holds" for part in record.assumptions}
    for figure in ("r_u", "r_eff", "forgetting_rate", "spectral_gap", "spectral_radius"):
        assert getattr(record, figure) == (expected[figure] and pytest.approx(expected[figure], rel=1e-8))
    steady, ours = expected["steady_forecast_covariance"], record.steady_covariance
    assert (ours and (ours.trace, ours.norm)) == (
        steady and pytest.approx((steady["trace"], steady["spectral_norm"]), rel=1e-8, abs=0)
    )
    model = np.load(BENCHMARKS / expected["file"])
    s = np.exp2(np.random.default_rng(0).integers(-30, 31, len(model["A"])))
    rescaled = check({"A": model["A"] * s[:, None] / s, "H": model["H"] / s}, discrete=True)
    assert (rescaled.assumptions, rescaled.r_u) == (record.assumptions, record.r_u)
    if blocks := expected.get("blocks"):
        assert record.localization.epsilon == pytest.approx(blocks["smallest_epsilon"], rel=1e-8)
        assert record.localization.r_u == blocks["r_u_per_block"]
        assert set(record.localization.assumptions.values()) == {"holds"}


@needs_benchmarks
@pytest.mark.parametrize(
    ("name", "dt", "advice", "use", "r_u"),
    [
        ("building.mat", 0.1, "R=none", {"R": "none"}, 0),
        ("heli.mat", 0.1, "H=identity", {"H": "identity"}, 0),
        ("mna1.mat", 0.1, "mass matrix.*H=VARIABLE", None, None),
        ("dis2.mat", None, None, {}, 1),
        pytest.param("olm1000.mtx", 0.1, "H=FILE", {"H": np.eye(1000)[100::170]}, 10, marks=pytest.mark.slow),
    ],
)
def test_original_files(without_simulation, name, dt, advice, use, r_u):
    path, time = BENCHMARKS / "originals" / name, {"dt": dt, "discrete": dt is None}
    if advice:
        with pytest.raises(InputError, match=advice):
            check(path, **time)
    if use is not None:
        record = check(path, use=use, **time)
        assert (record.r_u, record.assumptions["hyperbolic"], record.assumptions["detectable"]) == (
            r_u,
            "holds",
            "holds",
        )
        assert record.steady_covariance.residual < 1e-10


@pytest.mark.parametrize("seed", range(4))
def test_the_least_effort_keeps_both_an_early_and_a_late_peak(seed):
    """Many stable states set the typical error at t = 0; one faintly seen growing state sets the rare large ones."""
    d = 32
    system = System(matrix(np.diag([1.3] + [0.97] * (d - 1))), matrix(np.eye(1, d)), matrix([[15]]))
    experiment = GlobalExperiment(Flow(system, np.eye(d)), 2, Settings(0.1, 0.05, None, 2, seed, False))
    experiment.work, experiment.pilots, experiment.trials = 0, 2, 100
    chosen = experiment.run(3000).worst
    experiment.pilots = experiment.trials
    everywhere = experiment.pilot(3000)
    assert 0.05 < np.mean(everywhere.argmax(axis=1) > 2) < 0.95
    assert np.quantile(chosen, 0.95) >= 0.99 * np.quantile(everywhere.max(axis=1), 0.95)


def test_the_grid_finds_a_sharp_peak_between_its_times():
    """The gain of the growing state is b², with b = 1.2^t / (1 + O_t) in the forecast."""
    d, R, t = 101, 1e7, np.arange(200)
    flow = Flow(System(matrix(np.diag([1.2] + [0.5] * (d - 1))), matrix(np.eye(1, d)), matrix([[R]])), np.eye(d))
    gains = sum((1.2**t / (1 + (1.44 ** (t + seen) - 1) / 0.44 / R)) ** 2 for seen in (0, 1))
    assert max(moment.gain for moment in flow.moments) == pytest.approx(gains.max(), rel=0.01)
