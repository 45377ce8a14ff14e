"""Proposition 22: localized covariance initialization and stability."""

from riccati_verify.evidence import Restatement

on_the_event = Restatement(
    "prop22.covariance",
    "With probability 1 - δ the local covariances and gains stay within C ρ^t Δ_(N,loc)(δ) + C ε of the reference.",
    of=("prop50.event", "prop50.blocks", "cor52.entry", "thm51.*"),
    equations=(93, 94),
)
