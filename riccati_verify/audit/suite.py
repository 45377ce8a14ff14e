"""The audit as a pytest suite: the plugin gives this test one run for each claim."""

import msgspec
import pytest

from riccati_verify.audit.auditor import Auditor
from riccati_verify.evidence import Declaration
from riccati_verify.report.text import explain


def test_claim(declared: Declaration, auditor: Auditor, request: pytest.FixtureRequest) -> None:
    record = auditor.record(declared)
    # One JSON string, since xdist cannot send NumPy scalars to the controller.
    request.node.user_properties.append(("record", msgspec.json.encode(record).decode()))
    if record.status not in ("holds", "corrected"):
        options = request.config.option
        pytest.fail(explain(record, options.out, options.claims), pytrace=False)
