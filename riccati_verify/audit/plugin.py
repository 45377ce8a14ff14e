"""The pytest plugin: its options, one test for each claim, and stress campaigns. Load it with `-p`."""

import gc
import os
import tempfile
from collections.abc import Generator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import msgspec
import pytest
from threadpoolctl import threadpool_limits
from xdist.workermanage import NodeManager

from riccati_verify.audit import hosts
from riccati_verify.audit.auditor import Auditor
from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.audit.messages import sending_first_violation
from riccati_verify.audit.recorder import SCRATCH, UNFINISHED, Recorder, claim_id, watchdog_note
from riccati_verify.audit.shards import Orders, Worker
from riccati_verify.audit.stress_recorder import StressRecorder
from riccati_verify.errors import CASE_SECONDS, InputError, Unfinished
from riccati_verify.evidence import Restatement
from riccati_verify.report.quoting import printable
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.time_limit import watching

CATALOGUE = pytest.StashKey[Catalogue]()
RECORDER = pytest.StashKey[Recorder]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("riccati-verify")
    group.addoption("--profile", choices=list(PROFILES), default="standard", help="work spent on each claim")
    group.addoption("--seed", type=int, help="seed of the search: by default 0, or a fresh one with --stress")
    group.addoption("--claims", type=Path, help="a Python file of your own claims")
    group.addoption("--only", action="append", default=[], help="a claim's id, a prefix or a glob")
    group.addoption("--out", type=Path, default=Path("reports/latest"), help="folder for the report")
    group.addoption("--case-timeout", type=float, default=CASE_SECONDS, metavar="SECONDS", help="limit for one case")
    group.addoption("--stress", type=float, default=0, metavar="SECONDS", help="run a stress campaign instead")
    group.addoption("--dimension", type=int, help="with --stress: fix the state dimension")
    group.addoption("--horizon", type=int, help="with --stress: fix the number of time steps")
    group.addoption("--resume", action="store_true", help="continue the latest stress campaign in --out")


def pytest_configure(config: pytest.Config) -> None:
    # The matrices are small, so BLAS threads only fight with the workers. Workers inherit the variable.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    cleanup.enter_context(threadpool_limits(1))
    # A search makes millions of short-lived objects, which Python's default collects far too often.
    cleanup.callback(gc.set_threshold, *gc.get_threshold())
    gc.set_threshold(20_000)
    scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="riccati-verify-")))
    if not 0 < (seconds := config.option.case_timeout) < float("inf"):
        raise pytest.UsageError(f"the time limit of a case is a positive number of seconds, not {seconds}")
    try:
        if sent := getattr(config, "workerinput", None):
            cleanup.enter_context(watching(seconds, watchdog_note(Path(sent["scratch"]), sent["workerid"])))
            _configure_worker(config, sent, scratch)
        else:
            cleanup.enter_context(watching(seconds))
            _configure_controller(config, scratch)
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from error
    except Unfinished as error:
        pytest.exit(printable(str(error)), UNFINISHED)


def _configure_controller(config: pytest.Config, scratch: Path) -> None:
    options = config.option
    config.stash[CATALOGUE] = catalogue = Catalogue(options.claims)
    config.stash[SCRATCH] = scratch
    catalogue.select(options.only)
    if not 0 <= options.stress < float("inf"):
        raise InputError(f"--stress takes a number of seconds, not {options.stress}")
    if options.stress or options.resume:
        config.stash[RECORDER] = recorder = StressRecorder(config, catalogue)
        config.pluginmanager.register(Worker(catalogue, recorder.orders(), 1))
        options.maxschedchunk = 1  # so that the rounds are run in order
    else:
        config.stash[RECORDER] = Recorder(config, catalogue)
    config.pluginmanager.register(config.stash[RECORDER])


def _configure_worker(config: pytest.Config, sent: dict[str, Any], scratch: Path) -> None:
    claims_file = config.option.claims
    if "claims_source" in sent:
        claims_file = scratch / "claims.py"
        claims_file.write_bytes(sent["claims_source"])
    config.stash[CATALOGUE] = catalogue = Catalogue(claims_file)
    config.stash[SCRATCH] = Path(sent["scratch"])
    if "orders" in sent:
        orders = msgspec.json.decode(sent["orders"], type=Orders)
        config.pluginmanager.register(Worker(catalogue, orders, sent["workercount"]))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    config = node.config
    node.workerinput["scratch"] = str(config.stash[SCRATCH])
    if isinstance(recorder := config.stash[RECORDER], StressRecorder):
        node.workerinput["orders"] = msgspec.json.encode(recorder.orders())
    if config.option.claims and not node.gateway.spec.popen:
        node.workerinput["claims_source"] = config.option.claims.read_bytes()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any, error: object) -> None:
    if error and node.gateway.spec.ssh:
        hosts.fall_back_if_gone(node.gateway.spec)


def pytest_keyboard_interrupt() -> None:
    # SIGTERM may have reached the controller alone, and a scheduler may kill it before xdist's 10 s are up.
    NodeManager.EXIT_TIMEOUT = 2


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    with sending_first_violation(item) if claim_id(item.nodeid) else nullcontext():
        return (yield)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "auditor" in metafunc.fixturenames:
        chosen = metafunc.config.stash[CATALOGUE].select(metafunc.config.option.only)
        # Restatements go last, when the claims that they restate have been run.
        chosen.sort(key=lambda declared: isinstance(declared, Restatement))
        metafunc.parametrize("declared", chosen, ids=[declared.id for declared in chosen])


@pytest.fixture(scope="session")
def auditor(pytestconfig: pytest.Config) -> Auditor:
    stash, options = pytestconfig.stash, pytestconfig.option
    return Auditor(stash[CATALOGUE], options.profile, options.seed or 0, stash[SCRATCH])
