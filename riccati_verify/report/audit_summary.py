"""An audit or a stress campaign in the terminal: statements first, and rows of claims only if they are few."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill

from rich.table import Table
from rich.text import Text

from riccati_verify.evidence.records import ClaimRecord, Report
from riccati_verify.report import sentences, text
from riccati_verify.report.outline import WEIGHTS, Outline, PaperPart, is_proved, role
from riccati_verify.report.paper import paper
from riccati_verify.report.terminal import console
from riccati_verify.report.typeset import as_plain_text

_STYLES = dict.fromkeys(("holds", "tested", "proved"), "green") | {"corrected": "blue", "violated": "bold red"}
_MOST_ROWS = 25
_MOST_SECTIONS = 2


def print_report(report: Report, out: Path, *, verbose: bool) -> None:
    outline, terminal = Outline(report), console()
    width = min(terminal.width, 100)
    blocks = [*_overview(outline, width, verbose), *_explanations(outline, out, width), *_conclusion(outline, width)]
    for block in blocks:
        terminal.print(block, soft_wrap=not isinstance(block, Table))
        terminal.print()
    for sentence in dict.fromkeys([sentences.lead(outline), f"{text.headline(report)}."]):
        terminal.print(sentence, style="bold", soft_wrap=True)
    terminal.print(f"Seed {report.seed}, {report.seconds:.1f} s. Report: {out / 'report.html'}", soft_wrap=True)
    if report.mode == "stress" and not report.complete:
        terminal.print("Finished shards are stored. Add --resume to continue.")


def _overview(outline: Outline, width: int, verbose: bool) -> Iterator[str | Table]:
    parts, claims = [part for part in outline.parts if part.name], outline.report.claims
    if len(parts) <= _MOST_SECTIONS:
        yield from (_section(part, width) for part in parts)
    else:
        yield _statement_table(parts if len(parts) <= _MOST_ROWS else outline.theorems)
    few = len(claims) <= _MOST_ROWS or len(parts) <= _MOST_SECTIONS
    if rows := [record for record in claims if verbose or few or role(record) == "user"]:
        yield _claim_table(rows)


def _section(part: PaperPart, width: int) -> str:
    summary = as_plain_text(f"{part.summary} {paper().definitions(part.summary)}")
    lines = [summary, *(f"{heading}: {line}" for heading, line in sentences.evidence(part).items())]
    lines += [
        f"Correction: {record.correction}"
        for record in part.records
        if record.status == "corrected" and record.correction
    ]
    lines += [f"Proof gap: {record.gap}" for record in part.records if record.gap]
    paragraphs = (
        fill(line, width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )
    return "\n\n".join([f"{part.name}, {part.verdict}. {part.topic}.", next(paragraphs), "\n".join(paragraphs)]).strip()


def _status(word: str) -> Text:
    return Text(word, _STYLES.get(word, "yellow"))


def _statement_table(parts: Sequence[PaperPart]) -> Table:
    table = Table("statement", "verdict", "topic", box=None, pad_edge=False)
    for part in parts:
        table.add_row(part.name, _status(part.verdict), part.topic)
    return table


def _claim_table(records: Sequence[ClaimRecord]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("claim", overflow="fold")
    table.add_column("status")
    for heading in ("cases", "worst ratio", "variants refuted"):
        table.add_column(heading, justify="right", overflow="fold")
    for record in records:
        variants = record.false_variants
        table.add_row(
            record.id + " (ours)" * (role(record) == "ours"),
            _status(record.status) + ", proved" * is_proved(record),
            f"{record.cases:,}",
            text.ratio(record.worst_ratio),
            f"{sum(variant.refuted for variant in variants)} of {len(variants)}" if variants else "has none",
        )
    return table


def _explanations(outline: Outline, out: Path, width: int) -> Iterator[str]:
    """What went wrong; and for a user's claim that holds, how much that says."""
    for record in outline.report.claims:
        if role(record) == "user" and record.status == "holds":
            yield "\n".join([f"{record.id}: holds", *(_indented(note, width) for note in sentences.support(record))])
    yield from (text.explain(record, out, outline.report.claims_file) for record in outline.problems)


def _conclusion(outline: Outline, width: int) -> Iterator[str]:
    headings = ((", ".join([WEIGHTS[item.weight], *item.places]), item.topic) for item in outline.items)
    if items := [
        fill(f"{heading}: {sentences.first_sentence(topic)}", width, subsequent_indent="  ")
        for heading, topic in headings
    ]:
        yield "\n".join(items)
    counts = [sentences.statement_counts(outline)] if outline.statements[1:] else []
    meanings = [_indented(f"{verdict}: {meaning}", width) for verdict, meaning in sentences.meanings(outline).items()]
    yield "\n".join([*counts, *meanings, *sentences.claim_counts(outline.report.claims)])


def _indented(line: str, width: int) -> str:
    return fill(line, width, initial_indent="  ", subsequent_indent="    ")
