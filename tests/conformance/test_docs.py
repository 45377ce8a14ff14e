"""The examples in the pages of `conform` run, and show what the product does."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from faulty_runs import FAULTS
from honest_runs import HONEST

from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.subjects.program import receive, send

ROOT = Path(__file__).parents[2]


def read(page):
    return (ROOT / "docs" / f"{page}.md").read_text("utf-8")


def blocks(language, page="conform"):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)


def test_the_examples_of_the_filters():
    assert blocks("python", "filters")
    exec("\n".join(blocks("python", "filters")), {})


def test_the_pages_keep_up_with_the_kinds_the_checks_the_subjects_and_the_adapters():
    kinds, page = [kind_of(Promise(name)) for name in NAMES], read("conform-verdicts")
    listed = re.findall(r"^\| `([a-z-]+)` \|", page.partition("## The right answers")[0], re.MULTILINE)
    assert sorted(listed) == sorted({check.id for kind in kinds for check in kind.checks})
    assert all(f"| `{name}` |" in read(each) for name in NAMES for each in ("conform", "conform-programs"))
    assert f"{len(FAULTS)} planted faults and {len(HONEST)} right subjects" in page
    assert blocks("python", "conform-libraries")[0] in (ROOT / "tests/peers/adapters/for_simdkalman.py").read_text()


def test_the_exchange_with_a_program():
    request, reply = blocks("text", "conform-programs")
    send(sent := io.StringIO(), (2, 1), [np.zeros(2), np.eye(2), np.eye(1, 2), np.eye(1), np.array([4.0])])
    assert sent.getvalue() == request
    assert receive(io.StringIO(reply), {"m": (2,), "P": (2, 2)})["P"].tolist() == [[0.5, 0], [0, 1]]


@pytest.mark.slow
def test_the_first_example_prints_what_the_page_shows_and_the_second_passes(tmp_path):
    def run(*arguments):
        return subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, capture_output=True, text=True)

    subject, suite = blocks("python")
    (tmp_path / "my_filter.py").write_text(subject)
    (tmp_path / "test_my_filter.py").write_text(suite)
    command = run("riccati_verify", *blocks("sh")[0].split()[1:])
    assert command.returncode == 1 and blocks("text")[0] in command.stdout
    assert "15 passed, 1 skipped" in run("pytest").stdout
