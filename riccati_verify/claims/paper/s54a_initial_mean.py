"""Appendix B.5: the moments (232) of the initial mean error."""

from riccati_verify.evidence import Restatement

initial_mean = Restatement(
    "eq232.initial_mean",
    "The initial mean error has covariance P_0 / N and is independent of the anomalies, so its q-th moment in the "
    "block maximum is at most √2 μ^(q).",
    of=("lem32.mean-law", "prop50.independent", "lem54.moment"),
    equations=(95, 98, 230, 232),
)
