"""What a report says in words: on the theorems, on the statements, and on the evidence for each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from riccati_verify.evidence.records import ClaimRecord
from riccati_verify.report.outline import VERDICTS, Outline, PaperPart, is_proved, role
from riccati_verify.report.text import STATUSES, headline, ratio

_OF_THEOREMS = {  # what is said of one, and of several
    "violated": ("fails a check", "fail a check"),
    "undecided": ("is undecided", "are undecided"),
    "not-run": ("was not finished", "were not finished"),
    "corrected": ("has a correction, and passed in that form", "have corrections, and passed in that form"),
    "partial": ("passed the checks that were selected", "passed the checks that were selected"),
    "unchecked": ("was not checked", "were not checked"),
}
_ROLES = {"paper": "on the paper", "ours": "on our own constants and shortcuts", "user": "of your own"}
_MOST_ESTIMATES = 3
_SIZES = ("d", "J", "N", "t")
_SCOPE_NAMES = {"gap": "distance from the unit circle"}


def listed(words: Iterable[str]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z(])", text)[0].rstrip(".") + "."


def lead(outline: Outline) -> str:
    """The first sentence of a report. It is on the theorems, if the run has any."""
    if not outline.theorems:
        return f"{headline(outline.report)}."
    clauses = []
    for verdict, (one, several) in _OF_THEOREMS.items():
        if numbers := [part.name.split()[1] for part in outline.theorems if part.verdict == verdict]:
            clauses.append(f"Theorems {listed(numbers)} {several}" if numbers[1:] else f"Theorem {numbers[0]} {one}")
    if passed := [part.name for part in outline.theorems if part.verdict in ("tested", "proved")]:
        subject = f"{'the other' if clauses else 'all'} {len(passed)} theorems" if passed[1:] else passed[0]
        clauses.append(f"{subject} passed every check")
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def opening(outline: Outline) -> str:
    """How a page begins: with the theorems, but first with the run as a whole if that did not pass."""
    warning = [f"{headline(outline.report)}."] if outline.report.exit_code else []
    return " ".join(dict.fromkeys([*warning, lead(outline)]))


def statement_counts(outline: Outline) -> str:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in outline.verdict_counts.items())
    return f"{counted(len(outline.statements), 'statement')}: {counts}."


def meanings(outline: Outline) -> dict[str, str]:
    """Of the verdicts that the report uses."""
    used = {part.verdict for part in outline.parts if part.name}
    if outline.statements[1:]:
        used |= {"proved", "tested"}
    return {verdict: meaning for verdict, meaning in VERDICTS.items() if verdict in used}


def claim_counts(records: Sequence[ClaimRecord]) -> list[str]:
    """One sentence for each role."""
    sentences = []
    for whose, phrase in _ROLES.items():
        if own := [record for record in records if role(record) == whose]:
            statuses = Counter[str](record.status for record in own)
            counts = ", ".join(f"{statuses[status]} {status}" for status in STATUSES if statuses[status])
            proved = sum(map(is_proved, own))
            sentences.append(f"{counted(len(own), 'claim')} {phrase}: {counts}{f'; {proved} proved' * bool(proved)}.")
    return sentences


def evidence(part: PaperPart) -> dict[str, str]:
    """What was shown of a statement, under the headings that apply to it."""
    checks = [record for record in part.checks if record.status != "not-run"]
    lines = {
        "Proved": _proved(checks),
        "Sampled": _sampled([record for record in checks if not is_proved(record)]),
        "Constants": _constants(checks),
        "Tightness": _tightness(checks),
    }
    return {heading: line for heading, line in lines.items() if line}


def _proved(checks: Sequence[ClaimRecord]) -> str:
    proved = [record.id for record in checks if is_proved(record)]
    bounded = [record.id for record in checks if record.proof and record.proof.status == "bounded"]
    sentences = (
        [f"{len(proved)} of {counted(len(checks), 'claim')} run, for every size and time: {listed(proved)}."]
        if proved
        else []
    )
    return " ".join(sentences + ([f"Within limits: {listed(bounded)}."] if bounded else []))


def _sampled(checks: Sequence[ClaimRecord]) -> str:
    if not checks:
        return ""
    names = dict.fromkeys(name for record in checks for name in record.scope if name in _SIZES or name == "gap")
    ends = {name: [end for record in checks for end in record.scope.get(name, ())] for name in names}
    ranges = scope({name: (min(values), max(values)) for name, values in ends.items()})
    # A restatement counts the cases of its sources, which may stand beside it.
    ids = {record.id for record in checks}
    cases = sum(record.cases for record in checks if not ids.intersection(record.restates))
    sentence = f"{counted(len(checks), 'claim')}, on {counted(cases, 'case')}"
    return f"{sentence}{', which together reach' if checks[1:] else ', with'} {ranges}." if ranges else f"{sentence}."


def scope(ranges: dict[str, tuple[int | float, int | float]]) -> str:
    """`d from 1 to 6, t = 8`, with the sizes first."""
    phrases = []
    for name in sorted(ranges, key=lambda name: _SIZES.index(name) if name in _SIZES else len(_SIZES)):
        least, greatest = (f"{end:,}" if isinstance(end, int) and end < 10**7 else f"{end:.3g}" for end in ranges[name])
        label = _SCOPE_NAMES.get(name, name)
        phrases.append(f"{label} = {least}" if least == greatest else f"{label} from {least} to {greatest}")
    return ", ".join(phrases) + " (a matrix by its norm)" * any(name[0].isupper() for name in {*ranges} - {*_SIZES})


def _constants(checks: Sequence[ClaimRecord]) -> str:
    ours, papers = ([record.id for record in checks if record.constant == whose] for whose in ("ours", "paper"))
    sentences = [f"The paper's own in {listed(papers)}."] if papers else []
    if ours:
        sentences.append(f"Ours in {listed(ours)}: a violation there would refute our derivation, not the paper.")
    return " ".join(sentences)


def _tightness(checks: Sequence[ClaimRecord]) -> str:
    ranked = sorted(
        (value, f"{record.id} “{label}”" if label and len(record.ratios) > 1 else record.id)
        for record in checks
        if record.worst_ratio is not None and not record.restates
        for label, value in (record.ratios or {"": record.worst_ratio}).items()
    )
    if not ranked:
        return ""
    (least, loosest), (greatest, tightest) = ranked[0], ranked[-1]
    if least == greatest:
        return f"The largest actual / bound is {ratio(greatest)}, in {listed(id for _, id in ranked)}."
    return f"The largest actual / bound goes from {ratio(least)} in {loosest} to {ratio(greatest)} in {tightest}."


def proof(record: ClaimRecord) -> str:
    """What the prover showed of one claim, or nothing if it did not try."""
    if (shown := record.proof) is None:
        return ""
    if shown.status == "not-proved":
        return f"Not proved: {shown.reason.rstrip('.')}."
    extent = "for every size and time" if shown.status == "proved" else f"only for {', '.join(shown.limits)}"
    return f"Proved {extent}." + (f" Hypotheses: {'; '.join(shown.hypotheses)}." if shown.hypotheses else "")


def support(record: ClaimRecord) -> list[str]:
    """How much a claim's status says: its proof, the ranges of its cases, and what its statistical tests exclude."""
    ranges = f", with {scope(record.scope)}" if record.scope and not is_proved(record) else ""
    estimates = [f"{estimate}." for estimate in record.estimates[:_MOST_ESTIMATES]]
    cases = f"Checked on {counted(record.cases, 'case')}{ranges}." if record.cases else ""
    return list(filter(None, [proof(record), cases, *estimates]))
