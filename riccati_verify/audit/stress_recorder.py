"""On the controller: starting or resuming a stress campaign, and storing each shard as it arrives."""

import secrets
import time
from contextlib import suppress

import msgspec
import pytest
from filelock import FileLock, Timeout

from riccati_verify.audit.campaign import Store, Totals, digests
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.recorder import Recorder
from riccati_verify.audit.shards import Orders, shard_round
from riccati_verify.claims.stored import RETIRED
from riccati_verify.errors import InputError
from riccati_verify.evidence import Declaration, Restatement
from riccati_verify.evidence.records import Campaign, ClaimRecord, Report, Shard
from riccati_verify.report.files import prepare_folder
from riccati_verify.report.text import stress_progress
from riccati_verify.runner.building import refuse_ignored_sizes
from riccati_verify.runner.summary import inherit


class StressRecorder(Recorder):
    def __init__(self, config: pytest.Config, catalogue: Catalogue) -> None:
        super().__init__(config, catalogue)
        prepare_folder(self.options.out)
        lock = FileLock(self.options.out / ".stress.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"another campaign is running in {self.options.out}; give this one its own --out"
            ) from None
        config.add_cleanup(lock.release)
        self.totals: dict[str, Totals] = {}
        self.store = self._resume() if self.options.resume else self._create()
        self.campaign, self.seed = self.store.campaign, self.store.campaign.seed
        self.overdue: dict[str, str] = {}  # the watchdog's complaint, by claim
        self.lost: dict[str, str] = {}
        self._track([id for id in self.campaign.claims if id not in RETIRED])
        if self.campaign.claims and not self.totals:
            raise InputError(f"the claims of this campaign have all been retired: {', '.join(self.campaign.claims)}")
        self.restatements = [declared for declared in self._asked() if isinstance(declared, Restatement)]
        self.spent = 0.0
        for shard in self.store.shards():
            if shard.record.id not in RETIRED:
                self.totals[shard.record.id].add(shard)
            self.spent = max(self.spent, shard.elapsed)
        if self.options.resume and self.options.stress:
            self.campaign.duration = self.spent + self.options.stress
        self.seconds = max(self.campaign.duration - self.spent, 0)
        self.rounds_before = {id: sorted(totals.rounds) for id, totals in self.totals.items()}

    def _create(self) -> Store:
        options = self.options
        searched = [
            claim for declared in self.catalogue.select(options.only) for claim in self.catalogue.sources(declared)
        ]
        refuse_ignored_sizes(searched, options.dimension, options.horizon)
        campaign = Campaign(
            seed=secrets.randbits(32) if options.seed is None else options.seed,
            duration=options.stress,
            dimension=options.dimension,
            horizon=options.horizon,
            patterns=options.only,
            claims_digest=digests(options.claims)[0],
        )
        return Store.create(options.out, campaign)

    def _resume(self) -> Store:
        options = self.options
        store = Store.latest(options.out, options.seed)
        campaign = store.campaign
        if campaign.claims_digest not in digests(options.claims):
            needed = "the same claims file, unchanged, in --claims" if campaign.claims_digest else "no --claims"
            raise InputError(f"resuming this campaign needs {needed}")
        for name in ("dimension", "horizon"):
            if getattr(options, name) not in (None, getattr(campaign, name)):
                raise InputError(f"a campaign keeps its --{name}; leave it out, or start a new campaign")
        if options.only not in ([], campaign.patterns):
            raise InputError("a campaign keeps its claims; leave the patterns out, or start a new campaign")
        return store

    def _asked(self) -> list[Declaration]:
        """The claims that the campaign's patterns match today. One may have named only claims that are now retired."""
        asked = [] if self.campaign.patterns else self.catalogue.select()
        for pattern in self.campaign.patterns:
            with suppress(InputError):
                asked += self.catalogue.select([pattern])
        return asked

    def _track(self, ids: list[str]) -> None:
        for declared in self.catalogue.select(ids) if ids else ():
            self.totals |= {c.id: Totals(c) for c in self.catalogue.sources(declared) if c.id not in self.totals}

    def orders(self) -> Orders:
        remaining = self.seconds - (time.monotonic() - self.clock if self.report else 0)
        return Orders(self.campaign, self.seconds, remaining, self.rounds_before, list(self.overdue))

    def begin(self, ids: list[str]) -> None:
        self._track(ids)
        if self.totals:
            self.clock = time.monotonic()
            self.campaign.claims = self.campaign.claims or list(self.totals)
            self.store.save()
            self.write()

    def elapsed(self) -> float:
        return self.spent + time.monotonic() - self.clock

    def keep_early(self, nodeid: str, record: ClaimRecord) -> None:
        """Store it as its shard, until the finished shard replaces it. So a resumed campaign has it too."""
        self.store.add(Shard(round=shard_round(nodeid), elapsed=round(self.elapsed(), 2), record=record))
        if self.totals[record.id].record().status != "violated":
            self.write()

    def receive(self, id: str, sent: str) -> None:
        shard = msgspec.json.decode(sent, type=Shard)
        shard.elapsed = round(self.elapsed(), 2)
        self.store.add(shard)
        news = shard.record.status == "violated" != self.totals[id].record().status
        self.totals[id].add(shard)
        if news:
            self.write()

    def pass_over(self, nodeid: str) -> None:
        """Count a skipped shard as finished: the campaign's time was up, or its claim had passed the time limit."""
        self.finished.add(nodeid)

    def lose(self, id: str, reason: str, *, overdue: bool) -> None:
        """The shard is not stored, so the run is incomplete and `--resume` takes it up."""
        (self.overdue if overdue else self.lost)[id] = reason

    def records(self) -> dict[str, ClaimRecord]:
        records = {id: totals.record() for id, totals in self.totals.items()}
        for id, record in records.items():
            if id in self.overdue and record.status != "violated":
                record.status, record.reason = "error", self.overdue[id]
            elif id in self.lost and record.status in ("holds", "corrected", "not-run"):
                record.reason = f"a shard was lost: {self.lost[id]}"
        for declared in self.restatements:
            sources = [claim.id for claim in self.catalogue.sources(declared)]
            if all(id in records for id in sources):
                records[declared.id] = inherit(declared, [records[id] for id in sources])
        return records

    def progress(self) -> tuple[float, str]:
        records = [totals.record() for totals in self.totals.values()]
        return self.elapsed() / max(self.campaign.duration, 1e-9), stress_progress(records, self.elapsed())

    def summarize(self) -> Report:
        report = super().summarize()
        report.mode, report.profile, report.seconds = "stress", "stress", round(self.elapsed(), 2)
        report.dimension, report.horizon = self.campaign.dimension, self.campaign.horizon
        return report
