"""Declaring claims, the evidence that they return, its judge, and the records of a run."""

from riccati_verify.evidence.arithmetics import EXACT, HIGH_PRECISION, RATIONAL, ROUNDED
from riccati_verify.evidence.declaration import Claim, Correction, Declaration, Restatement, claim
from riccati_verify.evidence.rates import SampledSlope, Slope
from riccati_verify.evidence.relations import AtMost, Equal, Evidence, Loewner, Skipped, Unresolved, require
from riccati_verify.evidence.statistics import OnAverage, Rarely

__all__ = [
    "EXACT",
    "HIGH_PRECISION",
    "RATIONAL",
    "ROUNDED",
    "AtMost",
    "Claim",
    "Correction",
    "Declaration",
    "Equal",
    "Evidence",
    "Loewner",
    "OnAverage",
    "Rarely",
    "Restatement",
    "SampledSlope",
    "Skipped",
    "Slope",
    "Unresolved",
    "claim",
    "require",
]
