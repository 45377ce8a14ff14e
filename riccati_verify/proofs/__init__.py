"""Proofs of identities and Loewner inequalities for every dimension and time; see docs/proofs.md."""
