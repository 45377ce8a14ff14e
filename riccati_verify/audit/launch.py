"""Running the shipped suite from any folder, out of reach of the user's own pytest configuration."""

import io
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.plugin import RECORDER
from riccati_verify.audit.recorder import Recorder
from riccati_verify.errors import InputError, Unfinished
from riccati_verify.evidence.records import Report
from riccati_verify.report.files import prepare_folder
from riccati_verify.report.terminal import progress_bar

# No path of this machine appears here: workers elsewhere are given the same arguments.
_SUITE = (
    *(f"--config-file={os.devnull}", "--noconftest", "--disable-plugin-autoload"),
    *("--assert=plain", "--capture=sys", "--import-mode=importlib", "--max-worker-restart=32"),
    *("-pno:cacheprovider", "-pxdist", "-priccati_verify.audit.plugin"),
    *("--pyargs", "riccati_verify.audit.suite"),
)


@dataclass(frozen=True)
class Run:
    """What `audit` and `stress` have in common."""

    patterns: Sequence[str]
    workers: int
    claims_file: Path | None
    out: Path
    junit_xml: str | None

    def audit(self, profile: str, seed: int) -> Report:
        workers = min(self.workers, len(Catalogue(self.claims_file).select(self.patterns)))
        # One worker is not worth starting, unless a user's claim might kill the process.
        workers = workers if self.claims_file or workers > 1 else 0
        return self._launch([f"--numprocesses={workers}", "--dist=worksteal"], profile=profile, seed=seed)

    def stress(self, remote: Sequence[str], resume: bool, on_seed: Callable[[int], None], **options: object) -> Report:
        gateways = [f"--tx={spec}" for spec in [*["popen"] * self.workers, *remote]]
        return self._launch([*gateways, "--dist=load", *["--resume"] * resume], on_seed, **options)

    def _launch(self, arguments: list[str], on_seed: Callable[[int], None] | None = None, **options: object) -> Report:
        prepare_folder(self.out)
        options |= {"out": self.out, "claims": self.claims_file, "junit-xml": self.junit_xml}
        arguments += [f"--{name}={value}" for name, value in options.items() if value is not None]
        arguments += [f"--only={pattern}" for pattern in self.patterns]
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
        if observer.recorder and observer.recorder.report:
            if code == pytest.ExitCode.INTERNAL_ERROR:
                print(output.getvalue(), file=sys.stderr)
            return observer.recorder.report
        message = output.getvalue().strip()
        raise (
            InputError(message.removeprefix("ERROR: ")) if code == pytest.ExitCode.USAGE_ERROR else Unfinished(message)
        )


@dataclass(eq=False)
class _Observer:
    show: Callable[[float, str], None]
    on_seed: Callable[[int], None] | None
    recorder: Recorder | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.recorder = session.config.stash[RECORDER]
        if self.on_seed:
            self.on_seed(self.recorder.seed)

    def pytest_runtest_logfinish(self) -> None:
        if self.recorder:
            self.show(*self.recorder.progress())
