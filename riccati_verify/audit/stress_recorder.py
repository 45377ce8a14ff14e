"""On the controller: starting or resuming a stress campaign, and storing each shard as it arrives."""

import secrets
import time

import msgspec
import pytest
from filelock import FileLock, Timeout

from riccati_verify.audit.campaign import Store, Totals, digest
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.recorder import Recorder
from riccati_verify.audit.shards import Orders
from riccati_verify.errors import InputError
from riccati_verify.evidence import Restatement
from riccati_verify.evidence.records import Campaign, ClaimRecord, Report, Shard
from riccati_verify.report.files import prepare_folder
from riccati_verify.report.text import stress_progress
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
        self._track(self.campaign.claims)
        asked = catalogue.select(self.campaign.patterns)
        self.restatements = [declared for declared in asked if isinstance(declared, Restatement)]
        self.spent = 0.0
        for shard in self.store.shards():
            self.totals[shard.record.id].add(shard)
            self.spent = max(self.spent, shard.elapsed)
        if self.options.resume and self.options.stress:
            self.campaign.duration = self.spent + self.options.stress
        self.seconds = max(self.campaign.duration - self.spent, 0)
        self.rounds_before = {id: sorted(totals.rounds) for id, totals in self.totals.items()}

    def _create(self) -> Store:
        options = self.options
        campaign = Campaign(
            seed=secrets.randbits(32) if options.seed is None else options.seed,
            duration=options.stress,
            dimension=options.dimension,
            horizon=options.horizon,
            patterns=options.only,
            claims_digest=digest(options.claims),
        )
        return Store.create(options.out, campaign)

    def _resume(self) -> Store:
        options = self.options
        store = Store.latest(options.out, options.seed)
        campaign = store.campaign
        if campaign.claims_digest != digest(options.claims):
            needed = "the same claims file, unchanged, in --claims" if campaign.claims_digest else "no --claims"
            raise InputError(f"resuming this campaign needs {needed}")
        for name in ("dimension", "horizon"):
            if getattr(options, name) not in (None, getattr(campaign, name)):
                raise InputError(f"a campaign keeps its --{name}; leave it out, or start a new campaign")
        if options.only not in ([], campaign.patterns):
            raise InputError("a campaign keeps its claims; leave the patterns out, or start a new campaign")
        return store

    def _track(self, ids: list[str]) -> None:
        for declared in self.catalogue.select(ids) if ids else ():
            self.totals |= {c.id: Totals(c) for c in self.catalogue.sources(declared) if c.id not in self.totals}

    def orders(self) -> Orders:
        remaining = self.seconds - (time.monotonic() - self.clock if self.report else 0)
        return Orders(self.campaign, self.seconds, remaining, self.rounds_before)

    def begin(self, ids: list[str]) -> None:
        self._track(ids)
        if self.totals:
            self.clock = time.monotonic()
            self.campaign.claims = list(self.totals)
            self.store.save()
            self.write()

    def elapsed(self) -> float:
        return self.spent + time.monotonic() - self.clock

    def receive(self, id: str, sent: str) -> None:
        shard = msgspec.json.decode(sent, type=Shard)
        shard.elapsed = round(self.elapsed(), 2)
        self.store.add(shard)
        news = shard.record.status == "violated" != self.totals[id].record().status
        self.totals[id].add(shard)
        if news:
            self.write()

    def pass_over(self, nodeid: str) -> None:
        """A shard that begins after the campaign's time is up leaves nothing undone."""
        self.finished.add(nodeid)

    def lose(self, id: str, reason: str) -> None:
        """The shard is not stored, so the run is incomplete and `--resume` takes it up."""

    def records(self) -> dict[str, ClaimRecord]:
        records = {id: totals.record() for id, totals in self.totals.items()}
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
