"""The pytest plugin: options, one test for each claim, and the report. Load it with `-p`."""

import os
import shlex
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import msgspec
import pytest
from threadpoolctl import threadpool_limits

from riccati_verify.audit.auditor import Auditor
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.errors import InputError
from riccati_verify.evidence import Restatement
from riccati_verify.evidence.records import ClaimRecord, Report
from riccati_verify.report.files import now, versions, write_report
from riccati_verify.report.text import verdict
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.summary import blank_record

CATALOGUE = pytest.StashKey[Catalogue]()
SCRATCH = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("riccati-verify")
    group.addoption("--profile", choices=list(PROFILES), default="standard", help="work spent on each claim")
    group.addoption("--seed", type=int, help="seed of the search; 0 by default")
    group.addoption("--claims", type=Path, help="a Python file of your own claims")
    group.addoption("--only", action="append", default=[], help="a claim's id, a prefix or a glob")
    group.addoption("--out", type=Path, default=Path("reports/latest"), help="folder for the report")


def pytest_configure(config: pytest.Config) -> None:
    # The matrices are small, so BLAS threads only fight with the workers. Workers inherit the variable.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    config.add_cleanup(threadpool_limits(1).restore_original_limits)
    try:
        config.stash[CATALOGUE] = Catalogue(config.option.claims)
        config.stash[CATALOGUE].select(config.option.only)
    except InputError as error:
        raise pytest.UsageError(str(error)) from error
    if hasattr(config, "workerinput"):
        config.stash[SCRATCH] = config.workerinput["scratch"]
    else:
        scratch = tempfile.TemporaryDirectory(prefix="riccati-verify-")
        config.add_cleanup(scratch.cleanup)
        config.stash[SCRATCH] = scratch.name
        config.pluginmanager.register(Recorder(config), "riccati-recorder")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["scratch"] = node.config.stash[SCRATCH]


def pytest_report_header(config: pytest.Config) -> str:
    return f"riccati-verify: profile {config.option.profile}, seed {config.option.seed or 0}"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "auditor" in metafunc.fixturenames:
        chosen = metafunc.config.stash[CATALOGUE].select(metafunc.config.option.only)
        # Restatements go last, when the claims that they restate have been run.
        chosen.sort(key=lambda declared: isinstance(declared, Restatement))
        metafunc.parametrize("declared", chosen, ids=[declared.id for declared in chosen])


@pytest.fixture(scope="session")
def auditor(pytestconfig: pytest.Config) -> Auditor:
    stash, options = pytestconfig.stash, pytestconfig.option
    return Auditor(stash[CATALOGUE], options.profile, options.seed or 0, Path(stash[SCRATCH]))


def claim_id(nodeid: str) -> str | None:
    name = nodeid.rpartition("::")[2]
    return name.removeprefix("test_claim[")[:-1] if name.startswith("test_claim[") else None


class Recorder:
    """On the controller. Each collected claim starts as `not-run`, so a crash cannot pass for success."""

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.catalogue = config, config.stash[CATALOGUE]
        self.started, self.clock = now(), time.perf_counter()
        self.records: dict[str, ClaimRecord] = {}
        self.finished: set[str] = set()
        self.report: Report | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.pytest_xdist_node_collection_finished([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        for id in map(claim_id, ids):
            if id in self.catalogue.all:
                self.records.setdefault(id, blank_record(self.catalogue.all[id]))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        id = claim_id(report.nodeid)
        if id not in self.records:
            return
        if sent := dict(report.user_properties).get("record"):
            self.records[id] = msgspec.json.decode(str(sent), type=ClaimRecord)
            self.finished.add(id)
        elif report.failed:
            self.records[id].status, self.records[id].reason = "error", str(report.longrepr).splitlines()[-1]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        options = self.config.option
        if not self.records or options.collectonly:
            return
        for id, record in self.records.items():
            record.source = self.catalogue.part_of_paper(id)
        self.report = Report(
            mode="audit",
            command=shlex.join([Path(sys.argv[0]).name.replace("__main__.py", "pytest"), *sys.argv[1:]]),
            started=self.started,
            versions=versions(),
            profile=options.profile,
            seed=options.seed or 0,
            claims_file=options.claims and str(options.claims),
            complete=self.finished == set(self.records),
            seconds=round(time.perf_counter() - self.clock, 2),
            claims=[self.records[id] for id in self.catalogue.all if id in self.records],
        )
        write_report(self.report, options.out)
        if self.report.exit_code and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report:
            terminalreporter.write_line(f"{verdict(self.report)} Report: {self.config.option.out / 'report.html'}")
