"""Counterexamples and findings as LaTeX, in ASCII, for pdflatex with amsmath and amssymb."""

import re
import unicodedata

from riccati_verify.evidence.records import ClaimRecord, Finding
from riccati_verify.report import notation, sentences, text
from riccati_verify.report.outline import WEIGHTS, Outline, role

# What pylatexenc can spell with the standard fonts. Any other character is given by its code point.
_SPELLED = re.compile(
    r"[ -~°-¹¼-ÏÑ-Ýß-ïñ-ýΑ-ωϑϕ–-’“”…‖⁰-₉←-↙↦⇒⇔∀-∞∠-∮∼≈≠-≷≺-⊥⋅⪯⪰ℝ\U0001d51e-\U0001d537]",
)
PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\usepackage[margin=25mm]{geometry}
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}\sloppy
\begin{document}"""


def _character(match: re.Match[str]) -> str:
    """One character in a form that serves both in text and in a formula."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    character = match[0]
    if re.search("SCRIPT CAPITAL [A-Z]$", name := unicodedata.name(character, "")):
        return rf"\ensuremath{{\mathcal{{{name[-1]}}}}}"
    if character == "′":
        return r"\ensuremath{{}'}"
    spellings = get_builtin_uni2latex_dict() if _SPELLED.match(character) else {}
    spelling = r"\textbar" if character == "|" else spellings.get(ord(character), f"[U+{ord(character):04X}]")
    return f"{{{spelling}}}" if spelling.startswith(r"\ensuremath") else rf"\text{{{spelling}}}"


def _formula(latex: str) -> str:
    return re.sub("[^ -~]", _character, latex)


def prose(words: str, *, ours: bool = False) -> str:
    """Text for LaTeX. Only our own is searched for formulas: whatever a user wrote is set as it stands."""
    words = " ".join(unicodedata.normalize("NFC", words).split())
    return "".join(
        f"${_formula(piece)}$" if is_formula else re.sub(r'[^ -~]|["#$%&<>\\^_{|}~]', _character, piece)
        for piece, is_formula in (notation.split(words) if ours else [(words, False)])
    )


def _number(digits: str) -> str:
    if fraction := re.fullmatch(r"(-?)(\d+)/(\d+)", digits):
        return rf"{fraction[1]}\tfrac{{{fraction[2]}}}{{{fraction[3]}}}"
    if decimal := re.fullmatch(r"(-?[\d.]+)(?:e\+?(-?\d+))?", digits):
        return decimal[1] + (rf" \times 10^{{{int(decimal[2])}}}" if decimal[2] else "")
    return rf"\text{{{prose(digits)}}}"


def _table(rows: list[list[str]]) -> str:
    if sum(map(len, rows)) == 1:
        return _number(rows[0][0])
    columns = max([1, *map(len, rows)])  # pmatrix stops at ten
    body = r" \\ ".join(" & ".join(map(_number, row)) for row in rows)
    return rf"\left(\begin{{array}}{{{'r' * columns}}} {body} \end{{array}}\right)"


def counterexample(record: ClaimRecord, finding: Finding) -> str:
    """A paragraph with the exact inputs of a finding and its two sides, to paste into a document."""
    ours = role(record) != "user"
    inputs = [f"{prose(name, ours=ours)} $= {_table(rows)}$" for name, rows in text.inputs(finding.case.values)]
    figures = [f"{prose(name, ours=ours)}: ${_number(value)}$" for name, value in text.sides(record, finding)]
    shown = [f"{prose(name)} $= {_table(rows)}$" for name, rows in text.exhibits(finding)]
    return "\n".join(
        [
            f"{prose(text.failure(finding), ours=ours)}, on the case",
            *_centred(inputs),
            "with these figures:",
            r"\begin{itemize}",
            *(rf"\item {{}}{figure}" for figure in figures),
            r"\end{itemize}",
            *_centred(shown),
        ]
    )


def _centred(items: list[str]) -> list[str]:
    """Side by side, on as many lines as they need."""
    if not items:
        return []
    lines = (rf"\mbox{{{item}}}\quad" for item in items)
    return [r"\begin{center}\renewcommand{\arraystretch}{1.2}\setlength{\lineskip}{1ex}", *lines, r"\end{center}"]


def findings(outline: Outline) -> str:
    """A document with each violation, correction and gap."""
    report = outline.report
    made = (
        f"Made by riccati-verify {report.versions['riccati-verify']} with seed {report.seed}, on {report.started[:10]}."
    )
    parts = [PREAMBLE, rf"\section*{{{prose(outline.title)}}}"]
    parts.append(prose(f"{sentences.opening(outline)} {made}"))
    for record in outline.problems:
        if record.status == "violated":
            parts += [rf"\subsection*{{{prose(f'Violated: {record.id}')}}}", *_claim(record, "Claim")]
    for item in outline.items:
        ours = role(item.records[0]) != "user"
        heading = " in ".join([WEIGHTS[item.weight], *filter(None, [", ".join(item.places)])])
        parts += [rf"\subsection*{{{prose(heading)}}}", prose(item.topic.rstrip(".") + ".", ours=ours)]
        if item.weight != "gap":
            parts += [paragraph for record in item.records for paragraph in _claim(record, "Repaired")]
    return "\n\n".join([*parts, "\\end{document}\n"])


def _claim(record: ClaimRecord, label: str) -> list[str]:
    ours = role(record) != "user"
    notes = [record.correction, record.reason, text.whose_constant(record)]
    return [
        *(prose(note, ours=ours) for note in notes if note),
        rf"\textbf{{{label}}} ({prose(record.id)}). {prose(record.statement, ours=ours)}",
        *(counterexample(record, finding) for finding in record.findings),
    ]
