"""A report arranged by the paper's statements, with a verdict on each. The terminal and the pages all show this."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from riccati_verify.evidence.records import ClaimRecord, Report, StatementRecord
from riccati_verify.report.paper import is_statement, paper
from riccati_verify.report.typeset import as_plain_text

VERDICTS = {
    "violated": "a check fails, and neither rounding nor chance explains it",
    "undecided": "a check raised an error, or its evidence was too weak",
    "not-run": "the run stopped before a check had finished",
    "corrected": "as worded, or under one natural reading, it fails on a saved case; the repaired form passed",
    "partial": "the checks that were selected passed, and the others were left out",
    "tested": "no sampled case contradicts it, which is evidence and not a proof",
    "proved": "each of its checks is proved by algebra for every size and time, under the hypotheses listed",
    "unchecked": "no claim checks it",
}
WEIGHTS = {"finding": "Finding", "remark": "Remark", "wording": "Wording", "gap": "Proof gap"}
_UNSOUND = {"violated": "violated", "error": "undecided", "undecided": "undecided", "not-run": "not-run"}


def role(record: ClaimRecord) -> str:
    """Whose claim it is. Release 0.2.0 stored no role, and gave a user's claims no source."""
    return record.role or ("paper" if record.source else "user")


def is_proved(record: ClaimRecord) -> bool:
    return record.status in ("holds", "corrected") and record.proof is not None and record.proof.status == "proved"


def verdict_on(records: Sequence[ClaimRecord], *, whole: bool = True) -> str:
    """The verdict on a statement, from the claims that check it. Those on our own constants have no say."""
    checks = [record for record in records if role(record) != "ours"]
    found = {_UNSOUND.get(record.status, record.status) for record in checks}
    if verdict := next((verdict for verdict in VERDICTS if verdict in found), None):
        return verdict
    if not whole:
        return "partial"
    return "unchecked" if not checks else "proved" if all(map(is_proved, checks)) else "tested"


def statements(records: Sequence[ClaimRecord], checks: Mapping[str, set[str]]) -> list[StatementRecord]:
    """One record for each statement that the run touched. `checks` has the ids of all the checks of each part."""
    parts, ran = _by_part(records), {record.id for record in records}
    everything = set().union(*checks.values()) <= ran
    return [
        StatementRecord(
            name,
            as_plain_text(wording.summary),
            verdict_on(parts[name], whole=checks.get(name, set()) <= ran),
            [record.id for record in parts[name]],
        )
        for name, wording in paper().parts.items()
        if is_statement(name) and (parts[name] or everything)
    ]


def _by_part(records: Iterable[ClaimRecord]) -> dict[str, list[ClaimRecord]]:
    parts = defaultdict(list)
    for record in records:
        parts[record.source].append(record)
    return parts


@dataclass
class PaperPart:
    """A statement, or a stretch of the text between statements, with its claims. A user's claims have no name."""

    name: str
    topic: str
    summary: str  # with LaTeX between dollar signs
    verdict: str
    records: list[ClaimRecord]

    @property
    def anchor(self) -> str:
        return self.name.lower().replace(" ", "-") or "your-claims"

    @property
    def checks(self) -> list[ClaimRecord]:
        return [record for record in self.records if role(record) != "ours"]

    @property
    def ours(self) -> list[ClaimRecord]:
        return [record for record in self.records if role(record) == "ours"]


@dataclass
class Item:
    """One thing that the audit has to say about the paper. Corrections with one topic make one item."""

    weight: str
    topic: str
    records: list[ClaimRecord]

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(record.source for record in self.records if record.source))


class Outline:
    def __init__(self, report: Report) -> None:
        self.report = report
        records = _by_part(report.claims)
        # A report of release 0.2.0 has no statements, so its verdicts are worked out here.
        verdicts = {statement.name: statement.verdict for statement in report.statements}
        self.parts = [
            PaperPart(
                name, wording.topic, wording.summary, verdicts.get(name) or verdict_on(records[name]), records[name]
            )
            for name, wording in paper().parts.items()
            if records[name] or name in verdicts
        ]
        self.statements = [part for part in self.parts if is_statement(part.name)]
        self.theorems = [part for part in self.parts if part.name.startswith("Theorem")]
        self.of_paper = bool(self.parts)
        self.parts += [
            PaperPart(name, "", "", verdict_on(others), others)
            for name, others in records.items()
            if others and name not in paper().parts
        ]

    @property
    def title(self) -> str:
        report = self.report
        if self.of_paper:
            return f"{'Audit' if report.mode == 'audit' else 'Stress test'} of “{paper().title}”"
        return report.title or f"Claims in {report.claims_file}"

    @property
    def verdict_counts(self) -> dict[str, int]:
        counts = Counter(part.verdict for part in self.statements)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    @property
    def problems(self) -> list[ClaimRecord]:
        """Claims that are violated, and then those that are unsettled. One that only echoes another is left out."""
        ran = {record.id for record in self.report.claims}
        troubled = [
            record
            for record in self.report.claims
            if record.status in ("violated", "error", "undecided")
            and not (record.restates and {*record.restates} <= ran)
        ]
        return sorted(troubled, key=lambda record: record.status != "violated")

    @property
    def items(self) -> list[Item]:
        """The corrections that were confirmed and the gaps that were closed, weightiest first."""
        items: dict[object, Item] = {}
        for record in self.report.claims:
            if record.status == "corrected" and record.correction and record.findings:
                topic = record.topic or f"The reading “{record.findings[0].case.variant}” fails"
                items.setdefault(topic, Item(record.weight or "finding", topic, [])).records.append(record)
            if record.gap and record.status in ("holds", "corrected"):
                items[record.id, "gap"] = Item("gap", record.gap, [record])
        return sorted(items.values(), key=lambda item: list(WEIGHTS).index(item.weight))

    @property
    def with_counterexamples(self) -> list[ClaimRecord]:
        corrected = [record for item in self.items if item.weight != "gap" for record in item.records]
        return [record for record in self.problems if record.findings] + corrected
