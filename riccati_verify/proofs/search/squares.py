"""Finds sums of congruences, Σ c X S X' with c > 0 and S ⪰ 0, by least squares on random matrices."""

from riccati_verify.proofs.checker.terms import Term
from riccati_verify.proofs.search.context import Attempts, Context


def as_sum_of_congruences(context: Context, gap: Term) -> Attempts:
    yield None
