"""The attempt to prove one claim: in full if possible, and otherwise up to some t, J or N."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby

from msgspec.structs import replace

from riccati_strategies import AnyBlockModel, AnySystem, AnyTime
from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import ClaimRecord, Proof
from riccati_verify.proofs.certificate import Extent, Part, decoded, encoded
from riccati_verify.proofs.checker.rules import Checker
from riccati_verify.proofs.checker.terms import Rejected
from riccati_verify.proofs.guard import Guard
from riccati_verify.proofs.search.goals import NoProof, Search
from riccati_verify.proofs.tracer.statement import Statement, trace
from riccati_verify.proofs.tracer.unknowns import Untraceable
from riccati_verify.proofs.verification import Budget, OutOfWork, check_part, guard_of, unless_it_fails, verified
from riccati_verify.report.files import file_stem
from riccati_verify.runner.time_limit import time_limit

_MORE_TIMES, _MOST_BLOCKS, _MOST_MEMBERS = 4, 3, 4
_ENOUGH = 30_000  # once a bounded proof has taken this much work, it goes to no later time


@dataclass
class Attempted:
    """`proved_variants` are the false variants that were proved too, within the same limits. There should be none."""

    proof: Proof | None
    proved_variants: list[str]


def with_proof(claim: Claim, record: ClaimRecord) -> ClaimRecord:
    """The record of an audit, with the attempt to prove its claim. A proved false variant makes it an error."""
    if record.status in ("violated", "error", "not-run"):
        return record
    try:
        with time_limit(f"the proof of {claim.id}"):
            outcome = prove(claim)
    except Exception as error:  # the sampled verdict stands, whatever becomes of the proof
        record.proof = Proof(status="not-proved", reason=f"the attempt ended in {type(error).__name__}: {error}")
        return record
    record.proof = outcome.proof
    refuted = {variant.name for variant in record.false_variants if variant.refuted}
    bounded = outcome.proof is not None and outcome.proof.status == "bounded"
    # Beyond the limits of a bounded proof, a variant may well fail.
    if names := [name for name in outcome.proved_variants if not (bounded and name in refuted)]:
        record.status, record.reason = "error", f"false variant proved: {', '.join(names)}"
        record.proof = Proof(status="not-proved", reason="a false variant was proved as well")
    return record


@contextmanager
def _without_collections() -> Iterator[None]:
    """Series are many small dictionaries, and collecting garbage among them would take a sixth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def prove(claim: Claim) -> Attempted:
    """The proof is None if there was nothing to attempt: no hypotheses are stated, or it is a bound on numbers."""
    if claim.kind in ("probability", "rate") or not (guard := guard_of(claim)):
        return Attempted(None, [])
    attempt = _Attempt(claim, guard)
    proof = unless_it_fails(attempt.proof)
    if attempt.is_numerical and claim.kind != "identity":
        return Attempted(None, [])
    return Attempted(proof, attempt.proved_variants(proof))


class _Attempt:
    def __init__(self, claim: Claim, guard: Guard) -> None:
        self._claim, self._guard, self._budget = claim, guard, Budget()
        self._checker = Checker(lambda work: self._budget.spend(work))
        self._stated = list(claim.family.hypotheses.values()) if claim.family else []
        self._searches: list[tuple[Statement, Search]] = []
        self.is_numerical = False

    def proof(self) -> Proof:
        extent = Extent()
        lacks: list[str | None]
        while True:
            try:
                extent, parts = self._parts(extent)
                break
            except Untraceable as error:
                self.is_numerical, reason, lacks = error.lack == "numbers", error.reason, [error.lack]
            except NoProof as error:
                timed = self._searches[-1][0].depends_on_time
                reason, lacks = error.reason, ["least", "splitting", "J"] if error.doubted else ["t"] * timed
            if not (narrower := next(filter(None, (self._narrowed(extent, lack) for lack in lacks)), None)):
                return Proof(status="not-proved", reason=reason)
            extent = narrower
        text = encoded(self._claim.id, extent, parts)
        proof = verified(self._claim, decoded(text), self._checker, self._guard)
        proof.certificate = f"proofs/{file_stem(self._claim.id)}-{sha256(text).hexdigest()[:10]}.json"
        proof.text = text.decode()
        return proof

    def _narrowed(self, extent: Extent, lack: str | None) -> Extent | None:
        """The extent with more known about the inputs, if that is possible."""
        least = max((kind.least for kind in self._stated if isinstance(kind, AnyTime)), default=0)
        fewest = max((kind.min_J for kind in self._stated if isinstance(kind, AnyBlockModel)), default=0)
        has_systems = extent.J or any(isinstance(kind, AnySystem) for kind in self._stated)
        match lack:
            case "t" | "least" if not extent.t and extent.least < least <= _MORE_TIMES:
                return replace(extent, least=least)
            case "t" if not extent.t and least < 100:
                return replace(extent, t=(least, max(_MORE_TIMES, least + 1)), least=0)
            case "J" if not extent.J and 0 < fewest <= _MOST_BLOCKS:
                return replace(extent, J=(fewest, _MOST_BLOCKS))
            case "N" if not extent.N:
                return replace(extent, N=(2, _MOST_MEMBERS))
            case "splitting" if not extent.split and has_systems:
                return replace(extent, split=True)
            case "coupling" if not extent.epsilon:
                return replace(extent, epsilon=True)
        return None

    def _parts(self, extent: Extent) -> tuple[Extent, list[Part]]:
        """A proof for each setting. If work runs short after two times or more, the extent ends there."""
        parts: list[Part] = []
        self._searches = []
        if extent.t and extent.J:  # each time costs several times the last
            extent = replace(extent, J=(extent.J[0], max(extent.J[0], 2)))
        for t, settings in groupby(extent.settings(), lambda setting: setting.t):
            shorter = t is not None and extent.t and t >= extent.t[0] + 2 and replace(extent, t=(extent.t[0], t - 1))
            try:
                if shorter and self._budget.spent > _ENOUGH:
                    raise OutOfWork
                parts += [self._part(trace(self._claim, self._guard.taken, setting)) for setting in settings]
            except OutOfWork:
                if not shorter:
                    raise
                self._searches, self._budget = self._searches[: len(parts)], Budget()
                return shorter, parts
        return extent, parts

    def _part(self, statement: Statement) -> Part:
        self._searches.append((statement, search := Search(statement, lambda work: self._budget.spend(work))))
        try:
            return self._checked(statement, search)
        except Rejected as error:
            raise NoProof(f"the checker refuses the likeliest proof: {error}") from None

    def _checked(self, statement: Statement, search: Search, *, insist: bool = False) -> Part:
        steps, assumed = search.derivation(statement.goals, insist=insist)
        hypotheses = [step.fact for step in steps if step.rule == "hypothesis" and step.fact not in assumed]
        check_part(part := Part(hypotheses, assumed, list(statement.goals), steps), statement, self._checker)
        return part

    def proved_variants(self, proof: Proof) -> list[str]:
        """Each false variant goes the same way as the claim, and to the checker even where it seems false."""
        searches = self._searches
        if proof.status == "not-proved":  # there are no limits to go by, and a variant may hold for a small t or J
            searches = [(statement, search) for statement, search in searches if statement.setting[:3] == (None,) * 3]

        def is_proved(name: str) -> bool:
            self._budget = Budget(work=150_000)
            try:
                for statement, search in searches:
                    if name in statement.variants:
                        self._checked(statement.variant(name), search, insist=True)
            except (Untraceable, NoProof, Rejected, OutOfWork, RecursionError):
                return False
            return True

        return list(filter(is_proved, {name: None for statement, _ in searches for name in statement.variants}))
