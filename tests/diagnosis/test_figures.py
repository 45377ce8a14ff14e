"""Steady covariances and the figures of published models, against independent routes."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are

from riccati_verify import InputError, check
from riccati_verify.diagnosis import examination

ROOT = Path(__file__).parents[2]
EXAMPLES, BENCHMARKS = ROOT / "examples/models", ROOT.parent / "shared/models"
needs_benchmarks = pytest.mark.skipif(not BENCHMARKS.is_dir(), reason="the benchmark models are not here")


@pytest.fixture
def without_simulation(monkeypatch):
    monkeypatch.setattr(examination, "LARGE", 0)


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
        check({"A": A * s[:, None] / s, "H": np.eye(n)[[point]] / s}, dt=dt, exact=True, out=tmp_path)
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
    rescaled = check({"A": model["A"] * s[:, None] / s, "H": model["H"] / s}, discrete=True, exact=True)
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
