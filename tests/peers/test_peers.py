"""What `conform` finds in real libraries. Skipped where a library is not installed."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from riccati_verify.cli import main

ROWS = "--members-in-rows"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adapter", "options", "wrong", "raised"),
    [
        ("dapper_sqrt", f"ensemble {ROWS}", "", "mixed-units"),
        ("dapper_serial", f"ensemble {ROWS}", "mixed-units", ""),
        ("dapper_letkf", f"localized {ROWS}", "mixed-units", ""),
        ("filterpy_update", "kalman", "", ""),
        ("stonesoup_kalman", "kalman", "cycles", ""),
        ("stonesoup_sqrt", "ensemble --contract stochastic --only mean --only covariance", "mean covariance", ""),
        ("control_dare", "riccati", "tiny-r huge-r joint-units mixed-units", ""),
        ("scipy_dare", "riccati", "tiny-r huge-r joint-units mixed-units", ""),
    ],
)  # fmt: skip
def test_findings(adapter, options, wrong, raised, tmp_path):
    # SciPy is installed everywhere, but the findings are those of the versions in requirements.txt.
    if not find_spec("dapper"):
        pytest.skip("the libraries are not installed; `make peers` does that")
    subject = f"{Path(__file__).with_name('adapters.py')}:{adapter}"
    CliRunner().invoke(main, ["conform", subject, "--out", str(tmp_path), "--kind", *options.split()])
    checks = json.loads((tmp_path / "report.json").read_text())["checks"]
    found = {status: {check["id"] for check in checks if check["status"] == status} for status in ("wrong", "raised")}
    assert found["wrong"] >= set(wrong.split()) and found["raised"] >= set(raised.split())
    assert wrong or not found["wrong"]
