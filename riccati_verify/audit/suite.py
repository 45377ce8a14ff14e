"""The audit as a pytest suite: the plugin gives this test one run for each claim."""

import pytest

from riccati_verify.audit.auditor import Auditor
from riccati_verify.audit.messages import conclude_test
from riccati_verify.evidence import Declaration


def test_claim(declared: Declaration, auditor: Auditor, request: pytest.FixtureRequest) -> None:
    record = auditor.record(declared)
    conclude_test(request.node, record, record)
