"""The trusted checker of proofs. It imports nothing from the rest of the project."""
