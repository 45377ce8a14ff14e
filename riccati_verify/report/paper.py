"""The paper as the report tells it: each part's topic and summary, and the symbols that the summary uses."""

import re
from functools import cache
from importlib.resources import files

import msgspec

_UNNUMBERED = ("Section", "Appendix")


class Symbol(msgspec.Struct):
    used: str
    meaning: str


class Wording(msgspec.Struct):
    topic: str
    summary: str


class Paper(msgspec.Struct):
    """The content of paper.toml. Mathematics is LaTeX between dollar signs."""

    title: str
    authors: str
    conventions: str
    symbols: list[Symbol]
    parts: dict[str, Wording]

    def definitions(self, summary: str) -> str:
        """One sentence that defines the symbols of a summary, or nothing if it has none."""
        meanings = [symbol.meaning for symbol in self.symbols if re.search(symbol.used, summary)]
        return f"Here {'; '.join(meanings)}." if meanings else ""


@cache
def paper() -> Paper:
    return msgspec.toml.decode(files(__package__).joinpath("paper.toml").read_bytes(), type=Paper)


def is_statement(name: str) -> bool:
    """Whether this part is a numbered statement or an algorithm, and not the running text between them."""
    return name in paper().parts and not name.startswith(_UNNUMBERED)
