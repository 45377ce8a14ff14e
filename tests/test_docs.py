"""The manual's examples run, and its links and ids exist."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.evidence import Claim
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["docs/claims.md", "docs/strategies.md", "docs/models.md", "docs/statistics.md"])
def test_python_examples_run_and_their_claims_hold(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    defined = runpy.run_path(str(tmp_path / "page.py")).values()
    assert blocks(page, "python")
    assert all(
        audit_claim(c, PROFILES["quick"], 0, needs_variant=False).status == "holds"
        for c in defined
        if isinstance(c, Claim)
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/audit.md", "docs/stress.md"])
def test_shell_examples_succeed(page, tmp_path):
    shutil.copytree(ROOT / "reports" / "cases", tmp_path / "reports" / "cases")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert blocks(page, "sh")
    subprocess.run(["sh", "-ec", "".join(blocks(page, "sh"))], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_claim_ids_exist(page):
    text, catalogue = page.read_text("utf-8"), Catalogue()
    links = re.findall(r"\]\(([\w./-]+\.(?:md|py|png|json))[#)]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for pattern in re.findall(r"`((?:alg|asm|cor|eq|lem|prop|rem|sec|thm)\d+\.[\w*-]+)`", text):
        assert catalogue.select([pattern])
