"""Case files that release 0.2.0 wrote for our claims still replay."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from riccati_verify.audit.catalogue import paper_claims
from riccati_verify.claims.stored import RETIRED, migrated
from riccati_verify.runner.case_files import read_case_file
from riccati_verify.runner.replay import replay

CASES = sorted((Path(__file__).parent / "cases_0.2.0").glob("*.json"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_case_of_0_2_0_replays(path):
    saved = migrated(read_case_file(path))
    claim = paper_claims()[saved.claim]
    assert replay(claim, saved).status == ("corrected" if claim.correction else "holds")
    assert migrated(saved) == saved


def test_the_items_of_a_tuple_get_the_right_names():
    saved = migrated(read_case_file(CASES[0].with_name("thm14.sharp.json")))
    assert [saved.values[name].value for name in ("a", "h", "R")] == ["3/2", "2", "3"]
    saved = migrated(read_case_file(CASES[0].with_name("thm51.error.json")))
    assert [saved.values[name].value for name in ("fraction", "offset")] == ["1/64", "0"]
    assert [saved.values[name].rows[0] for name in ("tilt", "correlation")] == [["-1", "0"], ["1", "1"]]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_case_of_a_users_claim_is_left_alone(path):
    saved = replace(read_case_file(path), claim="mine")
    assert migrated(saved) == saved


def test_no_retired_id_is_in_use():
    assert not RETIRED & set(paper_claims())
