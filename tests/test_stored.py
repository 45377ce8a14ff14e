"""Files that earlier releases wrote still open. Each folder of stored/ is one format version, and is never edited."""

import shutil
from pathlib import Path

import msgspec
import pytest

from riccati_verify.evidence.records import Report


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name)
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
