"""The audit: one test for each claim id."""

from riccati_verify.audit.suite import test_claim

__all__ = ["test_claim"]
