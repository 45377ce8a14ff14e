"""Subjects in other languages: the examples, compiled and run for real, and programs that misbehave."""

import io
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from riccati_verify.conformance.subjects.program import receive, send

EXAMPLES = Path(__file__).parents[2] / "examples" / "programs"


def follow_the_example(terminal, name, program, *options, exits=0, edit=("", "")):
    """Run the commands in the head of the example's file."""
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    source = (EXAMPLES / name).read_text()
    assert edit[0] in source
    (terminal.folder / name).write_text(source.replace(*edit))
    *builds, conform = (shlex.split(line.lstrip(" *!%")) for line in source.splitlines()[2:4] if line[2:6] == "    ")
    for build in builds:
        subprocess.run(build, cwd=terminal.folder, check=True)
    return terminal.run(*conform[1:], "--cases=12", "--timeout=100", *options, exits=exits)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "program"), [("kalman.c", "gcc"), ("kalman_run.f90", "gfortran"), ("etkf.m", "octave-cli")]
)
def test_an_example_passes(terminal, name, program):
    follow_the_example(terminal, name, program)
    assert terminal.report["checks"][0]["worst_error"] < 1e-13 and not terminal.report["remarks"]


@pytest.mark.slow
def test_a_fault_in_fortran_is_explained_and_its_script_and_replay_work_until_it_is_mended(terminal):
    example = (terminal, "kalman_run.f90", "gfortran", "--only=run", "--cases=30")
    by_columns = ("((A(i, :, t), i=1, d), t=1, steps - 1)", "A")
    output = follow_the_example(*example, exits=1, edit=by_columns)
    assert "A is transposed" in output
    script, replay = (shlex.split(line) for line in output.splitlines() if "cases/" in line)
    for code in (1, 0):
        assert subprocess.run([sys.executable, script[1]], cwd=terminal.folder, capture_output=True).returncode == code
        terminal.run(*replay[1:], exits=code)
        follow_the_example(*example)


@pytest.mark.slow
def test_lost_digits_are_mentioned(terminal):
    assert "too few digits" in follow_the_example(
        terminal, "kalman.c", "gcc", "--only=mean", "--cases=60", exits=1, edit=("%.17g", "%g")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "code", "words"),
    [
        ("echo no memory >&2; kill -SEGV $$", 3, "(Segmentation fault), saying: no memory"),
        ("echo m 1; sleep 300", 3, "flush its output"),
        ("yes", 3, "goes on and on"),
        ("echo error: not yet", 1, "It raised error: not yet"),
        ("echo error: not yet; echo end", 1, "1 raised."),
        ("echo hello; echo end", 1, "has 'hello' in place of"),
        ("echo m 1 2 P 1 end", 1, "has 2 numbers for m"),
        ("echo m 1 end", 1, "has no P"),
        ("echo m -nan P 1 end", 1, "NaN or infinite"),
    ],
)
def test_a_program_that_misbehaves(terminal, action, code, words):
    loop = f"while read sizes; do for array in m P H R y; do read line; done; {action}; done"
    options = (
        "--kind=kalman",
        "--only=mean",
        "--cases=1",
        "--dimension=1",
        "--timeout",
        1 if "sleep" in action else 60,
    )
    assert words in terminal.run("conform", "--command", shlex.join(["sh", "-c", loop]), *options, exits=code)


def test_no_digit_is_lost_either_way():
    numbers = np.r_[np.random.default_rng(0).normal(size=50) * 10.0 ** np.linspace(-300, 300, 50), 5e-324, np.nan]
    send(pipe := io.StringIO(), [52], [numbers])
    line = pipe.getvalue().splitlines()[1]
    np.testing.assert_array_equal(receive(io.StringIO(f"x {line}\nend\n"), {"x": (52,)})["x"], numbers)


def test_numbers_as_fortran_writes_them():
    reply = io.StringIO(" x\r\n 1.5D+01, 2*-.5\n 1.0-100 +2. 1E3\n end\r\n")
    assert receive(reply, {"x": (2, 3)})["x"].tolist() == [[15, -0.5, -0.5], [1e-100, 2, 1000]]
