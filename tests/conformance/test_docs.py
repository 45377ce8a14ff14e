"""The examples of docs/conform.md and docs/filters.md run, and show what the product does."""

import re
import subprocess
import sys
from pathlib import Path

import faulty
import honest
import pytest

from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.promise import Promise

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/conform.md").read_text()


def blocks(language, page=PAGE):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def test_the_example_of_the_filters():
    [example] = blocks("python", (ROOT / "docs/filters.md").read_text())
    exec(example, {})


def test_the_page_keeps_up_with_the_checks_the_subjects_and_the_adapters():
    assert all(f"| `{check.id}` |" in PAGE for name in NAMES for check in kind_of(Promise(name)).checks)
    assert f"{len(faulty.FAULTS)} planted faults and {len(honest.HONEST)} right subjects" in PAGE
    adapters = (ROOT / "tests/peers/adapters.py").read_text()
    assert all(function in adapters for function in blocks("python")[2].split("\n\n\n"))


@pytest.mark.slow
def test_the_first_example_prints_what_the_page_shows_and_the_second_passes(tmp_path):
    def run(*arguments):
        return subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, capture_output=True, text=True)

    subject, suite, _ = blocks("python")
    (tmp_path / "my_filter.py").write_text(subject)
    (tmp_path / "test_my_filter.py").write_text(suite)
    command = run("riccati_verify", *blocks("sh")[0].split()[1:])
    assert command.returncode == 1 and blocks("text")[0] in command.stdout
    assert "14 passed, 1 skipped" in run("pytest").stdout
