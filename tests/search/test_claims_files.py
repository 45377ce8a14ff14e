"""Slips in a claims file that must not let a false claim hold, and ordinary files that must keep working."""

import textwrap

import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.errors import InputError
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim

PRELUDE = """
from riccati_strategies import trajectories
from riccati_verify import AtMost, claim
from riccati_verify.arithmetic import norm, number
bound = dict(kind="bound", cases=trajectories(admissible=True))
"""


def statuses(folder, source, **neighbours):
    for name, text in {"mine": source, **neighbours}.items():
        (folder / f"{name}.py").write_text(PRELUDE + textwrap.dedent(text))
    claims = Catalogue(folder / "mine.py").select()
    return {c.id: audit_claim(c, PROFILES["quick"], 0, needs_variant=False).status for c in claims}


LOOP = """
{before}
for c in (0.5, 2):
    {step}
    @claim(f"scaled-{{c}}", **bound)
    def scaled(P{parameter}):
        return AtMost(norm(P), {factor} * norm(P))
{after}
"""
LATE = [
    {"factor": "c"},
    {"before": "def factor(): return c", "factor": "factor()"},
    {"after": "def factor(): return c", "factor": "factor()"},
    {"before": "options = {}", "step": "options['c'] = c", "factor": "options['c']"},
    {"before": "import types; box = types.SimpleNamespace()", "step": "box.c = c", "factor": "box.c"},
    {"before": "class Box: pass", "step": "Box.c = c", "factor": "Box.c"},
    {"before": "cs = [0]", "step": "cs[0] = c", "parameter": ", cs=cs", "factor": "cs[0]"},
    {"before": "import numpy; cs = numpy.zeros(1)", "step": "cs[0] = c", "factor": "cs[0]"},
]
BLANK = dict.fromkeys(("before", "after", "parameter"), "") | {"step": "pass"}


@pytest.mark.parametrize("parts", LATE)
def test_a_variable_that_changes_later_is_refused_however_it_is_reached(tmp_path, parts):
    with pytest.raises(InputError, match="changes later in the file"):
        statuses(tmp_path, LOOP.format(**BLANK | parts))


def test_a_variable_that_only_some_cases_read_is_caught_on_those(tmp_path):
    source = LOOP.format(**BLANK | {"factor": "(c if P.shape[0] > 1 else 2)"})
    assert statuses(tmp_path, source) == {"scaled-0.5": "error", "scaled-2": "holds"}


@pytest.mark.parametrize(
    "parts",
    [
        {"parameter": ", c=c", "factor": "c"},
        {"before": "table = {}", "step": "table[c] = c", "parameter": ", key=c", "factor": "table[key]"},
        {"after": "def same(x): return x", "parameter": ", c=c", "factor": "same(c)"},
    ],
)
def test_a_loop_that_binds_its_variable_works(tmp_path, parts):
    assert statuses(tmp_path, LOOP.format(**BLANK | parts)) == {"scaled-0.5": "violated", "scaled-2": "holds"}


HELPER = "def part_b(P):\n    yield AtMost(0, norm(P))\n    yield AtMost(norm(P), 0)\n"


@pytest.mark.parametrize(
    "slip",
    ["part_b(P)", "rest = part_b(P)", "return part_b(P)", "yield next(part_b(P))", "[part_b(X) for X in (P, P)]",
     "(AtMost(norm(X), 0) for X in (P, P))", "slips.forgets(P)"],
)  # fmt: skip
def test_a_generator_that_never_runs_is_an_error(tmp_path, slip):
    name = f"slips_{abs(hash(slip))}"
    source = f"import {name} as slips\n{HELPER}@claim('a', **bound)\ndef a(P):\n    yield AtMost(1, 2)\n    {slip}\n"
    assert statuses(tmp_path, source, **{name: f"{HELPER}def forgets(P): part_b(P)\n"}) == {"a": "error"}


def test_an_unfinished_generator_of_numbers_is_no_slip(tmp_path):
    source = """
    def powers(x):
        while True:
            yield x
            x = 2 * x

    @claim("a", **bound)
    def a(P, t):
        return AtMost(norm(P), 2 * norm(P) + sum(x for _, x in zip(range(t), powers(norm(P)))))
    """
    assert statuses(tmp_path, source) == {"a": "holds"}


def test_only_the_claims_that_a_file_imports_count(tmp_path):
    other = "".join(f"@claim('{n}', **bound)\ndef {n}(P): return AtMost(norm(P), 2 * norm(P))\n" for n in "ab")
    assert list(statuses(tmp_path, "from two_claims import a", two_claims=other)) == ["a"]


def test_a_claim_knows_its_role_and_its_place(tmp_path):
    statuses(tmp_path, "@claim('a', **bound)\ndef a(P): return AtMost(1, 2)")
    catalogue = Catalogue(tmp_path / "mine.py")
    places = {id: catalogue.all[id].place for id in ("a", "prop18.norm", "ref.constants")}
    assert [place.role for place in places.values()] == ["user", "paper", "ours"]
    assert str(places["a"]) == "mine.py:6" and str(places["prop18.norm"]).startswith("claims/paper/s18")
    assert "claim(" in places["prop18.norm"].file.read_text().splitlines()[places["prop18.norm"].line - 1]


@pytest.mark.parametrize(
    ("pattern", "among", "outside"),
    [
        ("Theorem 11", "thm11.bound", "thm14.bound"),
        ("theorem  3", "thm3.pathwise", "lem37.product"),
        ("(72)", "prop18.closed-loop", "prop17.covariance"),
        ("thm40.closed-loop", "thm40.closed_loop", "thm19.closed-loop"),
        ("prop18.closed_loop", "prop18.closed-loop", "prop18.norm"),
    ],
)
def test_patterns_take_names_equations_and_either_dash(pattern, among, outside):
    ids = [declared.id for declared in Catalogue().select([pattern])]
    assert among in ids and outside not in ids
