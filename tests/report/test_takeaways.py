"""What a reader can take away: scripts that run with mpmath alone, LaTeX that compiles, and a citation."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from riccati_strategies import trajectories
from riccati_verify import AtMost, Equal, Loewner, claim
from riccati_verify.arithmetic import block, eye, log, maximum, norm, rank, sqrt, square_root, to_float64, trace
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.report import latex
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.scripts import with_scripts
from riccati_verify.runner.search import audit_claim
from riccati_verify.theory.riccati import iterate

ROOT = Path(__file__).parents[2]
CASE = {"P": [[2, 1], [1, 1]], "left": [[1, 0], [0, 0]], "c": 0.5}
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def finding_of(check, **declared):
    false = claim("false", **({"kind": "bound", "pinned": [CASE]} | declared))(check)
    return with_scripts(false, audit_claim(false, PROFILES["quick"], 0)).findings[0]


def run(script):
    assert re.findall(r"^(?:from|import) (\w+)", script, re.MULTILINE) == ["mpmath"]
    result = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True)
    return result.returncode, [float(number) for number in re.findall(r"= (\S+)", result.stdout)]


@pytest.mark.parametrize(
    ("check", "sides"),
    [
        (lambda P, c: AtMost(trace(P) - (1 - c), 2**c / sqrt(2)), [2.5, 1]),
        (lambda P, left: AtMost(maximum([norm(left), log(trace(P))]), abs(-trace(left))), [1.0986122886681098, 1]),
        (lambda P, left: Equal(P @ left, left @ P), None),
        (lambda P, left: AtMost(rank(block([[P, left]])), rank(left[:1, :])), [2, 1]),
        (lambda P: Loewner(square_root(P @ P), 2 * eye(2)), [0.6180339887498949, 0]),
    ],
)
def test_a_script_repeats_the_violation(check, sides):
    code, printed = run(finding_of(check).script)
    assert code == 0 and (printed == pytest.approx(sides) if sides else sorted(printed) == [0, 1])


def test_a_script_computes_from_its_named_inputs():
    script = finding_of(lambda P: AtMost(trace(P), 2)).script
    assert "P = mp.matrix([[2, 1], [1, 1]])" in script
    assert run(script.replace("[[2, 1], [1, 1]]", "[[1, 0], [0, 1]]")) == (1, [2, 2])


def test_a_script_follows_the_riccati_flow():
    def never_grows(system, P, t):
        return AtMost(norm(iterate(system, P, t)), norm(P))

    finding = finding_of(never_grows, cases=trajectories(), pinned=[])
    assert run(finding.script) == (0, pytest.approx([float(finding.left), float(finding.right)]))


def test_a_claim_that_leaves_the_arithmetic_keeps_its_finding_and_has_no_script():
    finding = finding_of(lambda P: AtMost(to_float64(P).sum(), 1))
    assert float(finding.left) == 5 and not finding.script


def compile_latex(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, encoding="latin-1")
    assert result.returncode == 0, result.stdout[-2000:]


@pytest.mark.slow
@needs_latex
def test_the_findings_compile_with_the_papers_and_a_users(terminal):
    claims = terminal.write_claims(r"""
        @claim("wide_one", kind="bound", pinned=[{"x_y_z": [[2**-12] * 12], "name": "50% & more"}])
        def wide(x_y_z, name):
            r"\input{absent} $a^b^c$ {#~ ‖Σ‖ ≤ 1 для 中"
            return AtMost(norm(x_y_z), 0, label="_^}")
    """)
    corrected = [id for id, declared in Catalogue().all.items() if getattr(declared, "correction", None)]
    terminal.run("audit", "wide_one", *corrected, *claims, "--profile", "quick", "-n", 1, exits=1)
    source = (terminal.out / "findings.tex").read_text("ascii")
    assert r"\tfrac{1}{4096}" in source and all(id in source for id in corrected)
    compile_latex(terminal.out / "findings.tex")


@pytest.mark.slow
@needs_latex
def test_every_statement_and_every_character_compiles(tmp_path):
    statements = [latex.prose(declared.statement, ours=True) for declared in Catalogue().all.values()]
    characters = [chr(code) for code in [*range(0x2B00), *range(0x1D400, 0x1D540)] if chr(code).isprintable()]
    spelled = [latex.prose(f"{c}{c} x_{c}{c}", ours=ours) for c in characters for ours in (True, False)]
    body = "\n\n".join([*statements, *(words for words in spelled if "[U+" not in words), latex.prose("中")])
    (tmp_path / "all.tex").write_text(f"{latex.PREAMBLE}\n{body}\n\\end{{document}}", "ascii")
    compile_latex(tmp_path / "all.tex")


def test_the_citation_has_the_version_of_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
