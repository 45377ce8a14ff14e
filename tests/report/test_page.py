"""report.html in a real browser."""

import json
import os
import shutil

import pytest
from selenium import webdriver

from riccati_verify.report.pages import markdown, mathematics

BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
MARKUP = "</title><script>document.title='run'</script><img src=x onerror=\"document.title='run'\"> {{ 7*7 }} [b]x[/b]"


def test_scripts_are_set_and_markup_is_not():
    assert mathematics("B_t(P) < A^(t-1) x^-1 <b>") == "B<sub>t</sub>(P) &lt; A<sup>t−1</sup> x<sup>−1</sup> &lt;b&gt;"
    assert markdown("|a|\n<b>") == r"\|a\| \<b\>"


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    quiet = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    for flag in [
        "headless",
        *quiet.split(),
        "host-resolver-rules=MAP * ~NOTFOUND",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.mark.slow
@pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs chromium and chromedriver")
def test_filters_work_nothing_is_fetched_and_markup_stays_text(terminal, browser):
    claims = terminal.write_claims(f"""
        @claim("marked", kind="bound", cases=trajectories())
        def marked(P):
            {MARKUP!r}
            return AtMost([norm(P), 1], [1, 2], label={MARKUP!r}, unlike={{{MARKUP!r}: lambda: 0}})
    """)
    patterns = ("marked", "prop18.norm", "prop18.closed-loop", "eq59.rank", "thm3.scaling")
    assert MARKUP in " ".join(terminal.run("audit", *patterns, *claims, "--profile", "quick", exits=1).split())
    page = (terminal.out / "report.html").as_uri()
    browser.get(page)

    def shown():
        rows = browser.find_elements("css selector", ".claim")
        return [row.get_attribute("id").removeprefix("claim-") for row in rows if row.is_displayed()]

    assert shown() == ["thm3.scaling", "eq59.rank", "prop18.closed-loop", "prop18.norm", "marked"]
    browser.find_element("id", "search").send_keys("proposition 18")
    assert shown() == ["prop18.closed-loop", "prop18.norm"]
    browser.find_element("id", "kind").send_keys("bound")
    assert shown() == ["prop18.norm"]
    browser.find_element("id", "status").send_keys("violated")
    assert shown() == []

    assert MARKUP in browser.find_element("id", "finding-marked").text
    assert browser.title.startswith("Violations found") and not browser.find_elements("tag name", "img")
    assert all(
        browser.find_elements("css selector", f"[id='{id}'] svg") for id in ("finding-marked", "claim-thm3.scaling")
    )
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    requests = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert {url for url in requests if not url.startswith(("chrome", "data:"))} == {page}
    assert browser.get_log("browser") == []

    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    )
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
