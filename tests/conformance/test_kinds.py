"""A kind is one object in one file, and nothing else names it."""

import ast
from pathlib import Path

import riccati_verify
from riccati_verify.conformance.kinds import NAMES, kind_of
from riccati_verify.conformance.promise import Promise

PACKAGE = Path(riccati_verify.__file__).parent
KINDS = PACKAGE / "conformance" / "kinds"


def mentions(source):
    """Places that spell a kind's name, import its file, or compare the name that a promise holds."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and node.value in NAMES:
            yield node.lineno
        if isinstance(node, ast.ImportFrom) and "conformance.kinds." in (node.module or ""):
            yield node.lineno
        if isinstance(node, ast.Compare) and ast.unparse(node.left).endswith("promise.kind"):
            yield node.lineno


def test_nothing_outside_kinds_names_a_kind():
    files = {*(PACKAGE / "conformance").rglob("*.py"), PACKAGE / "cli" / "conform.py"} - set(KINDS.iterdir())
    assert len(files) > 20
    assert [(file.name, line) for file in files for line in mentions(file.read_text("utf-8"))] == []
    planted = 'a = "riccati"\nfrom riccati_verify.conformance.kinds.kalman import KIND\nself.promise.kind in b'
    assert sorted(mentions(planted)) == [1, 2, 3]


def test_each_file_defines_its_own_kind():
    for name in NAMES:
        assert type(kind_of(Promise(name))).__module__.endswith("." + name.replace("-", "_"))
