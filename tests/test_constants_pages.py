"""The pages on our constants keep their form, and what they cite exists."""

import pkgutil
import re
from collections import Counter
from pathlib import Path

import pytest

from riccati_verify.audit.catalogue import Catalogue

FOLDER = Path(__file__).parents[1] / "docs" / "constants"
PAGES = sorted(set(FOLDER.glob("*.md")) - {FOLDER / "README.md"})
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def sections(page):
    """The text under each heading, by the heading's anchor."""
    parts = re.split(r"^## (.*)\n", page.read_text("utf-8"), flags=re.MULTILINE)[1:]
    return {title.lower().replace(" ", "-"): text for title, text in zip(parts[::2], parts[1::2], strict=True)}


def symbols(page):
    cells = re.findall(r"^\| (.*?) \|", sections(page)["symbols"], re.MULTILINE)[1:]
    return [symbol for cell in cells for symbol in re.split("[,;] ", cell)]


def cited(page, part):
    paragraphs = re.findall(rf"^\*\*{part}\.\*\*(.*?)(?:\n\n|\Z)", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return re.findall("`(.*?)`", "".join(paragraphs))


@each_page
def test_no_symbol_is_defined_twice(page):
    assert [s for s, count in Counter(symbols(FOLDER / "README.md") + symbols(page)).items() if count > 1] == []


@each_page
def test_each_result_has_its_four_parts(page):
    for anchor, text in sections(page).items():
        assert re.fullmatch(r"[a-z0-9_-]+", anchor)
        assert re.findall(r"^\*\*(\w+)\.\*\*", text, re.MULTILINE) in ([], ["Statement", "Proof", "Function", "Claims"])


@each_page
def test_functions_and_claims_exist(page):
    catalogue = Catalogue()
    assert all(pkgutil.resolve_name(f"riccati_verify.theory.{name}") for name in cited(page, "Function"))
    assert all(catalogue.select([name]) for name in cited(page, "Claims"))


@each_page
def test_the_index_has_the_page_and_its_links_reach_their_headings(page):
    assert f"]({page.name})" in (FOLDER / "README.md").read_text("utf-8")
    links = re.findall(r"\]\((\w+\.md)?#(.*?)\)", page.read_text("utf-8"))
    assert [(name, anchor) for name, anchor in links if anchor not in sections(FOLDER / (name or page.name))] == []
