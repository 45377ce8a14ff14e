"""On the controller: gathering the workers' records into a report."""

import sys
import time
from functools import cached_property
from pathlib import Path

import msgspec
import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.evidence.records import ClaimRecord, Report
from riccati_verify.report.files import AUDIT_FILES, ReportFolder, now, versions, write_report
from riccati_verify.report.quoting import printable, shell_command
from riccati_verify.report.text import verdict
from riccati_verify.runner.summary import blank_record


def claim_id(nodeid: str) -> str | None:
    """Of a claim's test, or of one of its shards."""
    test, _, parameter = nodeid.rpartition("::")[2].partition("[")
    return parameter[:-1].partition("/")[0] if test in ("test_claim", "shard") else None


class Recorder:
    """Records an audit. The report is written as incomplete before the work, so no crash passes for success."""

    def __init__(self, config: pytest.Config, catalogue: Catalogue) -> None:
        self.options, self.catalogue = config.option, catalogue
        self.seed: int = self.options.seed or 0
        self.started, self.clock = now(), time.monotonic()
        self.planned: set[str] = set()
        self.finished: set[str] = set()
        self.report: Report | None = None
        self._records: dict[str, ClaimRecord] = {}

    @cached_property
    def folder(self) -> ReportFolder:
        return ReportFolder(self.options.out, AUDIT_FILES, filter(None, [self.options.claims]))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.pytest_xdist_node_collection_finished([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        claims = {nodeid: id for nodeid in ids if (id := claim_id(nodeid)) and id in self.catalogue.all}
        if self.report is None and not self.options.collectonly:
            self.planned = set(claims)
            self.begin(list(dict.fromkeys(claims.values())))

    def begin(self, ids: list[str]) -> None:
        if ids:
            self._records = {id: blank_record(self.catalogue.all[id]) for id in ids}
            self.write()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        id = claim_id(report.nodeid)
        if id is None or report.nodeid not in self.planned or report.when == "teardown":
            return
        if sent := dict(report.user_properties).get("record"):
            self.finished.add(report.nodeid)
            self.receive(id, str(sent))
        elif report.skipped:
            self.pass_over(report.nodeid)
        elif report.failed:
            self.lose(id, str(report.longrepr).splitlines()[-1])

    def receive(self, id: str, sent: str) -> None:
        self._records[id] = msgspec.json.decode(sent, type=ClaimRecord)

    def pass_over(self, nodeid: str) -> None:
        """A skipped claim stays `not-run`."""

    def lose(self, id: str, reason: str) -> None:
        self._records[id].status, self._records[id].reason = "error", reason

    def records(self) -> dict[str, ClaimRecord]:
        return self._records

    def progress(self) -> tuple[float, str]:
        """The share that is done, and a caption."""
        return len(self.finished) / max(len(self.planned), 1), f"{len(self.finished)} of {len(self.planned)} claims"

    def summarize(self) -> Report:
        records = self.records()
        for id, record in records.items():
            record.source = self.catalogue.part_of_paper(id)
        program = Path(sys.argv[0])
        name = program.parent.name if program.stem == "__main__" else program.name
        return Report(
            mode="audit",
            command=printable(shell_command(name, *sys.argv[1:])),
            started=self.started,
            versions=versions(),
            profile=self.options.profile,
            seed=self.seed,
            claims_file=self.options.claims and str(self.options.claims),
            complete=self.finished == self.planned,
            seconds=round(time.monotonic() - self.clock, 2),
            claims=[records[id] for id in self.catalogue.all if id in records],
        )

    def write(self) -> None:
        self.report = self.summarize()
        write_report(self.report, self.folder)

    def pytest_report_header(self) -> str:
        return f"riccati-verify: seed {self.seed}"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.report:
            self.write()
            if self.report.exit_code and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report:
            terminalreporter.write_line(f"{verdict(self.report)} Report: {self.options.out / 'report.html'}")
