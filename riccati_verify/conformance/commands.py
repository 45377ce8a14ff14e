"""What `conform` and `replay` do with a subject named on the command line."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from riccati_verify.conformance.causes import likely_cause
from riccati_verify.conformance.checks import select
from riccati_verify.conformance.findings import describe
from riccati_verify.conformance.isolation import Isolated
from riccati_verify.conformance.output import write_report
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.records import CheckRecord, Finding, Report
from riccati_verify.conformance.search import Examiner
from riccati_verify.conformance.storage import restore
from riccati_verify.conformance.trial import Trial, Verdict
from riccati_verify.evidence.records import CaseFile
from riccati_verify.report.files import now, prepare_folder, versions
from riccati_verify.report.terminal import progress_bar

_MOST_HANGS = 3


def run_conform(
    target: str, promise: Promise, ids: Sequence[str], seed: int, cases: int, timeout: float, out: Path
) -> Report:
    """The report is written even after Ctrl-C, or when the subject keeps hanging."""
    checks, started, start = select(promise.kind, ids), now(), time.monotonic()
    records: list[CheckRecord] = []
    with Isolated(target, promise.kind, timeout) as subject:
        prepare_folder(out)
        examiner = Examiner(subject, target, promise, seed, cases)
        with suppress(KeyboardInterrupt), threadpool_limits(1), progress_bar() as show:
            for check in checks:
                if subject.hangs < _MOST_HANGS:
                    show(len(records) / len(checks), check.id)
                    records.append(examiner.run(check))
    left = [CheckRecord(id=check.id, summary=check.summary, reason="not run") for check in checks[len(records) :]]
    stopped = any(finding.status == "undecided" for record in records for finding in record.findings)
    report = Report(
        subject=target,
        promise=promise,
        started=started,
        versions=versions(),
        seed=seed,
        complete=not (left or stopped),
        seconds=time.monotonic() - start,
        checks=records + left,
    )
    write_report(report, out)
    return report


def replay(saved: CaseFile, target: str, timeout: float) -> tuple[str, Finding]:
    """The check's id, and what the subject does with its case now."""
    check, promise, problem = restore(saved)
    with Isolated(target, promise.kind, timeout, audible=True) as subject:
        outcome = Trial(subject, promise, check.quantities)(problem)
    cause = likely_cause([outcome], promise) if outcome.verdict == Verdict.WRONG else ""
    return check.id, describe(target, check, promise, outcome, cause)
