"""Remark 15: sharper estimates."""

from riccati_verify.evidence import Restatement

sharper = Restatement(
    "rem15.sharper",
    "The sharper estimate (105) keeps the initial mean, the gain error and the innovations apart.",
    of=("thm14.bound",),
    equations=(105,),
)
