"""Proposition 23: localized mean estimates."""

from riccati_verify.evidence import Restatement

parts = Restatement(
    "prop23.parts",
    "The moments of the initial mean and the innovations, the split of the gain error, and the closed loop's decay.",
    of=("eq232.*", "lem55.*", "prop56.*", "lem57.*"),
    equations=(97, 98, 99, 100),
)
