"""Running the shipped suite from any folder, out of reach of the user's own pytest configuration."""

import io
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.errors import Unfinished
from riccati_verify.evidence.records import Report
from riccati_verify.report.files import prepare_folder
from riccati_verify.report.terminal import progress_bar

_HERE = Path(__file__).parent
_ISOLATION = (
    f"--config-file={_HERE / 'pytest.ini'}",
    f"--rootdir={_HERE}",
    "--noconftest",
    "--disable-plugin-autoload",
)
_PLUGINS = ("-p", "no:cacheprovider", "-p", "xdist", "-p", "riccati_verify.audit.plugin")


def run_audit(
    patterns: Sequence[str],
    profile: str,
    workers: int,
    seed: int,
    claims_file: Path | None,
    out: Path,
    junit_xml: str | None,
) -> Report:
    count = len(Catalogue(claims_file).select(patterns))
    options = [f"--profile={profile}", f"--seed={seed}", *common_options(patterns, claims_file, out, junit_xml)]
    # A user's claim may kill its process, so it never runs in this one.
    workers = min(workers, count) if claims_file or min(workers, count) > 1 else 0
    with progress_bar(count) as advance:
        return run_suite([*options, f"--numprocesses={workers}", "--dist=worksteal"], advance)


def common_options(patterns: Sequence[str], claims_file: Path | None, out: Path, junit_xml: str | None) -> list[str]:
    prepare_folder(out)
    optional = {"claims": claims_file, "junit-xml": junit_xml}
    given = [f"--{name}={value}" for name, value in optional.items() if value]
    return [f"--out={out}", *given, *(f"--only={pattern}" for pattern in patterns)]


class _Observer:
    def __init__(self, on_result: Callable[[str], None]) -> None:
        self.on_result = on_result
        self.report: Report | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when not in ("setup", "teardown"):
            self.on_result(report.nodeid.rpartition("[")[2][:-1])

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        self.report = getattr(config.pluginmanager.get_plugin("riccati-recorder"), "report", None)


def run_suite(options: Sequence[str], on_result: Callable[[str], None]) -> Report:
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ["PYTHONSAFEPATH"] = "1"  # or a numpy.py in the current folder would reach the workers
    observer, output = _Observer(on_result), io.StringIO()
    with tempfile.TemporaryDirectory() as storage, redirect_stdout(output):
        # Hypothesis would leave a folder of its own wherever the command is run.
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = storage
        set_hypothesis_home_dir(storage)
        pytest.main([*_ISOLATION, *_PLUGINS, *options, "--pyargs", "riccati_verify.audit.suite"], [observer])
    if observer.report is None:
        raise Unfinished(output.getvalue())
    return observer.report
