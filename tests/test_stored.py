"""Files that earlier releases wrote still open. Each folder of stored/ is one format version, and is never edited."""

import shutil
from pathlib import Path

import msgspec
import pytest

from riccati_verify.conformance.records import ConformReport as Conformance
from riccati_verify.diagnosis.records import Diagnosis
from riccati_verify.evidence.records import Campaign, Report

VERSIONS = sorted(Path(__file__).with_name("stored").iterdir())
each_version = pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)


@each_version
def test_a_stored_report_opens_its_cases_replay_and_its_campaign_resumes(stored, terminal):
    shutil.copytree(stored, terminal.out)
    claims = ("--claims", terminal.out / "conjecture.txt")
    before = msgspec.json.decode((stored / "report.json").read_bytes(), type=Report)
    findings = [finding for record in before.claims for finding in record.findings]
    assert len(findings) == 2
    for finding in findings:
        output = terminal.run("replay", terminal.out / finding.file, *claims, exits=int(finding.case.variant is None))
        assert finding.left in output
    terminal.run("stress", "--resume", *claims, "-n", 1, exits=1)
    assert all(terminal.claims[record.id]["cases"] >= record.cases > 0 for record in before.claims)


def holds_all_of(new, old):
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds_all_of, new, old)) if isinstance(old, list) else new == old


@each_version
@pytest.mark.parametrize(("folder", "record"), [(".", Report), ("conform", Conformance), ("check", Diagnosis)])
def test_a_stored_report_loses_no_field(stored, folder, record):
    content = (stored / folder / "report.json").read_bytes()
    again = msgspec.json.encode(msgspec.json.decode(content, type=record))
    assert holds_all_of(msgspec.json.decode(again), msgspec.json.decode(content))


@each_version
def test_a_stored_finding_of_conform_replays(stored, terminal):
    shutil.copy(stored / "conform" / "subject.txt", terminal.folder / "subject.py")
    [case] = (stored / "conform" / "cases").iterdir()
    assert "wrong" in terminal.run("replay", case, "--subject", "subject.py:update", exits=1)


def test_a_campaign_that_names_a_retired_claim_resumes(terminal):
    folder = terminal.out / "campaigns" / "old"
    shutil.copytree(VERSIONS[0] / "campaigns" / "first" / "shards", folder / "shards")
    for shard in folder.glob("shards/[ce]*"):
        content = shard.read_text("utf-8")
        shard.unlink()
        if shard.name == "contraction-1.json":
            (folder / "shards" / "ref.tail-1.json").write_text(content.replace("contraction", "ref.tail"), "utf-8")
    ids = ["prop18.norm", "ref.tail"]
    (folder / "campaign.json").write_bytes(
        msgspec.json.encode(Campaign(seed=0, duration=0.1, patterns=ids, claims=ids))
    )
    terminal.run("stress", "--resume", "-n", 1, exits=0)
    assert list(terminal.claims) == ["prop18.norm"] and (folder / "shards" / "ref.tail-1.json").exists()
