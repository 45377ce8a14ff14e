"""The claims cover the paper, and the committed reports match the claims."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

from riccati_verify.audit.catalogue import Catalogue, paper_claims
from riccati_verify.claims.contents import place
from riccati_verify.claims.stored import migrated
from riccati_verify.evidence import Claim
from riccati_verify.runner.case_files import read_case_file
from riccati_verify.runner.replay import replay

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
COUNTEREXAMPLES = sorted(ROOT.glob("reports/cases/*.json"))
needs_the_paper = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the reference material in ../shared")


def test_each_of_the_58_numbered_statements_has_a_claim():
    assert set(range(1, 59)) <= {place(id)[0] for id in paper_claims()}


def declared_in(path):
    return re.findall(r'(?:@claim|Restatement)\(\s*"([\w.-]+)"', path.read_text("utf-8"))


def test_the_listing_of_paper_follows_the_paper_with_each_statement_in_one_file():
    files = sorted((ROOT / "riccati_verify" / "claims" / "paper").glob("s*.py"))
    places = [{place(id) for id in declared_in(path)} for path in files]
    assert all(max(earlier)[0] < min(later)[0] for earlier, later in pairwise(places))
    for path, found in zip(files, places, strict=True):
        [name] = {name for _, name in found}
        number = int(min(found)[0])
        assert path.name.startswith(f"s{number:02}")
        assert path.name.startswith(f"s{number:02}_{name.split()[0].lower()}_") == (min(found)[0] == number)


def test_claims_are_declared_only_in_paper_and_ours():
    folders = (ROOT / "riccati_verify" / "claims" / name for name in ("paper", "ours"))
    declared = [id for folder in folders for path in folder.glob("*.py") for id in declared_in(path)]
    assert sorted(declared) == sorted(paper_claims())


@needs_the_paper
def test_each_statement_is_cited_by_its_name_in_the_paper():
    pattern = r"^((?:Assumption|Corollary|Lemma|Proposition|Remark|Theorem) \d+) \(.*\)\.$"
    statements = set(re.findall(pattern, (SHARED / "paper.txt").read_text("utf-8"), re.MULTILINE))
    assert len(statements) == 58 and statements <= {place(id)[1] for id in paper_claims()}


@needs_the_paper
@pytest.mark.parametrize("table", ["global", "localized"])
def test_each_row_of_the_claim_tables_is_declared(table):
    ids = re.findall(r"^\| `([\w.-]+)`", (SHARED / table / "claims.md").read_text("utf-8"), re.MULTILINE)
    assert ids and [id for id in ids if id not in paper_claims()] == []


def test_each_restatement_names_claims_and_each_bound_says_whose_constant_it_uses():
    catalogue = Catalogue()
    claims = {claim for declared in catalogue.select() for claim in catalogue.sources(declared)}
    assert [claim.id for claim in claims if claim.kind == "bound" and claim.constant is None] == []


def test_the_committed_report_lists_every_claim_and_every_correction_has_its_case():
    report = (ROOT / "reports" / "report.md").read_text("utf-8")
    assert set(re.findall(r"^\| `([\w.-]+)`", report, re.MULTILINE)) == set(paper_claims())
    corrected = {id for id, claim in paper_claims().items() if isinstance(claim, Claim) and claim.correction}
    assert {read_case_file(path).claim for path in COUNTEREXAMPLES} == corrected


@pytest.mark.parametrize("path", COUNTEREXAMPLES, ids=lambda path: path.stem)
def test_a_committed_counterexample_replays(path):
    saved = migrated(read_case_file(path))
    assert replay(paper_claims()[saved.claim], saved).status == "corrected"
