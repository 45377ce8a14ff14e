"""Run each command once with every dependency at the lowest version that pyproject.toml allows.

python3 tests/lower_bounds.py
"""

import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
CONJECTURE = ROOT / "examples" / "conjecture.py"
SUBJECT = """
import numpy as np

def update(m, P, H, R, y):
    K = np.linalg.solve(H @ P @ H.T + R, H @ P).T
    return m + K @ (y - H @ m), P
"""
MATLAB = "import numpy as np, scipy.io; scipy.io.savemat('model.mat', {'A': np.diag([2, .5]), 'H': np.eye(2)})"


def install(folder):
    """An environment with the package and its lowest dependencies. Returns its folder of programs."""
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert all(">=" in requirement for requirement in needed), "each dependency needs a lower bound"
    venv.create(folder, with_pip=True)
    lowest = [requirement.replace(">=", "==") for requirement in needed]
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", "--no-compile", *lowest, ROOT], check=True)
    return folder / "bin"


def try_commands(programs, folder):
    def run(*arguments, exits):
        result = subprocess.run([programs / "riccati-verify", *arguments], cwd=folder, capture_output=True, text=True)
        print("riccati-verify", *arguments, "exits with", result.returncode, flush=True)
        if result.returncode != exits or "Traceback" in result.stderr:
            sys.exit(f"{result.stdout}{result.stderr}The exit code should be {exits}.")

    (folder / "subject.py").write_text(SUBJECT)
    subprocess.run([programs / "python", "-c", MATLAB], cwd=folder, check=True)
    run("claims", "Theorem 3", exits=0)
    run("audit", "prop18", "eq59", "thm3.scaling", "lem37.loc", "--profile=quick", "--junit-xml=junit.xml", exits=0)
    run("audit", "--claims", CONJECTURE, "--out=mine", exits=1)
    run("replay", next(folder.glob("mine/cases/*.json")), "--claims", CONJECTURE, exits=1)
    run("stress", "prop18.closed-loop", "prop18.norm", "--duration=2", exits=0)
    run("sharpest", "prop18.norm", "--duration=2", exits=0)
    run("check", "model.mat", "--discrete", exits=0)
    run("conform", "subject.py:update", "--kind=kalman", "--cases=5", exits=1)
    # mpmath takes its integers from gmpy2 wherever that is installed.
    subprocess.run([programs / "pip", "install", "--quiet", "gmpy2"], check=True)
    run("audit", "asm8.coupled_hyperbolic", "alg2.transform", "--profile=quick", exits=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try_commands(install(Path(scratch, "environment")), Path(scratch))
