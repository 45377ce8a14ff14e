"""The derivations of our constants, from docs/constants, so that a report can carry them and link to them offline."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.report.typeset import mathematics

_PACKAGED = Path(__file__).with_name("constants")  # a wheel has a copy; a checkout has the original
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "docs" / "constants"


class DerivationLink(NamedTuple):
    title: str
    page: str
    anchor: str


def _anchor(page: str, heading: str = "") -> str:
    return f"constants-{page}-{heading}".lower().replace(" ", "-").rstrip("-")


@cache
def _sources() -> dict[str, str]:
    """The Markdown of each page, by name, in the order in which the first page lists them."""
    sources = {path.stem: path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.md"))}
    listed = ["README", *re.findall(r"\]\((\w+)\.md", sources.get("README", ""))]
    return {name: sources[name] for name in [*listed, *sources] if name in sources}


@cache
def _cited() -> list[tuple[DerivationLink, set[str]]]:
    """Each result, with the ids in its paragraph **Claims.**"""
    return [
        (DerivationLink(heading, page, _anchor(page, heading)), set(re.findall("`(.*?)`", claims[1])))
        for page, source in _sources().items()
        for heading, body in re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", source, re.MULTILINE | re.DOTALL)
        if (claims := re.search(r"\*\*Claims\.\*\*(.*?)(\n\n|\Z)", body, re.DOTALL))
    ]


def behind(records: Iterable[ClaimRecord]) -> list[DerivationLink]:
    """The results that these claims check."""
    ids = {record.id for record in records}
    return [derivation for derivation, cited in _cited() if cited & ids]


def pages(derivations: Iterable[DerivationLink]) -> list[tuple[DerivationLink, Markup]]:
    """The title and the HTML of the first page and of those with these results. Links stay within the report."""
    cited = {derivation.page for derivation in derivations}
    included = tuple(page for page in _sources() if page in cited or page == "README")
    parts = ((page, *_sources()[page].removeprefix("# ").partition("\n")) for page in included)
    return [
        (DerivationLink(title, page, _anchor(page)), _as_html(page, body, included)) for page, title, _, body in parts
    ]


@cache
def _as_html(page: str, source: str, included: tuple[str, ...]) -> Markup:
    def relink(link: re.Match[str]) -> str:
        name, _, heading = link[2].partition("#")
        target = name.removesuffix(".md") or page
        return f"[{link[1]}](#{_anchor(target, heading)})" if target in included else link[1]

    def unescaped(token: Token) -> str:
        return re.sub(r"\\([*_])", r"\1", token.content)

    rules: dict[str, Callable[[Sequence[Token], int], str]] = {
        "text": lambda tokens, i: str(mathematics(tokens[i].content)),
        "code_block": lambda tokens, i: f'<p class="display lines">{mathematics(unescaped(tokens[i]))}</p>',
        "heading_open": lambda tokens, i: f'<h4 id="{escape(_anchor(page, unescaped(tokens[i + 1])))}">',
        "heading_close": lambda tokens, i: "</h4>",
    }
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    for name, rule in rules.items():
        markdown.add_render_rule(name, lambda _, tokens, i, *__, rule=rule: rule(tokens, i))
    source = re.sub(r"\[([^\]]*)\]\(([\w./-]+\.\w+(?:#[\w-]+)?|#[\w-]+)\)", relink, source)
    # In these pages a lone * or _ is part of a symbol, and never emphasis.
    source = re.sub(r"(`[^`]*`|\]\(#[\w-]+\)|\\.|\*\*)|[*_]", lambda mark: mark[1] or f"\\{mark[0]}", source)
    return Markup(markdown.render(source))
