"""`conform` and `replay` as a user runs them, and the pytest helper."""

import json
import re
import subprocess
import sys
from pathlib import Path

import honest
import pytest
from click.testing import CliRunner

from riccati_verify import InputError, parametrize_with_checks
from riccati_verify.cli import main
from riccati_verify.conformance.testing import ConformWarning

SUBJECTS = Path(__file__).parent / "subjects"


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def conform(target, kind, out, *checks, options=()):
    only = [f"--only={check}" for check in checks]
    result = invoke("conform", SUBJECTS / target, "--kind", kind, "--out", out, "--cases=20", *only, *options)
    return result, json.loads((out / "report.json").read_text())


def statuses(report):
    return {check["id"]: check["status"] for check in report["checks"]}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    result, report = conform("faulty.py:r_twice", "ensemble", out, "mean", "correlated-r", options=["--diagonal-r"])
    return result, report, out / report["checks"][0]["case_files"][0]


def test_a_finding_comes_with_a_cause_a_page_and_a_script(found):
    result, report, case = found
    assert result.exit_code == 1 and report["complete"]
    assert statuses(report) == {"mean": "wrong", "correlated-r": "not-applicable"}
    assert "R is counted twice" in result.output
    assert "R is counted twice" in (case.parents[1] / "report.html").read_text()
    script = subprocess.run([sys.executable, case.with_suffix(".py")], capture_output=True, text=True)
    assert "right" in script.stdout and "AssertionError" in script.stderr


def test_replay_takes_the_subject_from_its_command_line(found):
    case = found[2]
    assert "faulty" not in case.read_text()
    assert invoke("replay", case, "--subject", SUBJECTS / "faulty.py:r_twice").exit_code == 1
    assert invoke("replay", case, "--subject", SUBJECTS / "honest.py:eakf").exit_code == 0
    alone = invoke("replay", case)
    assert alone.exit_code == 2 and "--subject" in alone.output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"R": {"type": "matrix", "shape": [1, 1], "rows": [["-1"]]}}, "positive definite"),
        ({"H": "text"}, "real numbers"),
        ({"kind": "particle"}, "kind must be one of"),
        ({"kind": "kalman"}, "no value 'm'"),
        ({"units": {"type": "matrix", "shape": [1, 1], "rows": [["0"]]}}, "units must be positive"),
        ({"dynamics": {"type": "matrix", "shape": [1, 1], "rows": [["2"]]}, "cycles": 10**9}, "cycles from 1"),
    ],
)
def test_an_edited_case_file_is_checked(found, tmp_path, change, message):
    saved = json.loads(found[2].read_text())
    saved["values"] |= change
    (tmp_path / "case.json").write_text(json.dumps(saved))
    result = invoke("replay", tmp_path / "case.json", "--subject", "riccati_verify:etkf")
    assert result.exit_code == 2 and message in result.output


def test_a_case_file_of_the_first_release_still_replays():
    case = Path(__file__).parent / "first_release.json"
    assert invoke("replay", case, "--subject", SUBJECTS / "faulty.py:one_block_reversed").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.py:f --kind kalman", "there is no file missing.py"),
        ("honest.py --kind kalman", "FILE.py:NAME"),
        ("no_such_module:f --kind kalman", "No module named 'no_such_module'"),
        ("unruly.py:refuse --kind kalman", "has no refuse; its functions are: joseph, refuses"),
        ("unruly.py:not_a_function --kind kalman", "not a function"),
        ("unruly.py:refuses --kind ensemble", "wrong signature"),
        ("honest.py:joseph --kind kalman --contract denkf", "--contract does not apply"),
        ("honest.py:joseph --kind kalman --missing rows", "--missing does not apply"),
        ("honest.py:eakf --kind ensemble --inflation prior", "inflation=..."),
        ("honest.py:eakf --kind ensemble --members 1", "members must be a whole number from 2"),
        ("honest.py:eakf --kind ensemble --members 2 --dimension 2 --definite-p", "more members than variables"),
        ("--kind kalman", "name either a function"),
        ("--kind kalman --command ./no-such-program", "cannot start ./no-such-program"),
        ("honest.py:joseph --kind kalman --only locality", "has no check 'locality'"),
        ("honest.py:joseph --kind kalman --tolerance nan", "tolerance must be"),
    ],
)
def test_bad_usage_exits_2_with_the_cause_and_writes_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(SUBJECTS)
    result = invoke("conform", *arguments.split(), "--out", tmp_path / "out")
    assert result.exit_code == 2 and message in result.output and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [("\n1 / 0", "line 2"), ("def f(:", "SyntaxError"), ("import os; os._exit(5)", "exit code 5")],
)
def test_a_file_that_cannot_be_imported(source, message, tmp_path):
    (tmp_path / "broken.py").write_text(source)
    result = invoke("conform", tmp_path / "broken.py:f", "--kind=kalman", "--out", tmp_path)
    assert result.exit_code == 2 and message in result.output


@pytest.mark.slow
@pytest.mark.parametrize(("name", "reason"), [("hangs_on_tiny_r", "did not return"), ("dies_on_tiny_r", "ended its")])
def test_the_report_outlives_the_subject(name, reason, tmp_path):
    result, report = conform(f"unruly.py:{name}", "kalman", tmp_path, "tiny-r", "origin", options=["--timeout=2"])
    assert result.exit_code == 3 and not report["complete"] and reason in result.output
    assert statuses(report) == {"tiny-r": "undecided", "origin": "accurate"} and report["checks"][0]["case_files"]


@pytest.mark.slow
def test_an_interrupted_run_writes_what_it_has(tmp_path):
    arguments = [SUBJECTS / "unruly.py:interrupts_on_tiny_r", "--kind=kalman", "--cases=8", "--out", tmp_path]
    result = subprocess.run([sys.executable, "-m", "riccati_verify", "conform", *arguments], capture_output=True)
    report = json.loads((tmp_path / "report.json").read_text())
    assert result.returncode == 3 and not report["complete"] and not result.stderr.count(b"Traceback")
    assert (statuses(report)["mean"], statuses(report)["origin"]) == ("accurate", "undecided")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "check"), [("r_cached_by_shape", "mean"), ("stale_when_only_r_changes", "kept-state")]
)
def test_kept_state_is_named_and_replays_in_a_new_process(name, check, tmp_path):
    _, report = conform(f"faulty.py:{name}", "kalman", tmp_path, check)
    [finding] = report["checks"][0]["findings"]
    assert "state is kept" in finding["cause"] and finding["dimension"] <= 3
    assert invoke("replay", tmp_path / finding["file"], "--subject", SUBJECTS / f"faulty.py:{name}").exit_code == 1
    assert b"AssertionError" in subprocess.run([sys.executable, "-c", finding["script"]], capture_output=True).stderr


def test_what_a_subject_says_stays_text(tmp_path, capfd):
    result, _ = conform("unruly.py:refuses", "kalman", tmp_path, "mean")
    assert result.exit_code == 1 and "[bold]yet[/bold]" in result.output
    assert "&lt;b&gt;not" in (tmp_path / "report.html").read_text()
    result, _ = conform("unruly.py:talks_and_scribbles", "kalman", tmp_path, "mean")
    assert result.exit_code == 0 and "chatter" not in capfd.readouterr().out


def test_a_run_of_no_applicable_check_does_not_pass(tmp_path):
    assert conform("honest.py:joseph", "kalman", tmp_path, "singular-p", options=["--definite-p"])[0].exit_code == 3


def test_expected_failures_name_real_checks():
    with pytest.raises(InputError, match="no check 'unit'"):
        parametrize_with_checks(honest.joseph, "kalman", expected_failures={"unit": "a typo"})


@pytest.mark.slow
def test_the_pytest_helper(tmp_path):
    (tmp_path / "test_mine.py").write_text(f"""
import sys
sys.path.insert(0, {str(SUBJECTS)!r})
from faulty import jitter
from riccati_verify import parametrize_with_checks

@parametrize_with_checks(jitter, "kalman", diagonal_r=True, cases=30, tolerance=1e-6,
                         expected_failures={{"tiny-r": "a jitter", "mean": "no longer"}})
def test_mine(check):
    check()
""")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-v",
        "-p",
        "no:cacheprovider",
        "-k",
        "mean or covariance or -r or joint",
    ]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    outcomes = {
        "mean": "FAILED",
        "covariance": "PASSED",
        "correlated-r": "SKIPPED",
        "tiny-r": "XFAIL",
        "joint-units": "FAILED",
    }
    assert all(f"test_mine[{id}] {outcome}" in output for id, outcome in outcomes.items()), output
    assert "import_module('faulty').jitter" in output


def test_members_in_rows_are_named_as_the_cause(tmp_path):
    source = "from riccati_verify import etkf\ndef f(E, H, R, y): return etkf(E.T, H, R, y).T"
    (tmp_path / "rows.py").write_text(source)
    result, _ = conform(tmp_path / "rows.py:f", "ensemble", tmp_path, "mean")
    assert result.exit_code == 1 and "--members-in-rows" in result.output


def test_a_large_error_is_shown_even_if_rounding_explains_it_and_fails_when_strict(tmp_path):
    result, report = conform("honest.py:subtractive", "kalman", tmp_path, "tiny-r", "huge-r", options=["--cases=60"])
    assert result.exit_code == 0 and statuses(report) == {"tiny-r": "lossy", "huge-r": "accurate"}
    assert "tiny-r: lossy" in result.output and "errors above 0.001 in tiny-r" in result.output
    [shown] = report["ranges"]
    assert shown["tried"][0] < 1e-16 < shown["usable"][0] < shown["accurate"][0] < 1e-2 < 1e15 < shown["accurate"][1]
    assert "It is accurate for R/P from" in result.output
    result, report = conform("honest.py:subtractive", "kalman", tmp_path, "tiny-r", options=["--strict"])
    case = tmp_path / report["checks"][0]["case_files"][0]
    assert result.exit_code == invoke("replay", case, "--subject", SUBJECTS / "honest.py:subtractive").exit_code == 1


def test_pytest_warns_of_a_large_lossy_error_and_fails_it_when_strict():
    def tiny_r(**declarations):
        marks = parametrize_with_checks(honest.subtractive, "kalman", **declarations).args[1]
        return next(mark.values[0] for mark in marks if mark.id == "tiny-r")

    with pytest.warns(ConformWarning, match="tiny-r: lossy"):
        tiny_r()()
    with pytest.raises(AssertionError, match="tiny-r: lossy"):
        tiny_r(strict=True)()


def test_the_gravest_finding_is_first_and_a_small_error_reads_as_small(tmp_path):
    result, _ = conform("faulty.py:jitter", "kalman", tmp_path, "covariance", "tiny-r")
    assert result.output.index("tiny-r: wrong") < result.output.index("Also in: covariance")
    assert re.search(r"largest relative error is \d(\.\d)?e-(9|10) on ordinary input, and .* in tiny-r", result.output)


def test_replay_names_only_a_cause_that_other_cases_bear_out(tmp_path):
    _, report = conform("faulty.py:r_factor_transposed", "ensemble", tmp_path, "correlated-r", "singular-p")
    for check in report["checks"]:
        subject = SUBJECTS / "faulty.py:r_factor_transposed"
        assert (
            "cause: a factor of R is transposed"
            in invoke("replay", tmp_path / check["case_files"][0], "--subject", subject).output
        )


def test_risky_habits_are_mentioned_and_do_not_fail(tmp_path):
    result, report = conform("unruly.py:talks_and_scribbles", "kalman", tmp_path, "mean")
    assert result.exit_code == 0 and report["remarks"] == [f"overwrites its argument {name}" for name in "HRy"]
    result, _ = conform("unruly.py:reuses_its_buffer", "kalman", tmp_path, "mean")
    assert result.exit_code == 0 and "returns the same buffer twice" in result.output
    assert conform("honest.py:joseph", "kalman", tmp_path, "mean")[1]["remarks"] == []


@pytest.mark.slow
def test_the_page_has_a_true_legend_and_fits_a_phone(tmp_path, browser):
    _, report = conform("faulty_runs.py:prior_capped", "kalman-run", tmp_path, "run", "near-diffuse", "tiny-r")
    browser.screen(360, "dark")
    browser.get((tmp_path / "report.html").as_uri())
    browser.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    table = "document.querySelector('#checks')"
    assert browser.execute_script(f"return {table}.scrollWidth <= {table}.clientWidth")
    for status in ("accurate", "wrong"):
        marks = browser.execute_script(
            f"return [...document.querySelectorAll('#cases-{status} use')].map(mark => getComputedStyle(mark).stroke)"
        )
        badge = browser.execute_script(f"return getComputedStyle(document.querySelector('.badge.{status}')).color")
        assert marks == [badge] * sum(check["point_statuses"].count(status) for check in report["checks"])
