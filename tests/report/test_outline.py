"""The verdict on a statement says no more than its claims have shown."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.evidence.records import CaseFile, ClaimRecord, Crash, Finding, Proof, Report
from riccati_verify.report import derivations, sentences
from riccati_verify.report.audit_files import pages
from riccati_verify.report.audit_summary import print_report
from riccati_verify.report.outline import Outline, statements, verdict_on
from riccati_verify.report.paper import paper
from riccati_verify.runner.summary import blank_record

STORED = Path(__file__).parents[1] / "stored" / "1"


def record(status="holds", proof=None, role="paper", id="a", source="Theorem 3", **fields):
    proof = proof and Proof(status=proof, limits=["t ≤ 4"])
    fields |= {"status": status, "proof": proof, "role": role, "id": id, "source": source}
    return ClaimRecord(equations=[], statement="", kind="bound", **fields)


def report_of(records, checks=None):
    fields = {"command": "", "started": "", "versions": {"riccati-verify": "0"}, "profile": "quick", "seed": 0}
    found = statements(records, checks or {"Lemma 24": {"left out"}})
    return Report(mode="audit", complete=True, seconds=1, claims=records, statements=found, **fields)


@pytest.fixture(scope="module")
def whole():
    """A report in which every claim holds."""
    catalogue = Catalogue()
    records = [blank_record(declared) for declared in catalogue.all.values()]
    for each in records:
        each.status, each.source = "holds", catalogue.part_of_paper(each.id)
    return report_of(records, {"": set(catalogue.all)})


@pytest.mark.parametrize(
    ("records", "verdict"),
    [
        ([record(proof="proved"), record(role="ours", status="violated")], "proved"),
        ([record(proof="proved"), record(proof="bounded")], "tested"),
        ([record(proof="proved"), record()], "tested"),
        ([record(proof="proved", status="undecided")], "undecided"),
        ([record("corrected"), record("not-run")], "not-run"),
        ([record("corrected"), record("error")], "undecided"),
        ([record("error"), record("violated")], "violated"),
        ([record("corrected"), record()], "corrected"),
        ([record(role="ours", proof="proved")], "unchecked"),
    ],
)
def test_verdicts(records, verdict):
    assert verdict_on(records) == verdict


def test_a_statement_with_a_check_left_out_is_partial():
    [theorem] = statements([record(proof="proved")], {"Theorem 3": {"a", "b"}})
    assert (theorem.name, theorem.verdict, theorem.claims) == ("Theorem 3", "partial", ["a"])


def test_the_first_sentence_names_each_theorem_that_did_not_simply_pass():
    statuses = {3: "holds", 6: "corrected", 9: "holds", 11: "violated", 14: "violated"}
    outline = Outline(report_of([record(status, source=f"Theorem {n}") for n, status in statuses.items()]))
    assert sentences.lead(outline) == (
        "Theorems 11 and 14 fail a check; Theorem 6 has a correction, and passed in that form; "
        "the other 2 theorems passed every check."
    )


def test_a_failure_outside_the_theorems_is_beside_that_sentence(tmp_path):
    report = report_of([record(), record("violated", role="ours", id="b")])
    assert all("Violations found. Theorem 3 passed every check." in page for page in pages(report, tmp_path).values())


def test_the_evidence_of_a_statement_leaves_out_ours_and_what_is_proved():
    records = [
        record(cases=10, scope={"t": (0, 8), "d": (1, 6)}, worst_ratio=0.5, ratios={"(21)": 0.01, "sharper": 0.5}),
        record(id="b", cases=5, scope={"d": (2, 1024)}, proof="bounded"),
        record(id="c", cases=7, scope={"d": (1, 9999)}, proof="proved"),
        record(id="d", cases=7, scope={"d": (1, 9999)}, role="ours", worst_ratio=1),
    ]
    assert sentences.evidence(Outline(report_of(records)).parts[0]) == {
        "Proved": "1 of 3 claims run, for every size and time: c. Within limits: b.",
        "Sampled": "2 claims, on 15 cases, which together reach d from 1 to 1,024, t from 0 to 8.",
        "Tightness": "The largest actual / bound goes from 0.01 in a “(21)” to 0.5 in a “sharper”.",
    }


def test_a_whole_audit_has_every_statement_and_every_claim_has_a_part(whole):
    numbers = [int(s.name.split()[1]) for s in whole.statements if not s.name.startswith("Algorithm")]
    assert numbers == list(range(1, 59)) and len(whole.statements) == 60
    assert all(statement.claims and statement.verdict == "tested" for statement in whole.statements)
    assert {each.source for each in whole.claims} <= set(paper().parts)


def test_a_whole_audit_is_short_in_the_terminal_unless_it_is_verbose(whole, capsys):
    print_report(whole, Path(), verbose=False)
    output = capsys.readouterr().out
    assert len(output.splitlines()) < 45 and "All 10 theorems passed every check." in output
    assert re.search(r"\d+ claims on our own constants", output)
    print_report(whole, Path(), verbose=True)
    assert capsys.readouterr().out.count("holds") > len(whole.claims)


def test_every_link_within_a_page_has_its_target(whole, tmp_path):
    files = pages(whole, tmp_path)
    ids = re.findall(r'<(?!g |path |clipPath )\w+ [^>]*\bid="(.*?)"', files["report.html"])
    links = re.findall(r'<a href="#(.*?)"', files["report.html"]) + re.findall(r"html#(.*?)\)", files["report.md"])
    assert set(links) <= set(ids) and len(ids) == len(set(ids))
    assert "\\_" not in files["report.html"]
    assert derivations.behind(each for each in whole.claims if each.id == "thm11.bound")


def test_each_medium_shows_what_a_claim_found(tmp_path, capsys):
    case = CaseFile(claim="a", values={"n": 3})
    order = {"where": "", "relation": "≤", "left": "5", "right": "4", "ratio": 1.25, "confirmed_in": "exact rationals"}
    violated = record("violated", findings=[Finding(**order, witness=["17", "-19"], case=case, file="cases/a.json")])
    crashed = record("error", id="b", reason="It broke.", crash=Crash(case, "cases/b.json"))
    holds = record(id="c", role="user", source="", cases=9, scope={"d": (2, 23)}, proof="bounded")
    report = report_of([violated, crashed, holds])
    print_report(report, Path(), verbose=False)
    files = pages(report, tmp_path)
    for shown in capsys.readouterr().out, files["report.md"], files["report.html"]:
        assert all(words in shown for words in ("-19", "cases/b.json", "d from 2 to 23", "Proved only for t ≤ 4"))


def test_a_report_of_version_1_still_renders(tmp_path):
    report = msgspec.json.decode((STORED / "report.json").read_bytes(), type=Report)
    files = pages(report, tmp_path)
    assert len(files) == 3 and all(id in page for page in files.values() for id in ("contraction", "eq59.rank"))
    assert "Proposition 18: tested" in files["report.md"]


def test_one_statement_in_the_terminal_and_in_json(terminal):
    output = " ".join(terminal.run("audit", "Lemma 24", "--profile", "quick", "-n", 1, exits=0).split())
    [lemma] = terminal.report["statements"]
    assert set(lemma) == {"name", "summary", "verdict", "claims"} and lemma["claims"] == list(terminal.claims)
    assert "Lemma 24, tested." in output and lemma["summary"] in output and "Sampled:" in output


def test_a_users_report_has_their_title(terminal):
    terminal.write_claims("claim('sound', pinned=[{'x': 1}])(lambda x: Equal(x, x))")
    source = terminal.folder / "mine.py"
    source.write_text('"""My <own> lemmas.\n\nMore."""\n' + source.read_text())
    terminal.run("audit", "--claims", source, exits=0)
    files = [(terminal.out / name).read_text("utf-8") for name in ("report.md", "report.html", "report.json")]
    assert all("own" in text and "Time-Uniform" not in text for text in files)
    assert json.loads(files[2])["title"] == "My <own> lemmas" and not terminal.report["statements"]
