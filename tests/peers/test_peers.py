"""What `conform` finds in real libraries. Skipped where they are not installed.

Each finding that docs/conform-libraries.md states is also confirmed here without `conform`, against a closed form.
"""

import json
import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from riccati_verify.cli import main

ADAPTERS = Path(__file__).with_name("adapters")
ROWS, RUN = "--members-in-rows", "kalman-run --missing rows"
# SciPy is installed everywhere, but the findings are those of the versions in requirements.txt.
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("dapper"), reason="`make peers` installs the libraries"),
]


@pytest.mark.parametrize(
    ("adapter", "options", "wrong", "raised"),
    [
        ("dapper:sqrt", f"ensemble {ROWS}", "", "mixed-units"),
        ("dapper:serial", f"ensemble {ROWS}", "tiny-r mixed-units", ""),
        ("dapper:blocks", f"localized {ROWS}", "tiny-r mixed-units", ""),
        ("dapper:tapered", f"tapered {ROWS}", "tiny-r mixed-units tiny-weights", ""),
        ("filterpy:update", "kalman", "", ""),
        ("filterpy:run", RUN, "", "singular-forecast"),
        ("pykalman:run", RUN, "mixed-units", ""),
        ("pykalman:likelihood", f"{RUN} --only run --only time-varying", "", "time-varying"),
        ("simdkalman:run", f"{RUN} --time-invariant", "", "singular-forecast"),
        ("statsmodels:run", "kalman-run", "joint-units near-diffuse", ""),
        ("stonesoup:kalman", "kalman", "cycles", ""),
        ("stonesoup:sqrt", "ensemble --contract stochastic --only mean --only covariance", "mean covariance", ""),
        ("control:dare", "riccati", "tiny-r huge-r joint-units mixed-units", ""),
        ("scipy:dare", "riccati", "tiny-r huge-r joint-units mixed-units", ""),
    ],
)
def test_findings(adapter, options, wrong, raised, tmp_path):
    subject = f"{ADAPTERS}/for_{adapter.replace(':', '.py:')}"
    CliRunner().invoke(main, ["conform", subject, "--out", str(tmp_path), "--timeout=100", "--kind", *options.split()])
    checks = json.loads((tmp_path / "report.json").read_text())["checks"]
    found = {status: {check["id"] for check in checks if check["status"] == status} for status in ("wrong", "raised")}
    assert found["wrong"] >= set(wrong.split()) and found["raised"] >= set(raised.split())
    assert wrong or not found["wrong"]


def call(adapter, *arguments):
    library, name = adapter.split(":")
    return runpy.run_path(str(ADAPTERS / f"for_{library}.py"))[name](*(np.array(M, float) for M in arguments))


def scalar_run(adapter, P, A, Q, R, y):
    stacks = (np.reshape(M, (-1, 1, 1)) for M in (A, Q, np.ones(len(y)), R))
    return call(adapter, [0], [[P]], *stacks, np.reshape(y, (-1, 1)))


def test_statsmodels_drops_an_observation_in_small_units():
    small = 2.0**-42
    assert (
        scalar_run("statsmodels:run", small, [], [], [small], [0])["filtered_covariances"].item() == small
    )  # not half


def test_the_smoothed_covariances_of_statsmodels_cancel():
    """A constant state is seen along each axis in turn, so its smoothed covariance is its last filtered one."""
    P, I = np.eye(2) + 1e8 * np.outer([3, 2], [3, 2]), np.eye(2)
    run = call("statsmodels:run", [0, 0], P, [I], [0 * I], I[:, None], np.ones((2, 1, 1)), np.zeros((2, 1)))
    right = I / 2 + np.outer([3, 2], [3, 2]) / 26  # to 1e-9
    assert (
        abs(run["filtered_covariances"][1] - right).max()
        < 1e-6
        < 0.1
        < abs(run["smoothed_covariances"][0] - right).max()
    )


@pytest.mark.parametrize("adapter", ["filterpy:run", "simdkalman:run"])
def test_a_singular_forecast_is_refused(adapter):
    with pytest.raises(np.linalg.LinAlgError):
        scalar_run(adapter, 1, [0], [0], [1, 1], [0, 0])


def test_pykalman_drops_an_observation_in_small_units():
    units = np.array([2.0**14, 2.0**-14])
    run = call("pykalman:run", [0], [[1]], [], [], [units[:, None]], [np.diag(units**2)], [[0, 0]])
    assert run["filtered_covariances"].item() == pytest.approx(1 / 2)  # where 1 / 3 is right


def test_pykalman_has_no_likelihood_for_a_changing_r():
    with pytest.raises(ValueError):
        scalar_run("pykalman:likelihood", 1, [1], [1], [1, 2], [0, 0])


@pytest.mark.filterwarnings("ignore")
def test_dapper_drops_an_observation_beside_a_vague_one():
    analysed = call("dapper:tapered", [[1], [0]], [[1], [0]], np.diag([1, 2.0**28]), [0, 0], [[0.5, 0.5]])
    assert analysed.var(ddof=1) == pytest.approx(0.5)  # the prior's, where 1 / (2 + 0.5) is right
