"""Appendix B.3: the normalized decay norm (202)."""

from riccati_verify.evidence import Restatement

normalized = Restatement(
    "eq202.normalized",
    "C_α times the decay norm is submultiplicative. In that norm the identity has norm C_α, not 1.",
    of=("lem37.product", "lem37.uniform_J"),
    equations=(202,),
)
