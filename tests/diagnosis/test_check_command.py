"""`riccati-verify check`, as a user runs it."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from riccati_verify.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples/models"


@pytest.fixture
def run(tmp_path):
    def invoke(model, *options):
        if isinstance(model, dict):
            (tmp_path / "model.json").write_text(json.dumps(model))
            model = tmp_path / "model.json"
        arguments = ["check", str(model), *options, "--out", str(tmp_path / "out")]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return invoke


def test_a_covered_model_gets_its_three_files_and_a_failing_one_replaces_them(run, tmp_path):
    out = tmp_path / "out"
    assert run({"A": 2, "H": 1}, "--discrete", "--members", "20").exit_code == 0
    report, steady = json.loads((out / "report.json").read_text()), np.load(out / "steady.npz")
    assert (report["r_u"], report["r_eff"], report["forgetting_rate"], report["half_life"]) == (1, 1, 0.5, 1)
    assert (steady["forecast_covariance"].item(), steady["gain"].item()) == pytest.approx((3, 0.75))
    assert report["members_by_theory"] == 1 + np.ceil(48 * (2 + np.log(80)))
    assert (out / "report.html").read_text().count("<svg") == 3

    result = run(EXAMPLES / "cart_pole.json", "--dt", "0.1")
    assert result.exit_code == 1 and "λ = 1, mostly in state 1" in result.output
    assert json.loads((out / "report.json").read_text())["steady_covariance"] is None
    assert not (out / "steady.npz").exists()


def test_an_undecided_model_exits_with_3(run):
    assert run({"A": [[1 + 1e-15, 0], [0, 2]], "H": [1, 1]}, "--discrete", "--tolerance", "1").exit_code == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--discrete"),
        (("--discrete", "--dt", "1"), "only one"),
        (("--dt", "nan"), "dt must be"),
        (("--dt", "1e9"), "overflows"),
        (("--discrete", "--delta", "0"), "delta must be"),
        (("--discrete", "--use", "H"), "NAME=VALUE"),
        (("--discrete", "--use", "G=1"), "cannot set"),
        (("--discrete", "--use", "H=C9"), "no such file or variable"),
    ],
)
def test_bad_usage_exits_with_2(run, options, cause):
    result = run({"A": 2, "H": 1}, *options)
    assert result.exit_code == 2 and cause in result.output


def test_names_in_a_file_stay_text(run, tmp_path):
    result = run({"A": 2, "H": 0, "<script>[red]\x1b[2J": 1, "\ud800": 1}, "--discrete")
    assert "<script>[red]\\x1b[2J" in result.output
    assert "<script>[" not in (tmp_path / "out/report.html").read_text()


def test_sensors_across_blocks_fail_assumption_7(run, tmp_path):
    model = {"A": [[2, 0.1], [0.1, 0.5]], "H": [[1, 1], [0, 1]]}
    result = run(model, "--discrete", "--blocks", "1", "--obs-blocks", "1,1")
    found = json.loads((tmp_path / "out/report.json").read_text())["localization"]
    failed = [name for name, verdict in found["assumptions"].items() if verdict != "holds"]
    assert (result.exit_code, failed, found["bias"]) == (1, ["local_observations", "has_unstable_part"], None)
    assert found["epsilon"] == pytest.approx(0.1 * 4 * (np.pi**2 / 3 - 1))


@pytest.mark.parametrize("H", [1, 0], ids=["with a steady state", "without"])
def test_a_users_own_steady_file_is_left_alone(run, tmp_path, H):
    (tmp_path / "out").mkdir()
    np.savez(own := tmp_path / "out/steady.npz", mine=[1, 2])
    before, result = own.read_bytes(), run({"A": 2, "H": H}, "--discrete")
    assert (own.read_bytes(), result.exit_code) == (before, 2 if H else 1)


@pytest.mark.parametrize("name", ["report.json", "steady.npz"])
def test_the_input_is_never_overwritten(run, tmp_path, name):
    (tmp_path / "out").mkdir()
    path = tmp_path / "out" / name
    np.savez(path, A=2, H=1) if name == "steady.npz" else path.write_text('{"A": 2, "H": 1}')
    before, result = path.read_bytes(), run(path, "--discrete")
    assert (path.read_bytes(), result.exit_code) == (before, 2) and "input of this run" in result.output


def test_a_folder_of_matrices_can_take_its_own_report_twice(run, tmp_path):
    (tmp_path / "out").mkdir()
    for name in "AH":
        (tmp_path / f"out/{name}.csv").write_text("2")
    assert [run(tmp_path / "out", "--discrete").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("cell", ["\x1b[2J", "\x07\x9b"])
def test_control_codes_in_labels_and_messages_are_spelled_out(run, tmp_path, cell):
    (tmp_path / "A.csv").write_text(f"a{cell},b\n2,0\n0,0.5", "utf-8")
    (tmp_path / "H.csv").write_text(f"b,a{cell}\n1,1", "utf-8")
    outputs = [run(tmp_path / "A.csv", "--discrete", "--use", f"H={H}").output for H in ("1,1", tmp_path / "H.csv")]
    for text in [*outputs, (tmp_path / "out/report.html").read_text()]:
        assert cell[0] not in text and ascii(cell)[1:-1] in text
