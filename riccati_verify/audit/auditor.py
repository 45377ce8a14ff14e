"""Running one claim of an audit: the search, the proof, and a script for each counterexample."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.evidence import Claim, Declaration
from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.proofs.prover import with_proof
from riccati_verify.report.files import file_stem, write_atomically
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.scripts import with_scripts
from riccati_verify.runner.search import audit_claim
from riccati_verify.runner.summary import inherit


@dataclass
class Auditor:
    """Runs claims in one worker. The workers share finished records through the folder `scratch`."""

    catalogue: Catalogue
    profile: str
    seed: int
    scratch: Path

    def record(self, declared: Declaration) -> ClaimRecord:
        if not isinstance(declared, Claim):
            sources = [self.record(claim) for claim in self.catalogue.sources(declared)]
            record = inherit(declared, sources)
            record.findings = [finding for source in sources for finding in source.findings]
            return record
        stored = self.scratch / f"claim-{file_stem(declared.id)}.json"
        if stored.exists():
            return msgspec.json.decode(stored.read_bytes(), type=ClaimRecord)
        ours = declared.id not in self.catalogue.users
        record = audit_claim(declared, PROFILES[self.profile], self.seed, needs_variant=ours)
        record = with_scripts(declared, with_proof(declared, record))
        write_atomically(stored, msgspec.json.encode(record))
        return record
