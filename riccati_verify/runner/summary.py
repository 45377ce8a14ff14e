"""From what was seen to a status, and from several records to one. Nothing passes by default."""

from collections import Counter
from collections.abc import Sequence

from riccati_verify.evidence import Claim, Declaration, Restatement
from riccati_verify.evidence.estimates import pool
from riccati_verify.evidence.records import ClaimRecord, Status, Variant
from riccati_verify.runner.scope import join

MOST_POINTS = 150
_WORST_FIRST: tuple[Status, ...] = ("violated", "error", "not-run", "undecided", "corrected", "holds")


def blank_record(declared: Declaration) -> ClaimRecord:
    record = ClaimRecord(
        id=declared.id, equations=list(declared.equations), statement=declared.statement, kind="restatement"
    )
    record.role, record.defined_at = declared.place.role, str(declared.place)
    if isinstance(declared, Claim):
        record.kind, record.constant, record.gap = declared.kind, declared.constant, declared.gap
        if correction := declared.correction:
            record.correction, record.weight = correction.note, correction.weight
            record.topic, record.figures = correction.topic, correction.figures
    return record


def conclude(record: ClaimRecord, *, needed: int, needs_variant: bool, obstacle: str = "") -> ClaimRecord:
    """Set the status. `needed` is the least number of decided cases, and `obstacle` what stopped the others."""
    standing = [variant.name for variant in record.false_variants if not variant.refuted]
    doubts = {
        f"only {record.cases} of the {needed} cases needed were decided{obstacle and f' ({obstacle})'}": record.cases
        < needed,
        f"false variant not refuted: {', '.join(standing)}": bool(standing),
        "it has no false variant": needs_variant and not record.false_variants,
        "no case was confirmed in mpmath": record.cross_check is None,
        "the correction's counterexample does not refute the text": bool(record.correction and not record.findings),
    }
    if any(finding.case.variant is None for finding in record.findings):
        record.status, record.reason = "violated", ""
    elif record.status not in ("error", "undecided"):
        record.reason = next((doubt for doubt, applies in doubts.items() if applies), "")
        record.status = "undecided" if record.reason else "corrected" if record.correction else "holds"
    return record


def inherit(restatement: Restatement, sources: Sequence[ClaimRecord]) -> ClaimRecord:
    """A restatement has the worst status among its sources, and all their evidence."""
    record = combine(blank_record(restatement), sources)
    record.restates = [source.id for source in sources]
    record.findings, record.tightest_points, record.ratios, record.seconds, record.crash = [], [], {}, 0, None
    record.false_variants = [
        Variant(f"{source.id}: {variant.name}", variant.refuted)
        for source in sources
        for variant in source.false_variants
    ]
    if record.status != "holds":
        culprits = ", ".join(source.id for source in sources if source.status == record.status)
        record.reason = f"as {culprits}"
    return record


def combine(record: ClaimRecord, parts: Sequence[ClaimRecord]) -> ClaimRecord:
    """Fill a blank record with the sum of others."""
    worst = min(parts, key=lambda part: _WORST_FIRST.index(part.status))
    record.status, record.reason = worst.status, worst.reason
    for count in ("cases", "unresolved", "rounding_artefacts", "seconds"):
        setattr(record, count, sum(getattr(part, count) for part in parts))
    for counter in ("skipped", "regimes"):
        setattr(record, counter, dict(sum((Counter(getattr(part, counter)) for part in parts), Counter())))
    for ratio in ("worst_ratio", "worst_searched_ratio"):
        setattr(record, ratio, max({getattr(part, ratio) for part in parts} - {None}, default=None))
    for label in dict.fromkeys(label for part in parts for label in part.ratios):
        record.ratios[label] = max(part.ratios.get(label, 0) for part in parts)
    record.scope = join(part.scope for part in parts)
    record.crash = worst.crash
    histograms = [part.ratio_histogram for part in parts if part.ratio_histogram]
    record.ratio_histogram = [sum(counts) for counts in zip(*histograms, strict=True)]
    record.arithmetics = sorted({name for part in parts for name in part.arithmetics})
    checks = [part.cross_check for part in parts if part.cross_check]
    record.cross_check = max(checks, key=lambda check: check.ratio or 0, default=None)
    record.rate = next((part.rate for part in parts if part.rate), None)
    record.estimates = pool(estimate for part in parts if part.id == record.id for estimate in part.estimates)
    if refuting := [estimate for estimate in record.estimates if estimate.refutes]:
        record.status, record.reason = "violated", str(refuting[0])
    record.tightest_points = [point for part in parts for point in part.tightest_points][-MOST_POINTS:]
    record.findings = list({finding.file: finding for part in parts for finding in part.findings}.values())
    record.case_files = list(dict.fromkeys(file for part in parts for file in part.case_files))
    refuted = {variant.name for part in parts for variant in part.false_variants if variant.refuted}
    names = dict.fromkeys(variant.name for part in parts for variant in part.false_variants)
    record.false_variants = [Variant(name, name in refuted) for name in names]
    return record
