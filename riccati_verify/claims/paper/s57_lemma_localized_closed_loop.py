"""Lemma 57: localized closed-loop stability."""

from riccati_verify.arithmetic import Matrix, Scalar, matrix, stack
from riccati_verify.claims.cases.ensembles import (
    SAMPLING_ALONE,
    SATURATED,
    CertifiedEnsemble,
    certified_ensembles,
    chain_of,
    pinned_chain,
)
from riccati_verify.claims.cases.weak_coupling import Starts
from riccati_verify.evidence import AtMost, claim
from riccati_verify.theory.blocks import loc_norm
from riccati_verify.theory.localized import BlockModel


@claim(
    "lem57.stability",
    equations=(100, 239),
    kind="bound",
    constant="ours",
    cases=certified_ensembles(),
    pinned=[SAMPLING_ALONE, pinned_chain(chain_of(2), 2, fraction=1, offset=0), SATURATED],
    stacked=True,
)
def closed_loop_products(
    model: BlockModel, t: int, starts: Starts, fraction: Scalar, offset: Scalar, tilt: Matrix, correlation: Matrix
) -> AtMost:
    """Products of consecutive factors A (I - K^(N,loc)_s H) decay geometrically in the loc norm, under a Gronwall bound
    that is the same for all J and N."""
    setup = CertifiedEnsemble(model, t, starts, fraction, offset, tilt, correlation)
    A, bounds = setup.model.A, setup.accuracy
    factors = A @ (model.identity - setup.run.gains @ model.H)

    def largest(factors: Matrix) -> list[Scalar]:
        products, norms = factors, []
        for n in range(1, t + 1):
            norms.append(loc_norm(products, model.states).max(axis=0))
            products = matrix(factors.entries[n:]) @ matrix(products.entries[:-1])
        return norms

    u = bounds.ensemble.products(t)[1:]
    return AtMost(
        largest(factors),
        u,
        unlike={
            "A for the closed loop": lambda: AtMost(largest(stack([A] * (t + 1))), u),
            "the bound of the reference flow": lambda: bounds.reference.betas(t)[1:],
        },
    )
