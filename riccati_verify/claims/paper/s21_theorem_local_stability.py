"""Theorem 21: local Riccati stability and localization bias."""

from riccati_verify.evidence import Restatement

from_the_reference_start = Restatement(
    "thm21.bias",
    "From P_0 = P⁰_0 and for small ε, the forecast and analysis covariances and the gain stay within C ε of the "
    "reference flow, in the loc norm and in the decay norm.",
    of=("thm45.loc", "thm45.decay", "thm45.gain_analysis"),
    equations=(91,),
)

stability = Restatement(
    "thm21.stability",
    "The local reference flows stay in one class, on which closed-loop products decay and the start is forgotten. "
    "All constants depend only on the parameters of Assumption 8.",
    of=("thm40.*",),
    equations=(87, 88, 89, 90),
)
