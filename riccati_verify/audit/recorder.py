"""On the controller: gathering the workers' records into a report."""

import ast
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.messages import take
from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence.records import ClaimRecord, Finding, Report
from riccati_verify.report.audit_files import AUDIT_FILES, write_report
from riccati_verify.report.files import ReportFolder, now, versions
from riccati_verify.report.outline import statements
from riccati_verify.report.quoting import printable, shell_command
from riccati_verify.report.text import verdict
from riccati_verify.runner.summary import blank_record, combine

SCRATCH = pytest.StashKey[Path]()  # a folder that the controller and its local workers share
UNFINISHED = 3


def claim_id(nodeid: str) -> str | None:
    """The claim that a test or a shard checks, or None for any other test."""
    test, _, parameter = nodeid.rpartition("::")[2].partition("[")
    return parameter[:-1].partition("/")[0] if test in ("test_claim", "shard") else None


def watchdog_note(scratch: Path, worker: str) -> Path:
    """Where a worker's watchdog says why it ended that worker."""
    return scratch / f"{worker}.overdue"


def _title(claims_file: Path | None) -> str:
    """The first line of the file's docstring."""
    docstring = ast.get_docstring(ast.parse(claims_file.read_bytes())) if claims_file else None
    return printable(docstring or "").partition("\n")[0].removesuffix(".")


class Recorder:
    """Records an audit. The report is written as incomplete before the work, and again with each new violation."""

    def __init__(self, config: pytest.Config, catalogue: Catalogue) -> None:
        self.config, self.options, self.catalogue = config, config.option, catalogue
        self.seed: int = self.options.seed or 0
        self.started, self.clock = now(), time.monotonic()
        self.title = _title(self.options.claims)
        self.planned: set[str] = set()
        self.finished: set[str] = set()
        self.report: Report | None = None
        self.failure: InputError | Unfinished | None = None  # why the results could not be written
        self._folder: ReportFolder | None = None
        self._records: dict[str, ClaimRecord] = {}
        self._early: dict[str, ClaimRecord] = {}  # violations from tests that have not finished, by test
        self._drafts: set[str] = set()  # the case files that were written for those
        self._other_tests_failed = False
        self._checks: dict[str, set[str]] = defaultdict(set)  # all the claims on each part of the paper
        for id, declared in catalogue.all.items():
            if declared.place.role == "paper":
                self._checks[catalogue.part_of_paper(id)].add(id)

    def open_folder(self) -> ReportFolder:
        if self._folder is None:
            unfinished = msgspec.structs.replace(self.summarize(), complete=False)
            self._folder = ReportFolder(self.options.out, AUDIT_FILES, filter(None, [self.options.claims]), unfinished)
        return self._folder

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.pytest_xdist_node_collection_finished([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        claims = {nodeid: id for nodeid in ids if (id := claim_id(nodeid)) and id in self.catalogue.all}
        if self.report is None and not self.options.collectonly:
            self.planned = set(claims)
            with self._stopping_on_failure():
                self.begin(list(dict.fromkeys(claims.values())))

    def begin(self, ids: list[str]) -> None:
        if ids:
            self._records = {id: blank_record(self.catalogue.all[id]) for id in ids}
            self.write()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        id = claim_id(report.nodeid)
        if id is None or report.nodeid not in self.planned:
            self._other_tests_failed |= report.failed
            return
        record, finding = take(report, "record"), take(report, "early finding")
        with self._stopping_on_failure():
            if report.when == "teardown":
                return
            if finding:
                self._receive_early(id, report.nodeid, msgspec.json.decode(finding, type=Finding))
            elif record:
                self.finished.add(report.nodeid)
                self._early.pop(report.nodeid, None)
                self.receive(id, record)
            elif report.skipped:
                self.pass_over(report.nodeid)
            elif report.failed:
                overdue = self._overdue(report)
                self.lose(id, overdue or str(report.longrepr).splitlines()[-1], overdue=bool(overdue))

    def _overdue(self, report: pytest.TestReport) -> str:
        """The complaint of the watchdog, if it ended the worker that ran this test."""
        if worker := getattr(report, "node", None):
            note = watchdog_note(self.config.stash[SCRATCH], worker.gateway.id)
            return note.read_text("utf-8") if note.exists() else ""
        return ""

    def _receive_early(self, id: str, nodeid: str, finding: Finding) -> None:
        self._early[nodeid] = record = blank_record(self.catalogue.all[id])
        record.status, record.findings, record.case_files = "violated", [finding], [finding.file]
        if not (self.options.out / finding.file).exists():
            self._drafts.add(finding.file)
        self.keep_early(nodeid, record)

    def keep_early(self, nodeid: str, record: ClaimRecord) -> None:
        """Store a violation whose test is still running."""
        self.write()

    def receive(self, id: str, sent: str) -> None:
        self._records[id] = msgspec.json.decode(sent, type=ClaimRecord)

    def pass_over(self, nodeid: str) -> None:
        """Note a skipped test. Its claim stays `not-run`."""

    def lose(self, id: str, reason: str, *, overdue: bool) -> None:
        """Note a test that ended with no record, as when its process died or passed the time limit."""
        self._records[id].status, self._records[id].reason = "error", reason

    def records(self) -> dict[str, ClaimRecord]:
        return dict(self._records)

    def progress(self) -> tuple[float, str]:
        """The share that is done, and a caption."""
        return len(self.finished) / max(len(self.planned), 1), f"{len(self.finished)} of {len(self.planned)} claims"

    def summarize(self) -> Report:
        records = self.records()
        for early in self._early.values():
            records[early.id] = combine(blank_record(self.catalogue.all[early.id]), [records[early.id], early])
        for id, record in records.items():
            record.source = self.catalogue.part_of_paper(id)
            if record.restates:  # it shows the counterexamples only of claims that are not in the report themselves
                record.findings = [finding for finding in record.findings if finding.case.claim not in records]
        program = Path(sys.argv[0])
        name = program.parent.name if program.stem == "__main__" else program.name
        claims = [records[id] for id in self.catalogue.all if id in records]
        return Report(
            mode="audit",
            command=printable(shell_command(name, *sys.argv[1:])),
            started=self.started,
            versions=versions(),
            profile=self.options.profile,
            seed=self.seed,
            claims_file=self.options.claims and printable(str(self.options.claims)),
            complete=self.finished == self.planned,
            seconds=round(time.monotonic() - self.clock, 2),
            title=self.title,
            statements=statements(claims, self._checks),
            claims=claims,
        )

    def write(self) -> None:
        folder = self.open_folder()
        self.report = self.summarize()
        write_report(self.report, folder)
        superseded = self._drafts - {file for record in self.report.claims for file in record.case_files}
        for file in superseded:
            (folder.path / file).unlink(missing_ok=True)
        self._drafts -= superseded

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """pytest would show an error in a hook as a traceback."""
        try:
            yield
        except (InputError, Unfinished) as failure:
            self.failure = failure
            pytest.exit(str(failure), pytest.ExitCode.USAGE_ERROR if isinstance(failure, InputError) else UNFINISHED)

    def pytest_report_header(self) -> str:
        return f"riccati-verify: seed {self.seed}"

    @pytest.hookimpl(tryfirst=True)  # before xdist waits for its workers
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.report:
            return
        try:
            self.write()
        except (InputError, Unfinished) as failure:
            self.failure = failure
        # To pytest an undecided claim is a failed test, but the exit code 1 is kept for violations.
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) and not self._other_tests_failed:
            session.exitstatus = self.report.exit_code or (UNFINISHED if self.failure else session.exitstatus)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report:
            where = self.failure or f"Report: {self.options.out / 'report.html'}"
            terminalreporter.write_line(printable(f"{verdict(self.report)} {where}"))
