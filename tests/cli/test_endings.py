"""Runs that hang, are stopped or cannot write: nothing found is lost, and the exit code 1 is only for a finding."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

CONJECTURE = Path(__file__).parents[2] / "examples" / "conjecture.py"
QUICK = ("--profile", "quick", "-n", 1)
PYTEST = [sys.executable, "-m", "pytest", "-p", "riccati_verify.audit.plugin", "--pyargs", "riccati_verify.audit.suite"]
IN_PYTHON, IN_C = "__import__('time').sleep(600)", "sum(range(10**13))"
STUCK = """
    @claim("stuck", cases=trajectories())
    def stuck(P):
        try:
            {}
        except Exception:
            pass
        return Equal(P, P.T)

    @claim("sound", pinned=[{{"x": 1}}])
    def sound(x):
        return Equal(x, x)
"""
SOUND = "claim('sound', pinned=[{'x': 1}])(lambda x: Equal(x, x))"


def run_pytest(terminal, *arguments):
    command = [*PYTEST, "--profile=quick", *arguments]
    return subprocess.run(command, cwd=terminal.folder, capture_output=True, encoding="utf-8", timeout=600)


@pytest.mark.slow
@pytest.mark.parametrize("hang", [IN_PYTHON, IN_C])
@pytest.mark.parametrize("command", [("audit", "--profile", "quick"), ("stress", "--duration", 1)], ids=lambda c: c[0])
def test_a_claim_that_hangs_is_named_and_the_others_still_run(terminal, command, hang):
    output = terminal.run(*command, *terminal.write_claims(STUCK.format(hang)), "-n", 1, "--timeout", 1, exits=3)
    assert "a case of stuck did not finish within the time limit of 1 s" in output
    assert [record["status"] for record in terminal.claims.values()] == ["error", "holds"]


@pytest.mark.slow
@pytest.mark.parametrize("hang", [IN_PYTHON, IN_C])
def test_a_claim_that_hangs_under_plain_pytest_is_named(terminal, hang):
    result = run_pytest(terminal, *terminal.write_claims(STUCK.format(hang)), "--case-timeout=1")
    assert result.returncode == 3 and "a case of stuck did not finish" in result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("command", "hang"), [("audit", IN_C), ("claims", IN_PYTHON)])
def test_a_file_that_hangs_as_it_is_loaded_is_named(terminal, command, hang):
    assert "loading mine.py did not" in terminal.run(command, *terminal.write_claims(hang), "--timeout", 1, exits=3)


@pytest.mark.slow
def test_a_replay_that_hangs_is_stopped(terminal):
    (terminal.folder / "case.json").write_text('{"claim": "stuck", "values": {"P": 1}}')
    claims = terminal.write_claims(STUCK.format(IN_PYTHON))
    assert "a case of stuck did not" in terminal.run("replay", "case.json", *claims, "--timeout", 1, exits=3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "stop", "code"),
    [("audit", signal.SIGTERM, 1), ("audit", signal.SIGKILL, -9), ("stress", signal.SIGTERM, 1)],
)
def test_a_violation_survives_a_stop_while_it_is_being_shrunk(terminal, command, stop, code):
    claims = terminal.write_claims("""
        import time
        calls = []

        @claim("false", cases=trajectories())
        def false(P):
            if calls or P.shape[0] > 2:
                calls.append(1)
            if len(calls) > 8:
                open("stalled", "w").close()
                time.sleep(600)
            return Equal(P, P + eye(P.shape[0]) * (P.shape[0] > 2))
    """)
    process = terminal.start(command, *claims, "-n", 1, start_new_session=True)
    deadline = time.monotonic() + 100
    while not ((terminal.folder / "stalled").exists() and terminal.claims["false"]["status"] == "violated"):
        if process.poll() is not None or time.monotonic() > deadline:
            break
        time.sleep(0.05)
    os.killpg(process.pid, stop)
    output = process.communicate()[0]
    assert process.returncode == code and not terminal.report["complete"], output
    [case] = terminal.claims["false"]["case_files"]
    assert (terminal.out / case).exists() and len(list(terminal.out.glob("campaigns/*/shards/*"))) == (
        command == "stress"
    )


def test_only_the_shrunk_case_is_left_and_matplotlibs_settings_are_ignored(terminal):
    (terminal.folder / "matplotlibrc").write_text("text.usetex: True\ntext.latex.preamble: \\absent\n")
    terminal.run("audit", "--claims", CONJECTURE, *QUICK, exits=1)
    assert [f"cases/{path.name}" for path in terminal.out.glob("cases/*.json")] == terminal.claims["contraction"][
        "case_files"
    ]
    assert 'class="plot"' in (terminal.out / "report.html").read_text("utf-8")


def test_a_full_disk_is_named(terminal):
    command = [sys.executable, "-m", "riccati_verify", "audit", "prop18.norm", *map(str, QUICK)]
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))  # noqa: E731
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run(command, cwd=terminal.folder, preexec_fn=limit, env=environment, capture_output=True)
    assert result.returncode == 3 and b"Cannot write" in result.stderr and b"Traceback" not in result.stderr
    assert not list(terminal.out.glob(".report*"))


@pytest.mark.parametrize("arguments", [["--help"], ["claims", "prop18"]], ids=lambda arguments: arguments[0])
def test_output_that_nobody_reads_is_no_finding(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "riccati_verify", *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.returncode == 3 and b"Traceback" not in result.stderr


def test_an_unexpected_error_is_no_finding(terminal):
    claims = terminal.write_claims(f"import riccati_verify.report.terminal as t; t.console = lambda: 1 / 0\n{SOUND}")
    assert "unexpected ZeroDivisionError" in terminal.run("claims", *claims, exits=3)


def test_output_in_an_encoding_without_the_symbols(terminal):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    claims = terminal.write_claims("claim('a', pinned=[{}])(f := lambda: Equal(1, 1)); Restatement('b', '≤', ('a',))")
    assert r"\u2264" in terminal.run("claims", *claims, exits=0, env=environment)


@pytest.mark.parametrize(("path", "cause"), [("mine.py/junit.xml", "cannot write"), ("mine.py", "not a JUnit file")])
def test_a_bad_junit_file_is_refused_before_the_work(terminal, path, cause):
    assert cause in terminal.run("audit", *terminal.write_claims(SOUND), "--junit-xml", path, exits=2)
    assert SOUND in (terminal.folder / "mine.py").read_text() and not (terminal.out / "report.json").exists()


def test_a_report_of_the_users_own_is_kept(terminal):
    (terminal.folder / "report.md").write_text("my notes")
    assert "report.md was not written by" in terminal.run("audit", "prop18.norm", "--out", ".", exits=2)
    assert (terminal.folder / "report.md").read_text() == "my notes"


HOSTILE = r"""
    @claim("Marked", kind="bound", pinned=[{"x": 10**90}])
    def false(x):
        "red \x1b[31m nul \x00"
        return AtMost(number(x) ** 4, 1, label="\x1b]0;title\x07")

    @claim("marked", pinned=[{"x": 1}])
    def true(x):
        return Equal(x, x)

    @claim("raises", pinned=[{"x": 1}])
    def raises(x):
        raise ValueError("\x1b[2J")
"""


def assert_valid_junit(path):
    """The rules of the xunit2 schema that a writer is apt to break."""
    [suite] = ElementTree.parse(path).getroot()
    assert {"name", "tests", "failures", "errors"} <= set(suite.attrib) and int(suite.get("tests")) == len(suite)
    assert all(case.get("name") and {part.tag for part in case} <= {"failure", "error", "skipped"} for case in suite)
    return suite


def test_control_codes_stay_text_and_huge_numbers_are_shown(terminal):
    output = terminal.run("audit", *terminal.write_claims(HOSTILE), *QUICK, "--junit-xml", "ci/junit.xml", exits=1)
    pages = [(terminal.out / name).read_text("utf-8") for name in ("report.md", "report.html")]
    assert all("x1b" in text and "e+360" in text and not {"\x1b", "\0"} & set(text) for text in (output, *pages))
    suite = assert_valid_junit(terminal.folder / "ci" / "junit.xml")
    assert [[part.tag for part in case] for case in suite] == [["failure"], [], ["error"]]


@pytest.mark.slow
def test_plain_pytest_writes_valid_junit_and_no_control_codes(terminal):
    result = run_pytest(terminal, *terminal.write_claims(HOSTILE), "--junit-xml=junit.xml", "--color=no")
    assert result.returncode == 1 and "\x1b" not in result.stdout
    assert len(assert_valid_junit(terminal.folder / "junit.xml")) == 3


def test_a_claim_that_exits_with_1_in_a_replay_is_no_finding(terminal):
    (terminal.folder / "case.json").write_text('{"claim": "stuck", "values": {"P": 1}}')
    claims = terminal.write_claims(STUCK.format("raise SystemExit(1)"))
    assert "stuck called exit(1)" in terminal.run("replay", "case.json", *claims, exits=3)


@pytest.mark.slow
def test_a_builder_that_hangs_is_named(terminal):
    source = f"claim('stuck', cases=family(lambda draw: {IN_PYTHON})())(lambda x: Equal(x, x))"
    assert "time limit" in terminal.run("audit", *terminal.write_claims(source), "--timeout", 1, exits=3)
