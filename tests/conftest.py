import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from functools import partial

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded",
    hypothesis.settings.get_profile("default"),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

PRELUDE = """
import os
from riccati_strategies import *
from riccati_verify import AtMost, Equal, Restatement, claim
from riccati_verify.arithmetic import *
from riccati_verify.theory.riccati import *
"""


class Terminal:
    """The command, run as a user would in a folder of their own."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "reports" / "latest"

    def start(self, *arguments, **options):
        command = [sys.executable, "-P", "-m", "riccati_verify", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        # A background job inherits an ignored Ctrl-C, which a terminal's command does not.
        interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(command, cwd=self.folder, preexec_fn=interruptible, **pipes, **options)

    def run(self, *arguments, exits, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=600)[0]
        assert process.returncode == exits, output
        assert "Traceback" not in output, output
        return output

    def write_claims(self, source):
        (self.folder / "mine.py").write_text(PRELUDE + textwrap.dedent(source), "utf-8")
        return "--claims", "mine.py"

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_bytes())

    @property
    def claims(self):
        return {record["id"]: record for record in self.report["claims"]}


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


@pytest.fixture(scope="session")
def chromium():
    from selenium import webdriver

    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    quiet = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    for flag in [
        "headless",
        *quiet.split(),
        "host-resolver-rules=MAP * ~NOTFOUND",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture
def browser(chromium):
    """Chromium on a blank page. `browser.screen(width, scheme)` chooses the screen, a light desktop at first."""

    def screen(width, scheme="light", media=""):
        size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})

    chromium.screen = screen
    screen(1200)
    chromium.get("about:blank")
    for log in "performance", "browser":
        chromium.get_log(log)
    return chromium
