"""The subject runs as in the user's own program, and a run leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from riccati_verify.report import quoting

pytestmark = pytest.mark.slow
RIGHT = """
import numpy as np
def right(m, P, H, R, y):
    K = np.linalg.solve(H @ P @ H.T + R, H @ P).T
    return m + K @ (y - H @ m), P - K @ H @ P
"""
QUICK = ("--kind=kalman", "--only=mean", "--cases=6")


def write(terminal, source, name="mine.py"):
    (terminal.folder / name).parent.mkdir(exist_ok=True)
    (terminal.folder / name).write_text(RIGHT + source)
    return f"{name}:update"


def soon(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


@pytest.mark.parametrize(("file", "module"), [("mine.py", "mine"), ("package/mine.py", "package.mine")])
def test_the_module_has_its_real_name_so_a_pool_can_import_it(terminal, file, module):
    source = f"""
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
POOL = []
def update(*inputs):
    assert __name__ == {module!r}
    POOL[:] = POOL or [ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))]
    return POOL[0].submit(right, *inputs).result()
"""
    subject = write(terminal, source, file)
    if "." in module:
        (terminal.folder / "package" / "__init__.py").touch()
    terminal.run("conform", subject, *QUICK, "--timeout=100", exits=0)


WITH_A_CHILD = """
import pathlib, subprocess, time
child = subprocess.Popen(["sleep", "300"])
pathlib.Path("child").write_text(str(child.pid))
def update(m, P, H, R, y):
    if R.diagonal().min() < 1e-3:
        pathlib.Path("waiting").touch()
        time.sleep(300)
    return right(m, P, H, 2 * R, y)
"""


def test_the_subjects_children_end_with_the_run(terminal):
    terminal.run("conform", write(terminal, WITH_A_CHILD), *QUICK, exits=1)
    soon(lambda: not is_running((terminal.folder / "child").read_text()))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_run_leaves_no_older_report_and_no_process(terminal, stop):
    terminal.run("conform", write(terminal, "update = right", "older.py"), *QUICK, exits=0)
    process = terminal.start("conform", write(terminal, WITH_A_CHILD), *QUICK, "--only=tiny-r", "--timeout=200")
    soon((terminal.folder / "waiting").exists)
    os.kill(process.pid, stop)
    process.communicate()
    soon(lambda: not is_running((terminal.folder / "child").read_text()))
    if stop == signal.SIGKILL:
        assert not list(terminal.out.glob("report.*"))
    else:
        assert not terminal.report["complete"] and terminal.report["checks"][0]["findings"]


def test_a_library_that_is_not_installed_is_no_finding(terminal):
    subject = write(terminal, "def update(*inputs): import no_such_library")
    assert "no_such_library" in terminal.run("conform", subject, *QUICK, exits=2)


def test_escape_codes_reach_neither_the_terminal_nor_the_page(terminal):
    subject = write(terminal, r"def update(*inputs): raise ValueError('\x1b[2J\x00')")
    output = terminal.run("conform", subject, *QUICK, exits=1)
    output += terminal.run("replay", next(terminal.out.glob("cases/*.json")), "--subject", subject, exits=1)
    for text in (output, (terminal.out / "report.html").read_text()):
        assert r"\x1b[2J" in text and not {"\x1b", "\x00"} & set(text)


def test_an_overflow_flag_alone_is_no_fault(terminal):
    source = "np.seterr(all='raise')\ndef update(*inputs):\n    np.array([1e308]) * 10\n    return right(*inputs)"
    terminal.run("conform", write(terminal, source), *QUICK, exits=0)


def test_commands_are_quoted_for_the_platform_and_scripts_run_from_any_folder(terminal, monkeypatch):
    from riccati_verify.conformance import text
    from riccati_verify.conformance.records import ConformFinding
    from riccati_verify.conformance.subjects.function import FunctionName

    subject = write(terminal, "def update(m, P, H, R, y): return right(m, P, H, 2 * R, y)", "my code/mine.py")
    terminal.run("conform", subject, *QUICK, exits=1)
    script = subprocess.run([sys.executable, *terminal.out.glob("cases/*.py")], cwd=terminal.out, capture_output=True)
    assert b"AssertionError" in script.stderr
    finding = ConformFinding(**json.loads((terminal.out / "report.json").read_bytes())["checks"][0]["findings"][0])
    monkeypatch.setattr(quoting.sys, "platform", "win32")
    assert text.commands(finding, FunctionName(subject), Path("out"))[1].endswith('"my code/mine.py:update"')
