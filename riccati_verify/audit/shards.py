"""The shards of a stress campaign, as pytest items."""

import time
from collections.abc import Iterator, Sequence
from itertools import count, filterfalse
from math import ceil
from typing import Any

import msgspec
import pytest

from riccati_strategies import Tape
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.messages import conclude_test
from riccati_verify.audit.recorder import claim_id
from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import Campaign, Shard
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.scripts import with_scripts
from riccati_verify.runner.search import audit_claim, derive_seed
from riccati_verify.runner.stress import stress_claim
from riccati_verify.runner.time_limit import Overdue

_SHARD_SECONDS = 2
_MOST_SHARDS = 4000  # pytest keeps every item in memory, so a long campaign has longer shards instead


class Orders(msgspec.Struct):
    """What the controller tells each worker of a campaign."""

    campaign: Campaign
    seconds: float  # planned for this run; the same for every worker, so that all collect the same shards
    remaining: float  # less for a worker that replaces a lost one
    finished: dict[str, list[int]]
    overdue: list[str]  # claims that passed the time limit, and would only do so again


def plan(claims: Sequence[Claim], orders: Orders, workers: int) -> Iterator[tuple[Claim, int, float]]:
    """List each shard's claim, round and seconds, round by round. No finished round is planned again."""
    done = {claim.id: set(orders.finished.get(claim.id, ())) for claim in claims}
    yield from ((claim, 0, 0) for claim in claims if 0 not in done[claim.id])
    sampled = [claim for claim in claims if claim.family]
    if not sampled:
        return
    each = orders.seconds * workers / len(sampled)
    rounds = max(min(ceil(each / _SHARD_SECONDS), _MOST_SHARDS // len(sampled)), ceil(workers / len(sampled)))
    numbers = {id: filterfalse(taken.__contains__, count(1)) for id, taken in done.items()}
    for _ in range(rounds):
        yield from ((claim, next(numbers[claim.id]), each / rounds) for claim in sampled)


def shard_round(nodeid: str) -> int:
    """The round in the name of a shard, `shard[ID/ROUND]`."""
    return int(nodeid[:-1].rpartition("/")[2])


class ShardItem(pytest.Item):
    def __init__(self, *, worker: "Worker", claim: Claim, round: int, seconds: float, **node: Any) -> None:
        # An id with no path in it is the same on every machine.
        super().__init__(nodeid=f"stress::{node['name']}", **node)
        self.worker, self.claim, self.round, self.seconds = worker, claim, round, seconds

    def runtest(self) -> None:
        if self.claim.id in self.worker.orders.overdue:
            pytest.skip("the claim has passed the time limit")
        campaign = self.worker.orders.campaign
        seed = derive_seed(campaign.seed, self.claim.id, self.round)
        seconds = min(self.seconds, self.worker.deadline - time.monotonic())
        ours = self.claim.id not in self.worker.catalogue.users
        if self.round == 0:
            record = audit_claim(self.claim, PROFILES["quick"], seed, needs_variant=ours)
        elif seconds > 0 or self.round == 1:
            # Every claim is searched once, however short the campaign.
            sizes = Tape(dimension=campaign.dimension, horizon=campaign.horizon)
            record = stress_claim(self.claim, seed, max(seconds, 0), sizes)
        else:
            pytest.skip("the campaign's time is up")
        if record.reason.startswith(Overdue.__name__):
            self.worker.orders.overdue.append(self.claim.id)
        conclude_test(self, record, Shard(round=self.round, record=with_scripts(self.claim, record)))

    def reportinfo(self) -> tuple[str, int, str]:
        return "stress", 0, self.name


class Worker:
    """The plugin of a process that runs a campaign's tests. It replaces the test of each claim by its shards."""

    def __init__(self, catalogue: Catalogue, orders: Orders, workers: int) -> None:
        self.catalogue, self.orders, self.workers = catalogue, orders, workers
        self.deadline = time.monotonic() + orders.remaining

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        ids = self.orders.campaign.claims or [id for item in items if (id := claim_id(item.nodeid))]
        selected = (self.catalogue.all[id] for id in ids if id in self.catalogue.all)
        claims = list(dict.fromkeys(claim for declared in selected for claim in self.catalogue.sources(declared)))
        items[:] = [
            ShardItem.from_parent(session, name=f"shard[{claim.id}/{n}]", worker=self, claim=claim, round=n, seconds=s)
            for claim, n, s in plan(claims, self.orders, self.workers)
        ]
