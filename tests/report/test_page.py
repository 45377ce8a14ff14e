"""The page of an audit in a real browser."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

pytestmark = pytest.mark.slow
MARKUP = "</title><script>document.title='run'</script><img src=x onerror=\"document.title='run'\"> {{ 7*7 }} [b]x[/b]"
CLAIMS = f"""
from riccati_verify import AtMost, claim
from riccati_verify.arithmetic import norm, number

@claim("marked", kind="bound", pinned=[{{"steady_state_cov": [[k / 1024 for k in range(1, 16, 2)]] * 2}}])
def marked(steady_state_cov):
    {MARKUP!r}
    return AtMost([norm(steady_state_cov), 1 + number(2) ** -40], [1, 1], label={MARKUP!r})
"""
CHOSEN = [
    "thm3.scaling",
    "thm6.dimension",
    "eq59.rank",
    "prop18.closed-loop",
    "prop18.norm",
    "lem35.difference",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("audit")
    (home / "my claims.py").write_text(CLAIMS, "utf-8")
    command = ["audit", *CHOSEN, "marked", "--claims", "my claims.py", "--profile=quick", "-n1"]
    assert subprocess.run([sys.executable, "-m", "riccati_verify", *command], cwd=home).returncode == 1
    return home / "reports" / "latest"


class Page:
    def __init__(self, browser, folder):
        self.browser, self.address = browser, (folder / "report.html").as_uri()

    def open(self, fragment=""):
        self.browser.get(self.address + fragment)
        return self

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def claim(self, id, part=""):
        return self.find(f"[id='claim-{id}'] {part}")

    def ask(self, expression, *elements):
        return self.browser.execute_script(f"const [it] = arguments; return {expression}", *elements)

    def shown(self):
        return self.ask("[...document.querySelectorAll('.claim')].filter(c => c.offsetHeight).map(c => c.id.slice(6))")

    def in_view(self, element):
        """On the screen, and not under the bar of filters."""
        corner = "document.elementFromPoint(it.getBoundingClientRect().x + 5, it.getBoundingClientRect().y + 5)"
        return self.ask(f"it.contains({corner})", element)

    def until(self, condition):
        WebDriverWait(self.browser, 20, 0.05).until(lambda _: condition())

    def choose(self, field, value):
        Select(self.find(f"#{field}")).select_by_visible_text(value)

    def printed(self, tmp_path):
        if not shutil.which("pdftotext"):
            pytest.skip("needs pdftotext")
        (tmp_path / "page.pdf").write_bytes(base64.b64decode(self.browser.print_page()))
        return " ".join(subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True).split())


@pytest.fixture
def page(browser, folder):
    return Page(browser, folder)


def test_nothing_is_fetched_and_a_users_text_stays_text(page, browser):
    card = page.open().find("#finding-marked")
    assert MARKUP in card.text and "steady_state_cov =" in card.text and not card.find_elements("tag name", "math")
    assert browser.title.startswith("Violations found") and not browser.find_elements("tag name", "img")
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    requests = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert {url for url in requests if not url.startswith(("chrome", "data:"))} == {page.address}
    assert browser.get_log("browser") == []


def test_the_first_screen_has_the_theorems_the_verdicts_and_the_findings(page):
    assert "Theorem 6 has a correction" in page.open().find("h1").text
    assert all(word in page.find(".verdicts").text for word in ("proved", "tested", "corrected", "not a proof"))
    badges = page.browser.find_elements("css selector", "#attention .badge")
    assert [badge.text for badge in badges] == ["violated", "Finding", "Remark"] and all(map(page.in_view, badges))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("equation (72)", ["prop18.closed-loop"]),
        ("Theorem 3", ["thm3.scaling"]),
        ("proposition 18 (74)", ["prop18.norm"]),
        ("by norm equivalence", ["eq59.rank"]),
        ("nothing of the kind", []),
    ],
)
def test_a_search_shows_just_the_matches_and_they_are_in_view(page, query, found):
    page.open().find("#search").send_keys(query)
    assert page.shown() == found and all(page.in_view(page.claim(id)) for id in found)


def test_a_filtered_claim_has_its_counterexample_and_a_link_to_copy(page):
    page.open().choose("status", "corrected")
    assert page.shown() == ["thm6.dimension", "eq59.rank"]
    page.claim("eq59.rank", "summary").click()
    assert all(words in page.claim("eq59.rank").text for words in ("in exact numbers", "riccati-verify replay"))
    page.ask("navigator.clipboard.writeText = async text => { window.copied = text }")
    page.claim("eq59.rank", ".permalink button").click()
    assert page.ask("window.copied") == page.address + "#claim-eq59.rank"
    page.choose("kind", "identity")
    assert page.shown() == []


@pytest.mark.parametrize("width", [360, 1200])
def test_a_link_opens_its_claim_afresh_and_under_a_filter_and_back_restores_the_filter(page, browser, width):
    browser.screen(width)
    target = page.open("#claim-thm6.dimension").claim("thm6.dimension")
    page.until(lambda: target.get_attribute("open") and page.in_view(target))
    page.choose("status", "violated")
    page.ask("it.click()", page.find("#finding-eq59\\.rank h3 a"))
    page.until(lambda: page.claim("eq59.rank").get_attribute("open") and page.in_view(page.claim("eq59.rank")))
    browser.back()
    page.until(lambda: page.shown() == ["marked"])
    browser.get("about:blank")
    browser.back()
    page.until(lambda: page.shown() == ["marked"] and page.find("#status").get_attribute("value") == "violated")


def test_a_constant_links_to_its_derivation(page):
    page.open().ask("it.click()", link := page.find("#theorem-6 .unfiltered a[href^='#constants']"))
    page.until(lambda: page.in_view(page.find(link.get_dom_attribute("href"))))


def test_the_copied_command_replays_in_the_folder_of_the_report(page, folder):
    page.open().ask("navigator.clipboard.writeText = async text => { window.copied = text }")
    page.find("#finding-marked .copyable button").click()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(page.ask("window.copied"), shell=True, cwd=folder, env=environment, capture_output=True)
    assert result.returncode == 1 and b"marked: violated" in result.stdout


def test_figures_and_axes_are_named(page):
    page.open("#claim-thm3.scaling")
    assert "right side of (59)" in page.find("#finding-eq59\\.rank .figures").text
    assert all(label in page.claim("thm3.scaling", "svg").text for label in ("N", "quantity", "expected slope"))
    assert all(label in page.find("#finding-marked svg").text for label in ("index", "actual", "bound"))
    assert "dimension 0" not in page.ask("document.body.textContent")


def contrast(first, second):
    def luminance(colour):
        channels = (int(number) / 255 for number in re.findall(r"\d+", colour)[:3])
        return sum(w * ((c + 0.055) / 1.055) ** 2.4 for w, c in zip((0.2126, 0.7152, 0.0722), channels, strict=True))

    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_fits_and_can_be_read(page, browser, width, scheme):
    browser.screen(width, scheme)
    page.open().ask("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.ask("document.documentElement.scrollWidth") <= width
    lines = "e => { const r = new Range(); r.selectNodeContents(e); return r.getClientRects().length }"
    assert set(page.ask(f"[...document.querySelectorAll('.ratio, .figures code, .matrix td')].map({lines})")) == {1}
    assert page.claim("marked", ".ratio").text == "1.000000000001"
    paper = page.ask("getComputedStyle(document.body).backgroundColor")
    inks = page.ask(
        "[...document.querySelectorAll('main :is(p, a, span, dt, h1)')].map(e => getComputedStyle(e).color)"
    )
    assert min(contrast(ink, paper) for ink in set(inks)) >= 4.5
    assert (contrast(paper, "0 0 0") < 2) == (scheme == "dark")


@pytest.mark.parametrize("width", [360, 1200])
def test_the_keyboard_shows_its_focus_clear_of_the_bar_and_opens_a_row(page, browser, width):
    browser.screen(width)
    page.open().ask("it.focus()", page.claim("marked", "summary"))
    for _ in range(12):
        ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        focused = browser.switch_to.active_element
        assert focused.value_of_css_property("outline-style") == "solid"
        assert focused.tag_name != "summary" or page.in_view(focused)
    row = page.claim("prop18.norm", "summary")
    closed = page.ask("getComputedStyle(it, '::before').rotate", row)
    row.send_keys(Keys.ENTER)
    assert page.ask("getComputedStyle(it, '::before').rotate", row) != closed


def test_the_printed_audit_is_a_document_and_says_when_it_is_filtered(page, tmp_path):
    printed = page.open().printed(tmp_path)
    order = ["Audit of", "has a correction", "Contents", "in exact numbers", "Theorem 3. Cov", "Sampled 1", "seed 0"]
    assert re.search(".*".join(order), printed) and not re.search("Copy|any status|As LaTeX|filtered", printed)
    page.choose("status", "corrected")
    printed = page.printed(tmp_path)
    assert "2 of 7 claims, filtered by corrected" in printed and "prop18.norm" not in printed.partition("Profile")[0]
