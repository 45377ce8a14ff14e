"""What `conform` and `replay` do with a subject named on the command line."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from riccati_verify.conformance import CASES
from riccati_verify.conformance.kinds import kind_of
from riccati_verify.conformance.output import write_report
from riccati_verify.conformance.promise import Promise
from riccati_verify.conformance.ranges import shown_range
from riccati_verify.conformance.records import CheckRecord, ConformFinding, ConformReport
from riccati_verify.conformance.search import Examiner
from riccati_verify.conformance.storage import restore
from riccati_verify.conformance.subjects.process import IsolatedSubject, Target
from riccati_verify.evidence.records import CaseFile
from riccati_verify.report.files import ReportFolder, now, versions
from riccati_verify.report.quoting import printable
from riccati_verify.report.terminal import progress_bar

_MOST_HANGS = 3


def run_conform(
    target: Target, promise: Promise, ids: Sequence[str], seed: int, cases: int, timeout: float, out: Path
) -> ConformReport:
    """The report is written even after Ctrl-C, or when the subject keeps hanging."""
    kind = kind_of(promise)
    checks, started, start = kind.select(ids), now(), time.monotonic()
    finished = False
    with IsolatedSubject(target, kind.signature, timeout) as subject:
        folder = ReportFolder(out, ["report.html"])
        examiner = Examiner(subject, target, kind, seed, cases)
        with suppress(KeyboardInterrupt), threadpool_limits(1), progress_bar() as show:
            for done, check in enumerate(checks):
                if subject.hangs < _MOST_HANGS:
                    show(done / len(checks), check.id)
                    examiner.run(check)
            finished = True
    records = examiner.records
    left = [CheckRecord(id=check.id, summary=check.summary, reason="not run") for check in checks[len(records) :]]
    stopped = any(finding.status == "undecided" for record in records for finding in record.findings)
    report = ConformReport(
        subject=printable(str(target)),
        promise=promise,
        started=started,
        versions=versions(),
        seed=seed,
        complete=finished and not (left or stopped),
        seconds=time.monotonic() - start,
        checks=records + left,
        ranges=[] if examiner.is_broken else [shown_range(*pair) for pair in examiner.hardness.items()],
        remarks=sorted(examiner.remarks),
    )
    write_report(report, folder, target)
    return report


def replay(saved: CaseFile, target: Target, timeout: float) -> tuple[str, ConformFinding, Promise]:
    """The check's id, what the subject does with its case now, and what it had declared."""
    check, kind, problem = restore(saved)
    with IsolatedSubject(target, kind.signature, timeout, audible=True) as subject, threadpool_limits(1):
        return check.id, Examiner(subject, target, kind, 0, CASES).replay(check, problem), kind.promise
