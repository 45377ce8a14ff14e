"""`audit`, `claims` and `replay`, as a user meets them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
CONJECTURE = ROOT / "examples" / "conjecture.py"
QUICK = ("--profile", "quick", "-n", 1)


def test_the_audit_ignores_the_users_folder_and_pytest_configuration(terminal):
    (terminal.folder / "pytest.ini").write_text("[pytest]\naddopts = -k nothing\n")
    for name in "conftest.py", "numpy.py":
        (terminal.folder / name).write_text("raise SystemExit('imported')")
    environment = os.environ | {"PYTEST_ADDOPTS": "-k nothing", "CI": "true"}
    terminal.run("audit", "prop18.n*", "eq202", "-n", 2, "--junit-xml", "junit.xml", exits=0, env=environment)
    assert terminal.report["complete"] and list(terminal.claims) == ["prop18.norm", "eq202.normalized"]
    assert all(record["cases"] >= 100 and "mpmath" in record["arithmetics"] for record in terminal.claims.values())
    assert len(ElementTree.parse(terminal.folder / "junit.xml").findall(".//testcase")) == 2
    assert {path.name for path in terminal.out.iterdir()} == {"report.json", "report.md", "report.html"}
    assert not (terminal.folder / ".hypothesis").exists()


@pytest.mark.parametrize(
    ("file", "right", "wrong", "claim"),
    [
        (
            "riccati.py",
            "system.A @ analysis_factor(system, P, K)",
            "system.A @ analysis_factor(system, P, K).T",
            "prop18.closed-loop",
        ),
        (
            "ensemble.py",
            "solve(system.R, Y) / (ensemble.N - 1)",
            "solve(system.R, Y) / ensemble.N",
            "prop17.covariance",
        ),
    ],
)
def test_a_planted_wrong_formula_is_named_shrunk_and_replayed(terminal, file, right, wrong, claim):
    planted = terminal.folder / "planted"
    theory = shutil.copytree(ROOT / "riccati_verify", planted / "riccati_verify") / "theory" / file
    assert right in theory.read_text("utf-8")
    theory.write_text(theory.read_text("utf-8").replace(right, wrong), "utf-8")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(planted), str(ROOT / "strategies")])}

    assert f"{claim} (" in terminal.run("audit", claim, exits=1, env=environment)
    record = terminal.claims[claim]
    saved = terminal.out / record["case_files"][0]
    assert record["status"] == "violated"
    assert json.loads(saved.read_bytes())["values"]["system"]["A"]["shape"][0] <= 3
    assert "violated" in terminal.run("replay", saved, exits=1, env=environment)
    assert "holds" in terminal.run("replay", saved, exits=0)


def test_a_false_conjecture_shows_both_sides_and_a_replay_command_that_works(terminal):
    shutil.copy(CONJECTURE, terminal.folder / "my claims.py")
    output = terminal.run("audit", "--claims", "my claims.py", exits=1)
    assert all(word in output for word in ("contraction: violated", "actual", "bound", "ratio", "has none"))
    command = output.partition("Replay: riccati-verify")[2].splitlines()[0]
    replayed = subprocess.run(f"{sys.executable} -m riccati_verify {command}", shell=True, cwd=terminal.folder)
    assert replayed.returncode == 1
    saved = terminal.out / terminal.claims["contraction"]["case_files"][0]
    assert "--claims" in terminal.run("replay", saved, exits=2)


def test_no_claim_is_lost_to_a_reused_name_and_the_users_pytest_runs_them_all(terminal):
    claims = terminal.write_claims("""
        for factor in 2, 1:
            @claim(f"times-{factor}", cases=trajectories())
            def scaled(P):
                return Equal(P, P)

        @claim("doubled", cases=trajectories())
        def scaled(P):
            return Equal(P, 2 * P)

        @claim("same", cases=trajectories())
        def scaled(P):
            return Equal(P, P)
    """)
    suite = ["-p", "riccati_verify.audit.plugin", "--pyargs", "riccati_verify.audit.suite", "--profile=quick"]
    assert subprocess.run([sys.executable, "-m", "pytest", *suite, *claims], cwd=terminal.folder).returncode == 1
    assert list(terminal.claims) == ["times-2", "times-1", "doubled", "same"]
    assert terminal.claims["doubled"]["status"] == "violated"


def test_patterns(terminal):
    listed = [line.split("\t")[0] for line in terminal.run("claims", "THM3", "lem37.loc", exits=0).splitlines()]
    assert "lem37.loc" in listed and all(id.startswith("thm3.") for id in listed if id != "lem37.loc")
    role, place = terminal.run("claims", "prop18.norm", exits=0).split("\t")[3:]
    file, line = place.split(":")
    assert (
        role == "paper" and "claim(" in (ROOT / "riccati_verify" / file).read_text("utf-8").splitlines()[int(line) - 1]
    )
    assert "Did you mean prop18.norm?" in terminal.run("audit", "prop18.nrom", exits=2)


@pytest.mark.parametrize(
    ("arguments", "source", "cause"),
    [
        (("audit", "--profile", "fast"), "", "quick"),
        (("audit", "--out", "mine.py/out"), "", "cannot make the folder"),
        (("audit", "--claims", "absent.py"), "", "no claims file"),
        (("audit", "--claims", "mine.py"), "", "declares no claim"),
        (("audit", "--claims", "mine.py"), "def f(:", "SyntaxError"),
        (("claims", "--claims", "mine.py"), "import absent", "line 7"),
        (("claims", "--claims", "mine.py"), "x = Restatement('prop18.norm', '', ('lem37',))", "of the paper"),
        (("audit", "--claims", "mine.py"), "x = Restatement('again', '', ('absent',))", "no claim matches"),
        (("claims", "--claims", "mine.py"), "for _ in 1, 2: Restatement('x', '', ('lem37',))", "two claims"),
        (("claims", "--claims", "mine.py"), "claim('x', cases=trajectories())", "write @"),
        (("claims", "--claims", "mine.py"), "for c in 2, 1: claim(f'x{c}', pinned=[{}])(lambda: Equal(c, 1))", "c=c"),
        (("claims", "--claims", "mine.py"), "[claim(c, pinned=[{}])(lambda: Equal(len(c), 1)) for c in 'ab']", "c=c"),
        (("replay", "mine.py"), "", "not a case file"),
        (("replay", "absent.json"), "", "not a case file"),
        (("stress", "--resume"), "", "no campaign"),
        (("stress", "prop81"), "", "Did you mean"),
        (("stress", "--host=-oProxyCommand=true"), "", "--host takes"),
    ],
)
def test_bad_input_exits_2_with_its_cause(terminal, arguments, source, cause):
    terminal.write_claims(source)
    assert cause in terminal.run(*arguments, exits=2)


def test_a_claim_that_kills_its_worker_leaves_an_incomplete_report(terminal):
    claims = terminal.write_claims("""
        @claim("fatal", cases=trajectories())
        def fatal(P):
            os._exit(0)

        @claim("sound", cases=trajectories())
        def sound(P):
            return Equal(P, P.T)
    """)
    terminal.run("audit", *claims, *QUICK, exits=3)
    assert not terminal.report["complete"]
    assert [record["status"] for record in terminal.claims.values()] == ["error", "holds"]


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 3), (signal.SIGKILL, -9)])
def test_an_interrupted_audit_replaces_the_last_report_with_an_incomplete_one(terminal, stop, code):
    terminal.run("audit", "prop18.norm", *QUICK, exits=0)
    process = terminal.start("audit", "-n", 1, "--profile", "deep", start_new_session=True)
    while terminal.report["complete"] and process.poll() is None:
        time.sleep(0.05)
    os.killpg(process.pid, stop)
    assert "Traceback" not in process.communicate()[0]
    assert process.returncode == code and not terminal.report["complete"]


def test_help_loads_no_numerical_library():
    script = "import sys, riccati_verify.cli; sys.exit(bool({'numpy', 'pytest', 'hypothesis'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_pytest_in_the_checkout_is_the_audit(terminal):
    options = ["-k", "prop18", "-n", "2", "--profile=quick", f"--out={terminal.out}", "-p", "no:cacheprovider"]
    subprocess.run([sys.executable, "-m", "pytest", "tests/audit/test_claims.py", *options], cwd=ROOT, check=True)
    assert len(terminal.claims) > 5 and all(id.startswith("prop18.") for id in terminal.claims)
