"""What a worker sends to the controller. It travels on pytest's reports, as JSON: xdist cannot send NumPy's numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

import msgspec
import pytest

from riccati_verify.evidence.records import ClaimRecord, Finding, Shard
from riccati_verify.report.quoting import printable
from riccati_verify.report.text import explain
from riccati_verify.runner.announcements import listening

Subject: TypeAlias = Literal["record", "early finding"]


def conclude_test(item: pytest.Item, record: ClaimRecord, message: ClaimRecord | Shard) -> None:
    """Send the message, and fail the test unless its record holds or is corrected."""
    item.user_properties.append(("record", msgspec.json.encode(message).decode()))
    if record.status not in ("holds", "corrected"):
        options = item.config.option
        pytest.fail(printable(explain(record, options.out, options.claims)), pytrace=False)


@contextmanager
def sending_first_violation(item: pytest.Item) -> Iterator[None]:
    """Send a violation at once. Shrinking it takes seconds, and the process may not live that long."""
    sent = False

    def send(finding: Finding) -> None:
        nonlocal sent
        if finding.case.variant is None and not sent:
            sent, properties = True, [("early finding", msgspec.json.encode(finding).decode())]
            # pytest neither shows nor counts a set-up that passed.
            report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, "setup", (), 0, 0, 0, properties)
            item.ihook.pytest_runtest_logreport(report=report)

    with listening(send):
        yield


def take(report: pytest.TestReport, subject: Subject) -> str | None:
    """Remove the message from the report, or pytest would copy it into JUnit XML, whose schema has no place for it."""
    message = dict(report.user_properties).get(subject)
    report.user_properties = [pair for pair in report.user_properties if pair[0] != subject]
    return None if message is None else str(message)
