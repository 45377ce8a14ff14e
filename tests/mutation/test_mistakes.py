"""The standing set of mistakes still fits the source."""

import runpy
from pathlib import Path

import pytest

GROUPS = runpy.run_path(str(Path(__file__).with_name("mistakes.py")))["GROUPS"]


@pytest.mark.parametrize("mistake", [mistake for group in GROUPS.values() for mistake in group], ids=lambda m: m.name)
def test_a_mistake_changes_one_file_into_valid_python(mistake):
    [(path, source)] = mistake.sources().items()
    assert compile(source, path, "exec") and source != path.read_text("utf-8")
