"""The page of `check`, in a real browser."""

import re

import numpy as np
import pytest

from riccati_verify import check

pytestmark = pytest.mark.slow
MODELS = {
    "blocks": {"A": [[1.5, 0.01], [0.01, 1.4]], "H": np.eye(2), "blocks": 1, "obs_blocks": 1},
    "failing": {"A": np.diag([1, 2, 3]), "H": [[0, 1e-17, 1]], "a_very_long_name" * 5: 1},
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in MODELS}
    return {
        name: (check(model, discrete=True, members=50, out=folders[name]), (folders[name] / "report.html").as_uri())
        for name, model in MODELS.items()
    }


@pytest.mark.parametrize(("width", "scheme"), [(360, "light"), (360, "dark"), (1200, "light"), (1200, "dark")])
@pytest.mark.parametrize("name", MODELS)
def test_reasons_are_readable(browser, pages, name, width, scheme):
    browser.screen(width, scheme)
    browser.get(pages[name][1])
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    reasons = browser.find_elements("xpath", "//*[contains(@class, 'badge')]/ancestor::*[self::dd or self::td][1]")
    assert len(reasons) >= 4 and all(reason.size["width"] >= 300 for reason in reasons)
    assert browser.get_log("browser") == []


def test_the_recommended_size_comes_first_and_every_other_has_its_goal(browser, pages):
    record, page = pages["blocks"]
    browser.screen(360)
    browser.get(page)
    local, text = record.localization, browser.find_element("tag name", "main").text
    goals = [
        (record.ensemble.members.high, "without localization, so that the whole covariance error"),
        (local.with_localization.members.high, "with localization, for a weaker goal"),
        (local.without_localization.members.high, "without localization, for that same weaker goal"),
        (record.members_by_theory, ", so that (20) holds"),
    ]
    sizes = re.findall(r"^N [=≥] ([\d,]*\d) ?(.*)", text, re.MULTILINE)
    assert len(sizes) == len(goals) and text.index("N ") == text.index(f"N = {goals[0][0]:,}")
    for (shown, words), (size, goal) in zip(sizes, goals, strict=True):
        assert shown == f"{size:,}" and words.startswith(goal)
    assert browser.find_element("css selector", "#ensemble b").location["y"] < 700


def test_a_withheld_size_has_its_reason_in_its_place(browser, pages):
    browser.get(pages["failing"][1])
    assert (
        "none: it needs a model that is proved detectable" in browser.find_element("css selector", "#ensemble dd").text
    )
