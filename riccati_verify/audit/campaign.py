"""A stress campaign on disk, and the sum of its shards."""

import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from riccati_verify.errors import InputError
from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import Campaign, ClaimRecord, Shard
from riccati_verify.report.audit_files import write_case_files
from riccati_verify.report.files import file_stem, now, write_json
from riccati_verify.runner.case_files import to_case
from riccati_verify.runner.inputs import bulk
from riccati_verify.runner.summary import blank_record, combine

Stored = TypeVar("Stored", Campaign, Shard)


def digests(claims_file: Path | None) -> list[str | None]:
    """The checksum of the file with Unix line ends, and then those that 0.2.0 may have stored for the same text."""
    if claims_file is None:
        return [None]
    content = claims_file.read_bytes()
    unix = content.replace(b"\r\n", b"\n")
    return [sha256(text).hexdigest() for text in (unix, unix.replace(b"\n", b"\r\n"), content)]


class Store:
    """A campaign's folder under `out`: its settings, and one file for each finished shard."""

    def __init__(self, out: Path, folder: Path, campaign: Campaign) -> None:
        self.out, self.folder, self.campaign = out, folder, campaign

    @classmethod
    def create(cls, out: Path, campaign: Campaign) -> "Store":
        (out / "campaigns").mkdir(exist_ok=True)
        stamp = now()[:19].replace(":", "")
        return cls(out, Path(tempfile.mkdtemp(prefix=f"{stamp}-", dir=out / "campaigns")), campaign)

    @classmethod
    def latest(cls, out: Path, seed: int | None = None) -> "Store":
        paths = sorted(out.glob("campaigns/*/campaign.json"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
        for path in paths:
            if seed in (None, (campaign := _read(path, Campaign)).seed):
                return cls(out, path.parent, campaign)
        raise InputError(f"there is no campaign{'' if seed is None else f' with seed {seed}'} to resume in {out}")

    def save(self) -> None:
        write_json(self.folder / "campaign.json", self.campaign)

    def add(self, shard: Shard) -> None:
        write_case_files(shard.record, self.out)
        write_json(self.folder / "shards" / f"{file_stem(shard.record.id)}-{shard.round}.json", shard)

    def shards(self) -> Iterator[Shard]:
        return (_read(path, Shard) for path in sorted(self.folder.glob("shards/[!.]*.json")))


def _read(path: Path, kind: type[Stored]) -> Stored:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


class Totals:
    """The running sum of one claim's shards. The shards themselves are not kept, so memory does not grow."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.rounds: set[int] = set()
        self.searched = 0
        self._sum: ClaimRecord | None = None

    def add(self, shard: Shard) -> None:
        self.rounds.add(shard.round)
        self.searched += shard.record.cases if shard.round else 0
        self._sum = combine(blank_record(self.claim), [shard.record, self._sum] if self._sum else [shard.record])
        # The report shows the simplest counterexample; `case_files` lists them all.
        violations = [finding for finding in self._sum.findings if finding.case.variant is None]
        if len(violations) > 1:
            simplest = min(violations, key=lambda finding: bulk(to_case(finding.case)))
            self._sum.findings = [f for f in self._sum.findings if f is simplest or f.case.variant]

    def record(self) -> ClaimRecord:
        record = msgspec.structs.replace(self._sum) if self._sum else blank_record(self.claim)
        if record.status in ("holds", "corrected"):
            if 0 not in self.rounds or (self.claim.family and len(self.rounds) == 1):
                record.status, record.reason = "not-run", "its first shards did not finish"
            elif self.claim.family and not self.searched:
                record.status, record.reason = "undecided", "the search decided no case at this size"
        return record
