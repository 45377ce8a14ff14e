"""Theorem 40: uniform block-local Riccati estimates."""

from riccati_verify.evidence import Restatement

classes = Restatement(
    "thm40.classes",
    "Each local reference flow stays in one covariance class, and so does every flow that starts in that class. "
    "The widest class among the kinds of block serves every J.",
    of=("thm19.invariant-class",),
    equations=(87, 180, 181),
)

closed_loop_products = Restatement(
    "thm40.closed_loop",
    "In each block, the product of the closed-loop factors from time s to t has norm at most C_B ρ_B^(t-s). "
    "The largest C_B and ρ_B among the kinds of block serve every J.",
    of=("thm19.closed-loop",),
    equations=(89, 182),
)

forgetting = Restatement(
    "thm40.forgetting",
    "In each block, the distance between two flows shrinks from time s to t by the factor C_B² ρ_B^(2(t-s)).",
    of=("thm19.forgetting",),
    equations=(90, 183, 184),
)
