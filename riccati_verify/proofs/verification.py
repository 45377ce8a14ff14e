"""From a certificate to a verdict. Every proof that is reported has come through here, from its JSON."""

import time
from collections.abc import Callable

from riccati_verify.evidence import Claim
from riccati_verify.evidence.records import Proof
from riccati_verify.proofs.certificate import Certificate, Part, parts_of
from riccati_verify.proofs.checker.rules import Checker
from riccati_verify.proofs.checker.terms import Rejected, demand
from riccati_verify.proofs.guard import Guard, Mismatch
from riccati_verify.proofs.printing import written
from riccati_verify.proofs.tracer.statement import Statement, trace
from riccati_verify.proofs.tracer.unknowns import Untraceable

_MOST_SETTINGS = 100


class OutOfWork(Exception):
    """The limit on the work for one claim was reached."""


class Budget:
    """Counts work, so that a verdict does not depend on the machine. Processor time is only a backstop."""

    def __init__(self, work: int = 600_000, seconds: float = 20) -> None:
        self.spent, self.work, self._deadline = 0, work, time.process_time() + seconds

    def spend(self, work: int) -> None:
        self.spent += work
        if self.spent > self.work or time.process_time() > self._deadline:
            raise OutOfWork


def check_part(part: Part, statement: Statement, checker: Checker) -> None:
    """Raises Rejected unless the part proves this very statement."""
    demand(set(part.goals) == set(statement.goals), "its goals are not those of the claim")
    demand(set(part.hypotheses) <= set(statement.inputs.facts), "its hypotheses are not those of the claim's family")
    demand(all(fact.kind == "invertible" and fact in statement.goals for fact in part.assumed), "it assumes too much")
    try:
        proved = checker.proved({*part.hypotheses, *part.assumed}, part.steps)
    except (TypeError, IndexError, RecursionError) as error:
        raise Rejected("a step has the wrong parts, or is nested too deep") from error
    demand(set(part.goals) <= proved, "its steps do not reach its goals")


def verified(claim: Claim, certificate: Certificate, checker: Checker, guard: Guard) -> Proof:
    """What the certificate proves of the claim, traced anew. It may raise Rejected, Untraceable or Mismatch."""
    extent, parts = certificate.extent, parts_of(certificate)
    ranges = [ends for ends in (extent.t, extent.J, extent.N) if ends]
    demand(all(0 <= high - low < _MOST_SETTINGS for low, high in ranges), "its extent is empty or too large")
    demand((extent.J or (1,))[0] >= 1 and (extent.N or (2,))[0] >= 2, "its extent has J < 1 or N < 2")
    demand(len(parts) == len(extent.settings()) <= _MOST_SETTINGS, "it needs one part for each setting of its extent")
    statements = [trace(claim, guard.taken, setting) for setting in extent.settings()]
    demand(any(statement.sides for statement in statements), "the claim states nothing within its extent")
    for part, statement in zip(parts, statements, strict=True):
        check_part(part, statement, checker)
    guard.check(statements)
    assumed = dict.fromkeys(
        f"assuming that {written(fact.terms[0])} is invertible" for p in parts for fact in p.assumed
    )
    limits = [*extent.limits(), *list(assumed)[:3], *[f"and {len(assumed) - 3} more inverses"] * (len(assumed) > 3)]
    hypotheses = statements[-1].inputs.words + [f"t ≥ {extent.least}"] * (extent.least > 0 and not extent.t)
    return Proof(status="bounded" if limits else "proved", hypotheses=hypotheses, limits=limits)


def recheck(claim: Claim, certificate: Certificate) -> Proof:
    """What a certificate proves of the claim as it is written now; `not-proved` says why it proves nothing."""
    if not (guard := guard_of(claim)):
        return Proof(status="not-proved", reason="the claim's family states no hypotheses on its inputs")
    return unless_it_fails(lambda: verified(claim, certificate, Checker(Budget(work=5_000_000).spend), guard))


def guard_of(claim: Claim) -> Guard | None:
    """None unless the claim's family has a hypothesis for every input that the claim takes."""
    if not (claim.family and claim.family.hypotheses):
        return None
    guard = Guard(claim, claim.family)
    return guard if set(guard.taken) <= set(claim.family.hypotheses) else None


def unless_it_fails(prove: Callable[[], Proof]) -> Proof:
    try:
        return prove()
    except Rejected as error:
        reason = f"the checker refuses the proof: {error}"
    except Mismatch as error:
        reason = str(error)
    except Untraceable as error:
        reason = error.reason
    except (OutOfWork, RecursionError):
        reason = "the proof would take more work than is allowed"
    return Proof(status="not-proved", reason=reason)
