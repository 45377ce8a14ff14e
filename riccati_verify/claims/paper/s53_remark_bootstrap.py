"""Remark 53: exact empirical recursion."""

from riccati_verify.evidence import Restatement

bootstrap = Restatement(
    "rem53.bootstrap",
    "The ensemble's blocks stay in the stable class without that being assumed: a small start and coupling suffice.",
    of=("thm51.invariance",),
)
