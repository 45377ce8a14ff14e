"""Mathematics for each medium: MathML for pages, and plain text for the terminal."""

import html
import re
from functools import cache
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from riccati_verify.report import notation
from riccati_verify.report.quoting import printable

# As in Pandoc, so that "$5 or $6" is no formula.
_DOLLARS = re.compile(r"\$\$(.+?)\$\$|\$(?!\s)([^$]+?)(?<!\s)\$(?!\d)", re.DOTALL)
_RELATION = re.compile(r"(?=\\leq|\\geq|\\succeq| = )")
_ATTRIBUTES = {
    "accent",
    "displaystyle",
    "fence",
    "form",
    "largeop",
    "linethickness",
    "mathvariant",
    "stretchy",
    "width",
}
_OPERATORS = {r"\|": "‖", r"\top": "T", r"\succeq": "⪰", r"\succ": "≻", r"\varepsilon": "ε"}


def mathematics(text: str) -> Markup:
    """HTML for our own text in the plain notation of the claims, such as `A^(t-1) P_0`."""
    return Markup().join(mathml(piece) if is_formula else piece for piece, is_formula in notation.split(text))


def with_formulas(text: str) -> Markup:
    """HTML for text with LaTeX between dollar signs. All the rest stays as it is, so it suits users' text too."""
    pieces, position = list[str](), 0
    for match in _DOLLARS.finditer(text):
        # A browser breaks no line inside a formula, so one is set in parts, each from a relation to the next.
        parts = _RELATION.split(latex := match[1] or match[2])
        whole = all(part.count("{") == part.count("}") for part in parts) and not re.search(r"\\left|\\begin", latex)
        formula = Markup("<wbr>").join(map(mathml, filter(None, parts) if whole else [latex]))
        pieces += [text[position : match.start()], Markup('<span class="{}">{}</span>').format(_style(match), formula)]
        position = match.end()
    return Markup().join([*pieces, text[position:]])


def _style(match: re.Match[str]) -> str:
    return "formula display" if match[1] else "formula"


@cache
def mathml(latex: str) -> Markup:
    """One formula. LaTeX that the library cannot read is shown as it was written."""
    try:
        root = convert_to_element(latex)
    except Exception:  # it has no common class for its errors
        return Markup("<code>{}</code>").format(latex)
    # The library's own output escapes nothing, and lets a formula set links and styles.
    for element in root.iter():
        element.text = element.text and printable(html.unescape(element.text))
        element.attrib = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
        if element.text and element.text in "‖|()[]/′":  # these would be spaced as relations are
            element.attrib |= {"lspace": "0", "rspace": "0"}
    return Markup(tostring(root, "unicode", short_empty_elements=False))


@cache
def as_plain_text(text: str) -> str:
    r"""Our text with LaTeX between dollar signs, in the plain notation.

    >>> as_plain_text(r"at most $C \rho^{t-s}$")
    'at most C ρ^(t-s)'
    """
    from pylatexenc.latex2text import LatexNodes2Text

    def plain(match: re.Match[str]) -> str:
        latex = re.sub(r"\\(?:mathrm|mathsf)\{(.*?)\}", r"\1", match[1] or match[2])
        latex = re.sub(r"\\[a-z]+|\\\|", lambda macro: _OPERATORS.get(macro[0], macro[0]), latex)
        latex = re.sub(r"(\\[A-Za-z]+) ", r"\1{} ", latex)  # or the macro would swallow the space
        latex = re.sub(r"(?<=[_^])\{([^{}()]+)\}", lambda script: _grouped(script[1]), latex)
        latex = re.sub(r"(\\frac\{.*?\})\{([^{}]*)\}", r"\1{(\2)}", latex)
        return str(LatexNodes2Text(strict_latex_spaces=True).latex_to_text(latex))

    return " ".join(_DOLLARS.sub(plain, text).split())


def _grouped(script: str) -> str:
    return script if re.fullmatch(r"\\?[A-Za-z]+|\d+", script) else f"({script})"
