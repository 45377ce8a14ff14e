"""Running the shipped suite from any folder, out of reach of the user's own pytest configuration."""

import io
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.junit import prepare_junit, write_junit
from riccati_verify.audit.plugin import RECORDER
from riccati_verify.audit.recorder import Recorder
from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence.records import Report
from riccati_verify.report.audit_summary import print_report
from riccati_verify.report.files import prepare_folder
from riccati_verify.report.terminal import progress_bar
from riccati_verify.runner.time_limit import watching

# No path of this machine appears here: workers elsewhere are given the same arguments.
_SUITE = (
    *(f"--config-file={os.devnull}", "--noconftest", "--disable-plugin-autoload"),
    *("--assert=plain", "--capture=sys", "--import-mode=importlib", "--max-worker-restart=32"),
    *("-pno:cacheprovider", "-pxdist", "-priccati_verify.audit.plugin"),
    *("--pyargs", "riccati_verify.audit.suite"),
)


@dataclass(frozen=True)
class Run:
    """One run of `audit` or `stress`, with the options that they share. Each method returns the exit code."""

    patterns: Sequence[str]
    workers: int
    claims_file: Path | None
    out: Path
    junit_xml: Path | None
    timeout: float
    verbose: bool

    def audit(self, profile: str, seed: int) -> int:
        workers = min(self.workers, len(self._catalogue().select(self.patterns)))
        # One worker is not worth starting, unless a user's claim might kill the process.
        workers = workers if self.claims_file or workers > 1 else 0
        return self._launch([f"--numprocesses={workers}", "--dist=worksteal"], profile=profile, seed=seed)

    def stress(self, remote: Sequence[str], resume: bool, on_seed: Callable[[int], None], **options: object) -> int:
        self._catalogue().select(self.patterns)
        gateways = [f"--tx={spec}" for spec in [*["popen"] * self.workers, *remote]]
        return self._launch([*gateways, "--dist=load", *["--resume"] * resume], on_seed, **options)

    def _catalogue(self) -> Catalogue:
        with watching(self.timeout):
            return Catalogue(self.claims_file)

    def _launch(self, arguments: list[str], on_seed: Callable[[int], None] | None = None, **options: object) -> int:
        prepare_folder(self.out)
        if self.junit_xml:
            prepare_junit(self.junit_xml)
        options |= {"out": self.out, "claims": self.claims_file, "case-timeout": self.timeout}
        arguments += [f"--{name}={value}" for name, value in options.items() if value is not None]
        arguments += [f"--only={pattern}" for pattern in self.patterns]
        report, failure = _run_pytest(arguments, on_seed)
        # What was found is shown even if it could not be stored.
        if not failure or report.exit_code == 1:
            print_report(report, self.out, verbose=self.verbose)
        if self.junit_xml:
            write_junit(self.junit_xml, report, self.out)
        if failure:
            raise failure
        return report.exit_code


def _run_pytest(arguments: list[str], on_seed: Callable[[int], None] | None) -> tuple[Report, BaseException | None]:
    """The report, and the error that cut the run short, if any."""
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ["PYTHONSAFEPATH"] = "1"  # or a numpy.py in the current folder would reach the workers
    output = io.StringIO()
    with progress_bar() as show, tempfile.TemporaryDirectory() as storage:
        # Hypothesis would leave a folder of its own wherever the command is run.
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = storage
        set_hypothesis_home_dir(storage)
        observer = _Observer(show, on_seed)
        with redirect_stdout(output), redirect_stderr(output):
            code = pytest.main([*arguments, *_SUITE], [observer])
    recorder, message = observer.recorder, output.getvalue().strip().removeprefix("ERROR: ")
    failure = observer.failure or (recorder.failure if recorder else None)
    if recorder and recorder.report:
        return recorder.report, failure
    raise failure or (InputError(message) if code == pytest.ExitCode.USAGE_ERROR else Unfinished(message))


@dataclass(eq=False)
class _Observer:
    """Shows the progress of pytest, and keeps what the command needs when it has ended."""

    show: Callable[[float, str], None]
    on_seed: Callable[[int], None] | None
    recorder: Recorder | None = None
    failure: BaseException | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.recorder = session.config.stash[RECORDER]
        self.recorder.open_folder()  # now, or the older report would stand until the workers have started
        if self.on_seed:
            self.on_seed(self.recorder.seed)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.failure = excinfo.value

    def pytest_runtest_logfinish(self) -> None:
        if self.recorder:
            self.show(*self.recorder.progress())
