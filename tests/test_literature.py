"""The published results in examples/literature.py hold, and their false variants fall."""

from pathlib import Path

import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim

CATALOGUE = Catalogue(Path(__file__).parents[1] / "examples" / "literature.py")


def test_there_are_a_dozen():
    assert len(CATALOGUE.users) == 12


@pytest.mark.parametrize("id", sorted(CATALOGUE.users))
def test_the_result_holds_and_its_variant_is_refuted(id):
    record = audit_claim(CATALOGUE.all[id], PROFILES["quick"], seed=0, needs_variant=True)
    assert (record.status, record.reason) == ("holds", "")
