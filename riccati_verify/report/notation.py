"""From the plain notation of the claims, such as `|B_t(P)| ≤ C ρ^t`, to LaTeX.

Only words that are surely formulas are converted. A name with an underscore, such as `steady_state`, is left alone.
"""

import re
import unicodedata

_BRACKETED = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_LETTER = r"(?:[^\W\d_⁰¹²³⁴⁵⁶⁷⁸⁹₀-₉½][\u0300-\u036f]*)"
_INDEX = rf"(?:\d+(?:\.\d+)?|[a-z]+(?![\u0300-\u036f])|{_LETTER}|[∞*½♯])"
_SCRIPT = rf"{_BRACKETED}|-?{_INDEX}(?:(?<!\d),(?:[a-z](?![\w(])|\*))?"
_RADICAND = rf"{_BRACKETED}|\|[^|]+\||[A-Za-z]{{2,}}{_BRACKETED}|{_INDEX}(?:_(?:{_SCRIPT}))?"
_SYMBOL = re.compile(
    rf"(?P<mark>[_^])(?P<script>{_SCRIPT})|√(?P<root>{_RADICAND})"
    rf"|(?P<raised>[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻]+)|(?P<lowered>[₀-₉₊₋]+|(?<=[A-Z⁰])∞|(?<=P)0)"
    rf"|(?P<name>[A-Za-z]{{2,}}(?![\u0300-\u036f]))|(?P<letter>{_LETTER})|(?P<other>[\d.]*\d|.)",
    re.DOTALL,
)
_WORD = re.compile(rf"(?:[_^√]{_BRACKETED}|[^\s\"“”`])+")
_IDENTIFIER = re.compile(r"[A-Za-z]{2}[.-]?[a-z]{2}|[a-z]{2}_|_\w*_|\w\.[a-z]|^\(?[A-Z]\.\d")
_FUNCTIONS = re.compile(r"diag|rank|log|(?<=[_^])(?:[a-z]+|\([a-z,]+\))")
_PROSE = re.compile(r"[(\[]*(?:[A-Za-z]{2,}|[a-zA-Z]+['’]s|[a-z]+n['’]t|[\d.,()%/-]*)[\"')\].,;:?!]*|\(\d+\).*")
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "−": "-", "'": "′"} | {c: f"\\{c}" for c in "{}#$%&_"}


def split(text: str) -> list[tuple[str, bool]]:
    r"""The text in pieces, each with whether it is a formula. Formulas are in LaTeX.

    >>> split("so u_t² grows")
    [('so ', False), ('u_{t}^{2}', True), (' grows', False)]
    """
    pieces, position = [], 0
    for word in _WORD.finditer(text):
        formula = word[0].rstrip(".,;:")
        if _is_formula(formula, text[: word.start()], text[word.end() :]):
            pieces += [(text[position : word.start()], False), (to_latex(formula), True)]
            position = word.start() + len(formula)
    pieces.append((text[position:], False))
    return [(piece if is_formula else piece.replace(" - ", " − "), is_formula) for piece, is_formula in pieces]


def _is_formula(word: str, before: str, after: str) -> bool:
    if word == "a":  # the article, unless it stands beside an operator
        return bool(re.search(r"[=+<>≤≥/-] $", before[-2:]) or re.match(r" [=+<>≤≥/-]", after))
    if word == "A":
        return not (re.search(r"(^|[.:] )$", before[-3:]) and re.match(r" [A-Za-z][a-z]{2}", after))
    has_symbol = any(character.isalpha() or character in "^√" for character in word)
    return has_symbol and not (_PROSE.fullmatch(word) or _IDENTIFIER.search(_FUNCTIONS.sub("", word)))


def to_latex(formula: str) -> str:
    """One formula. A script applies to the symbol before it, and a second of the same kind to all of that."""
    symbols: list[str] = []
    marks = ""  # of the scripts that the last symbol has
    for match in _SYMBOL.finditer(unicodedata.normalize("NFD", formula).replace("=\u0338", "≠")):
        mark, script = _script(match)
        if not mark:
            symbols.append(_symbol(match))
            marks = ""
            continue
        base = symbols.pop() if symbols else "{}"
        base, marks = (f"{{{base}}}", mark) if mark in marks else (base, marks + mark)
        symbols.append(f"{base}{mark}{{{script}}}")
    return " ".join(symbols)


def _script(match: re.Match[str]) -> tuple[str, str]:
    """The mark and the content, if the match is a subscript or a superscript."""
    if script := match["script"]:
        # Brackets only group, except round one symbol, where they would be idle: P^(1) keeps them.
        grouped = script[0] == "(" and not re.fullmatch(r"\(\w\)", script)
        return match["mark"], to_latex(script[1:-1] if grouped else script)
    if small := match["raised"] or match["lowered"]:
        return "^" if match["raised"] else "_", to_latex(unicodedata.normalize("NFKC", small))
    return "", ""


def _symbol(match: re.Match[str]) -> str:
    if root := match["root"]:
        return rf"\sqrt{{{to_latex(root[1:-1] if root[0] == '(' else root)}}}"
    if match["name"]:
        return rf"\mathrm{{{match['name']}}}"
    if match["letter"] and match[0][-1] in _ACCENTS:
        return rf"\{_ACCENTS[match[0][-1]]}{{{match[0][0]}}}"
    return r"\," if match[0].isspace() else _ESCAPES.get(match[0], match[0])
