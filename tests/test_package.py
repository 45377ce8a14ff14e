"""The installed package, outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def build(kind, folder):
    subprocess.run([sys.executable, "-m", "build", f"--{kind}", "--outdir", folder, ROOT], check=True)
    return next(folder.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_an_installed_copy_audits_in_any_folder(source, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    package = f"git+{ROOT.as_uri()}" if source == "git" else build(source, tmp_path / "dist")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", package]
    subprocess.run(install, check=True, env=environment)
    # The dependencies are borrowed from this environment. Its link to the checkout is not followed.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True).stdout

    assert "site-packages" in run(python, "-c", "import riccati_strategies; print(riccati_strategies.__file__)")
    run(python.with_name("riccati-verify"), "audit", "prop18.closed-loop", "prop18.norm", "eq59")
    claims = json.loads((tmp_path / "reports" / "latest" / "report.json").read_bytes())["claims"]
    assert len(claims) == 3 and all(record["cases"] >= 100 for record in claims)
    assert 'href="#constants-' in (tmp_path / "reports" / "latest" / "report.html").read_text("utf-8")
